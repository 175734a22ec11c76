"""The search.

It uses the package's `frequent` alone. Its `topk` stops at the first sibling whose bound is too
low, which loses patterns when a score and its bound order them differently, and its closed and
generator filters are wrong.
"""

import heapq
import math
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import polars as pl
from prefixspan import PrefixSpan

import seqmine as sm
from seqmine.data import AnyData, text, unweighted
from seqmine.errors import counted, whole_number
from seqmine.runtime import Tabular

Items = tuple[Hashable, ...]
Score = Callable[[Items, int], float]


class ScoredPattern(NamedTuple):
    items: Items
    support: int
    score: float


@dataclass(frozen=True, repr=False)
class TopPatterns(Tabular):
    """The best first. Among equal scores, the more frequent come first, and then the shorter."""

    patterns: tuple[ScoredPattern, ...]

    def __len__(self) -> int:
        return len(self.patterns)

    def __iter__(self) -> Iterator[ScoredPattern]:
        return iter(self.patterns)

    def table(self) -> pl.DataFrame:
        rows = [(" → ".join(map(text, items)), *numbers) for items, *numbers in self]
        schema = {"pattern": pl.String, "support": pl.Int64, "score": pl.Float64}
        return pl.DataFrame(rows, schema, orient="row")

    def summary(self) -> str:
        return f"The {counted(len(self), 'pattern')} with the highest scores."


def _support(items: Items, support: int) -> float:
    return support


def top_k(
    data: AnyData,
    k: int = 10,
    score: Score | None = None,
    *,
    bound: Score | None = None,
    min_count: int = 2,
    max_length: int = 5,
    max_patterns: int = 200_000,
) -> TopPatterns:
    """The `k` patterns with the highest score.

    Parameters
    ----------
    data : Sequences
        With one label per event.
    k : int
        How many patterns.
    score : callable, optional
        `score(items, support)`, by default the support.
    bound : callable, optional
        `bound(items, support)` is a score that neither the pattern nor any extension of it exceeds.
        It only saves time.
    min_count, max_length : int
        The least support, and the most items in a pattern.
    max_patterns : int
        A search that would score more patterns raises an `InputError`.

    Returns
    -------
    TopPatterns
        By falling score.

    Examples
    --------
    >>> data = sm.Sequences.from_lists(["abc", "ac", "b"])
    >>> [p.items for p in top_k(data, 1, lambda items, support: len(items) * support)]
    [('a', 'c')]
    """
    data = unweighted(data, "A search with prefixspan")
    k, min_count = whole_number("k", k, 1), whole_number("min_count", min_count, 1)
    if data.has_itemsets:
        raise sm.InputError("prefixspan takes one label per event. Use sm.patterns for itemsets.")
    if score is None:
        score = bound = _support
    best: list[tuple[float, int, int, list[int]]] = []  # a heap, with the worst on top
    budget = iter(range(whole_number("max_patterns", max_patterns, 1)))

    def labelled(codes: list[int]) -> Items:
        return tuple(data.states[code] for code in codes)

    def support_if_promising(codes: list[int], matches: list[object]) -> int:
        beaten = bound and len(best) == k and bound(labelled(codes), len(matches)) < best[0][0]
        return 0 if beaten else len(matches)

    def consider(codes: list[int], matches: list[object]) -> None:
        if next(budget, None) is None:
            raise sm.InputError(
                f"There are more than {max_patterns:,} patterns to score. Raise min_count from "
                f"{min_count}, lower max_length, or give a bound."
            )
        value = float(score(labelled(codes), len(matches)))
        if math.isnan(value):
            raise sm.InputError(f"The score of {labelled(codes)} is NaN. It must be a number.")
        entry = (value, len(matches), -len(codes), [-code for code in codes])
        (heapq.heappush if len(best) < k else heapq.heappushpop)(best, entry)

    # A PrefixSpan object reuses its list of results, so each search gets a new one.
    ends = data.offsets.tolist()
    search = PrefixSpan([data.items[a:b].tolist() for a, b in pairwise(ends)])
    search.maxlen = whole_number("max_length", max_length, 1)
    key = support_if_promising
    search.frequent(min_count, key=key, bound=key, callback=consider)
    return TopPatterns(
        tuple(
            ScoredPattern(labelled([-code for code in codes]), support, value)
            for value, support, _, codes in sorted(best, reverse=True)
        )
    )
