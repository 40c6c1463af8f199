"""Schedules a loop with its cycles wrapped round, so that one iteration starts before the last has ended.

Values are taken in the order that they were placed, which keeps few registers live, and each waits until the busiest
resource could have reached it.
"""

from collections.abc import Set
from dataclasses import dataclass
from math import ceil

from workbench.compiler.ordering.dependences import Dependences
from workbench.compiler.vector.values import Value

_LEADS = (3, 8)  # Cycles by which a value may run ahead of that pace.
_TRIES = 7
_LONGEST_WAIT = 16
_COPY_CYCLES = 0.5
_SPILL_CYCLES = 1.5


@dataclass(frozen=True)
class Timetable:
    interval: int  # Cycles between the starts of two iterations.
    cycles: dict[Value, int]
    cost: float  # The interval, with an allowance for register copies and spills.

    @property
    def stages(self) -> int:
        return max(self.cycles.values()) // self.interval + 1


def schedule_loop(
    graph: Dependences, most_stages: int, spare_registers: int, last_stage: Set[Value]
) -> Timetable | None:
    """The shortest interval that fits the registers. Values in `last_stage` cannot run an iteration early."""
    found: list[Timetable] = []
    interval = max(ceil(graph.bound), *map(len, graph.needs.values()))
    attempt = 0
    while interval <= 2 * graph.bound + _LONGEST_WAIT:
        for lead in _LEADS:
            if cycles := _cycles(graph, interval, lead, last_stage):
                table = Timetable(interval, cycles, _cost(graph, cycles, interval, spare_registers))
                found += [table] if table.stages <= most_stages else []
        if found and (min(table.cost for table in found) <= interval + 1 or attempt >= _TRIES):
            break
        interval += 1 + int(graph.bound * attempt) // 64
        attempt += 1
    return min(found, key=lambda table: table.cost, default=None)


def _cycles(graph: Dependences, interval: int, lead: int, last_stage: Set[Value]) -> dict[Value, int] | None:
    rows = [graph.empty] * interval
    cycles: dict[Value, int] = {}
    for value, waits in graph.waits.items():
        due = int(graph.pace[value] * interval / graph.bound)
        if last_stage:
            due = interval + max(0, due - lead) if value in last_stage else interval + due - 2 * lead
        cycle = max(0, due, *(cycles[p] + wait - distance * interval for p, wait, distance in waits if p in cycles))
        cycle -= min(lead, cycle) if not (waits or last_stage) else 0
        needs, limit = graph.needs[value], cycle + interval
        while any((rows[(cycle + k) % interval] + need) & graph.overflow for k, need in enumerate(needs)):
            cycle += 1
            if cycle >= limit:
                return None
        for k, need in enumerate(needs):
            rows[(cycle + k) % interval] += need
        cycles[value] = cycle
    late = any(cycles[v] + d * interval < cycles[p] + wait for v, waits in graph.waits.items() for p, wait, d in waits)
    return None if late or (last_stage and max(cycles.values()) >= 2 * interval) else cycles


def _cost(graph: Dependences, cycles: dict[Value, int], interval: int, spare_registers: int) -> float:
    ends = dict(cycles)
    for value, waits in graph.waits.items():
        for producer, _, distance in waits:
            ends[producer] = max(ends[producer], cycles[value] + distance * interval)
    live, copies = [0] * interval, 0
    for value, end in ends.items():
        for cycle in range(cycles[value], end):
            live[cycle % interval] += graph.registers(value)
        copies += max(0, end - cycles[value] - 1) // interval * graph.registers(value)  # It outlives an interval.
    return interval + _COPY_CYCLES * copies + _SPILL_CYCLES * max(0, max(live) - spare_registers)
