import os
import platform
import threading
from itertools import count

import pytest
from handmade import offset_code

import workbench as wb
from workbench.execution import quiet, timing
from workbench.execution.failures import DeviceError, WrongResult
from workbench.execution.runners import find_runner
from workbench.execution.timing import Timing, compare, measure
from workbench.targets.cores import find_target, host


def test_this_machine_is_timed_on_a_named_core():
    core = min(os.sched_getaffinity(0))
    runner = find_runner(f"host?core={core}", host())
    assert runner.unit == "seconds" and runner.source.startswith(f"host {platform.node()} core {core} (")
    measured = measure(offset_code("host"), runner)
    assert len(measured.samples) == 9 and min(measured.samples) > 0 and measured.spread >= 0


def test_what_is_timed_is_checked_too():
    with pytest.raises(WrongResult, match="is wrong at"):
        measure(offset_code("host", count=30))


def test_qemu_gives_no_time():
    with pytest.raises(wb.TargetError, match="cannot time"):
        measure(offset_code("cortex-a53"))


def test_one_lucky_reading_does_not_win(monkeypatch):
    a, b, order, calls = offset_code("host"), offset_code("host"), [], count()

    def timer(code, runner, timeout):
        order.append("a" if code is a else "b")
        return Timing((100 if code is a else 50 if next(calls) == 0 else 110,))

    monkeypatch.setattr(timing, "measure", timer)
    of_a, of_b = compare([a, b], rounds=5)
    assert (of_a.value, of_b.value) == (100, 110)
    assert of_a.spread == 0 < of_b.spread
    assert "".join(order) == "abbaabbaab"


def test_nobody_is_busy_during_a_timing_even_when_all_want_one():
    working, seen = set(), []

    def worker(name):
        for _ in range(30):
            with quiet.busy():
                working.add(name)
                os.sched_yield()
                working.remove(name)
                with quiet.alone():
                    working.add(name)
                    os.sched_yield()
                    seen.append(working == {name})
                    working.remove(name)

    threads = [threading.Thread(target=worker, args=(name,), daemon=True) for name in "abc"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(120)
    assert seen == [True] * 90


@pytest.mark.parametrize(
    "spec, target, error, message",
    [
        ("telnet://localhost", "host", wb.TargetError, "Unknown runner"),
        ("qemu://localhost", "host", wb.TargetError, "does not name a device"),
        ("ssh://", "host", wb.TargetError, "does not name a device"),
        ("ssh://-v", "host", wb.TargetError, "does not name a device"),
        ("ssh://two words", "host", wb.TargetError, "does not name a device"),
        ("host?cores=1", "host", wb.TargetError, "no option 'cores'"),
        ("host?core=big", "host", wb.TargetError, "core's number"),
        ("host?core=999", "host", DeviceError, "has no core 999"),
        ("host", "hexagon-v66", wb.TargetError, "not hexagon"),
    ],
)
def test_a_bad_runner_is_refused_by_name(spec, target, error, message):
    with pytest.raises(error, match=message):
        find_runner(spec, find_target(target))
