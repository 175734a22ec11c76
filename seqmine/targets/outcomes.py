"""Targets with one label per sequence: whether it reaches a state, or the value of an attribute."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import ClassVar, Self

import numpy as np
import polars as pl

from seqmine.data import Alphabet, Data, Label, Sequences, pack, text
from seqmine.data.censoring import Censoring, censoring
from seqmine.data.labels import encode_column, quoted
from seqmine.data.partitions import require_times
from seqmine.data.preparing.events import duration as length_of_time
from seqmine.errors import InputError, counted, unknown
from seqmine.evidence.kinds import register
from seqmine.evidence.steps import Steps, Target, often
from seqmine.mining.dependence import NOISE
from seqmine.mining.features import Timeline, significant
from seqmine.mining.hindsight import is_plain
from seqmine.mining.phrases import either, number
from seqmine.targets.maturity import Maturity, starts
from seqmine.targets.restating import restating
from seqmine.targets.stepwise import even_cuts, fitting_sample

_MOST_VALUES, _OTHER = 12, "⟨other⟩"  # Rarer values of an outcome are one label.
_ANSWERS = (["no", "yes"], ["n", "y"], ["false", "true"])
_WEIGHED_STEPS = 1000  # Later steps all have the weight of this one.
# A state gives an outcome away if this many of its sequences would have another by chance, and
# at most `NOISE` of that number do. Chance does so about once in 100,000 times.
_EXPECTED_EXCEPTIONS = 12
_RESTATES = "it restates the outcome"


@dataclass(frozen=True, eq=False, kw_only=True)
class _OfSequences(Target):
    """A sequence's steps are its events before the outcome is known, and all have its label."""

    shares: np.ndarray | None = field(default=None, repr=False)  # a step's weight, by its position
    maturity: Maturity | None = field(default=None, repr=False, metadata={"saved": False})
    per_sequence: ClassVar[bool] = True

    @abstractmethod
    def _labelled(self, timeline: Timeline) -> tuple[np.ndarray, np.ndarray]:
        """Per sequence its label or -1, and per event whether it comes before the outcome."""

    def codes(self, data: Sequences) -> np.ndarray:
        labels, is_before = self._labelled(timeline := Timeline(data))
        if self.maturity is not None:
            labels = np.where(self.maturity.is_young(data), -1, labels)
        return np.where(is_before, labels[timeline.sequence], -1)

    def unwatched(self) -> Self:
        return replace(self, maturity=None)

    def fitted(self, data: Data) -> Self:
        if self.shares is not None:
            return self
        return replace(self, shares=fitting_sample(data).map(self._shares).only())

    def _shares(self, data: Sequences) -> np.ndarray:
        """Per position, the mean of 1/n over the sequences that get there, with n steps each.

        The weights then sum to the number of sequences. A sequence's own 1/n would not do: n
        depends on the outcome, so early steps would seem to foretell it.
        """
        sizes = np.bincount(np.bincount(data.sequence_index[self.codes(data) >= 0]))[:0:-1]
        lengths = np.arange(len(sizes), 0, -1)
        shares = (np.cumsum(sizes / lengths) / np.cumsum(sizes))[::-1]
        return shares[:_WEIGHED_STEPS] if len(shares) else np.ones(1)

    def weights(self, steps: Steps) -> np.ndarray:
        assert self.shares is not None
        return self.shares.take(steps.event - steps.data.offsets[steps.sequence], mode="clip")

    def doubtful(self, steps: Steps) -> np.ndarray:
        return (self.maturity or Maturity()).is_doubtful(steps.data)[steps.sequence]

    def remarks(self, data: Data) -> list[str]:
        return (self.maturity or Maturity()).remarks(data)


def _firsts(timeline: Timeline, happens: np.ndarray) -> np.ndarray:
    """Per sequence, the first event at which it happens, or else the number of all events."""
    events = np.append(np.flatnonzero(happens), len(happens))
    found, offsets = events[events.searchsorted(timeline.data.offsets[:-1])], timeline.data.offsets
    return np.where(found < offsets[1:], found, len(happens))


def _n_filled(data: Sequences) -> int:
    return int(np.count_nonzero(data.lengths))


