"""How often the next page is among the first of a ranking, on sequences that were held out."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
lazy from matplotlib.axes import Axes

import seqmine as sm
from seqmine import plotting
from seqmine.data import AnyData, find, offsets_of, pack, tally, unweighted
from seqmine.errors import InputError, counted, whole_number
from seqmine.runtime import Tabular
from seqmine_incremental._profile_kernels import Steps
from seqmine_incremental.profiles import Visits
from seqmine_incremental.store import PatternStore
from seqmine_incremental.visitors import visitor_numbers


class ProfileGain(NamedTuple):
    """The hit rate of the first `top` pages in the steps of returning visitors.

    `se` is the standard error of the difference, clustered by visitor, or None for one visitor.
    """

    top: int
    n_steps: int
    n_visitors: int
    without_profile: float
    with_profile: float
    se: float | None

    def __str__(self) -> str:
        error = "" if self.se is None else f", standard error {100 * self.se:.2f}"
        return (
            f"from {self.without_profile:.1%} to {self.with_profile:.1%} for {_first(self.top)} "
            f"({100 * (self.with_profile - self.without_profile):+.2f} points{error})"
        )


def _first(top: int) -> str:
    return "the first page" if top == 1 else f"the first {top} pages"


@dataclass(frozen=True, eq=False, repr=False)
class HitRates(Tabular):
    """Per method, the share of steps whose page was among its first 1, 2, … `top` pages.

    `gains` has an entry for each length of the list, if any step has a profile. The store has
    `n_pages` distinct pages. The test `is_in_sample` if most of its visits are in the store.
    """

    rates: dict[str, np.ndarray]
    n_steps: int
    n_pages: int
    gains: tuple[ProfileGain, ...] = ()
    is_in_sample: bool = False

    def table(self) -> pl.DataFrame:
        """Columns: method, top, hit_rate."""
        rows = [
            (method, top, rate)
            for method, rates in self.rates.items()
            for top, rate in enumerate(rates.tolist(), 1)
        ]
        return pl.DataFrame(rows, ["method", "top", "hit_rate"], orient="row")

    def summary(self) -> str:
        # A list with most of the pages hits by any method.
        top = min(len(self.rates["patterns"]), max(self.n_pages // 3, 1))
        shares = ", ".join(f"{rates[top - 1]:.1%} by {name}" for name, rates in self.rates.items())
        steps = counted(self.n_steps, "step" if self.is_in_sample else "held-out step")
        words = f"Of {steps}, {_first(top)} {'holds' if top == 1 else 'hold'} {shares}."
        if self.is_in_sample:
            words = f"The store holds most of these visits, so the rates are too high. {words}"
        if not self.gains:
            return words
        first = self.gains[0]
        changes = dict.fromkeys(map(str, (first, self.gains[top - 1])))
        return (
            f"{words} In the {counted(first.n_steps, 'step')} of "
            f"{counted(first.n_visitors, 'returning visitor')}, the profile takes the hits "
            f"{', and '.join(changes)}."
        )

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """A line per method."""
        ax = plotting.axes(ax)
        lines = [
            ax.plot(np.arange(1, len(rates) + 1), 100 * rates, "o-", color=colour)[0]
            for rates, colour in zip(self.rates.values(), plotting.PALETTE, strict=False)
        ]
        plotting.legend(ax, lines, list(self.rates))
        ax.set(xlabel="pages shown", ylabel="hit rate (%)", ylim=(0, None))
        ax.locator_params(axis="x", integer=True)
        return ax


def hit_rates(store: PatternStore, test: AnyData, top: int = 10) -> HitRates:
    """Predict each step of `test` by the store's patterns, a first-order chain, and popularity.

    The last two count all the store's events, with no least support. The chain breaks ties and
    fills its list by popularity. Where `test` has units, they are visitors, and the patterns are
    also tried with a profile: the visitor's visits in the store, and those of `test` that were
    over when this one began. Without times, those are the ones listed before it.

    Parameters
    ----------
    store : PatternStore
        What the methods learn from.
    test : Sequences
        Visits that the store doesn't hold.
    top : int
        The longest list of pages.

    Returns
    -------
    HitRates
        Per method, the share of steps whose page is among the first 1, 2, … pages.

    Examples
    --------
    >>> from seqmine_incremental import PatternStore
    >>> store = PatternStore(2, max_gap=1)
    >>> _ = store.add([["home", "cart"]] * 3)
    >>> from seqmine import Sequences
    >>> found = hit_rates(store, Sequences.from_lists([["home", "cart"]]), top=1)
    >>> float(max(rates[0] for rates in found.rates.values()))
    1.0
    """
    top, ranker = whole_number("top", top, 1), store.ranker()
    test = unweighted(test, "A hit rate")
    test.require_transitions("A hit rate")
    if test.has_itemsets:
        raise InputError("A hit rate needs one page per event, not itemsets.")
    known = store.data
    known.require_transitions("A hit rate")
    top, codes = min(top, len(known.states)), known.alphabet.encode(test.alphabet.labels)
    sources, targets = codes[test.transitions.source], codes[test.transitions.target]
    visits = np.bincount(known.items)
    popular = np.argsort(-visits, kind="stable")[:top].tolist()
    chain = _chain(known, visits, popular)
    nodes = ranker.continued(ranker.contexts.at_transitions(test))
    places = {
        "patterns": _places(nodes, lambda node: ranker.best(node, top)[0], targets, top),
        "first-order chain": _places(sources, chain, targets, top),
        "popularity": _places(np.zeros_like(targets), lambda _: popular, targets, top),
    }
    gains: tuple[ProfileGain, ...] = ()
    if test.units is not None:
        history, earlier = _profiles(store, test)
        steps = history.steps(ranker, test, earlier)
        if (returning := steps.first < steps.stop).any():
            steps = Steps(*(column[returning] for column in steps))
            lists = store.personal_ranker().score(history, steps, top).pages
            plain, personal = places["patterns"], places["patterns"].copy()
            personal[returning] = _place_in(lists, np.arange(len(lists)), steps.target)
            places["patterns and profile"] = personal
            visitors = test.unit_index[test.sequence_index[test.transitions.event[returning]]]
            gains = tuple(_gains(plain[returning], personal[returning], visitors, top))
    rates = {
        method: np.cumsum(np.bincount(found, minlength=top)[:top]) / len(targets)
        for method, found in places.items()
    }
    return HitRates(rates, len(targets), len(known.states), gains, _is_held(test, store))


def _is_held(test: sm.Sequences, store: PatternStore) -> bool:
    """Whether most visits are in the store by id and pages. A few can be, where ids are numbers."""
    held = sum(map(store.holds, test.ids, test.to_lists(), strict=True))
    return 2 * held > len(test)


def _profiles(store: PatternStore, test: sm.Sequences) -> tuple[Visits, np.ndarray]:
    """The visits of the store and of `test`, and the range of each test visit's earlier ones."""
    known, states = store.data, store.ranker().contexts.states
    visitors = visitor_numbers([*store.visitors, *map(sm.data.text, test.unit_column)])
    starts = ends = np.arange(1.0, len(test) + 1)
    if test.times is not None:
        events = np.clip([test.offsets[:-1], test.offsets[1:] - 1], 0, test.n_events - 1)
        starts, ends = test.seconds[events]
    # As ranks from 1, so that the store's visits come first with 0.
    moments, ranks = np.unique(np.append(starts, ends), return_inverse=True)
    starts, ends = (
        pack(visitors + 1, np.append(np.zeros(len(known), int), half + 1), len(moments) + 1)
        for half in np.split(ranks, 2)
    )
    order = np.argsort(ends, kind="stable")
    own = np.argsort(order)[len(known) :]
    first = np.searchsorted(visitors[order], visitors[len(known) :])
    stop = np.minimum(np.searchsorted(ends[order], starts[len(known) :], side="right"), own)
    pages = np.concatenate([states.encode(part.states)[part.items] for part in (known, test)])
    offsets = offsets_of(np.append(known.lengths, test.lengths))
    return Visits.of(pages, offsets, order), np.column_stack([first, stop])


