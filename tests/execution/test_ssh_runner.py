"""The SSH runner against a real sshd on loopback, which makes this machine the board."""

import getpass
import os
import pickle
import shutil
import socket
import subprocess
import threading
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import pytest
from handmade import offset, offset_code

import workbench as wb
from workbench.execution.failures import Crash, DeviceError, Timeout, WrongResult
from workbench.execution.runners import find_runner, shells
from workbench.execution.timing import measure
from workbench.execution.verification import verify
from workbench.targets.cores import find_target, host

SSHD = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
pytestmark = pytest.mark.skipif(SSHD is None, reason="needs sshd, from openssh-server")
CORE = min(os.sched_getaffinity(0))


class Board:
    """Starts `sshd -i` for each connection to a loopback port, and can cut a connection part of the way through."""

    def __init__(self, folder):
        self.keys, self.files = folder, folder / "it's $HOME; é"
        self.files.mkdir()
        self.connections = 0
        self.drops = self.grace = 0  # How many connections to cut, after how many whole ones.
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        for key in ("host", "user", "other"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
        (folder / "sshd").write_text(
            f"HostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\nStrictModes no\nUsePAM no\n"
            "PasswordAuthentication no\nKbdInteractiveAuthentication no\nKexAlgorithms curve25519-sha256\n"
            'ForceCommand echo Welcome to the board; eval "$SSH_ORIGINAL_COMMAND"\n'
        )
        if os.getuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)  # The service would have made it.
        threading.Thread(target=self._accept, daemon=True).start()

    def spec(self, identity="user", known="host", folder=None):
        name = self.keys / f"{identity}-{known}"
        key = (self.keys / f"{known}.pub").read_text() if known else None
        name.with_suffix(".known").write_text(f"[127.0.0.1]:{self.port} {key}" if key else "")
        name.write_text(
            f"IdentityFile {self.keys / identity}\nIdentitiesOnly yes\nIdentityAgent none\n"
            f"UserKnownHostsFile {name}.known\nGlobalKnownHostsFile none\nStrictHostKeyChecking no\n"
        )
        options = f"core={CORE}&config={name}&dir={quote(str(folder or self.files))}"
        return f"ssh://{getpass.getuser()}@127.0.0.1:{self.port}?{options}"

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                self.connections += 1
                cut = self.drops > 0 and self.grace == 0
                self.drops, self.grace = self.drops - cut, max(0, self.grace - 1)
                limit = 20_000 if cut else 1 << 40
                threading.Thread(target=self._serve, args=(client, limit), daemon=True).start()

    def _serve(self, client, limit):
        near, far = socket.socketpair()
        with client, near:
            with far:
                server = subprocess.Popen([SSHD, "-i", "-q", "-f", self.keys / "sshd"], stdin=far, stdout=far)
            threading.Thread(target=_relay, args=(client, near, 1 << 40), daemon=True).start()
            _relay(near, client, limit)
            server.wait()


def _relay(source, sink, limit):
    with suppress(OSError):
        while limit > 0 and (data := source.recv(min(limit, 1 << 16))):
            sink.sendall(data)
            limit -= len(data)
    for end in (source, sink):
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    board = Board(tmp_path_factory.mktemp("board"))
    yield board
    board.close()


@pytest.fixture(scope="module")
def runner(board):
    return pickle.loads(pickle.dumps(find_runner(board.spec(), host())))


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(shells, "PAUSES", (0, 0, 0))


def test_a_board_verifies_and_times_and_is_left_clean(board, runner):
    assert runner.source.startswith(f"ssh://127.0.0.1:{board.port} core {CORE} (")
    verify(offset_code("host"), runner)
    assert measure(offset_code("host"), runner).value > 0
    assert not list(board.files.iterdir())


def test_a_variants_faults_are_its_own_and_are_not_retried(board, runner):
    before = board.connections
    with pytest.raises(WrongResult, match="never written"):
        verify(offset_code("host", count=20), runner)
    with pytest.raises(Crash, match=r"SIGSEGV\), in the kernel"):
        verify(offset_code("host", count=38), runner)
    with pytest.raises(Timeout, match="in the kernel"):
        verify(offset_code("host", extra="br label %spin\nspin:\n br label %spin\nnever:"), runner, timeout=1)
    assert board.connections - before == 3


def test_a_dropped_connection_is_tried_again(board, runner):
    before, board.drops = board.connections, 2
    verify(offset_code("host"), runner)
    assert board.connections - before == 3


def test_a_connection_that_keeps_dropping_stops_the_run(board, runner):
    before, board.drops = board.connections, 4
    with pytest.raises(DeviceError, match=r"Lost the connection .* after 4 attempts"):
        verify(offset_code("host"), runner)
    assert board.connections - before == 4


@pytest.mark.parametrize(
    "setting, message",
    [
        ({"known": None}, "host key is unknown or has changed"),
        ({"known": "other"}, "host key is unknown or has changed"),
        ({"identity": "other"}, "must accept a key"),
        ({"folder": "/no/such/folder"}, "Cannot write to /no/such/folder"),
    ],
)
def test_a_fault_in_the_set_up_is_explained_at_the_first_attempt(board, setting, message):
    before = board.connections
    with pytest.raises(DeviceError, match=message):
        find_runner(board.spec(**setting), host())
    assert board.connections - before == 1


def test_a_study_that_loses_its_board_stops_with_its_log_intact(board, tmp_path):
    board.drops, board.grace = 4, 4  # Two connections identify the board, and two make the first trial.
    with pytest.raises(DeviceError, match="Lost the connection"):
        wb.tune(offset(), targets=["host"], trials=2, runner=board.spec(), log=tmp_path / "log.db", workers=1)
    (row,) = wb.load(tmp_path / "log.db").df.itertuples()
    assert row.status == "ok" and row.seconds > 0
    assert row.source.startswith(f"ssh://127.0.0.1:{board.port} core {CORE}")


def test_a_board_of_another_architecture_is_refused(board):
    with pytest.raises(wb.TargetError, match="not hexagon"):
        find_runner(board.spec(), find_target("hexagon-v66"))