def _has_real_times(data: Data) -> bool:
    return data.has_times and not data.origin.step_names


def _restatements(data: Sequences, target: _OfSequences) -> list[str]:
    return restating(data, target._labelled(Timeline(data))[0])


@register("targets.reaches")
@dataclass(frozen=True, eq=False)
class Reaches(_OfSequences):
    """Whether `state` still comes, at most `within` after the sequence's start."""

    state: str
    within: str | float | None = None
    # Whether some sequences begin in the state, and so have no step before it.
    opens: bool = field(default=False, repr=False, metadata={"added": True})
    key: ClassVar[str] = "reaches"

    @property
    def labels(self) -> Alphabet:
        return Alphabet(("no", "yes"))

    def _limit(self, data: Data) -> float:
        assert self.within is not None
        limit = length_of_time(self.within, data.has_clock, "within")
        return limit.total_seconds() if isinstance(limit, timedelta) else limit

    def watching(self, data: Data) -> Reaches:
        if self.maturity is not None:
            return self
        if self.state not in map(text, data.states):
            raise unknown("state", self.state, data.states, where="The target")
        maturity = Maturity()
        if self.within is not None:
            require_times(data, "Reaching a state within a time")
            limit = self._limit(data)
            maturity = Maturity(censoring(data).end, limit, limit)
        elif _has_real_times(data):
            maturity = fitting_sample(data).map(self._maturity, censoring(data)).only()
        watching = replace(self, maturity=maturity)
        never, ever = data.parts.map(watching._tally).total()
        if not (never and ever):
            raise InputError(self._no_contrast(data, maturity, never, ever))
        return watching

    def fitted(self, data: Data) -> Reaches:
        if self.shares is not None:
            return self
        return replace(super().fitted(data), opens=data.parts.map(self._n_opened).total() > 0)

    def _n_opened(self, data: Sequences) -> int:
        firsts = data.offsets[:-1][data.lengths > 0]
        return int(np.count_nonzero(Timeline(data).occurs(self.state)[firsts]))

    def remarks(self, data: Data) -> list[str]:
        n = data.parts.map(self._n_opened).total()
        begun = f"Left out, since they begin in {quoted(self.state)}: {counted(n, 'sequence')}."
        return [*super().remarks(data), *[begun] * bool(n)]

    def overall(self, rate: str) -> str:
        if not self.opens:
            return super().overall(rate)
        return f"Among the sequences that don't begin in {quoted(self.state)}, the {rate}"

    def time_used(self, steps: Steps) -> np.ndarray | None:
        data = steps.data
        if self.within is not None:
            elapsed = data.seconds[steps.event] - starts(data)[steps.sequence]
            return np.asarray(elapsed / (self._limit(data) or 1))
        return None if data.has_stops else data.steps[steps.event] / (data.steps.max() + 1)

    def _tally(self, data: Sequences) -> np.ndarray:
        return np.bincount(self.codes(data) + 1, minlength=3)[1:]

    def _no_contrast(self, data: Data, maturity: Maturity, never: int, ever: int) -> str:
        n_opened = data.parts.map(self._n_opened).total()
        if n_opened == data.parts.map(_n_filled).total():
            return (
                f"Every sequence begins in {quoted(self.state)}, and only what comes before a "
                "state can explain reaching it. Choose another state."
            )
        if self.within is not None and not (never or ever):
            return (
                f"No sequence was watched for {self.within} before the log's end. "
                "Give a shorter time for within."
            )
        cause = f"{'Every' if ever else 'No'} sequence" + " that begins elsewhere" * bool(n_opened)
        fix = "Choose another state"
        if self.within is not None:
            fix += f", or a {'shorter' if ever else 'longer'} time for within"
        lines = [f"{cause} {self._words}, so there is nothing to explain. {fix}."]
        return " ".join([*lines, *maturity.remarks(data)[:1]])

    def _waits(self, timeline: Timeline, firsts: np.ndarray) -> np.ndarray:
        return np.asarray(np.append(timeline.seconds, np.nan)[firsts] - starts(timeline.data))

    def _maturity(self, data: Sequences, log: Censoring) -> Maturity:
        timeline, filled = Timeline(data), data.lengths > 0
        waits = self._waits(timeline, _firsts(timeline, timeline.occurs(self.state)))
        ages = log.end - starts(data)[filled]
        return Maturity.of(log.end, ages, waits[filled], log.is_open(data)[filled])

    def _labelled(self, timeline: Timeline) -> tuple[np.ndarray, np.ndarray]:
        data, firsts = timeline.data, _firsts(timeline, timeline.occurs(self.state))
        comes = firsts < data.n_events
        is_before = np.arange(data.n_events) < firsts[timeline.sequence]
        if self.within is not None:
            limit, seconds = self._limit(data), timeline.seconds
            comes = self._waits(timeline, firsts) <= limit
            is_before &= seconds - seconds[timeline.first] <= limit
        return comes.astype(np.int8), is_before

    def settled(self, data: Sequences, events: np.ndarray) -> np.ndarray:
        labels, is_before = self._labelled(timeline := Timeline(data))
        return np.where(
            is_before[events, None], np.nan, np.eye(2)[labels[timeline.sequence[events]]]
        )

    def forbidden(self, data: Data) -> dict[str, str]:
        return dict.fromkeys(fitting_sample(data).map(_restatements, self).only(), _RESTATES)

    @property
    def _words(self) -> str:
        limit = self.within if isinstance(self.within, str | None) else number(self.within)
        return f"reaches {quoted(self.state)}" + f" within {limit} of its start" * bool(limit)

    @property
    def topic(self) -> str:
        return f"whether a sequence {self._words}"

    def claim(self, labels: Sequence[str], sign: int) -> str:
        return f"the sequence {often(sign)} {self._words}"


