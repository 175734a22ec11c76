"""Find the attributes that no finding should rest on: hindsight, and identifiers.

A column such as `converted` predicts a sequence because it was written down afterwards. What tells
it from a cause is the direction: hindsight can be *computed from* a plain fact of the sequence,
such as its last state, while a cause such as age only makes some paths likelier. So each check asks
whether a later fact gives the attribute's value, where the start of the sequence does not.
Names of attributes play no part.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from seqmine.data import Data, Sequences, quoted, text
from seqmine.data.counting import ranges
from seqmine.data.hashing import hash_lists, mix, seeded
from seqmine.data.partitions import MIN_UNITS, joined
from seqmine.data.sequences import as_seconds
from seqmine.errors import as_list, unknown
from seqmine.mining.dependence import NOISE, Attribute, Flag, Visits, codes_of, determines

# The sample. 10,000 rows give a share to within 1%, and 500 to within 4%, which is enough for long
# sequences. Beyond `_MOST_EVENTS` they are cut short, so that the sample fits on one worker.
_ROWS, _FEWEST_SEQUENCES = 10_000, 500
_EVENTS, _MOST_EVENTS = 300_000, 3_000_000
# Up to this many values, a column that tells sequences apart may be a plain category.
_CATEGORIES = 20
_CODES = 5  # So few numbers may be the codes of the strata that the weights stand for.
_IDENTIFIER = "it is an identifier"
_WEIGHT = "it is the weight on another scale"
_NAMES_PATH = "it follows from the whole path of the sequence"
# The state that a flag foretells follows it most purely; a few rivals allow for noise.
_FORETOLD_STATES = 3
_OPENING = 0.8  # of the sequences that have a state: if so many begin with it, it is their start


def screen_attributes(data: Data, *, identifiers: bool = True) -> dict[str, str]:
    """The attributes that restate the sequences, know their future or only name them.

    It judges by a sample of the sequences, which is the same on any partitioning.

    Parameters
    ----------
    data : Sequences or Partitioned
        The data that will be mined.
    identifiers : bool
        Whether to list the attributes that only name sequences or units.

    Returns
    -------
    dict
        For each attribute to set aside, a reason in plain words that starts with "it".

    Examples
    --------
    >>> paths = [["home", "cart", "pay"], ["home", "cart", "home"]] * 20
    >>> columns = {"converted": [1, 0] * 20, "variant": ["A", "A", "B", "B"] * 10}
    >>> screen_attributes(Sequences.from_lists(paths, attributes=columns))
    {'converted': 'it says whether “pay” occurs in the sequence'}
    """
    if not (data.attributes and data.n_transitions):
        return {}
    share = min(_ROWS / len(data), _EVENTS / data.n_events)
    share = min(max(share, _FEWEST_SEQUENCES / len(data)), 1)
    whole_units = share == 1 or share * data.n_units >= _FEWEST_SEQUENCES
    longest = data.max_length
    if share * data.n_events > _MOST_EVENTS:
        longest = int(_MOST_EVENTS / (share * len(data)))
    drawn = data.parts.map(_drawn, share, longest, whole_units)
    sample = drawn.grouped([range(len(drawn))], joined)
    reasons = sample.map(_reasons, share, whole_units).only()
    # What the last value given knows of the future, it has from the attribute itself.
    for name, own in data.origin.latest.items():
        if reasons.get(name, _IDENTIFIER) != _IDENTIFIER:
            reasons.setdefault(own, reasons[name])
    if not identifiers:
        reasons = {name: reason for name, reason in reasons.items() if reason != _IDENTIFIER}
    elif data.n_active_units < MIN_UNITS:  # Such data is always one partition.
        why = f"it only says which unit it is, and there are fewer than {MIN_UNITS}"
        reasons |= dict.fromkeys(data.parts.map(_constant_within_units).only(), why)
    reasons |= {name: reasons[own] for name, own in data.origin.latest.items() if own in reasons}
    return {name: reasons[name] for name in data.attributes if name in reasons}


def known_attributes(data: Data, known: str | Iterable[str]) -> list[str]:
    """The names that a user vouches for, checked, and with those of their latest values."""
    for name in set(names := as_list(known)).difference(data.attributes):
        raise unknown("attribute", name, data.attributes)
    return data.origin.with_latest(names)


def may_be_outcome(reason: str) -> bool:
    """Whether an attribute that was set aside for this reason is worth explaining."""
    return not reason.startswith((_IDENTIFIER, _WEIGHT, _NAMES_PATH, "it only says which unit"))


def _drawn(part: Sequences, share: float, longest: int, whole_units: bool) -> Sequences:
    keys = seeded(part.unit_hashes if whole_units else part.id_hashes, 0)
    chosen = np.flatnonzero((keys / 2**64 <= share) & (part.lengths > 0))
    lengths = np.minimum(part.lengths[chosen], longest)
    return part.rearranged(chosen, *ranges(part.offsets[chosen], lengths))


def is_plain(dtype: pl.DataType) -> bool:
    """Whether a column of this type holds single values that can be compared."""
    return not (dtype.is_nested() or dtype in (pl.Object, pl.Binary))


def _plain(table: pl.DataFrame) -> Iterator[tuple[str, pl.Series]]:
    """The plain columns, with NaN as missing."""
    for column in table:
        if is_plain(column.dtype):
            values = column.alias("")  # Polars would take a name such as ^a.*$ for a pattern.
            yield column.name, values.fill_nan(None) if values.dtype.is_float() else values


def _constant_within_units(data: Sequences) -> list[str]:
    tables = (
        (data.sequence_attributes, data.unit_index),
        (data.event_attributes, data.unit_index[data.sequence_index]),
    )
    constant = []
    for table, unit in tables:
        for name, column in _plain(table):
            pairs = pl.DataFrame({"value": column, "unit": unit}).drop_nulls().unique()
            if pairs["unit"].is_unique().all():
                constant.append(name)
    return constant


def _reasons(sample: Sequences, share: float, whole_units: bool) -> dict[str, str]:
    if not sample.n_transitions:
        return {}
    # In the order of the hashes, so that sums of floats don't depend on the partitioning.
    sample = sample.take(np.argsort(sample.id_hashes, kind="stable"))
    wholes, steps = _Wholes(sample, whole_units), _Steps(sample)
    reasons = {}
    for name, column in _plain(sample.sequence_attributes):
        attribute = Attribute(column)
        reasons[name] = (
            wholes.restated_by(attribute)
            or steps.lies_ahead(column.gather(steps.owners))
            or _identifies(attribute, sample.unit_index, share)
            or _rescales_weight(column, sample)
        )
    for name, column in _plain(sample.event_attributes):
        attribute = Attribute(column.gather(steps.events))
        kept = share * len(steps.events) / sample.n_events
        reasons[name] = (
            steps.restated_by(attribute)
            or steps.foretold_by(attribute)
            or wholes.restated_by(Attribute(column.gather(sample.offsets[:-1])))
            or steps.lies_ahead(attribute.values)
            or _identifies(attribute, sample.unit_index[steps.owners], kept)
        )
    return {name: reason for name, reason in reasons.items() if reason}


@dataclass(frozen=True, eq=False)
class _Wholes:
    """The facts of whole sequences, of which an attribute can know none at the first event."""

    data: Sequences
    whole_units: bool

    @cached_property
    def _first(self) -> np.ndarray:
        return self.data.codes[self.data.offsets[:-1]]

    @cached_property
    def _last(self) -> np.ndarray:
        return self.data.codes[self.data.offsets[1:] - 1]

    @cached_property
    def _is_one_step(self) -> bool:
        """Whether most transitions are whole sequences, as trips are."""
        return 2 * int(np.count_nonzero(self.data.lengths == 2)) > self.data.n_transitions

    @cached_property
    def _openings(self) -> list[np.ndarray]:
        """The first state and, if more follows, the first step.

        An attribute that already shows in them steers the rest, and does not report on it.
        """
        data = self.data
        if self._is_one_step:
            return [self._first]
        second = data.codes[data.offsets[:-1] + (data.lengths > 1)]
        return [self._first, codes_of(self._first.astype(np.int64) * len(data.alphabet) + second)]

    @cached_property
    def _paths(self) -> np.ndarray:
        return codes_of(hash_lists(self.data.codes, self.data.offsets))

    @cached_property
    def _extents(self) -> dict[str, np.ndarray]:
        data = self.data
        extents = {"it says how many events the sequence has": data.lengths}
        if data.times is not None:
            seconds = data.seconds
            durations = seconds[data.offsets[1:] - 1] - seconds[data.offsets[:-1]]
            extents["it says how long the sequence lasts"] = durations
        return extents

    @cached_property
    def _visits(self) -> Visits:
        return Visits(self.data, np.arange(len(self.data)))

    @cached_property
    def _visits_of_units(self) -> Visits:
        return Visits(self.data, self.data.unit_index)

    def restated_by(self, attribute: Attribute) -> str | None:
        if attribute.n_values < 2:
            return None
        labels, openings = self.data.alphabet, self._openings
        if attribute.names(labels.column("", self._last), self._last != self._first):
            return "it gives the last state of the sequence"
        if (
            attribute.n_values > 2
            and determines(self._paths, attribute.codes, openings)
            and determines(attribute.codes, self._paths, [])
            and not determines(self._last, attribute.codes, [])
        ):
            return _NAMES_PATH
        if (state := self._visits.counted_by(attribute)) is not None:
            return f"it counts how often “{text(labels.labels[state])}” occurs in the sequence"
        exact = self._is_one_step
        if flag := self._visits.flagged_by(attribute, openings, exact=exact):
            return self._worded(flag, attribute, "the sequence")
        if attribute.recodes(self._last, openings, one_step=exact):
            return "it says how the sequence ends"
        for reason, extent in self._extents.items():
            if attribute.follows(extent, self._first) or attribute.bins(extent, openings):
                return reason
        return self._restated_for_units(attribute)

    def _restated_for_units(self, attribute: Attribute) -> str | None:
        """A customer's `converted` may speak of any of the customer's sessions."""
        unit = self.data.unit_index
        if not self.whole_units or self.data.n_units == len(self.data):
            return None
        rows = np.unique(unit, return_index=True)[1]
        if np.any(attribute.codes != attribute.codes[rows][unit]):
            return None
        of_units, labels = Attribute(attribute.values.gather(rows)), self.data.alphabet.labels
        if (state := self._visits_of_units.counted_by(of_units)) is not None:
            return f"it counts how often “{text(labels[state])}” occurs in the unit's sequences"
        openings = [opening[rows] for opening in self._openings]
        flag = self._visits_of_units.flagged_by(of_units, openings, exact=False)
        return flag and self._worded(flag, of_units, "any of the unit's sequences")

    def _opens(self, state: int) -> bool:
        """Whether the state mostly comes first where it comes at all, so that its data is known."""
        data = self.data
        n_having = len(np.unique(data.sequence_index[data.codes == state]))
        return bool(np.count_nonzero(self._first == state) > _OPENING * n_having)

    def _worded(self, flag: Flag, attribute: Attribute, place: str) -> str | None:
        if flag.is_cause or self._opens(flag.state):
            return None
        occurs = f"“{text(self.data.alphabet.labels[flag.state])}” occurs in {place}"
        if np.array_equal(flag.rows, attribute.codes > 0):
            return f"it is filled in when {occurs}, and hardly ever otherwise"
        return f"it says whether {occurs}"


@dataclass(frozen=True, eq=False)
class _Steps:
    """Some events, and the facts of what follows each."""

    data: Sequences

    @cached_property
    def events(self) -> np.ndarray:
        data = self.data
        keys = mix(np.repeat(data.id_hashes, data.lengths) + data.positions.view(np.uint64))
        return np.flatnonzero(keys / 2**64 <= _ROWS / data.n_events)

    @cached_property
    def owners(self) -> np.ndarray:
        return self.data.offsets.searchsorted(self.events, "right") - 1

    @cached_property
    def _last(self) -> np.ndarray:
        return self.data.offsets[self.owners + 1] - 1

    @cached_property
    def _positions(self) -> np.ndarray:
        return self.events - self.data.offsets[self.owners]

    @cached_property
    def _goes_on(self) -> np.ndarray:
        return self.events < self._last

    @cached_property
    def _extents(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """For the events that go on, each with what is known then and may explain it."""
        on = self._goes_on
        events, last, positions = self.events[on], self._last[on], self._positions[on]
        extents = {"it says how many events are still to come": (last - events, positions)}
        if self.data.times is not None:
            seconds = as_seconds(self.data.times)
            waits, left = (seconds[later] - seconds[events] for later in (events + 1, last))
            extents["it gives the time until the next event"] = waits, self.data.codes[events]
            extents["it gives the time until the sequence ends"] = left, positions
        return extents

    def restated_by(self, attribute: Attribute) -> str | None:
        if attribute.n_values < 2:
            return None
        data, on = self.data, self._goes_on
        now = data.codes[self.events]
        if attribute.recodes(~on, [now, self._positions], one_step=True):
            return "it says whether the sequence ends here"
        going, events = Attribute(attribute.values.filter(on)), self.events[on]
        source, target = now[on], data.codes[events + 1]
        before = data.codes[events - (self._positions[on] > 0)].astype(np.int64)
        known = [source, codes_of(before * len(data.alphabet) + source)]
        if going.names(data.alphabet.column("", target), target != source):
            return "it gives the next state"
        if going.recodes(target, known, one_step=True):
            return "it says which state comes next"
        return next((why for why, extent in self._extents.items() if going.follows(*extent)), None)

    def foretold_by(self, attribute: Attribute) -> str | None:
        """Whether a flag says that some state is still to come, or comes within a few steps.

        A flag that stays the same throughout each sequence is left to `_Wholes`.
        """
        data, on = self.data, self._goes_on
        going, events = Attribute(attribute.values.filter(on)), self.events[on]
        is_same_sequence = np.diff(self.owners[on]) == 0
        if going.n_values != 2 or not np.diff(going.codes)[is_same_sequence].any():
            return None
        targets, top = data.codes[events + 1], going.codes == going.codes.max()
        for flag in (top, ~top):
            purity = np.bincount(targets, flag) / (np.bincount(targets) + 1)
            for state in np.argsort(-purity, kind="stable")[:_FORETOLD_STATES]:
                if when := self._horizon(flag, state):
                    return f"it says whether {quoted(data.alphabet.labels[state])} {when}"
        return None

    def _horizon(self, flag: np.ndarray, state: int) -> str | None:
        """How far ahead the flag sees the state, unless what is known by then says as much."""
        data, on = self.data, self._goes_on
        events, positions = self.events[on], self._positions[on]
        visits = np.concatenate([[-1], np.flatnonzero(data.codes == state), [data.n_events]])
        following = visits.searchsorted(events, "right")
        comes, waits = visits[following] <= self._last[on], visits[following] - events
        # A flag of the very next state may be its cause, which `restated_by` has judged.
        agreement = np.bincount(waits[comes], 2.0 * flag[comes] - 1).cumsum()
        if not len(agreement) or (horizon := int(agreement.argmax())) < 2:
            return None
        now, before = data.codes[events].astype(np.int64), data.codes[events - (positions > 0)]
        has_had = visits[following - 1] >= events - positions
        known = [2 * now + has_had, codes_of(now * len(data.alphabet) + before), positions]
        if not determines((comes & (waits <= horizon)).astype(np.int64), 1 * flag, known):
            return None
        is_endless = np.count_nonzero(comes & (waits > horizon)) <= NOISE * comes.sum()
        return "is still to come" if is_endless else f"comes within {horizon} steps"

    def lies_ahead(self, values: pl.Series) -> str | None:
        times, clock = self.data.times, self.data.clock
        if times is None or clock is None or values.dtype not in (pl.Datetime, pl.Date):
            return None
        if getattr(values.dtype, "time_zone", None) is None:
            times = clock.dt.replace_time_zone(None)
        is_later = values.dt.epoch("us") > times.gather(self.events).dt.epoch("us")
        is_later = is_later.filter(self._goes_on).drop_nulls()
        return "it holds times that lie ahead" if is_later.sum() > NOISE * len(is_later) else None


def _rescales_weight(column: pl.Series, data: Sequences) -> str | None:
    """Surveys often give a weight twice: for the sample, and grossed up to the population."""
    if data.weight is None or not column.dtype.is_numeric() or column.n_unique() <= _CODES:
        return None
    numbers, weights = column.cast(pl.Float64).to_numpy(), data.weights
    is_same = np.allclose(numbers * weights.sum(), weights * numbers.sum(), rtol=1e-3, atol=0)
    return _WEIGHT if is_same else None


def _identifies(attribute: Attribute, unit: np.ndarray, share: float) -> str | None:
    """Whether it is a running number, or text that names the unit or differs in most rows.

    The rows are this `share` of all.
    """
    known = attribute.values.is_not_null().to_numpy()
    dtype, counts = attribute.values.dtype, np.bincount(attribute.codes[known])
    n, rows = np.count_nonzero(counts), counts.sum()
    if n <= _CATEGORIES or dtype.is_temporal():
        return None
    if dtype.is_numeric():
        # A measurement may differ in every row too, but it leaves wider gaps than a count of rows.
        is_unique = dtype.is_integer() and n == rows
        found = is_unique and np.ptp(attribute.numbers[known]) < 3 * rows / share
    else:
        n_pairs = len(np.unique(unit[known].astype(np.int64) * len(known) + attribute.codes[known]))
        names_units = n_pairs == n and MIN_UNITS <= len(np.unique(unit[known])) <= n
        # Chao and Lin's estimate of the values that the sample missed.
        once, twice = np.count_nonzero(counts == 1), np.count_nonzero(counts == 2)
        missed = once**2 / (2 * twice + once * share / (1 - share)) if once and share < 1 else 0
        found = names_units or n + missed > rows / share / 2
    return _IDENTIFIER if found else None
