"""Remote shells. One exchange sends some files, runs a command among them, and leaves nothing on the device."""

import io
import re
import shlex
import tarfile
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass

from workbench.execution import quiet
from workbench.execution.failures import DeviceError, Timeout
from workbench.execution.process import Finished, run_program
from workbench.execution.tools import find_tool

PAUSES = (0.5, 1.0, 2.0)  # Seconds before each new attempt at a lost connection.
_TRANSFER_SECONDS = 60  # On top of a command's own time.
_BEGIN, _END = "[workbench begins]", "[workbench ends]"  # Login scripts may print, and a dropped line prints nothing.
_NOT_SET_UP = 125
_SIGNALLED = range(129, 160)
_SSH_SETTINGS = (
    *("BatchMode=yes", "StrictHostKeyChecking=yes", "ConnectTimeout=10", "ServerAliveInterval=5"),
    *("RemoteCommand=none", "ClearAllForwardings=yes"),  # What a configuration sets up for logins.
)


class Shell(ABC):
    folder: str  # Where the device lets programs be written and run.

    @property
    @abstractmethod
    def name(self) -> str: ...

    @abstractmethod
    def _client(self, command: str) -> list[str]:
        """The local command line that runs `command` on the device, with binary input and output."""

    @abstractmethod
    def _advice(self, complaint: str) -> str | None:
        """What to do about a failure that another attempt would not cure."""

    def exchange(self, files: Mapping[str, bytes], command: str, timeout: float) -> Finished:
        """Runs `command` in a new folder that holds `files`. A device does one exchange at a time."""
        client, archive = self._client(f"sh -c {shlex.quote(self._script(command))}"), _archive(files)
        with quiet.exclusive(self.name):
            for pause in (0, *PAUSES):
                time.sleep(pause)
                try:
                    finished = run_program(client, [archive], timeout + _TRANSFER_SECONDS)
                except Timeout:
                    complaint = "It stopped answering."
                    continue
                if answer := self._unwrap(finished):
                    return answer
                complaint = finished.complaint
                if advice := self._advice(complaint):
                    raise DeviceError(f"Cannot use {self.name}. {advice}\n{complaint}")
        raise DeviceError(f"Lost the connection to {self.name}, after {len(PAUSES) + 1} attempts. {complaint}".strip())

    def _script(self, command: str) -> str:
        template = shlex.quote(f"{self.folder}/workbench.XXXXXX")
        return (
            f'printf %s "{_BEGIN}"; '
            f'if d=$(mktemp -d {template}) && trap \'rm -rf "$d"\' EXIT && trap "exit 1" HUP INT PIPE TERM; '
            f'then (cd "$d" && tar -xof - || exit {_NOT_SET_UP}; {command}); else (exit {_NOT_SET_UP}); fi; '
            f'printf %s "{_END}$?."'
        )

    def _unwrap(self, finished: Finished) -> Finished | None:
        output, ended, ending = finished.output.partition(_BEGIN.encode())[2].rpartition(_END.encode())
        if not (ended and (found := re.match(rb"(\d+)\.", ending))):
            return None
        status = int(found[1])
        if status == _NOT_SET_UP:
            raise DeviceError(
                f"Cannot write to {self.folder} on {self.name}; ?dir= chooses another. {finished.complaint}"
            )
        return Finished(128 - status if status in _SIGNALLED else status, output, finished.errors)


@dataclass(frozen=True)
class SecureShell(Shell):
    host: str
    user: str | None = None
    port: int | None = None
    config: str | None = None
    folder: str = "/tmp"

    @property
    def name(self) -> str:
        return f"ssh://{self.host}" + (f":{self.port}" if self.port else "")

    def _client(self, command: str) -> list[str]:
        options = [
            *(("-o", setting) for setting in _SSH_SETTINGS),
            ("-F", self.config),
            ("-l", self.user),
            ("-p", self.port),
        ]
        given = [str(word) for option in options if option[1] for word in option]
        return [find_tool("ssh"), "-T", *given, "--", self.host, command]

    def _advice(self, complaint: str) -> str | None:
        if "Host key verification failed" in complaint:
            return "Its host key is unknown or has changed. Connect once with ssh, and check the key."
        if "Permission denied" in complaint:
            return "It must accept a key, as no password is asked for. See ssh-copy-id."
        if re.search("Can't open user config|Bad configuration", complaint):
            return "Check the SSH configuration."
        return None


@dataclass(frozen=True)
class AndroidShell(Shell):
    serial: str
    folder: str = "/data/local/tmp"

    @property
    def name(self) -> str:
        return f"adb://{self.serial}"

    def _client(self, command: str) -> list[str]:
        return [find_tool("adb"), "-s", self.serial, "shell", "-T", command]

    def _advice(self, complaint: str) -> str | None:
        if "unauthorized" in complaint:
            return "Allow USB debugging on its screen."
        return "It needs Android 9 or later." if "doesn't support PTY args" in complaint else None


def only_android_device() -> str:
    """The serial number of the one device that is attached."""
    listing = run_program([find_tool("adb"), "devices"], timeout=_TRANSFER_SECONDS).output.decode(errors="replace")
    serials = re.findall(r"^(\S+)\t", listing, re.M)
    if len(serials) != 1:
        raise DeviceError(f"Name a device, as adb://SERIAL. adb lists {', '.join(serials) or 'none'}.")
    return serials[0]


def _archive(files: Mapping[str, bytes]) -> memoryview:
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        for name, contents in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode, member.mtime = len(contents), 0o700, 1
            archive.addfile(member, io.BytesIO(contents))
    return stream.getbuffer()