@register("targets.outcome")
@dataclass(frozen=True, eq=False)
class Outcome(_OfSequences):
    """The value of an attribute: one of `values`, above `cut` or not, or else given or not."""

    attribute: str
    values: tuple[str, ...] = field(default=(), repr=False)
    cut: float | None = field(default=None, repr=False)
    telling: tuple[str, ...] = field(default=(), repr=False)  # the states that give it away
    # For each of those, the labels' shares among the sequences that have it.
    told: tuple[tuple[float, ...], ...] = field(default=(), repr=False, metadata={"added": True})
    key: ClassVar[str] = "outcome"

    @property
    def labels(self) -> Alphabet:
        if self.cut is not None:
            return Alphabet((f"{number(self.cut)} or less", f"above {number(self.cut)}"))
        return Alphabet(self.values or ("missing", "given"))

    def watching(self, data: Data) -> Outcome:
        if self.maturity is not None:
            return self
        if self.attribute not in data.attributes:
            error = unknown("attribute", self.attribute, data.attributes, where="The target")
            state = self.attribute if self.attribute in map(text, data.states) else "STATE"
            raise InputError(f"{error} Other targets are next, stop, wait and reaches:{state}.")
        log = censoring(data) if _has_real_times(data) and data.has_stops else None
        return replace(self, maturity=fitting_sample(data).map(self._maturity, log).only())

    def _column(self, data: Sequences) -> pl.Series:
        if self.attribute not in data.sequence_attributes.columns:
            raise InputError(
                f"{quoted(self.attribute)} belongs to events, and an outcome has one value per "
                "sequence. Name an attribute of the sequences, or a state that they reach."
            )
        column = data.sequence_attributes[self.attribute].alias("")
        if not is_plain(column.dtype):
            raise InputError(
                f"An outcome is one value, and {self.attribute!r} holds {column.dtype}."
            )
        return column.fill_nan(None) if column.dtype.is_float() else column

    def _maturity(self, data: Sequences, log: Censoring | None) -> Maturity:
        """The outcome is taken to be known when the sequence stops."""
        self._column(data)
        if log is None:
            return Maturity()
        filled = data.lengths > 0
        firsts = starts(data)[filled]
        lengths = data.seconds[data.offsets[1:][filled] - 1] - firsts
        is_open = log.is_open(data)[filled]
        return Maturity.of(log.end, log.end - firsts, np.where(is_open, np.nan, lengths), is_open)

    def fitted(self, data: Data) -> Outcome:
        if self.shares is not None:
            return self
        return replace(fitting_sample(data).map(self._fitted).only(), maturity=self.maturity)

    def _fitted(self, data: Sequences) -> Outcome:
        column, found = self._column(data), self
        known = column.drop_nulls()
        if column.n_unique() < 2:
            value = quoted(known[0]) if len(known) else "missing"
            raise InputError(
                f"{quoted(self.attribute)} is {value} in every sequence that was searched, so "
                "there is nothing to explain. Choose an attribute with two values or more."
            )
        if _is_a_date_each(column):
            raise InputError(
                f"{quoted(self.attribute)} is a date in every sequence, which is no outcome. Make "
                "one of it, such as the days until then, or whether it was met."
            )
        if known.dtype.is_numeric() and known.n_unique() > 2:
            numbers = known.cast(pl.Float64).to_numpy()
            weights = data.weights[column.is_not_null().to_numpy()]
            cut = even_cuts(np.zeros(len(numbers), np.int8), numbers, weights)[1][0]
            found = replace(self, cut=_shortest(float(cut), numbers))
        elif known.n_unique() > 1 and not (known.dtype.is_temporal() and column.has_nulls()):
            codes, values = encode_column(known)
            order = np.argsort(-np.bincount(codes), kind="stable")
            names = [text(values[code]) for code in order[:_MOST_VALUES].tolist()]
            if len(names) == 2 and (known.dtype == pl.Boolean or known.dtype.is_numeric()):
                names = [text(value) for value in known.unique().sort()]
            elif sorted(map(str.lower, names)) in _ANSWERS:
                names.sort(key=str.lower)
            found = replace(self, values=(*names, *[_OTHER] * (len(order) > _MOST_VALUES)))
        told = _telling_states(data, found._of_sequences(data), len(found.labels))
        found = replace(found, telling=tuple(told), told=tuple(told.values()))
        return replace(found, shares=found._shares(data))

    def _of_sequences(self, data: Sequences) -> np.ndarray:
        column = self._column(data)
        if self.cut is not None:
            is_above = column.cast(pl.Float64, strict=False) > self.cut
            return is_above.cast(pl.Int8).fill_null(-1).to_numpy()
        is_given = column.is_not_null().to_numpy()
        if not self.values:
            return is_given.astype(np.int8)
        codes, values = encode_column(column)
        places = self.labels.encode(values)[codes]
        if self.values[-1] == _OTHER:
            places = np.where(places < 0, len(self.values) - 1, places)
        return np.where(is_given, places, -1)

    def _told_by(self, timeline: Timeline) -> np.ndarray:
        """Per event, the place in `telling` of the first such state so far, or -1."""
        data = timeline.data
        places = Alphabet(self.telling).encode(data.alphabet.texts)[data.codes]
        firsts = _firsts(timeline, (places >= 0) & (timeline.positions > 0))[timeline.sequence]
        return np.where(np.arange(data.n_events) < firsts, -1, places.take(firsts, mode="clip"))

    def _labelled(self, timeline: Timeline) -> tuple[np.ndarray, np.ndarray]:
        return self._of_sequences(timeline.data), self._told_by(timeline) < 0

    def settled(self, data: Sequences, events: np.ndarray) -> np.ndarray | None:
        shares = np.array([*self.told, [np.nan] * len(self.labels)])
        return shares[self._told_by(Timeline(data))[events]] if self.told else None

    def forbidden(self, data: Data) -> dict[str, str]:
        restating = fitting_sample(data).map(_restatements, self).only()
        return dict.fromkeys(restating, _RESTATES) | {self.attribute: "it is the outcome"}

    def remarks(self, data: Data) -> list[str]:
        lines = super().remarks(data)
        if self.telling:
            lines.append(
                f"{either(map(quoted, self.telling))} gives {quoted(self.attribute)} away, so "
                "only the events before it count."
            )
        return lines

    @property
    def topic(self) -> str:
        return quoted(self.attribute)

    def overall(self, rate: str) -> str:
        label = self.labels.texts[-1]
        which = quoted(label) if self.values else f"{self.topic} being {label}"
        return f"{super().overall(rate)} of {which}"

    def claim(self, labels: Sequence[str], sign: int) -> str:
        words = either(map(quoted, labels) if self.values else labels)
        return f"{self.topic} is {often(sign)} {words}"


