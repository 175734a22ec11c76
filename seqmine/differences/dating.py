"""Place a change's dates on the daily counts of all the data."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import xlogy

from seqmine.data import Sequences
from seqmine.differences.batches import Batch
from seqmine.differences.questions import Asked
from seqmine.differences.searching import DAY, Searched
from seqmine.differences.watching import STEP
from seqmine.mining.features import OTHER, Timeline

# Nats. An incident ends if its return gains these, or half as many as its onset. Else it lasts.
_END = 5.0
_FEW = 3  # sources that a sentence can name
_UNDONE = 1 / 3  # With a smaller share of it left, a change has been undone.
_APART = 7  # days; another change that is no further off is the same one, and bounds nothing
_SAME_DAYS = 0.7  # the correlation of two changes' periods at which they are one
# Changes of different rates are one episode at this correlation, if their ends are at most so many
# days apart. Each is dated by its own events, and a holiday may lie between them.
_EPISODE, _EPISODE_DAYS = 0.85, 21
_INSTEAD = 0.7  # A next state makes up for a change if either move is this share of the other.


@dataclass(frozen=True, eq=False)
class Change:
    """After `sources` (or any), `labels` move by `sign` from the day `low` to before `high`.

    Its rate is compared with that of the other days from `since` to before `until`.
    """

    asked: Asked
    sources: tuple[int, ...]
    labels: tuple[int, ...]
    opposite: tuple[int, ...]
    sign: int
    low: float
    high: float
    since: float = -math.inf
    until: float = math.inf

    def scope(self, timeline: Timeline) -> np.ndarray:
        """The events that its rate is about, in its subgroup or not."""
        known = self.asked.of_all(timeline) >= 0
        return known & np.isin(timeline.data.codes, self.sources) if self.sources else known

    def periods(self, days: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which days are in it, and which it is compared with."""
        near, inside = (days >= self.since) & (days < self.until), days >= self.low
        inside &= days < self.high
        return near & inside, near & ~inside

    def shares_sources(self, other: Change) -> bool:
        is_apart = self.sources and other.sources and set(self.sources).isdisjoint(other.sources)
        return self.asked.kind == other.asked.kind and not is_apart


def changes_of(found: Searched) -> Iterator[Change | None]:
    """One for each effect, or None if it has no date."""
    asked, layout = found.asked, found.model.layout
    for effect in found.model.stage.effects:
        slots = layout.slots[effect.source.bins[0] if effect.source else OTHER].tolist()
        sources = asked.states.encode(effect.source.labels if effect.source else []).tolist()
        labels, opposite = (
            tuple(slots[i] for i in own) for own in (effect.outcomes, effect.opposite)
        )
        sign = effect.sign
        if asked.kind != STEP:
            labels, opposite, sign = (1,), (), sign if labels == (1,) else -sign
        elif not sources:  # Where a state comes only after a few others, its rate is among those.
            sources = np.unique(found.pairs[0, np.isin(found.pairs[1], labels)]).tolist()
            sources, opposite = (sources, ()) if len(sources) <= _FEW else ([], opposite)
        dates = [(term.low, term.high) for term in effect.conditions if not term.bins]
        yield Change(asked, tuple(sources), labels, opposite, sign, *dates[0]) if dates else None


def days_of(part: Sequences) -> np.ndarray:
    return np.unique(DAY.values(Timeline(part)))


def daily(
    part: Sequences, changes: Sequence[Change], days: np.ndarray, without: Batch | None = None
) -> np.ndarray:
    """Changes × (its subgroup, the rest) × (trials, its labels, the opposite ones) × days."""
    timeline, counts = Timeline(part), np.zeros((len(changes), 2, 3, len(days)), np.int64)
    day = np.searchsorted(days, DAY.values(timeline))
    kept = True if without is None else ~without.members(timeline)
    for own, change in zip(counts, changes, strict=True):
        events = np.flatnonzero(change.scope(timeline) & kept)
        keys = day[events] + len(days) * ~change.asked.members(timeline)[events]
        came = change.asked.of_all(timeline)[events]
        chosen = keys, keys[np.isin(came, change.labels)], keys[np.isin(came, change.opposite)]
        for index, some in enumerate(chosen):
            own[:, index] = np.bincount(some, minlength=2 * len(days)).reshape(2, -1)
    return counts


def per_label(part: Sequences, changes: Sequence[Change]) -> np.ndarray:
    """Changes of steps × (its days, those that it is compared with) × next states."""
    timeline, n_states = Timeline(part), len(part.alphabet)
    days, counts = DAY.values(timeline), np.zeros((len(changes), 2, n_states), np.int64)
    for own, change in zip(counts, changes, strict=True):
        scope, came = (
            change.scope(timeline) & change.asked.members(timeline),
            change.asked.of_all(timeline),
        )
        own[:] = [np.bincount(came[scope & p], minlength=n_states) for p in change.periods(days)]
    return counts


