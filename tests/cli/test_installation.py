"""The package as pip installs it, away from the checkout."""

import os
import shutil
import subprocess
import sys

import pytest


@pytest.fixture(scope="module")
def repository(checkout, tmp_path_factory):
    """A git repository of the package as it stands now, committed or not."""
    folder = tmp_path_factory.mktemp("repository")
    shutil.copy(checkout / "pyproject.toml", folder)
    for name in ("workbench", "kernels"):
        shutil.copytree(checkout / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    identity = ["-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], ["commit", "-m", "Copy"]):
        subprocess.run(["git", *identity, *command], cwd=folder, check=True, capture_output=True)
    return folder


def files(folder):
    return {file.relative_to(folder) for file in folder.rglob("*") if file.is_file()}


def test_a_wheel_built_from_a_git_url_holds_everything_and_tunes(repository, tmp_path):
    def pip(*arguments):
        subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments, "--no-deps", "--no-index"], check=True)

    site = tmp_path / "site"
    pip("wheel", "--no-build-isolation", "--wheel-dir", tmp_path, f"git+{repository.as_uri()}")
    pip("install", "--no-compile", "--target", site, *tmp_path.glob("*.whl"))
    kernels = {"kernels" / file for file in files(repository / "kernels")}
    assert files(site / "workbench") == files(repository / "workbench") | kernels
    assert not (site / "kernels").exists()

    (tmp_path / "own.py").write_text(
        "import workbench as wb\n"
        "from workbench.kernels import matmul\n"
        f"assert matmul.function.__code__.co_filename.startswith({str(site)!r})\n"
        f"assert wb.__file__.startswith({str(site)!r})\n"
    )
    for kernel in ("matmul", "own.py:matmul"):
        command = [site / "bin" / "workbench", "tune", kernel, "--params=m=4,n=32,k=8", "--target=hexagon-v66"]
        command += ["--trials=1", "--no-baselines"]
        environment = os.environ | {"PYTHONPATH": str(site)}
        output = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
        assert "The winner is trial" in output
