"""What an effect's card shows besides its counts: its rate over time, and examples of its step."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from seqmine.data import Sequences
from seqmine.evidence import register
from seqmine.pages import Scale

_PERIODS = 60
_STRAY = 0.001  # This share of the events may lie far off, and counts for the first or last period.
_LATE = 0.03  # The same by the step's number, where a few long sequences would fill the axis.
_EXAMPLES, _CANDIDATES = 3, 1000
_BEFORE, _AFTER = 7, 2  # the events shown around an example's transition


@register("effects.periods")
@dataclass(frozen=True)
class Periods:
    """`n` equal periods from `low` to `high`.

    `kind` is "date" (in seconds), "time" (in plain numbers) or "step". A panel's have `names`.
    """

    kind: str
    low: float
    high: float
    n: int
    names: tuple[str, ...] = ()

    @classmethod
    def of(cls, data: Sequences) -> Periods:
        if names := data.origin.step_names:
            return cls("step", -0.5, len(names) - 0.5, len(names), names)
        x = data.seconds if data.has_times else data.positions + 1
        some = x[:: len(x) // 20_000 + 1]
        stray = _STRAY if data.has_times else _LATE
        low, high = np.quantile(some, [stray, 1 - stray], method="nearest").tolist()
        if data.has_times:
            return cls("date" if data.has_clock else "time", low, max(high, low + 1e-3), _PERIODS)
        width = high // _PERIODS + 1
        return cls("step", 0.5, 0.5 + (n := -(-high // width)) * width, n)

    def at(self, data: Sequences, events: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The period of each of these events."""
        if self.names:
            return data.steps[events]
        x = data.positions[events] + 1 if self.kind == "step" else data.seconds[events]
        return ((x - self.low) / self.width).clip(0, self.n - 1).astype(np.intp)

    @property
    def width(self) -> float:
        return (self.high - self.low) / self.n

    @property
    def middles(self) -> np.ndarray:
        return self.low + self.width * (np.arange(self.n) + 0.5)

    @property
    def scale(self) -> Scale:
        if self.names:
            return Scale.of_names(self.names, self.low, self.high)
        if self.kind == "date":
            return Scale.of_dates(self.low, self.high)
        whole = self.kind == "step"
        return Scale.of_numbers(self.low, self.high, "{:,.12g}".format, least_step=whole)


@register("effects.course")
@dataclass(frozen=True)
class Course:
    """Per period: some steps, their weight, that of the claimed outcomes, and what was expected.

    For a condition on the date, the steps are those of its other terms at any date, nothing is
    expected, and `during` gives the first and the last period in which it holds.
    """

    periods: Periods
    steps: tuple[int, ...]
    weights: tuple[float, ...]
    hits: tuple[float, ...]
    expected: tuple[float, ...] = ()
    during: tuple[int, int] | None = None

    @property
    def has_no_other_time(self) -> bool:
        """Whether the condition is on the date, and all the data lies within its dates."""
        if self.during is None:
            return False
        return sum(self.steps[self.during[0] : self.during[1] + 1]) == sum(self.steps)

    def of_exceptions(self) -> Course:
        """The same for all outcomes but the claimed ones."""

        def rest(sums: tuple[float, ...]) -> tuple[float, ...]:
            return tuple(
                max(whole - own, 0) for whole, own in zip(self.weights, sums, strict=False)
            )

        return replace(self, hits=rest(self.hits), expected=rest(self.expected))

    @classmethod
    def of(
        cls,
        periods: Periods,
        period: np.ndarray,
        weights: np.ndarray,
        came: np.ndarray,
        chances: np.ndarray | None = None,
    ) -> Course:
        """From a value per step."""

        def sums(values: np.ndarray) -> tuple[float, ...]:
            return tuple(np.bincount(period, values, periods.n).round(6).tolist())

        steps = tuple(np.bincount(period, minlength=periods.n).tolist())
        expected = () if chances is None else sums(weights * chances)
        return cls(periods, steps, sums(weights), sums(weights * came), expected)


@register("run.example")
@dataclass(frozen=True)
class Example:
    """Some consecutive states. The step of interest starts at index `source`, and takes `wait`."""

    states: tuple[str, ...]
    source: int
    cut_before: bool
    cut_after: bool
    wait: str = field(default="", metadata={"added": True})


@register("effects.illustration")
@dataclass(frozen=True)
class Illustration:
    """The `examples` meet the condition, and go the way that is claimed."""

    course: Course
    examples: tuple[Example, ...]


class Stretches(NamedTuple):
    """The surroundings of the first few of some events, to choose examples from."""

    order_keys: np.ndarray
    events: np.ndarray
    positions: np.ndarray
    lengths: np.ndarray
    codes: np.ndarray  # around each event, whether or not its sequence reaches that far

    @classmethod
    def of(cls, part: Sequences, events: np.ndarray) -> Stretches:
        events = events[:_CANDIDATES]
        owners = np.searchsorted(part.offsets, events, "right") - 1
        codes = part.codes.take(events[:, None] + np.arange(-_BEFORE, 2 + _AFTER), mode="clip")
        keys = owners if part.order_keys is None else part.order_keys[owners]
        return cls(keys, events, events - part.offsets[owners], part.lengths[owners], codes)

    @classmethod
    def total(cls, several: Sequence[Stretches]) -> Stretches:
        columns = list(map(np.concatenate, zip(*several, strict=True)))
        order = np.argsort(columns[0], kind="stable")[:_CANDIDATES]
        return cls(*(column[order] for column in columns))

    def examples(self, texts: Sequence[str], ahead: int = 1 + _AFTER) -> dict[Example, int]:
        """Different stretches with their events, each with up to `ahead` later ones.

        Those come first that show a few steps, and the whole past that a condition may speak of.
        """
        found: dict[Example, int] = {}
        owners = set()
        for index in np.argsort(np.abs(self.positions - _BEFORE + 2), kind="stable"):
            if self.order_keys[index] in owners:
                continue
            owners.add(self.order_keys[index])
            at, length = int(self.positions[index]), int(self.lengths[index])
            before, after = min(at, _BEFORE), min(length - at, 1 + ahead)
            states = tuple(texts[c] for c in self.codes[index, _BEFORE - before : _BEFORE + after])
            example = Example(states, before, at > before, at + after < length)
            found.setdefault(example, int(self.events[index]))
            if len(found) == _EXAMPLES:
                break
        return found
