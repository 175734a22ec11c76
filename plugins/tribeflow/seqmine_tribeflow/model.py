"""The fitted model, which predicts each user's next item from that user's past."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

import seqmine as sm
from seqmine.data import END, Alphabet, AnyData, UnitHistories, duration, offsets_of
from seqmine.errors import counted, whole_number
from seqmine.evidence import Boundaries, likeliest_next
from seqmine.runtime import Tabular
from seqmine_tribeflow import _kernels
from seqmine_tribeflow.environments import Environments
from seqmine_tribeflow.following import Follower, blocks
from seqmine_tribeflow.habits import Habits
from seqmine_tribeflow.ranking import Ranking
from seqmine_tribeflow.trails import trail_of, waits_before, with_single_items
from seqmine_tribeflow.tuning import Settings


class _Followed(NamedTuple):
    follower: Follower
    place: np.ndarray  # of each event in the trail


# Callers ask for the events of one data set a chunk at a time. An entry ends with its keys.
_FOLLOWED: WeakKeyDictionary[sm.Sequences, WeakKeyDictionary[TribeFlow, _Followed]]
_FOLLOWED = WeakKeyDictionary()


@sm.register("tribeflow.check")
@dataclass(frozen=True)
class Check:
    """The bits a move that the environments gained over popularity, on held-out moves."""

    moves: int
    gain_bits: float


@sm.register("tribeflow.model")
@dataclass(frozen=True, eq=False, repr=False)
class TribeFlow(sm.Model, Tabular):
    """Environments, and how users move between them. It holds no user: data brings their past.

    `repeats` has each item's chance of coming again at once, and last that of a new item.
    """

    environments: Environments
    settings: Settings
    habits: Habits
    repeats: np.ndarray
    boundaries: Boundaries
    check: Check

    def __post_init__(self) -> None:
        n, starts, ends = len(self.states), self.boundaries.starts, self.boundaries.ends
        shapes = {starts.shape, (starts if ends is None else ends).shape}
        if self.repeats.shape != (n + 1,) or shapes != {(n,)} or self.habits.n_items != n:
            raise sm.InputError("The model's items and its chances for them don't agree.")

    @property
    def states(self) -> Alphabet:
        """The items, in the order of the columns of `next_probabilities`."""
        return self.environments.states

    @cached_property
    def _laws(self) -> _kernels.Laws:
        return self.settings.laws(self.environments.item_counts, self.environments.wait_counts)

    @cached_property
    def _ranking(self) -> Ranking:
        return Ranking.of(self._laws.items[:-1], self.habits)

    def _classes(self, waits: Any) -> np.ndarray | None:
        return None if waits is None else np.searchsorted(self.environments.wait_edges, waits)

    def _followed(self, data: sm.Sequences) -> _Followed:
        known = _FOLLOWED.setdefault(data, WeakKeyDictionary())
        if self not in known:
            histories, place = UnitHistories.of(data), np.empty(data.n_events, np.int64)
            place[histories.events] = np.arange(data.n_events)
            trail = trail_of(histories, self.states, self.environments.wait_edges)
            known[self] = _Followed(Follower(self._laws, trail), place)
        return known[self]

    def table(self) -> pl.DataFrame:
        """The table of the `environments`."""
        return self.environments.table()

    def summary(self) -> str:
        found, (moves, gain) = self.environments.summary(), (self.check.moves, self.check.gain_bits)
        if not moves or len(self.environments) == 1:
            return found
        held = f"On {counted(moves, 'held-out move')}"
        if round(gain, 2) <= 0:
            return f"{found} {held}, they predict no better than the items' popularity."
        return f"{found} {held}, they gain {gain:.2f} bits a move over the items' popularity."

    def next_environments(self, data: AnyData, events: Any) -> np.ndarray:
        """Events × environments: the chance that the next move after each event is in each."""
        found = with_single_items(data)
        follower, place = self._followed(found)
        beliefs = follower.beliefs(place[_positions(found, events)])
        return beliefs / beliefs.sum(axis=1, keepdims=True)

    def next_probabilities(self, data: AnyData, events: Any, waits: Any = None) -> np.ndarray:
        """The chance of each item coming next after some events, given that one comes.

        Parameters
        ----------
        data : Sequences
        events : array of int
            Positions among all events of `data`.
        waits : float or array of float, optional
            The time until the next event, if that is known: seconds, or the unit of plain times.

        Returns
        -------
        numpy.ndarray
            Events × `states`. What a row lacks of 1 is the chance of a new item.

        Examples
        --------
        >>> from seqmine_tribeflow import fit, listeners
        >>> data = listeners(30, 2, n_items=40).data
        >>> fit(data, sweeps=20).next_probabilities(data, [0, 5]).shape
        (2, 40)
        """
        found = with_single_items(data)
        follower, place = self._followed(found)
        places = place[_positions(found, events)]
        classes = self._classes(waits)
        sources = follower.trail.item[places]
        weights = follower.mixture(places, classes).astype(np.float32)
        rows = (weights @ self._laws.items.T).astype(np.float64)
        self.habits.add_to(rows, follower, places, classes)
        rows *= 1 - self.repeats[sources, None]
        rows[np.arange(len(rows)), sources] = self.repeats[sources]
        return rows[:, :-1]

    def log_probabilities(self, data: AnyData) -> np.ndarray:
        found = with_single_items(data)
        (follower, place), event = self._followed(found), found.transitions.event
        p, ends = self.repeats[follower.trail.item[place[event]]], place[event + 1]
        # In the trail's order, in which each block of moves goes on from the last.
        moves = np.flatnonzero(follower.trail.is_move[ends])
        moves = moves[np.argsort(ends[moves], kind="stable")]
        by_environments = follower.chances(ends[moves])
        p[moves] = (1 - p[moves]) * self.habits.chances(
            follower.trail, ends[moves], by_environments
        )
        p[moves] *= self.habits.factors(follower, ends[moves])
        return np.log(p)

    def predict_next(self, data: AnyData, top: int = 3) -> pl.DataFrame:
        found, top = with_single_items(data), whole_number("top", top, 1)
        found = found if found.lengths.all() else found.take(found.lengths > 0)
        last = found.offsets[1:] - 1
        follower, place = self._followed(found)
        sources, n = follower.trail.item[place[last]], len(self.states)
        stops, repeats = self._stops[sources], self.repeats[sources]
        case, item, p = self._ranking.best(follower, place[last], None, top)
        known = np.flatnonzero(sources < n)
        moving = case, item, p * (1 - repeats[case]) * (1 - stops[case])
        staying = known, sources[known], repeats[known] * (1 - stops[known])
        ending = np.arange(len(last)), np.full(len(last), n), stops
        case, item, p = map(np.concatenate, zip(moving, staying, ending, strict=True))
        return likeliest_next(found, self.states.extended([END]), case, item, p, top)

    @property
    def _stops(self) -> np.ndarray:
        """Each item's chance of ending a sequence, and last that of a new item."""
        ends = self.boundaries.ends
        return np.zeros(len(self.repeats)) if ends is None else np.append(ends, ends.mean())

    def recommend(
        self, data: AnyData, top: int = 10, *, after: str | float | timedelta | None = None
    ) -> pl.DataFrame:
        """Rank for each user the items that they move to next, after their last event.

        Parameters
        ----------
        data : Sequences
            The users' past. They need not have been in the fit.
        top : int
            How many items to list for each.
        after : str, float or timedelta, optional
            How long after their last event they move, such as "3d", if that is known.

        Returns
        -------
        polars.DataFrame
            `user`, `rank`, `item` and `probability`, given that the item changes.

        Examples
        --------
        >>> from seqmine_tribeflow import fit, listeners
        >>> data = listeners(30, 2, n_items=40).data
        >>> fit(data, sweeps=20).recommend(data, top=5, after="10m").height
        150
        """
        found, top = with_single_items(data), whole_number("top", top, 1)
        histories = UnitHistories.of(found)
        last = histories.events[histories.offsets[1:] - 1]
        waits = None if after is None else np.full(len(last), self._seconds(after))
        follower, place = self._followed(found)
        best = self._ranking.best(follower, place[last], self._classes(waits), top)
        users = found.take_events(last)
        users = replace(users, id_column=users.unit_column)
        table = likeliest_next(users, self.states, *best, top)
        rank = pl.int_range(1, pl.len() + 1).over("sequence")
        return table.select(user="sequence", rank=rank, item="state", probability="probability")

    def _seconds(self, after: str | float | timedelta) -> float:
        if not len(self.environments.wait_edges):
            raise sm.InputError("This model knows no waits, so it has no use for after=.")
        wait = duration(after, self.environments.is_dated, "the wait")
        return wait.total_seconds() if isinstance(wait, timedelta) else wait

    def ranks(self, data: AnyData, *, knowing_waits: bool = False) -> np.ndarray:
        """Per transition, the rank of its target among the items other than its source.

        A tie counts against the target, and a new item has the rank ∞. A repeat has NaN, so
        `np.nanmean(1 / ranks)` is the mean reciprocal rank of the moves. With `knowing_waits`, each
        ranking is made when the next event is due, and knows how long that has taken.
        """
        found = with_single_items(data)
        event, source, target = found.transitions
        codes = self.states.encode(found.alphabet.labels)[target]
        moves = np.flatnonzero((source != target) & (codes >= 0))
        waits = self._classes(waits_before(found)[event[moves] + 1] if knowing_waits else None)
        ranks, (follower, place) = np.where(source == target, np.nan, np.inf), self._followed(found)
        ranks[moves] = self._ranking.ranks(follower, place[event[moves]], waits, codes[moves])
        return ranks

    def profiles(self, data: AnyData, top: int = 3) -> pl.DataFrame:
        """Each user's `top` environments: `user`, `environment`, its `moves` and their `share`."""
        found, top = with_single_items(data), whole_number("top", top, 1)
        histories, follower = UnitHistories.of(found), self._followed(found).follower
        users, pieces = found.unit_column.gather(histories.sequences).alias("user"), []
        for block in blocks(max(len(users), 1), follower.width):
            counts = follower.beliefs(histories.offsets[1:][block] - 1, profiles=True)
            best = np.argsort(-counts, axis=1, kind="stable")[:, :top]
            user, environment = np.repeat(np.arange(len(best)), best.shape[1]), best.ravel()
            moves, totals = counts[user, environment], counts.sum(axis=1)[user]
            columns = {"environment": environment, "moves": moves, "share": moves / totals.clip(1)}
            pieces.append(pl.DataFrame({"user": users[block].gather(user), **columns}))
        return pl.concat(pieces).filter(pl.col("moves") > 0)

    def sample(self, n: int = 1, length: Any = None, *, seed: int = 0) -> sm.Sequences:
        """Draw a sequence for each of `n` new users, as `Model.sample` describes.

        Where the model knows waits, times are plain numbers from 0, in seconds if it was fitted on
        dates. A wait is drawn evenly from its class, and a repeat takes no time.
        """
        n, rng = whole_number("n", n, 1), np.random.default_rng(whole_number("seed", seed))
        bounds, laws, edges = self.boundaries, self._laws, self.environments.wait_edges
        longest = (bounds.length or 2**62) if length is None else whole_number("length", length, 1)
        habits = self.habits
        ways = _kernels.Ways(
            np.cumsum(laws.items[:-1].T, axis=1, dtype=np.float64).copy(order="C"),
            self._stops,
            self.repeats,
            *habits.arrays,
            float(habits.returning),
            float(habits.return_prior),
            float(habits.again),
        )
        firsts = rng.choice(len(self.states), n, p=bounds.starts / bounds.starts.sum()).tolist()
        walks = [_kernels.walk(laws, ways, item, longest, rng) for item in firsts]
        (items, classes), lengths = np.hstack(walks), np.array([walk.shape[1] for walk in walks])
        drawn = sm.Sequences.from_codes(items, offsets_of(lengths), self.states.labels)
        if not len(edges):
            return drawn
        limits = np.array([0, *edges, 2 * edges[-1] or 1])  # The last class has no upper end.
        low, high = limits[classes], limits[classes + 1]
        times = np.cumsum(np.where(classes < 0, 0, high - rng.random(len(low)) * (high - low)))
        times -= np.repeat(times[drawn.offsets[:-1]], lengths)
        return replace(drawn, times=pl.Series("time", times))


def _positions(data: sm.Sequences, events: Any) -> np.ndarray:
    found = np.atleast_1d(events)
    is_flat = found.ndim == 1 and found.dtype.kind in "iu"
    if found.size and not (is_flat and found.min() >= 0 and found.max() < data.n_events):
        raise sm.InputError(f"events must be positions from 0 to {data.n_events - 1:,}.")
    return found.astype(np.int64)
