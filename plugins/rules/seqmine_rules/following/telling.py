"""Count a topic's baskets, find its turns, and tell its course in sentences."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from seqmine.data import percent
from seqmine.errors import counted
from seqmine_rules.following.bursts import MIN_RATIO, log_likelihood, raised
from seqmine_rules.windows import Windows

_MIN_SHIFT = 0.25  # of a topic's baskets that an item gains or loses in a turn; less is a detail
_NAMED = 3  # items in a topic's name, and in each direction of a turn


class Moment(NamedTuple):
    """One sentence. Its event is under way, rise, peak, turn, pause, return, end or goes on."""

    event: str
    window: str
    sentence: str
    gained: tuple[str, ...] = ()
    lost: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Topic:
    """Related rules, and the baskets that hold both items of one of them.

    `items` has the most typical first, and `rules` their pairs. `counts` and `active` have an entry
    per window. A topic of a single item has no rules, and all baskets with that item.
    """

    name: str
    items: tuple[str, ...]
    rules: tuple[tuple[str, str], ...]
    counts: np.ndarray
    active: np.ndarray
    moments: tuple[Moment, ...]

    def __repr__(self) -> str:
        return " ".join(moment.sentence for moment in self.moments)

    @property
    def n_baskets(self) -> int:
        """In the windows in which it is active."""
        return int(self.counts[self.active].sum())


@dataclass(frozen=True, eq=False)
class Teller:
    """What all topics of a stream share. `held` has a row per basket and a column per item."""

    held: sparse.csc_array
    windows: Windows
    sizes: np.ndarray
    names: list[str]
    noun: str
    alpha: float
    threshold: float

    def topic(self, pairs: np.ndarray) -> Topic | None:
        """None if the baskets of all these pairs of items together have no clear rise or end.

        An item that is paired with itself counts alone.
        """
        pairs = np.unique(pairs, axis=0)
        items, places = np.unique(pairs, return_inverse=True)
        counts, by_item = self._counts(items, places)
        active = raised(counts[None], self.sizes, self.threshold)[0]
        if not active.any():
            return None
        # An item is typical if it is in many of the topic's baskets, and in few others.
        typical = by_item[active].sum(axis=0) ** 2 / np.diff(self.held.indptr)[items]
        order = np.argsort(-typical, kind="stable")
        names = [self.names[item] for item in items[order]]
        more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
        name = ", ".join(names[:_NAMED]) + more
        # Each moment comes with its place in time. A peak or an end follows its window's turn.
        moments = [*self._course(name, counts, active)]
        moments += self._turns(names, counts, by_item[:, order], np.flatnonzero(active))
        told = tuple(moment for _, moment in sorted(moments, key=lambda pair: pair[0]))
        rules = tuple((self.names[a], self.names[b]) for a, b in pairs.tolist() if a != b)
        return Topic(name, tuple(names), rules, counts, active, told)

    def _counts(self, items: np.ndarray, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Per window, the topic's baskets, and those of them with each item."""
        columns = self.held[:, items]
        baskets, rows = np.unique(columns.indices, return_inverse=True)
        held = sparse.csc_array((columns.data, rows, columns.indptr)).tocsr()
        rules = sparse.csr_array((np.ones(len(pairs)), tuple(pairs.T)), (len(items),) * 2)
        members = np.flatnonzero((held @ rules).multiply(held).sum(axis=1))
        window, shape = self.windows.index[baskets[members]], (len(self.sizes), len(baskets))
        chosen = sparse.csr_array((np.ones(len(members), np.int64), (window, members)), shape)
        return np.bincount(window, minlength=len(self.sizes)), (chosen @ held).toarray()

    def _course(
        self, name: str, counts: np.ndarray, active: np.ndarray
    ) -> Iterator[tuple[float, Moment]]:
        labels, n = self.windows.labels, len(counts)
        spoken, during = self.windows.spoken, self.windows.during

        def at(window: int) -> str:
            count, size = int(counts[window]), int(self.sizes[window])
            return f"{count:,} of {counted(size, self.noun)} ({percent(count / size)})"

        def over(start: int, stop: int) -> str:
            share = counts[start:stop].sum() / self.sizes[start:stop].sum()
            span = "window" if stop - start == 1 else f"{stop - start:,} windows"
            return f"{percent(share)} in the {span}"

        edges = np.flatnonzero(np.diff(active, prepend=False, append=False)).tolist()
        spans = zip([0, *edges[1::2]], edges[::2], edges[1::2], [*edges[2::2], n], strict=False)
        for before, start, stop, after in spans:
            when, last = labels[start], labels[stop - 1]
            if start == 0:
                words = f"The topic {name} is under way from the start, with {at(0)} {during(0)}."
                yield start, Moment("under way", when, words)
            else:
                event, subject = ("return", "It") if before else ("rise", f"The topic {name}")
                words = (
                    f"{subject} {event}s {during(start)} to {at(start)}, from {over(before, start)}"
                )
                yield start, Moment(event, when, f"{words} before.")
            if stop == n:
                words = f"It has not ended, with {at(stop - 1)} {during(stop - 1)}."
                yield stop, Moment("goes on", last, words)
            else:
                event = "end" if after == n else "pause"
                words = f"It {event}s after {spoken(stop - 1)}, falling from {at(stop - 1)}"
                yield stop - 0.1, Moment(event, last, f"{words} to {over(stop, after)} after.")
        if np.count_nonzero(active) > 1:
            top = int(np.argmax(np.where(active, counts / self.sizes, -1)))
            yield top + 0.5, Moment("peak", labels[top], f"It peaks {during(top)} at {at(top)}.")

    def _turns(
        self, names: list[str], counts: np.ndarray, by_item: np.ndarray, windows: np.ndarray
    ) -> Iterator[tuple[float, Moment]]:
        """Cut the active windows in two, again and again, where items come or go."""
        sizes = np.append(0, np.cumsum(counts[windows]))[:, None]
        sums = np.pad(np.cumsum(by_item[windows], axis=0), ((1, 0), (0, 0)))
        threshold = np.log(2 * len(names) * len(windows) / self.alpha)

        def shifts(start: int, cut: np.ndarray, stop: int) -> tuple[np.ndarray, ...]:
            """Per cut and item: both shares, the evidence, and whether that is a turn."""
            halves = [
                (sums[b] - sums[a], sizes[b] - sizes[a]) for a, b in ((start, cut), (cut, stop))
            ]
            old, new = (count / np.maximum(size, 1) for count, size in halves)
            evidence = sum(log_likelihood(*half) for half in halves)
            evidence -= log_likelihood(sums[stop] - sums[start], sizes[stop] - sizes[start])
            is_far = np.maximum(old, new) >= MIN_RATIO * np.minimum(old, new)
            is_turn = is_far & (np.abs(new - old) >= _MIN_SHIFT) & (evidence > threshold)
            return old, new, evidence, is_turn

        cuts, pending = [0, len(windows)], [(0, len(windows))]
        while pending:
            start, stop = pending.pop()
            _, _, evidence, is_turn = shifts(start, np.arange(start + 1, stop), stop)
            if is_turn.any():
                cut = start + 1 + int(np.argmax(evidence.sum(axis=1) * is_turn.any(axis=1)))
                cuts.append(cut)
                pending += [(start, cut), (cut, stop)]
        for (start, cut), (_, stop) in pairwise(pairwise(sorted(cuts))):
            old, new, _, is_turn = (row[0] for row in shifts(start, np.array([cut]), stop))
            moved = [i for i in np.argsort(-np.abs(new - old), kind="stable") if is_turn[i]]
            gained, lost = ([i for i in moved if (new[i] > old[i]) == up] for up in (True, False))
            if moved:
                when, during = self.windows.labels[windows[cut]], self.windows.during(windows[cut])
                changes = ", ".join(
                    f"{names[i]} goes from {old[i]:.0%} to {new[i]:.0%}"
                    for i in gained[:_NAMED] + lost[:_NAMED]
                )
                words = f"It turns {during}: among its {self.noun}s, {changes}."
                told = (tuple(names[i] for i in side) for side in (gained, lost))
                yield windows[cut] + 0.2, Moment("turn", when, words, *told)
