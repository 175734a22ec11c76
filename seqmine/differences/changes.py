"""Judge the changes that a search found, date them, and keep each once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from seqmine.data import Data
from seqmine.differences import dating
from seqmine.differences.batches import Batch, batches_of
from seqmine.differences.dating import Change
from seqmine.differences.watching import STEP, WAIT
from seqmine.differences.wording import BY_BATCH, CONFIRMED, EXPLAINED, INCONCLUSIVE
from seqmine.effects.explanation import LIST_ALPHA
from seqmine.evidence.verdicts import holm

_DOUBTFUL = 3  # rows that are not confirmed, to show what came closest
_PLAIN = 7.0  # nats; the plain rates of a change that both halves show gain more
_OWN = 0.35  # A change is a subgroup's own if the rest moves by less than this share of it.


@dataclass(frozen=True, eq=False)
class Row:
    change: Change
    p_value: float
    is_confirmed: bool
    counts: np.ndarray  # as `dating.daily` gives them
    days: np.ndarray
    batch: Batch | None = None  # Without its sequences, the change is gone.
    episode: int | None = None  # the same for confirmed changes at about the same time

    @property
    def verdict(self) -> str:
        return BY_BATCH if self.batch else CONFIRMED if self.is_confirmed else INCONCLUSIVE

    @cached_property
    def inside(self) -> np.ndarray:
        """The counts' sums over its days."""
        return np.asarray(self.counts @ self.change.periods(self.days)[0])

    @cached_property
    def outside(self) -> np.ndarray:
        """Those over the days that it is compared with."""
        return np.asarray(self.counts @ self.change.periods(self.days)[1])

    @property
    def nats(self) -> float:
        return float(
            dating.gain(self.inside[0], self.inside[0] + self.outside[0], self.change.sign)
        )

    def rates(self, group: int = 0, label: int = 1) -> tuple[float, float]:
        during, otherwise = self.inside[group], self.outside[group]
        return during[label] / max(during[0], 1), otherwise[label] / max(otherwise[0], 1)

    @property
    def shift(self) -> float:
        """How far its rate moves in its direction."""
        return float(self.change.sign * np.subtract(*self.rates()))

    @property
    def weight(self) -> float:
        """Its shift times its score. The one alone favours small corners, the other trifles."""
        return self.shift * math.sqrt(self.nats)

    @property
    def is_weekly(self) -> bool:
        """Whether its days are like the same weekdays of other weeks, as before a weekly run."""
        weekdays = self.days[self.change.periods(self.days)[0]] % 7
        alike = replace(self, counts=self.counts * np.isin(self.days % 7, weekdays))
        return bool(alike.outside[0, 0]) and alike.shift < EXPLAINED * self.shift

    @property
    def is_of_stragglers(self) -> bool:
        """Whether it is about a panel's few late records, after which the next is due sooner."""
        asked, wave = self.change.asked, self.counts[0, 0].max()
        return bool(asked.kind == WAIT and asked.watch.in_months and self.inside[0, 0] < wave / 4)

    @property
    def has_rest(self) -> bool:
        return bool(self.inside[1, 0] and self.outside[1, 0])

    @property
    def is_own(self) -> bool:
        """Whether it is a subgroup's, and the rest clearly stays behind."""
        if self.change.asked.whom is None or not self.has_rest:
            return False
        (a, b), (c, d) = self.rates(0), self.rates(1)
        error = math.sqrt(c * (1 - c) / self.inside[1, 0] + d * (1 - d) / self.outside[1, 0])
        own, rest = self.change.sign * (a - b), self.change.sign * (c - d)
        return rest < _OWN * own and own - rest > 3 * error


