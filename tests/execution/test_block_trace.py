import numpy as np
import pytest
from handmade import offset_code

import workbench as wb
from workbench.cost.profile import profile
from workbench.execution.failures import Crash, WrongResult
from workbench.execution.runners.qemu import Qemu
from workbench.execution.trace import _executed_addresses, _extents, count_packets, memory_after_call, trace
from workbench.execution.verification import verify


@pytest.mark.parametrize("target", ["hexagon-v66", "cortex-a76", "cortex-a7"])
def test_a_trace_is_one_call_without_pack_or_the_harness(target):
    short, long = (trace(offset_code(target, n)) for n in (3000, 3100))
    assert len(long.sequence) - len(short.sequence) == 100
    assert sorted(np.bincount(short.sequence)) == [1, 1, 2999]
    assert not short.truncated


def test_hexagons_counter_agrees_with_the_packets_in_the_traced_blocks():
    code = offset_code("hexagon-v73")
    traced = trace(code)
    first = int(traced.starts[0])
    words = np.frombuffer(memory_after_call(code, traced.executable, range(first, traced.ends.max())), "<u4")
    ends_packet = np.isin(words >> 14 & 3, (0, 3))
    blocks = zip((traced.starts - first) // 4, (traced.ends - first) // 4, strict=True)
    packets = np.array([ends_packet[start:end].sum() for start, end in blocks])
    assert packets[traced.sequence].sum() == traced.packets == count_packets(code)


def test_a_long_trace_is_cut_short_and_the_count_is_still_whole():
    code = offset_code("hexagon-v66", 50_000)
    whole, cut = trace(code), trace(code, limit=500)
    assert cut.truncated and not whole.truncated
    assert cut.starts[cut.sequence].tolist() == whole.starts[whole.sequence[:500]].tolist()
    assert cut.packets == whole.packets > 50_000


def test_the_users_own_qemu_settings_are_ignored(monkeypatch, tmp_path):
    code = offset_code("hexagon-v66")
    blocks = len(trace(code).sequence)
    monkeypatch.setenv("QEMU_CPU", "cortex-a53")
    monkeypatch.setenv("QEMU_LOG_FILENAME", str(tmp_path / "log"))
    assert len(trace(code).sequence) == blocks > 0


def test_a_crash_is_not_mistaken_for_a_short_trace():
    with pytest.raises(Crash, match="SIGSEGV"):
        trace(offset_code("cortex-a53", extra="store volatile i8 0, ptr %x"))


@pytest.mark.parametrize("follow", [trace, profile])
def test_verification_takes_one_data_set_from_the_traced_run(monkeypatch, follow):
    right, wrong = offset_code("cortex-a53", 70_000), offset_code("cortex-a53", 70_000, count=69_000)
    launches, launch = [], Qemu._launch
    monkeypatch.setattr(Qemu, "_launch", lambda *given: launches.append(given[2].reply_size) or launch(*given))
    verify(right)
    follow(right)
    verify(right)
    assert launches[-1] < 0.6 * launches[0]
    follow(wrong)
    with pytest.raises(WrongResult, match=r"at \[69000\] on data that lands in range"):
        verify(wrong)


def test_the_host_cannot_be_traced():
    with pytest.raises(wb.TargetError, match="cannot be traced"):
        trace(offset_code("host"))


def test_the_log_of_a_later_qemu_with_no_disassembler_is_read():
    log = (
        b"----------------\nIN: kernel\n0x00210170:  \nOBJD-T: " + b"1f2003d5" * 8 + b"\nOBJD-T: c0035fd6\n\n"
        b"Trace 0: 0x7f0000000100 [00000000/0000000000210170/00000001/00000200] kernel\n"
        b"Trace 0: 0x7f0000000100 [00000000/0000000000210170/00000001/00000200] kernel\n"
        b"Trace 0: 0x7f0000000100 [00000000/00000000002"
    )
    assert _executed_addresses(log).tolist() == [0x210170] * 2
    assert [part.tolist() for part in _extents(log)] == [[0x210170], [0x210170 + 36]]
