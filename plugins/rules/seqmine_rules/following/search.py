"""Follow topics through the windows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
lazy from matplotlib.axes import Axes

from seqmine.data import Alphabet, AnyData
from seqmine.errors import counted, flag, listing, whole_number
from seqmine.runtime import Tabular
from seqmine_rules import plots, windows
from seqmine_rules.following import bursts
from seqmine_rules.following.joining import topics_of
from seqmine_rules.following.telling import Teller, Topic
from seqmine_rules.settings import within
from seqmine_rules.transactions import Baskets, as_baskets
from seqmine_rules.trcm import cut_up, least_in_window

_USUAL_FRACTION = 0.005  # A story is a small part of a stream, and the tests keep chance out.
_USUAL_WINDOWS = 20  # A story needs some for its rise and its end, and quiet ones beside it.
_TEXTS = pl.List(pl.String)
_COLUMNS: dict[str, Any] = {
    "topic": pl.String,
    **dict.fromkeys(("first", "peak", "last"), pl.String),
    "ended": pl.Boolean,
    "turns": _TEXTS,
    "baskets": pl.Int64,
    "items": _TEXTS,
    "story": pl.String,
}
_MOMENTS: dict[str, Any] = dict.fromkeys(("topic", "event", "window", "sentence"), pl.String)


@dataclass(frozen=True, eq=False, repr=False)
class Topics(Tabular):
    """Topics, the one with the most baskets first. Sized and indexed.

    `sizes` has the number of baskets in each of the `windows`. `left_out` has the single items that
    rise or end, unless they were asked for as topics.
    """

    topics: tuple[Topic, ...]
    windows: tuple[str, ...]
    sizes: np.ndarray
    noun: str
    notes: tuple[str, ...]
    left_out: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.topics)

    def __iter__(self) -> Iterator[Topic]:
        return iter(self.topics)

    def __getitem__(self, index: int) -> Topic:
        return self.topics[index]

    def table(self) -> pl.DataFrame:
        """Columns: topic, first, peak, last (windows), ended, turns, baskets, items, story."""
        return pl.DataFrame(list(map(self._row, self)), _COLUMNS, orient="row")

    def _row(self, topic: Topic) -> tuple[Any, ...]:
        first, last = (self.windows[at] for at in np.flatnonzero(topic.active)[[0, -1]])
        peak = next((m.window for m in topic.moments if m.event == "peak"), first)
        turns = [moment.window for moment in topic.moments if moment.event == "turn"]
        course = first, peak, last, not topic.active[-1], turns
        return topic.name, *course, topic.n_baskets, list(topic.items), repr(topic)

    def moments(self) -> pl.DataFrame:
        """A row per sentence. Columns: topic, event, window, sentence, gained, lost."""
        rows = [(t.name, *m[:3], list(m.gained), list(m.lost)) for t in self for m in t.moments]
        return pl.DataFrame(rows, _MOMENTS | {"gained": _TEXTS, "lost": _TEXTS}, orient="row")

    def summary(self) -> str:
        stream = f"{counted(self.sizes.sum(), self.noun)} in {len(self.windows):,} windows"
        if not self.left_out:
            found = counted(len(self), "topic") if self.topics else "No topic rises or ends"
            return f"{found} among {stream}."
        item = "item" if self.noun == "basket" else "tag"
        found = counted(len(self), "topic") if self.topics else "No topic"
        verbs = "rises or ends" if len(self.left_out) == 1 else "rise or end"
        return (
            f"{found} of several {item}s among {stream}. {counted(len(self.left_out), item)} "
            f"{verbs} alone: {listing(self.left_out)}. For their stories, give {flag('singles')}."
        )

    def plot(self, top: int = 10, *, ax: Axes | None = None) -> Axes:
        """The share of each of the largest topics through the windows, with its turns."""
        shown = sorted(self.topics[: whole_number("top", top, 1)], key=lambda t: t.active.argmax())
        return plots.draw_topics(shown, self.sizes, self.windows, ax)


def topics(
    data: AnyData | Baskets,
    min_count: int | None = None,
    *,
    window: windows.Window = None,
    min_fraction: float | None = None,
    min_confidence: float = 0.3,
    alpha: float = 0.01,
    singles: bool = False,
) -> Topics:
    """Join related rules over windows into topics, and tell each one's rise, turns and end.

    Parameters
    ----------
    data : Sequences or Baskets
        Such as the `hashtags` of posts. Sequences are cut as `baskets` does by default.
    min_count, min_fraction : optional
        A rule's least support in some window. By default 0.5% of its baskets, and at least 5.
    window : str or number, optional
        As in `changes`. By default the longest unit that gives 20 windows.
    min_confidence : float
        A rule's least confidence in that window.
    alpha : float
        The chance of any topic in a stream that doesn't change.
    singles : bool
        Whether an item that rises or ends, and is in no other topic, is a topic too.

    Returns
    -------
    Topics
        The largest first. Rules that hold steadily throughout are no topic.

    Examples
    --------
    >>> from seqmine_rules import hashtags, planted_posts
    >>> posts, stories = planted_posts(1)
    >>> found = topics(hashtags(posts, "text"))
    >>> [moment.event for moment in found[0].moments if moment.event != "peak"]
    ['rise', 'turn', 'end']
    >>> set(found[0].items) >= set(stories[0].tags)
    True
    """
    confidence, alpha = within("min_confidence", min_confidence), within("alpha", alpha, 1e-12)
    baskets = as_baskets(data)
    cuts, parts = cut_up(baskets, window, "Following topics", _USUAL_WINDOWS)
    supports = [least_in_window(p, min_count, min_fraction, _USUAL_FRACTION) for p in parts]
    sizes, links = np.bincount(cuts.index), bursts.links(parts, supports, confidence, alpha)
    found, held = bursts.bursts(links, sizes), bursts.incidence(baskets).tocsc()
    cells = np.arange(len(baskets)), cuts.index
    counts = sparse.csr_array(held.T @ sparse.csr_array((np.ones(len(baskets), np.int64), cells)))
    linked = np.unique(found.items)
    shares = dict(zip(linked.tolist(), counts[linked].toarray() / sizes, strict=True))
    names = Alphabet(baskets.states).texts
    noun = "tagged post" if all(name.startswith("#") for name in names) else "basket"
    teller = Teller(held, cuts, sizes, names, noun, alpha, links.threshold)
    told = [topic for group in topics_of(found, shares) if (topic := teller.topic(group.items))]
    items, threshold = bursts.singles(counts, sizes, supports, alpha)
    taken = {item for topic in told for item in topic.items}
    largest = items[np.argsort(-counts.sum(axis=1)[items], kind="stable")]
    alone = [item for item in largest.tolist() if names[item] not in taken]
    if singles:
        teller = replace(teller, threshold=threshold)
        told += [topic for item in alone if (topic := teller.topic(np.array([[item, item]])))]
    told.sort(key=lambda topic: (-topic.n_baskets, topic.name))
    notes = [*baskets.notes, f"The {noun}s fall into {cuts}."]
    if steady := len(links.items) - len({rule for topic in told for rule in topic.rules}):
        notes.append(f"Left out {counted(steady, 'rule')} with no clear rise or end.")
    left_out = () if singles else tuple(names[item] for item in alone)
    return Topics(tuple(told), cuts.labels, sizes, noun, tuple(notes), left_out)