def rows_of(data: Data, days: np.ndarray, tested: Sequence[tuple[Change, float]]) -> list[Row]:
    holds = holm([p for _, p in tested], LIST_ALPHA).tolist()
    daily = data.parts.map(dating.daily, [change for change, _ in tested], days).total()
    rows = [
        Row(change, p_value, is_sure, counts, days)
        for (change, p_value), is_sure, counts in zip(tested, holds, daily, strict=True)
    ]
    for is_second in (False, True):  # Then only changes that are told bound the others.
        rows = _sharpened(data, rows) if is_second else rows
        for index, row in enumerate(rows):
            others = [other.change for other in rows if other.is_confirmed and other is not row]
            change = dating.lasting(row.change)
            if row.is_confirmed:
                change = dating.dated(change, row.counts[0], days, others)
            rows[index] = replace(row, change=change)
        # An effect that only corrects those above it has no plain rates that show it.
        rows = [row for row in rows if row.nats > _PLAIN * row.is_confirmed]
        rows = _told([row for row in rows if not (row.is_weekly or row.is_of_stragglers)], days)
    for batch in batches_of(data, days) if any(row.is_confirmed for row in rows) else ():
        daily = data.parts.map(dating.daily, [row.change for row in rows], days, batch).total()
        for index, (row, counts) in enumerate(zip(rows, daily, strict=True)):
            if row.verdict == CONFIRMED and _rests_on(row, batch, replace(row, counts=counts)):
                rows[index] = replace(row, batch=batch)
    return _in_order(rows)


def _sharpened(data: Data, rows: list[Row]) -> list[Row]:
    """A search lumps next states that move the same way, however far. All the data parts them."""
    steps = [row for row in rows if row.is_confirmed and row.change.asked.kind == STEP]
    if not steps:
        return rows
    changes = [row.change for row in steps]
    changes = list(
        map(
            dating.sharpened,
            changes,
            data.parts.map(dating.per_label, changes).total(),
            strict=True,
        )
    )
    daily = data.parts.map(dating.daily, changes, rows[0].days).total()
    new = {
        row: replace(row, change=change, counts=counts)
        for row, change, counts in zip(steps, changes, daily, strict=True)
    }
    return [new.get(row, row) for row in rows]


def _rests_on(row: Row, batch: Batch, without: Row) -> bool:
    change = row.change
    is_surge = change.asked.kind == STEP and change.sign > 0 and batch.state in change.labels
    if is_surge and change.high - change.low == 1 and change.low == batch.day:
        return False  # The row tells of the batch itself.
    # What is left may be too few steps to have a rate.
    is_faint = without.nats < min(_PLAIN, EXPLAINED * row.nats)
    return is_faint or without.shift < EXPLAINED * row.shift


def _in_order(rows: list[Row]) -> list[Row]:
    """The weightiest change first, each followed by those of its episode, and then the rest."""
    episodes: list[list[Row]] = []
    for row in (row for row in rows if row.verdict == CONFIRMED):
        for episode in episodes:
            weights = row.counts[:, 0].sum(axis=0) + episode[0].counts[:, 0].sum(axis=0)
            if dating.are_one_episode(row.change, episode[0].change, row.days, weights):
                episode.append(row)
                break
        else:
            episodes.append([row])
    sure = [replace(row, episode=number) for number, own in enumerate(episodes) for row in own]
    return sure + [row for row in rows if row.verdict != CONFIRMED]


def _told(rows: list[Row], days: np.ndarray) -> list[Row]:
    """Each change once: as a subgroup's if it is that subgroup's own, and else as everyone's."""

    def repeats(row: Row, other: Row) -> bool:
        one, two = row.change, other.change
        is_same = one.asked.whom != two.asked.whom or not row.is_confirmed
        is_same |= bool({*one.labels, *one.opposite} & {*two.labels, *two.opposite})
        weights = row.counts[:, 0].sum(axis=0)
        return is_same and one.shares_sources(two) and dating.coincide(one, two, days, weights)

    def rank(row: Row) -> tuple[bool, bool, float]:
        is_narrow = row.change.asked.whom is not None and not row.is_own
        return not row.is_confirmed, is_narrow, -row.nats

    kept: list[Row] = []
    for row in sorted(rows, key=rank):
        if not any(repeats(row, other) for other in kept):
            kept.append(row)
    sure = sorted((row for row in kept if row.is_confirmed), key=lambda row: -row.weight)
    doubtful = sorted((row for row in kept if not row.is_confirmed), key=lambda row: row.p_value)
    return sure + doubtful[:_DOUBTFUL]
