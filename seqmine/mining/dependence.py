"""Whether an attribute is, up to some noise, a function of a fact about the sequences."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from seqmine.data import Sequences

# The share of wrong entries that a restatement may have. Records are wrong in a few percent, and
# hardly any cause decides an outcome in more than 94 cases of 100 both ways.
NOISE = 0.06
# A fact has to settle this many rows, which chance does about once in a million times.
_LEAST_ROWS = 20
# The impurity that may be left. For two equally common values, `NOISE` leaves 0.23 of it.
_LEFT = 0.25
# Where one step decides, a strong cause looks just like a noisy copy, so only a clean copy counts.
_LEFT_IF_EXACT = 0.01
# Noise leaves impurity under any fact, so a state need only tell a flag clearly better than the
# start does. Where the start settles whether the state comes, the ratio is 1.
_LEFT_OF_KNOWN = 0.8
# Replacing a share of the values at random lowers a rank correlation by that share.
_CORRELATION = 1 - NOISE - 0.01
# A single chain gives a ratio near 1 here, and the loops of real processes mostly above a half.
_TWO_KINDS = 0.25
# The chance of staying at which a state lasts five events on average.
_SPELL = 0.8


def codes_of(values: np.ndarray) -> np.ndarray:
    """Number the distinct values from 0."""
    return np.unique(values, return_inverse=True)[1]


def _impurity(groups: np.ndarray, values: np.ndarray) -> float:
    """The chance that two rows of a group differ in value (Gini), or 1 without enough pairs."""
    width = int(values.max(initial=0)) + 1
    cells, counts = np.unique(groups.astype(np.int64) * width + values, return_counts=True)
    sizes = np.bincount(groups)[cells // width]
    counts, sizes = counts[sizes > 1], sizes[sizes > 1]
    if counts.sum() < _LEAST_ROWS:
        return 1.0
    return float(np.average((sizes - counts) / (sizes - 1), weights=counts))


def determines(
    fact: np.ndarray, values: np.ndarray, known: list[np.ndarray], left: float = _LEFT
) -> bool:
    """Whether rows with the same `fact` have the same value, unlike those alike in a `known` one.

    All are codes. A fact that only one row has would give any value, so such rows don't count.
    """
    rows = np.bincount(fact)[fact] > 1
    fact, values = fact[rows], values[rows]
    after, before = _impurity(fact, values), _impurity(np.zeros_like(fact), values)
    for other in known:
        if after <= left * before:
            before = min(before, _impurity(other[rows], values))
    return after <= left * before and (before - after) * len(values) >= _LEAST_ROWS / 2


def _is_noise(wrong: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Whether so many wrong rows are at most a standard error more than `NOISE` gives."""
    return wrong <= NOISE * rows + np.sqrt(NOISE * rows)


