"""Debian 13's arm64 libraries, unpacked into a folder. Nothing is installed on the machine."""

from functools import cache
from pathlib import Path

from .programs import PeerFailure, checked_run

_RELEASE = "trixie"
_PACKAGES = ("libxnnpack-dev", "libruy-dev", "libpthreadpool-dev", "libcpuinfo-dev", "libstdc++-14-dev")
_PARTS = {"cortex-a55": 0xD05, "cortex-a76": 0xD0B, "neoverse-v1": 0xD40}


@cache
def unpacked(folder: Path) -> Path:
    folder = folder.resolve()
    root = folder / "root"
    if not (root / "lib").is_symlink():
        _download(folder)
        for package in (folder / "archives").glob("*.deb"):
            checked_run("dpkg-deb", "--extract", package, root)
        (root / "lib").symlink_to("usr/lib")
    return root


def pose_as(root, target):
    """The libraries choose kernels by the core that Linux reports, and QEMU looks for such files in `root` first."""
    features = "fp asimd atomics fphp asimdhp asimdrdm asimddp"
    cpuinfo = f"processor\t: 0\nFeatures\t: {features}\nCPU implementer\t: 0x41\nCPU architecture: 8\n"
    cpuinfo += f"CPU variant\t: 0x1\nCPU part\t: {_PARTS[target.name]:#x}\nCPU revision\t: 0\n\n"
    files = {f"sys/devices/system/cpu/{name}": "0\n" for name in ("possible", "present")} | {"proc/cpuinfo": cpuinfo}
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def _download(folder):
    mirrors = checked_run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    if not mirrors:
        raise PeerFailure("apt knows no Debian mirror. These peers need Debian, after `apt-get update`.")
    for name in ("lists", "archives"):
        (folder / name / "partial").mkdir(parents=True, exist_ok=True)
    (folder / "status").touch()
    keyring = "/usr/share/keyrings/debian-archive-keyring.gpg"
    (folder / "sources.list").write_text(f"deb [signed-by={keyring}] {mirrors[0]} {_RELEASE} main\n")
    settings = {
        "Dir::Etc::SourceList": folder / "sources.list",
        "Dir::Etc::SourceParts": "-",
        "Dir::State": folder,
        "Dir::State::status": folder / "status",
        "Dir::Cache": folder,
        "APT::Architecture": "arm64",
        "APT::Architectures": "arm64",
    }
    apt = ["apt-get", *(f"-o{name}={value}" for name, value in settings.items())]
    checked_run(*apt, "update")
    checked_run(*apt, "install", "--yes", "--download-only", "--no-install-recommends", *_PACKAGES)