def _is_a_date_each(column: pl.Series) -> bool:
    """Whether a column has too many dates for labels, and no blanks to tell them from."""
    is_dated = isinstance(column.dtype, pl.Date | pl.Datetime)
    return is_dated and not column.has_nulls() and column.n_unique() > _MOST_VALUES


def explainable(data: Sequences, names: Sequence[str]) -> tuple[str, ...]:
    """Those of these attributes that can be an outcome."""
    own = data.sequence_attributes
    return tuple(name for name in names if name in own and not _is_a_date_each(own[name]))


def _shortest(cut: float, numbers: np.ndarray) -> float:
    """The cut with the fewest digits, from three on, that parts these numbers in the same way."""
    rounded = (float(significant(np.array([cut]), digits)[0]) for digits in range(3, 15))
    return next((short for short in rounded if np.array_equal(numbers > short, numbers > cut)), cut)


def _telling_states(
    data: Sequences, labels: np.ndarray, width: int
) -> dict[str, tuple[float, ...]]:
    """The states after which the label is as good as certain, though it wasn't at the start.

    Each has the labels' shares after it.
    """
    sequence, n_states = data.sequence_index, len(data.alphabet)
    later = (data.positions > 0) & (labels[sequence] >= 0)
    visits = np.unique(pack(sequence[later], data.codes[later], n_states))
    sequences, states = np.divmod(visits, n_states)
    cells = pack(states, labels[sequences], width)
    counts = np.bincount(cells, minlength=n_states * width).reshape(n_states, width)
    sizes, best = counts.sum(axis=1), counts.argmax(axis=1)
    # Per sequence and label, the share of the sequences with the same first state that have it.
    known = np.flatnonzero((labels >= 0) & (data.lengths > 0))
    first = data.codes[data.offsets[:-1].clip(max=data.n_events - 1)]
    at_start = np.zeros((n_states, width))
    np.add.at(at_start, (first[known], labels[known]), 1)
    at_start /= np.maximum(at_start.sum(axis=1, keepdims=True), 1)
    by_chance = np.bincount(states, 1 - at_start[first[sequences], best[states]], n_states)
    tells = (by_chance >= _EXPECTED_EXCEPTIONS) & (sizes - counts.max(axis=1) <= NOISE * by_chance)
    texts = data.alphabet.texts
    return {texts[c]: tuple((counts[c] / sizes[c]).tolist()) for c in np.flatnonzero(tells)}