def _ranks_within(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Ranks, less the mean rank of their group."""
    ranks = pl.Series(values).rank().to_numpy()
    return ranks - (np.bincount(groups, ranks) / np.maximum(np.bincount(groups), 1))[groups]


@dataclass(frozen=True, eq=False)
class Attribute:
    """An attribute's value in each row of a sample."""

    values: pl.Series

    @cached_property
    def codes(self) -> np.ndarray:
        """The rank of each value, and 0 for a missing one."""
        values = self.values
        if values.dtype == pl.Null:
            return np.zeros(len(values), np.int64)
        if isinstance(values.dtype, pl.Categorical):
            values = values.cast(pl.String)
        return values.rank("dense").fill_null(0).cast(pl.Int64).to_numpy()

    @cached_property
    def n_values(self) -> int:
        return int(np.count_nonzero(np.bincount(self.codes)))

    @cached_property
    def numbers(self) -> np.ndarray:
        """The values as floats, with NaN for whatever is no number."""
        if not (self.values.dtype.is_numeric() or self.values.dtype == pl.Duration):
            return np.full(len(self.values), np.nan)
        values = self.values.to_physical() if self.values.dtype == pl.Duration else self.values
        return values.cast(pl.Float64).to_numpy()

    def flags(self) -> list[np.ndarray]:
        """The yes-or-no columns in it: whether it is given, and whether it has a common value."""
        counts = np.bincount(self.codes)
        common = np.argsort(-counts, kind="stable")[: 1 if self.n_values == 2 else 3]
        flags = [self.codes == code for code in {0, *common.tolist()} if counts[code]]
        return [*flags, *(~flag for flag in flags)]

    def names(self, labels: pl.Series, rows: np.ndarray) -> bool:
        """Whether it spells out these labels, in these rows."""
        dtype = self.values.dtype
        if dtype.is_float() or dtype.is_temporal() or dtype == pl.Boolean:
            return False
        labels = labels.cast(pl.String).filter(rows)
        same = (self.values.cast(pl.String).filter(rows) == labels).drop_nulls()
        enough = len(same) >= _LEAST_ROWS and labels.n_unique() > 1
        guessed = labels.unique_counts().to_numpy().max(initial=0) / max(len(labels), 1)
        wrong = len(same) - same.sum()
        return bool(enough and wrong <= min(1.5 * NOISE, (1 - guessed) / 2) * len(same))

    def recodes(self, fact: np.ndarray, known: list[np.ndarray], *, one_step: bool) -> bool:
        """Whether it is another name for the values of `fact`, or for groups of them."""
        fact = fact.astype(np.int64)
        if not determines(fact, self.codes, known):
            return False
        if not one_step or (self.n_values > 2 and determines(self.codes, fact, [])):
            return True
        return determines(fact, self.codes, known, _LEFT_IF_EXACT)

    def follows(self, extent: np.ndarray, known: np.ndarray) -> bool:
        """Whether it rises in step with `extent`, among rows that are alike in `known`."""
        rows = np.isfinite(self.numbers)
        if self.n_values < 3 or not rows.any():
            return False
        known, extent = known[rows], extent[rows]
        mine, theirs = (_ranks_within(known, some) for some in (self.numbers[rows], extent))
        # Three kinds of sequence, each of one length, would be in step by chance.
        if np.count_nonzero(theirs) < _LEAST_ROWS or len(np.unique(extent)) < 4:
            return False
        return bool(mine @ theirs > _CORRELATION * np.sqrt((mine @ mine) * (theirs @ theirs)))

    def bins(self, extent: np.ndarray, known: list[np.ndarray]) -> bool:
        """Whether its values are ranges of `extent` that touch, such as short and long.

        Kinds of sequence that differ in length by nature leave a gap between their ranges, or
        else blend into each other.
        """
        fiftieths = np.quantile(extent, np.linspace(0, 1, 51), method="lower")
        if self.n_values > 50 or not determines(fiftieths.searchsorted(extent), self.codes, known):
            return False
        ranges = (extent[self.codes == code] for code in np.unique(self.codes))
        step = np.diff(np.unique(extent)).min()
        return all(_touch(*two, step) for two in pairwise(sorted(ranges, key=np.median)))


def _touch(lower: np.ndarray, upper: np.ndarray, step: float) -> bool:
    """Whether one cut parts these, with no gap at it and no more than noise on its wrong sides."""
    (middle, top), (bottom, other) = np.quantile(lower, [0.5, 0.9]), np.quantile(upper, [0.1, 0.5])
    if bottom - top > max(step, (other - middle) / 3):
        return False
    is_upper = np.argsort(np.append(lower, upper), kind="stable") >= len(lower)
    cut = int(np.append(0, np.cumsum(2 * is_upper - 1)).argmin())
    near = max(min(len(lower), len(upper)) // 6, _LEAST_ROWS // 2)
    wrong = is_upper[max(cut - near, 0) : cut].sum() + (~is_upper[cut : cut + near]).sum()
    return bool(wrong <= 3 * NOISE * 2 * near)


class Flag(NamedTuple):
    """The rows that an attribute marks, which are nearly those in which a state occurs."""

    rows: np.ndarray
    state: int
    is_cause: bool  # whether the data shows that the marks bring the state about


@dataclass(frozen=True, eq=False)
class Visits:
    """How often each state occurs in each row, where `rows` gives the row of each sequence."""

    data: Sequences
    rows: np.ndarray

    @cached_property
    def _row_of_event(self) -> np.ndarray:
        return np.repeat(self.rows, self.data.lengths).astype(np.int64)

    @cached_property
    def _cells(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        n = len(self.data.alphabet)
        cells, counts = np.unique(self._row_of_event * n + self.data.codes, return_counts=True)
        return cells // n, cells % n, counts

    def _per_state(self, weights: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(self._cells[1], weights, len(self.data.alphabet))

    def counted_by(self, attribute: Attribute) -> int | None:
        """The state whose count the attribute is, or a multiple of it."""
        numbers = np.nan_to_num(attribute.numbers, nan=0, posinf=0, neginf=0)
        if attribute.n_values < 3 or not numbers.any():
            return None
        row, state, count = self._cells
        for factor in (1, np.abs(numbers[numbers != 0]).min()):
            with np.errstate(over="ignore"):
                is_right = np.isclose(numbers[row], factor * count)
            occurs, right = self._per_state(), self._per_state(is_right)
            # Rows without the state are wrong unless they say 0.
            absent = np.count_nonzero(numbers) - self._per_state(numbers[row] != 0)
            fits = _is_noise(occurs - right, occurs) & (right >= _LEAST_ROWS)
            fits &= (absent <= right) & _is_noise(absent, len(numbers) - occurs)
            best = int(np.argmax(fits * right))
            if fits[best] and len(np.unique(count[is_right & (state == best)])) > 1:
                return best
        return None

    def flagged_by(
        self, attribute: Attribute, known: list[np.ndarray], *, exact: bool
    ) -> Flag | None:
        """The state whose occurrence the attribute gives away.

        With `exact`, an attribute of a few values must have no wrong entries.
        """
        row, state, _ = self._cells
        n, occurs = len(attribute.values), self._per_state()
        # Kinds of unit come in a few values. Amounts and dates have more.
        is_kind = attribute.n_values <= 5
        found = []
        for flag in attribute.flags():
            both = self._per_state(flag[row])
            missed, false = occurs - both, flag.sum() - both
            fits = _is_noise(missed, occurs) & _is_noise(false, n - occurs) & (both > false)
            wrong = np.where(fits, missed + false, n)
            best = int(np.argmin(wrong))
            has = np.zeros(n, np.int64)
            has[row[state == best]] = 1
            # A rare flag with noise stays more impure than `_LEFT`. The noise is bounded above.
            left = _LEFT_IF_EXACT if exact and is_kind else 2 * _LEFT
            marks = flag.astype(np.int64)
            if (
                fits[best]
                and determines(has, marks, [], left)
                and determines(has, marks, known, _LEFT_OF_KNOWN)
            ):
                found.append((wrong[best], best, flag))
        if not found:
            return None
        _, best, flag = min(found, key=lambda fit: fit[:2])
        return Flag(flag, best, is_kind and self._is_cause(flag, best))

    def _is_cause(self, flag: np.ndarray, state: int) -> bool:
        """Whether the flagged rows differ in a way that writing the flag afterwards can't give."""
        event, source, target = self.data.transitions
        row, n = self._row_of_event[event], len(flag)
        visits = np.flatnonzero(self.data.codes == state)
        first = np.full(n, self.data.n_events)
        np.minimum.at(first, self._row_of_event[visits], visits)
        has, enters = first < self.data.n_events, (target == state) & (source != state)

        # The steps after a first visit show, free of selection, how readily the state comes. If
        # at that rate far fewer rows would miss it than do, there are two kinds of row. A state
        # that lasts in spells is no such sign, since whoever has had one spell tends to return.
        later = (event > first[row]) & (source != state)
        rate = enters[later].sum() / (later.sum() + _LEAST_ROWS)
        would_miss = (1 - rate) ** np.bincount(self._row_of_event, minlength=n)
        stays = target[source == state] == state
        if would_miss.sum() < _TWO_KINDS * (~has).sum() and stays.sum() < _SPELL * len(stays):
            return True

        # Wrong entries fall on any row. A cause fails in the rows that gave it little chance.
        chance = np.bincount(source, enters) / np.maximum(np.bincount(source), 1)
        exposure, failed = np.bincount(row, chance[source], n)[~has], flag[~has]
        if failed.all() or not failed.any():
            return False
        error = exposure.std() * np.sqrt(1 / failed.sum() + 1 / (~failed).sum())
        # At three standard errors, noise passes for a cause once in 700 times. Noise goes both
        # ways, so less will do if the state never occurs without the flag.
        errors = 1.5 if flag[has].all() else 3
        return bool(exposure[~failed].mean() - exposure[failed].mean() > errors * error + 1e-9)