def sharpened(change: Change, counts: np.ndarray) -> Change:
    """With those of its next states that show it best, and the one that makes up for them.

    `counts` are its own from `per_label`.
    """
    labels, totals = np.array(change.labels), counts.sum(axis=1)
    ratios = (counts[0, labels] + 0.5) / (counts[1, labels] + 0.5)
    labels = labels[np.argsort(-change.sign * ratios, kind="stable")]
    hits = counts[:, labels].cumsum(axis=1)
    inside, outside = (
        np.array(np.broadcast_arrays(*own)) for own in zip(totals, hits, strict=True)
    )
    labels = labels[: gain(inside, inside + outside, change.sign).argmax() + 1]
    kept, opposite = tuple(label for label in change.labels if label in labels), change.opposite
    moves = change.sign * np.subtract(*counts / np.maximum(totals, 1)[:, None])
    move, back = moves[labels].sum(), -moves.min()
    if not opposite and _INSTEAD * max(move, back) < min(move, back):
        opposite = (int(moves.argmin()),)
    return replace(change, labels=kept, opposite=opposite)


def gain(inside: np.ndarray, whole: np.ndarray, sign: int) -> np.ndarray:
    """The nats that two rates gain over one, if they differ by `sign`. Rows: trials and hits."""

    def fit(n: np.ndarray, hits: np.ndarray) -> np.ndarray:
        return np.asarray(xlogy(hits, hits) + xlogy(n - hits, n - hits) - xlogy(n, n))

    (n, hits), (total, all_hits) = inside[:2], whole[:2]
    nats = fit(n, hits) + fit(total - n, all_hits - hits) - fit(total, all_hits)
    return np.where(sign * (hits * total - all_hits * n) > 0, nats, 0.0)


def _step(
    counts: np.ndarray, days: np.ndarray, since: float, until: float, sign: int
) -> tuple[float, float, float]:
    """The likeliest step by `sign` among these days: the day before, the day after, its nats."""
    chosen = np.flatnonzero((days >= since) & (days < until) & (counts[0] > 0))
    if len(chosen) < 2:
        return since, until, 0.0
    sums = counts[:, chosen].cumsum(axis=1)
    best = int((nats := gain(sums[:, :-1], sums[:, -1], -sign)).argmax())
    return days[chosen[best]], days[chosen[best + 1]], float(nats[best])


def dated(change: Change, counts: np.ndarray, days: np.ndarray, others: Sequence[Change]) -> Change:
    """With each end at its likeliest day, between the nearest other changes of the same rate."""
    cuts = [
        end
        for other in others
        if other.shares_sources(change)
        and other.asked.whom == change.asked.whom
        and set(change.labels) in (set(other.labels), set(other.opposite))
        for end in (other.low, other.high)
    ]
    if math.isinf(change.high):
        change = _passing(change, counts, days, *_bounds(change, cuts))
    since, until = _bounds(change, cuts)
    low, high, sign = change.low, change.high, change.sign
    if math.isfinite(high):
        for _ in range(2):  # Each end is placed given the other.
            _, first, rise = _step(counts, days, since, high, sign)
            low = first if rise else low
            last, _, fall = _step(counts, days, low, until, -sign)
            high = last + 1 if fall else high
        if min(rise, fall) >= min(_END, max(rise, fall) / 2):
            return replace(change, low=low, high=high, since=since, until=until)
        low, high = (low, math.inf) if rise >= fall else (-math.inf, high)
    change = lasting(replace(change, low=low, high=high, since=since, until=until))
    _, first, rise = _step(counts, days, since, until, change.sign)
    return replace(change, low=first) if rise else change


def _bounds(change: Change, cuts: Sequence[float]) -> tuple[float, float]:
    """The nearest of these days before the change, and after it."""
    last = change.high if math.isfinite(change.high) else change.low
    since = max((cut for cut in cuts if cut < change.low - _APART), default=-math.inf)
    return since, min((cut for cut in cuts if cut > last + _APART), default=math.inf)


def _passing(
    change: Change, counts: np.ndarray, days: np.ndarray, since: float, until: float
) -> Change:
    """A lasting change as an incident, if it undoes the one before it or is undone by the next."""
    periods = np.searchsorted([since, change.low, until], days, "right")
    with np.errstate(invalid="ignore"):
        earlier, before, after, later = np.bincount(periods, counts[1], 4) / np.bincount(
            periods, counts[0], 4
        )
    if abs(later - before) < _UNDONE * abs(after - before):
        return replace(change, high=until)
    if abs(earlier - after) < _UNDONE * abs(after - before):
        return replace(change, sign=-change.sign, low=since, high=change.low)
    return change


def lasting(change: Change) -> Change:
    """What held until a day is told as what has changed since."""
    if math.isfinite(change.low):
        return change
    return replace(change, sign=-change.sign, low=change.high, high=math.inf)


def are_one_episode(one: Change, other: Change, days: np.ndarray, weights: np.ndarray) -> bool:
    """Whether two changes begin and end at about the same time."""
    ends = (one.low, other.low), (one.high, other.high)
    apart = max(0 if a == b else abs(a - b) for a, b in ends)
    least = _EPISODE if apart > 1 else _SAME_DAYS  # A day is much of a short incident.
    return apart <= _EPISODE_DAYS and coincide(one, other, days, weights, least)


def coincide(
    one: Change, other: Change, days: np.ndarray, weights: np.ndarray, least: float = _SAME_DAYS
) -> bool:
    """Whether two changes cover nearly the same days."""
    masks = [(days >= change.low) & (days < change.high) for change in (one, other)]
    (a, shared), (_, b) = np.cov(masks, aweights=weights + 1e-9, ddof=0)
    return bool(shared**2 > least**2 * a * b)
