import pytest
from made_up import AWKWARD

import workbench as wb
from workbench.kernels import sobel3x3


@pytest.fixture(scope="session")
def awkward():
    """The studies that views find hardest, by name."""
    return {name: make() for name, make in AWKWARD.items()}


@pytest.fixture(scope="session")
def tuned():
    return wb.tune(sobel3x3(16, 256), "hexagon-v66", trials=2, baselines=False, workers=1, progress=False)


@pytest.fixture(scope="session")
def foreign(shared):
    return wb.load(shared / "logs" / "convolution_A4000_T4.json.gz")


@pytest.fixture
def jupyter_home(tmp_path, monkeypatch):
    """Keeps Jupyter from the user's own settings, kernels and history."""
    for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"):
        monkeypatch.setenv(name, str(tmp_path / f".{name}"))
