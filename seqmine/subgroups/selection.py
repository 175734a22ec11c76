"""Choose the best subgroups that don't repeat each other, from all that a search rated."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, compress, islice, product
from typing import NamedTuple

import numpy as np

from seqmine.subgroups.covers import Covers, distinct_sets
from seqmine.subgroups.search import Rated

_LEAST_QUALITY = 1e-6  # above the rounding error of a quality that is 0
# On large data any further condition beats chance, so it must also add a tenth to the quality.
_LEAST_RISE = 0.1
# Covers repeat each other if one explains half of the other's variance (0.7²), or if they overlap
# in nine tenths, which two large covers can do without being correlated.
_MAX_CORRELATION, _MAX_JACCARD = 0.7, 0.9
_OF_A_KIND = 3  # on one set of features, so that a list of ten has at least four sets
_FIRST_BLOCK, _LARGEST_BLOCK = 2**10, 2**16


class Pick(NamedTuple):
    members: np.ndarray
    quality: float
    size: int


def notable(rated: Rated) -> Rated:
    return rated.take(rated.quality > _LEAST_QUALITY)


def best(covers: Covers, found: list[Rated], top_k: int, *, diverse: bool = True) -> list[Pick]:
    """The best candidates; of equals, the shorter and then the smaller."""
    ranked = _ranked(covers, found, diverse)
    return list(
        islice(_distinct(covers, ranked) if diverse else chain.from_iterable(ranked), top_k)
    )


def _ranked(covers: Covers, found: list[Rated], only_needed: bool) -> Iterator[list[Pick]]:
    """The candidates by falling quality, in growing batches, since the first mostly suffices."""
    depth = max(rated.members.shape[1] for rated in found)
    members = np.vstack(
        [np.pad(r.members, ((0, 0), (0, depth - r.members.shape[1]))) for r in found]
    )
    length = np.concatenate([np.full(len(r.size), r.members.shape[1], np.int8) for r in found])
    quality = np.concatenate([rated.quality for rated in found])
    size = np.concatenate([rated.size for rated in found])
    # Single precision makes ties of qualities that differ only by rounding, as complements' do.
    order = np.lexsort((size, length, -quality.astype(np.float32)))
    most = _FIRST_BLOCK
    while len(order):
        block, order, most = order[:most], order[most:], min(4 * most, _LARGEST_BLOCK)
        keep = np.ones(len(block), bool)
        for n in range(2, depth + 1 if only_needed else 0):
            rows = block[length[block] == n]
            keep[length[block] == n] = _needs_all(covers, members[rows, :n], quality[rows])
        yield [Pick(members[i, : length[i]], float(quality[i]), int(size[i])) for i in block[keep]]


def _needs_all(covers: Covers, members: np.ndarray, quality: np.ndarray) -> np.ndarray:
    """Whether a candidate is clearly better than each description with some of its conditions.

    It must also be so if the others are weakened to "is known", or it could owe its
    quality to the mere presence of a value.
    """
    margin, n = covers.scorer.margin(len(covers.conditions)), members.shape[1]
    needed = np.ones(len(members), bool)
    stand_ins = [np.full_like(members, covers.everything)]
    if covers.has_missing:
        stand_ins.append(covers.scopes[members])
    for stand_in, kept in product(stand_ins, product((True, False), repeat=n)):
        if 0 < sum(kept) < n:
            shorter = np.where(kept, members, stand_in)[needed]
            first, inverse = distinct_sets(shorter)
            theirs = np.maximum(covers.rate(shorter[first])[0][inverse], 0)
            needed[needed] = quality[needed] > theirs * (1 + _LEAST_RISE) + margin * (n - sum(kept))
    return needed


def _distinct(covers: Covers, batches: Iterator[list[Pick]]) -> Iterator[Pick]:
    """Those that repeat no better one, and only a few on each set of features."""
    taken: list[Pick] = []
    kinds: Counter[frozenset[int] | None] = Counter()

    def unlike(better: Pick, picks: list[Pick]) -> list[Pick]:
        picks = [pick for pick in picks if kinds[_kind(covers, pick)] < _OF_A_KIND]
        return list(compress(picks, ~_repeat(covers, picks, better))) if picks else []

    for picks in batches:
        for better in taken:
            picks = unlike(better, picks)
        while picks:
            yield picks[0]
            taken.append(picks[0])
            kinds[_kind(covers, picks[0])] += 1
            picks = unlike(picks[0], picks[1:])


def _features(covers: Covers, pick: Pick) -> frozenset[int]:
    return frozenset(covers.feature_numbers[pick.members].tolist())


def _kind(covers: Covers, pick: Pick) -> frozenset[int] | None:
    """Its features. All descriptions by position or time elapsed count as one kind.

    Most processes change as they go on, so those would otherwise fill the list.
    """
    is_progress = any(covers.conditions[i].feature.is_progress for i in pick.members)
    return None if is_progress else _features(covers, pick)


def _repeat(covers: Covers, picks: list[Pick], better: Pick) -> np.ndarray:
    """Whether covers nearly equal another or its complement, or differ only in their cut points."""
    own = covers.padded([pick.members for pick in picks])
    other = np.tile(better.members, (len(picks), 1))
    pairs = [
        np.hstack([a, b]) for a in (other, covers.scopes[other]) for b in (own, covers.scopes[own])
    ]
    # The last three count the transitions for which both can be told.
    both, second, first, n = covers.sizes(np.vstack(pairs)).reshape(4, -1).astype(np.float64)
    size = np.array([pick.size for pick in picks])
    alike = np.array([_features(covers, pick) == _features(covers, better) for pick in picks])
    is_nested = alike & (both == np.minimum(size, better.size))
    is_near = both >= _MAX_JACCARD * (size + better.size - both)
    spread = np.sqrt(first * (n - first) * second * (n - second))
    return is_nested | is_near | (abs(n * both - first * second) > _MAX_CORRELATION * spread)
