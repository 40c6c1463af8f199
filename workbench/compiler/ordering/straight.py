"""Schedules code with no loop in it, a cycle at a time, without needing more registers than there are."""

from collections import Counter, defaultdict

from workbench.compiler.ordering.dependences import Dependences
from workbench.compiler.vector.values import Value

_WINDOW = 64  # How far past the oldest waiting value to look. Placement's order keeps few registers live.


def schedule_straight(graph: Dependences, spare_registers: int) -> tuple[list[Value], int]:
    """The values that cost anything, in order, and the cycles that they take."""
    core = graph.core
    waiting = list(graph.waits)
    uses = Counter(producer for waits in graph.waits.values() for producer in {wait.producer for wait in waits})
    stores = {
        value.args[0]: value
        for value in waiting
        if value.kind == "store" and core.forwarded_store and value.args[0].kind == "apply"
        if graph.needs[value] == [graph.packed({**core.forwarded_store, "pipe": 1})]
        and len(graph.needs.get(value.args[0], ())) == 1
    }
    rows: dict[int, int] = defaultdict(lambda: graph.empty)
    cycles: dict[Value, int] = {}
    cycle = live = 0

    def growth(value: Value) -> int:
        last_uses = {wait.producer for wait in graph.waits[value] if uses[wait.producer] == 1}
        return graph.registers(value) - sum(map(graph.registers, last_uses))

    def take(value: Value, needs: list[int]) -> bool:
        nonlocal live
        if any((rows[cycle + k] + need) & graph.overflow for k, need in enumerate(needs)):
            return False
        for k, need in enumerate(needs):
            rows[cycle + k] += need
        cycles[value] = cycle
        live += growth(value)
        uses.subtract({wait.producer for wait in graph.waits[value]})
        return True

    while waiting:
        window = waiting[:_WINDOW]
        ready = [
            v
            for v in window
            if v not in cycles and all(cycles.get(p, cycle) + wait <= cycle for p, wait, _ in graph.waits[v])
        ]
        # The scarcest resource must never idle, unless registers are running out.
        ready.sort(key=lambda value: not graph.needs[value][0] & graph.scarce or live > spare_registers - 4)
        for value in ready:
            reserve = window.index(value) // 12  # Older values, which free registers, must find some.
            allowed = value is window[0] or growth(value) <= 0 or live + growth(value) + reserve <= spare_registers
            if allowed and take(value, graph.needs[value]) and value in stores:
                take(stores[value], [graph.packed(core.forwarded_store)])
        waiting[:_WINDOW] = [value for value in window if value not in cycles]
        cycle += 1
    return sorted(cycles, key=lambda value: (cycles[value], core.rank(value))), cycle
