"""From the string that names a runner to the runner."""

import re
from urllib.parse import parse_qsl, unquote

from workbench.errors import TargetError
from workbench.execution.runners.hexagon_sdk import ComputeDsp, Simulator
from workbench.execution.runners.linux import RemoteDevice, ThisMachine
from workbench.execution.runners.qemu import Qemu
from workbench.execution.runners.runner import Runner
from workbench.execution.runners.shells import AndroidShell, SecureShell, only_android_device
from workbench.targets.cores import Target
from workbench.targets.paths import Path

_OPTIONS = {
    "qemu": (),
    "host": ("core",),
    "ssh": ("core", "dir", "config"),
    "adb": ("core", "dir"),
    "hexagon-sim": (),
    "adb-dsp": ("dir",),
}
_FORMS = "qemu, host, ssh://[USER@]HOST[:PORT], adb://[SERIAL], hexagon-sim or adb-dsp://[SERIAL]"
_ADDRESS = re.compile(r"(?P<kind>[a-z-]+)(://(?P<place>[^?]*?)/?)?(\?(?P<query>.*))?", re.S)
# No name starts with a dash or holds shell syntax: ssh may paste it into a ProxyCommand.
_SSH_PLACE = re.compile(r"((?P<user>\w[\w.@-]*)@)?(?P<host>\w[\w.-]*|\[[\w:.%]+\])(:(?P<port>\d{1,5}))?")
_SERIAL = re.compile(r"(\w[\w.:-]*)?")


def find_runner(spec: str | Runner | None, target: Target) -> Runner:
    """The runner that `spec` names, once it is known to run `target`. By default, QEMU, or for `host` this machine.

    A device is asked what it is on each call, so keep the runner and pass that around.
    """
    if isinstance(spec, Runner):
        return spec
    runner = _open(spec or ("host" if target.name == "host" else "qemu"), target)
    runner.require(target, Path.REFERENCE)
    return runner


def _open(spec: str, target: Target) -> Runner:
    address = _ADDRESS.fullmatch(str(spec))
    if not address or address["kind"] not in _OPTIONS:
        raise TargetError(f"Unknown runner {spec!r}. Use {_FORMS}.")
    kind, place = address["kind"], unquote(address["place"] or "")
    options = _options(kind, address["query"] or "")
    core = int(options["core"]) if "core" in options else None
    match kind:
        case "qemu" if not place:
            return Qemu()
        case "host" if not place:
            return ThisMachine.open(target, core)
        case "hexagon-sim" if not place:
            return Simulator.open(target)
        case "ssh" if parts := _SSH_PLACE.fullmatch(place):
            port, folder = int(parts["port"] or 0) or None, options.get("dir", SecureShell.folder)
            secure = SecureShell(parts["host"].strip("[]"), parts["user"], port, options.get("config"), folder)
            return RemoteDevice.open(secure, target, core)
        case "adb" | "adb-dsp" if _SERIAL.fullmatch(place):
            android = AndroidShell(place or only_android_device(), options.get("dir", AndroidShell.folder))
            return RemoteDevice.open(android, target, core) if kind == "adb" else ComputeDsp.open(android, target)
    raise TargetError(f"{spec!r} does not name a device. Use {_FORMS}.")


def _options(kind: str, query: str) -> dict[str, str]:
    options = dict(parse_qsl(query.replace("+", "%2B"), keep_blank_values=True))
    if unknown := options.keys() - set(_OPTIONS[kind]):
        raise TargetError(
            f"The {kind} runner has no option {min(unknown)!r}. It has {', '.join(_OPTIONS[kind]) or 'none'}."
        )
    if not re.fullmatch(r"[0-9]{1,3}", options.get("core", "0")):
        raise TargetError(f"core must be a core's number, not {options['core']!r}.")
    if not re.fullmatch(r"/[^\0\n]*", options.get("dir", "/")):
        raise TargetError(f"dir must be an absolute path on the device, not {options['dir']!r}.")
    return options