def _gains(
    plain: np.ndarray, personal: np.ndarray, visitors: np.ndarray, longest: int
) -> Iterator[ProfileGain]:
    """From the place of each step's page in both rankings."""
    distinct, number = np.unique(visitors, return_inverse=True)
    n = len(distinct)
    for top in range(1, longest + 1):
        before, after = plain < top, personal < top
        change = after.astype(float) - before
        sums = np.bincount(number, change - change.mean())
        se = float(np.sqrt(sums @ sums * n / (n - 1)) / len(change)) if n > 1 else None
        yield ProfileGain(top, len(change), n, float(before.mean()), float(after.mean()), se)


def _chain(
    data: sm.Sequences, visits: np.ndarray, popular: list[int]
) -> Callable[[int], list[int]]:
    n = len(visits)
    keys, counts, _ = tally(pack(data.transitions.source, data.transitions.target, n), n * n)
    sources, targets = np.divmod(keys, n)
    targets = targets[np.lexsort((-visits[targets], -counts, sources))]

    def ranked(source: int) -> list[int]:
        start, stop = sources.searchsorted([source, source + 1])
        seen = targets[start:stop][: len(popular)].tolist()
        return list(dict.fromkeys(seen + popular))[: len(popular)]

    return ranked


def _places(
    cases: np.ndarray, ranked: Callable[[int], Iterable[int]], targets: np.ndarray, top: int
) -> np.ndarray:
    """Rank once for each distinct case, and find the place of each target."""
    distinct = np.unique(cases)
    lists = np.full((len(distinct), top), -2, np.int32)  # An unknown target is -1.
    for row, case in zip(lists, distinct.tolist(), strict=True):
        pages = list(ranked(case))
        row[: len(pages)] = pages
    return _place_in(lists, find(distinct, cases), targets)


def _place_in(lists: np.ndarray, rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The place of each target in its row of the lists, or their length if it isn't there."""
    places = np.full(len(targets), lists.shape[1])
    for place, pages in enumerate(lists.T):
        places[pages[rows] == targets] = place
    return places
