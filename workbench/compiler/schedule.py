"""A schedule is data: one value for each named choice."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

Value = int | str | bool


class Schedule(Mapping[str, Value]):
    """Frozen choices. One that is left out takes its default."""

    def __init__(self, choices: Mapping[str, Value] | None = None, /, **more: Value) -> None:
        self._choices = {**(choices or {}), **more}

    def __getitem__(self, name: str) -> Value:
        return self._choices[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._choices)

    def __len__(self) -> int:
        return len(self._choices)

    def __hash__(self) -> int:
        return hash(frozenset(self._choices.items()))

    def __repr__(self) -> str:
        return f"Schedule({', '.join(f'{name}={value!r}' for name, value in self.items())})"

    def replace(self, **changes: Value) -> Schedule:
        return Schedule(self, **changes)

    def to_json(self) -> str:
        return json.dumps(self._choices, sort_keys=True, separators=(",", ":"))

    @staticmethod
    def from_json(text: str) -> Schedule:
        return Schedule(json.loads(text))


@dataclass(frozen=True)
class Space:
    """The choices that matter for one workload, target and path."""

    choices: Mapping[str, tuple[Value, ...]]  # Numbers are in rising order, so neighbours are alike.
    default: Schedule  # Names every choice.
    seeds: tuple[Schedule, ...] = ()  # Other promising starts, unlike the default and each other.