def reaches(state: Label, within: str | float | timedelta | None = None) -> Reaches:
    """Whether a sequence reaches a state. Only the events before it may explain that.

    Sequences that begin in the state are left out. So are those that began too near the log's end
    to tell, whatever their outcome.

    Parameters
    ----------
    state : label
        Such as "purchase". In itemsets, an item.
    within : str, timedelta or number, optional
        How soon after the sequence's start, such as "30d". A number, if the times are numbers.

    Returns
    -------
    Target

    Examples
    --------
    >>> reaches("c").codes(Sequences.from_lists(["abcb", "ab"])).tolist()
    [1, 1, -1, -1, 0, 0]
    """
    if isinstance(within, timedelta):
        days, seconds = within / timedelta(1), within.total_seconds()
        within = f"{days:.0f}d" if days.is_integer() else f"{seconds:.15g}s"
    return Reaches(text(state), within)


def outcome(attribute: str) -> Outcome:
    """The value that a sequence has in an attribute, such as `churned`.

    A number is cut at its median. The attribute and those that restate it are no conditions, and
    only events before a state that gives it away count. Sequences without a value are left out,
    as are those that began too near the log's end to tell.

    Parameters
    ----------
    attribute : str
        An attribute of the sequences.

    Returns
    -------
    Target

    Examples
    --------
    >>> data = Sequences.from_lists(["ab", "b"], attributes={"churned": [True, False]})
    >>> outcome("churned").fitted(data).codes(data).tolist()
    [1, 1, 0]
    """
    if not isinstance(attribute, str):
        raise InputError(f"An outcome is the name of an attribute, not {attribute!r}.")
    return Outcome(attribute)
