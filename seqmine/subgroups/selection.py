"""Pick a few subgroups that each say something of their own from all that a search rated."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from itertools import islice, product
from typing import NamedTuple

import numpy as np

from seqmine.subgroups.covers import Covers, distinct_sets
from seqmine.subgroups.search import Rated

_LEAST_QUALITY = 1e-6
_LEAST_RISE = 0.1
_MAX_CORRELATION = 0.7
_MAX_JACCARD = 0.9
_OF_A_KIND = 3
_BLOCK = 1024


class Pick(NamedTuple):
    members: np.ndarray
    quality: float
    size: int


def notable(rated: Rated) -> Rated:
    return rated.take(rated.quality > _LEAST_QUALITY)


def best(covers: Covers, found: list[Rated], top_k: int, *, diverse: bool = True) -> list[Pick]:
    """The best candidates; of equals, the shorter and then the smaller."""
    picks = _ranked(covers, found, diverse)
    return list(islice(_distinct(covers, picks) if diverse else picks, top_k))


def _ranked(covers: Covers, found: list[Rated], only_needed: bool) -> Iterator[Pick]:
    depth = max(rated.members.shape[1] for rated in found)
    members = np.vstack(
        [np.pad(r.members, ((0, 0), (0, depth - r.members.shape[1]))) for r in found]
    )
    length = np.concatenate([np.full(len(r.size), r.members.shape[1], np.int8) for r in found])
    quality = np.concatenate([rated.quality for rated in found])
    size = np.concatenate([rated.size for rated in found])
    # Single precision makes ties of qualities that differ only by rounding, as complements' do.
    order = np.lexsort((size, length, -quality.astype(np.float32)))
    for start in range(0, len(order), _BLOCK):
        block = order[start : start + _BLOCK]
        keep = np.ones(len(block), bool)
        for n in range(2, depth + 1 if only_needed else 0):
            rows = block[length[block] == n]
            keep[length[block] == n] = _needs_all(covers, members[rows, :n], quality[rows])
        for i in block[keep]:
            yield Pick(members[i, : length[i]], float(quality[i]), int(size[i]))


def _needs_all(covers: Covers, members: np.ndarray, quality: np.ndarray) -> np.ndarray:
    """Whether a candidate is clearly better than each description with some of its conditions.

    It must also be so if the others are weakened to "is known", or it would win by presence.
    """
    margin, n = covers.scorer.margin(len(covers.conditions)), members.shape[1]
    needed = np.ones(len(members), bool)
    stand_ins = [np.full_like(members, len(covers.conditions))]
    if covers.has_missing:
        stand_ins.append(covers.scopes[members])
    for stand_in, kept in product(stand_ins, product((True, False), repeat=n)):
        if 0 < sum(kept) < n:
            shorter = np.where(kept, members, stand_in)[needed]
            first, inverse = distinct_sets(shorter)
            theirs = np.maximum(covers.rate(shorter[first])[0][inverse], 0)
            needed[needed] = quality[needed] > theirs * (1 + _LEAST_RISE) + margin * (n - sum(kept))
    return needed


class _Bits(NamedTuple):
    features: frozenset[int]
    cover: np.ndarray
    known: np.ndarray


def _distinct(covers: Covers, picks: Iterator[Pick]) -> Iterator[Pick]:
    """Those that repeat no better one, and only a few on each set of features."""
    taken: list[_Bits] = []
    kinds: Counter[frozenset[int] | None] = Counter()
    for pick in picks:
        features = frozenset(covers.feature_numbers[pick.members].tolist())
        # Most processes change as they go on, and that would fill the list.
        is_progress = any(covers.conditions[i].feature.is_progress for i in pick.members)
        kind = None if is_progress else features
        if kinds[kind] < _OF_A_KIND:
            known = covers.cover(covers.scopes[pick.members])
            bits = _Bits(features, covers.cover(pick.members), known)
            if not any(_repeats(bits, other) for other in taken):
                taken.append(bits)
                kinds[kind] += 1
                yield pick


def _repeats(one: _Bits, other: _Bits) -> bool:
    """Whether two covers are nearly equal or complements, or differ only in their cut points."""
    first, second, both = map(_size, (one.cover, other.cover, one.cover & other.cover))
    if one.features == other.features and both in (first, second):
        return True
    if both >= _MAX_JACCARD * (first + second - both):
        return True
    known = one.known & other.known
    n, first, second = map(_size, (known, one.cover & known, other.cover & known))
    spread = math.sqrt(first * (n - first) * second * (n - second))
    return abs(n * both - first * second) > _MAX_CORRELATION * spread


def _size(bits: np.ndarray) -> int:
    return int(np.bitwise_count(bits).sum())
