import pytest
import random_kernels


@pytest.mark.parametrize("seed", range(24))
def test_a_random_kernel_agrees_with_the_oracle(seed):
    assert random_kernels.check(seed) >= 1
