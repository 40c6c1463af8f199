"""Gives each value its cycle. In a loop the cycles wrap round, so one iteration starts before the last has ended.

Values are taken in the order that they were placed, which keeps few registers live. Each gets the first cycle with room
for it, but none runs far ahead of an even pace. The pace is slowed until the registers suffice.
"""

import math
from collections.abc import Set
from dataclasses import dataclass
from itertools import accumulate
from operator import itemgetter

from workbench.compiler.ordering.dependences import Dependences
from workbench.compiler.vector.values import Value

_LEADS = (3, 6)  # Cycles by which a value may run ahead of the pace.
_TRIES = 7
_LONGEST_WAIT = 16
_COPY_CYCLES = 0.5
_SPILL_CYCLES = 1.5
_SPILL_SPAN = 12  # Cycles for which a spilled value typically stays out.


@dataclass(frozen=True)
class Timetable:
    interval: int  # Cycles between the starts of two iterations.
    cycles: dict[Value, int]  # In the order that the values issue.
    free_slots: list[int]
    cost: float  # The interval, with an allowance for register copies and spills.

    @property
    def stages(self) -> int:
        return max(self.cycles.values()) // self.interval + 1

    @property
    def leads(self) -> dict[Value, int]:
        """By how many iterations each value runs early."""
        last = self.stages - 1
        return {value: last - cycle // self.interval for value, cycle in self.cycles.items()}


def schedule(
    graph: Dependences, spare_registers: int, most_stages: int = 0, last_stage: Set[Value] = frozenset()
) -> Timetable | None:
    """For a loop of up to `most_stages` overlapping iterations, or with none for straight code.

    Values in `last_stage` cannot run an iteration early.
    """
    found: list[Timetable] = []
    span = max(math.ceil(graph.bound), *map(len, graph.needs.values()))
    for attempt in range(_LONGEST_WAIT):
        for lead in _LEADS:
            rows = [graph.empty] * (
                span if most_stages else span + sum(len(needs) + 8 for needs in graph.needs.values())
            )
            if cycles := _fill(rows, graph, span, lead, last_stage):
                interval = span if most_stages else max(cycles.values()) + 1
                cycles = dict(sorted(cycles.items(), key=lambda item: (item[1] % interval, graph.core.rank(item[0]))))
                cost = interval + _penalty(graph, cycles, interval, spare_registers)
                table = Timetable(interval, cycles, [graph.free_slots(row) for row in rows[:interval]], cost)
                found += [table] if table.stages <= max(1, most_stages) else []
        best = min(found, key=lambda table: table.cost, default=None)
        if best and (best.cost <= span + 1 or attempt >= _TRIES or (not most_stages and best.cost == best.interval)):
            break
        span += 1 + int(graph.bound * (attempt + 1)) // 64
    return best


def _due(graph: Dependences, span: int, lead: int, last_stage: Set[Value]) -> dict[Value, int]:
    """The first cycle for each value, in the order to place them. Bulky values go first, and the rest fill the gaps."""
    due = {
        value: int(graph.pace[value] * span / graph.bound) - lead * (1 + (value in graph.bulky))
        for value in graph.waits
    }
    if last_stage:
        due = {value: span + (max(0, cycle) if value in last_stage else cycle - lead) for value, cycle in due.items()}
    for value, producer, wait in graph.head_starts:
        if due[value] - wait < due[producer]:
            due[producer] = due[value] - wait
    _spread(graph, due, span if last_stage else 0)
    return dict(sorted(due.items(), key=itemgetter(1)))


def _spread(graph: Dependences, due: dict[Value, int], span: int) -> None:
    """Operands are wanted in bursts and come in one a cycle, so some start early. With a `span`, all must fit it."""
    feeding = sorted(graph.feeding, key=due.__getitem__)
    taken = list(accumulate((len(graph.needs[value]) for value in feeding), initial=0))
    start = math.inf
    for value, before in zip(reversed(feeding), reversed(taken[:-1]), strict=True):
        start = min(start, due[value] - before)
        due[value] = int(start) + before
    for value, before in zip(feeding, taken, strict=False) if span else ():
        due[value] = min(due[value], int(start) + before * max(span, taken[-1]) // taken[-1])
    for value in reversed(feeding):
        for producer, wait, distance in graph.waits[value]:
            due[producer] = due[producer] if distance else min(due[producer], due[value] - wait)


def _fill(rows: list[int], graph: Dependences, span: int, lead: int, last_stage: Set[Value]) -> dict[Value, int] | None:
    period, overflow = len(rows), graph.overflow
    cycles: dict[Value, int] = {}
    for value, cycle in _due(graph, span, lead, last_stage).items():
        for producer, wait, distance in graph.waits[value]:
            if producer in cycles and (ready := cycles[producer] + wait - distance * period) > cycle:
                cycle = ready
        if cycle < (earliest := span if value in last_stage else 0):
            cycle = earliest
        needs = graph.needs[value]
        if (
            value in graph.forwarded
            and not (rows[(beside := cycles[value.args[0]]) % period] + graph.forwarding) & overflow
        ):
            cycle, needs = beside, [graph.forwarding]
        limit = cycle + period
        while (rows[cycle % period] + needs[0]) & overflow or (
            len(needs) > 1 and any((rows[(cycle + k) % period] + need) & overflow for k, need in enumerate(needs))
        ):
            cycle += 1
            if cycle >= limit:
                return None
        for k, need in enumerate(needs):
            rows[(cycle + k) % period] += need
        cycles[value] = cycle
    late = any(cycles[value] + d * period < cycles[producer] + wait for value, (producer, wait, d) in graph.recurrences)
    return None if late or (last_stage and max(cycles.values()) >= 2 * span) else cycles


def _penalty(graph: Dependences, cycles: dict[Value, int], interval: int, spare_registers: int) -> float:
    ends = dict(cycles)
    for value, waits in graph.waits.items():
        for producer, _, distance in waits:
            if (used := cycles[value] + distance * interval) > ends[producer]:
                ends[producer] = used
    changes, copies = [0] * (interval + 1), 0
    for value, end in ends.items():
        count, start = graph.registers[value], cycles[value] % interval
        rounds, stop = divmod(start + end - cycles[value], interval)
        changes[0] += count * rounds
        changes[start] += count
        changes[stop] -= count
        if end - cycles[value] > interval:  # It outlives an interval.
            copies += (end - cycles[value] - 1) // interval * count
    excess = [max(0, live - spare_registers) for live in accumulate(changes)]
    return _COPY_CYCLES * copies + _SPILL_CYCLES * max(max(excess), sum(excess) / _SPILL_SPAN)
