import pytest

import workbench as wb


@pytest.fixture(scope="session")
def product():
    @wb.kernel
    def product(m=8, n=16, k=16, offset=0):
        a, b, r = wb.input("a", (m, k), "int8"), wb.weights("b", (k, n), "int8"), wb.axis(k)
        return wb.compute((m, n), lambda i, j: wb.cast(wb.sum(a[i, r] * b[r, j], r) + offset, "int32"))

    return product


@pytest.fixture(scope="session")
def tuned(product, tmp_path_factory):
    """A study that tests only read. Those that write take a copy."""
    log = tmp_path_factory.mktemp("tuned") / "log.db"
    return wb.tune(product(), ["hexagon-v66", "cortex-a55"], trials=6, log=log, progress=False)


@pytest.fixture
def copied_log(tuned, tmp_path):
    return tuned.save(tmp_path / "copy.db")
