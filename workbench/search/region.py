"""The schedules that a search may try on one path: the compiler's space, within the user's limits."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import log1p, prod
from numbers import Integral
from typing import Any

from workbench.compiler.schedule import Schedule, Space, Value
from workbench.errors import ScheduleError

Limits = Mapping[str, Any]  # For each choice, one value to pin it to, or several to limit it to.


def is_number(value: Value) -> bool:
    return isinstance(value, int) and not isinstance(value, bool)


@dataclass(frozen=True)
class Region:
    space: Space
    choices: Mapping[str, tuple[Value, ...]]

    @staticmethod
    def within(space: Space, limits: Limits) -> Region:
        return Region(
            space, {name: _listed(name, limits[name]) if name in limits else own for name, own in space.choices.items()}
        )

    @property
    def size(self) -> int:
        return prod(map(len, self.choices.values()))

    def at(self, index: int) -> Schedule:
        """One of the `size` schedules."""
        picked = {}
        for name, values in self.choices.items():
            index, place = divmod(index, len(values))
            picked[name] = values[place]
        return self.space.default.replace(**picked)

    def __contains__(self, schedule: Schedule) -> bool:
        return self.nearest(schedule) == schedule

    def nearest(self, schedule: Mapping[str, Value]) -> Schedule:
        """The schedule here that is most like one from another shape, path or set of limits."""
        default = self.space.default
        return default.replace(
            **{
                name: _closest(schedule.get(name, default[name]), default[name], values)
                for name, values in self.choices.items()
            }
        )


def check_limits(limits: Limits, spaces: Iterable[Space]) -> None:
    """A limit applies wherever its choice exists, and must apply somewhere."""
    offered: dict[str, list[Value]] = {}
    for space in spaces:
        for name, values in space.choices.items():
            offered.setdefault(name, []).extend(values)
    for name, wanted in limits.items():
        if name not in offered:
            raise ScheduleError(f"There is no choice named {name!r}. The choices are: {', '.join(offered) or 'none'}.")
        for value in _listed(name, wanted):
            if value not in offered[name] and not (is_number(value) and any(map(is_number, offered[name]))):
                known = ", ".join(map(repr, dict.fromkeys(offered[name])))
                raise ScheduleError(f"The choice {name!r} cannot be {value!r}. It takes {known}.")


def _listed(name: str, wanted: Any) -> tuple[Value, ...]:
    several = isinstance(wanted, Iterable) and not isinstance(wanted, str)
    values = {
        int(v) if isinstance(v, Integral) and not isinstance(v, bool) else v for v in (wanted if several else [wanted])
    }
    if not values:
        raise ScheduleError(f"The choice {name!r} is limited to no values at all.")
    return tuple(sorted(values, key=lambda value: (0, value) if is_number(value) else (1, str(value))))


def _closest(value: Value, default: Value, values: tuple[Value, ...]) -> Value:
    if value in values:
        return value
    numbers = [int(own) for own in values if is_number(own)]
    if is_number(value) and numbers:
        return min(numbers, key=lambda own: abs(log1p(abs(own)) - log1p(abs(int(value)))))
    return default if default in values else values[0]
