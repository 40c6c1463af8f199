"""Orders code for an in-order core: loops overlap their iterations, and the code between them fills its cycles."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby

from workbench.compiler.ordering.cores import Core, is_free
from workbench.compiler.ordering.dependences import Dependences
from workbench.compiler.ordering.program import Body
from workbench.compiler.ordering.streams import Stream, streams
from workbench.compiler.ordering.timetable import Timetable, schedule
from workbench.compiler.vector.values import Value, Values
from workbench.instructions.sets import InstructionSet
from workbench.language import canonical as c
from workbench.language.graph import Node, walk

_MOST_STAGES = 4
_LONGEST_PIPELINED = 130  # Cycles. A longer body gains too little for the copies of it that pipelining makes.
_WORST_SPILLS = 4  # Times the cycles. One long chain lets its loads run so far ahead that the plain order is better.
_LOST_TO_PAIRS = 3  # Registers, as pairs do not pack perfectly.


def loop_timetable(core: Core, body: Body, work: Sequence[Value], earlier: Mapping[Value, Value]) -> Timetable | None:
    """For a loop with no loop inside, whose iterations each compute `work`."""
    assert body.axis
    summing = set(body.accumulators)
    cannot_read_ahead = summing and body.iterations.stop > body.axis.hi
    if cannot_read_ahead or any(value.kind == "scalarise" for value in work):
        return None
    for value in work:
        if not summing.isdisjoint(value.args):
            summing.add(value)
    graph = Dependences(core, work, earlier, len(_stepped(work, body.axis, core.isa)))
    if not 0 < graph.bound < _LONGEST_PIPELINED * (2 if summing else 1):
        return None
    stages = 2 if summing else min(_MOST_STAGES, len(body.iterations))
    return schedule(graph, _spare_registers(core.isa, work, earlier), stages, summing)


def overlap(
    values: Values, isa: InstructionSet, body: Body, table: Timetable
) -> tuple[list[Value], dict[Value, Value]]:
    """The pipelined loop's statements, and what it carries: each value with its name an iteration earlier."""
    assert body.axis
    step = {body.axis: c.add(body.axis, 1)}
    early = [{value: value for value in table.cycles}]
    while len(early) < table.stages:  # A step at a time, as ranges can simplify a longer step into another form.
        ahead = values.substituted(early[-1].values(), step)
        early.append({value: ahead[before] for value, before in early[-1].items()})
    cycles = {early[lead][value]: table.cycles[value] % table.interval for value, lead in table.leads.items()}
    cycles = dict(sorted(cycles.items(), key=lambda item: item[1]))
    body.cycles, body.is_pipelined = table.cost, True
    _find_room_for_steps(body, cycles, list(table.free_slots), isa)
    known = {*cycles, *body.accumulators}
    carried: dict[Value, Value] = {}
    wanted = [arg for value in cycles for arg in value.args]
    while wanted:
        passed = walk(wanted, lambda value: value not in known and is_free(value, isa))
        fresh = [
            value for value in passed if body.axis in value.axes and value not in known and not is_free(value, isa)
        ]
        ahead = values.substituted(fresh, step)
        carried |= {value: ahead[value] for value in fresh}
        known.update(fresh)
        wanted = [ahead[value] for value in fresh]
        assert len(carried) <= 2 * _MOST_STAGES * (len(cycles) + isa.registers), "a value is used and never computed"
    return _issued(values, cycles, table.interval), carried


def reorder(core: Core, values: Values, body: Body) -> None:
    """Schedules the straight code between a body's loops."""
    statements: list[Body | Value] = []
    for _, run in groupby(body.statements, lambda statement: isinstance(statement, Body)):
        stretch = list(run)
        own = dict.fromkeys(statement for statement in stretch if isinstance(statement, Value))
        graph = Dependences(core, list(own))
        results = [arg for value in own for arg in value.args if arg.kind == "result"]  # They die as it goes.
        plain = not graph.bound or any(value.kind == "scalarise" for value in own)
        table = None if plain else schedule(graph, _spare_registers(core.isa, own, results))
        if table and table.cost < _WORST_SPILLS * table.interval:
            issued = dict.fromkeys(_issued(values, table.cycles, table.interval)) | own
            statements += [value for value in walk(issued, issued.__contains__) if value in issued]
            body.cycles += table.cost
        else:
            statements += stretch
    body.statements = statements


def _issued(values: Values, cycles: Mapping[Value, int], interval: int) -> list[Value]:
    """The values in order. One of two instructions has each in its own cycle, or the second would end a packet."""
    steps = []
    for value, cycle in cycles.items():
        if value.kind == "apply" and value.attr[0].paired and value.attr[0].length == 2 and cycle + 1 < interval:
            steps += [(cycle, 1, values.make("begun", 0, value.args, value.attr)), (cycle + 1, 0, value)]
        else:
            steps.append((cycle, 1, value))
    return [value for *_, value in sorted(steps, key=lambda step: step[:2])]


def _spare_registers(isa: InstructionSet, values: Iterable[Value], counted: Iterable[Value]) -> int:
    """Those left beside what `values` need from before."""
    own = {*values, *counted}
    held = {arg for value in values for arg in value.args if arg not in own and not arg.is_scalar and arg.is_defined}
    return isa.registers - len(held) - _LOST_TO_PAIRS * isa.deals_lanes


def _stepped(values: Iterable[Value], axis: Node, isa: InstructionSet) -> list[Stream]:
    """The pointers that take an instruction of their own to move."""
    found = streams(values, axis, isa) if isa.aligned_memory or isa.pairs_half_loads else []
    by_access = 3 * isa.vector_bytes * isa.aligned_memory  # A pointer's only access can move it this far.
    return [s for s in found if s.step and (len(s.offsets) > 1 or abs(s.step) > by_access)]


def _find_room_for_steps(body: Body, cycles: Mapping[Value, int], free_slots: list[int], isa: InstructionSet) -> None:
    """Each pointer moves in the first cycle with a free slot after its last access."""
    assert body.axis
    ends = {cycle: value for value, cycle in cycles.items()}
    for stream in _stepped(cycles, body.axis, isa):
        last = next(reversed(stream.offsets))
        cycle = next((k for k in ends if k >= cycles[last] and free_slots[k]), max(ends))
        free_slots[cycle] -= bool(free_slots[cycle])
        body.steps[last] = ends[cycle]
