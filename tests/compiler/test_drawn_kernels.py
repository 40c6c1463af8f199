import pytest
import random_kernels

FOUND_FAULTS = [
    30268,  # A pipelined loop whose reflected rows simplify as they advance.
    32634,  # A pipelined sum that needs the result of another.
    32748,  # More predicates than HVX has registers for.
    1003017,  # So many loads that LLVM searched for minutes for their post-increments.
]


@pytest.mark.parametrize("seed", [*range(24), *(random_kernels.SPELLINGS + k for k in range(6)), *FOUND_FAULTS])
def test_a_random_kernel_agrees_with_the_oracle(seed):
    assert random_kernels.check(seed) >= 1
