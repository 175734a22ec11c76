"""Exact quantiles of durations by key, over partitions that never send all their values."""

from collections.abc import Sequence

import numpy as np

from seqmine.data import find, offsets_of, pack, starts_of_runs, tally
from seqmine.data._kernels import FIRST, N_CLASSES, SHIFT
from seqmine.data.counting import sum_tallies
from seqmine.data.weighting import weighted_median
from seqmine.runtime import Parts

Durations = tuple[np.ndarray, np.ndarray]  # a key and a length for each


def quantiles(sources: Sequence[Parts[Durations]], n_keys: int, share: float = 0.5) -> np.ndarray:
    """Per key, as `np.quantile` gives it, or NaN for a key without values.

    A first pass counts classes of duration, and a second fetches those that hold a quantile.

    >>> quantiles([Parts.of([(np.array([0, 0, 2]), np.array([1.0, 4.0, 7.0]))])], 3).tolist()
    [2.5, nan, 7.0]
    """
    found = np.full(n_keys, np.nan)
    classes, counts = sum_tallies([one.map(_count, n_keys).total(sum_tallies) for one in sources])
    if not len(classes):
        return found
    starts, offsets = np.flatnonzero(starts_of_runs(classes // N_CLASSES)), offsets_of(counts)
    places = share * (np.add.reduceat(counts, starts) - 1)
    ranks = offsets[starts] + np.array([np.floor(places), np.ceil(places)], np.int64)
    homes = np.searchsorted(offsets, ranks, side="right") - 1
    wanted, among = np.unique_inverse(homes)
    fetched = [piece for one in sources for piece in one.map(_fetch, classes[wanted]).collect()]
    owners, values = map(np.concatenate, zip(*fetched, strict=True))
    rows = offsets_of(counts[wanted])[among] + ranks - offsets[homes]
    below, above = values[np.lexsort((values, owners))][rows]
    gaps = np.subtract(above, below, out=np.zeros(len(below)), where=above > below)  # not ∞ - ∞
    found[classes[starts] // N_CLASSES] = below + places % 1 * gaps
    return found


def weighted_medians(
    sources: Sequence[Parts[tuple[np.ndarray, np.ndarray, np.ndarray]]], n_keys: int
) -> np.ndarray:
    """Per key, from keys, lengths and weights. Unlike `quantiles`, it fetches all the values."""
    pieces = [piece for one in sources for piece in one.collect()]
    keys, lengths, weights = map(np.concatenate, zip(*pieces, strict=True))
    order, found = np.argsort(keys, kind="stable"), np.full(n_keys, np.nan)
    for own in np.split(order, np.flatnonzero(starts_of_runs(keys[order])))[1:]:
        found[keys[own[0]]] = weighted_median(lengths[own], weights[own])
    return found


def _classes(durations: Durations) -> np.ndarray:
    keys, lengths = durations
    classes = (lengths.astype(np.float64).view(np.int64) >> SHIFT) - FIRST
    return pack(keys, classes.clip(0, N_CLASSES - 1), N_CLASSES)


def _count(durations: Durations, n_keys: int) -> tuple[np.ndarray, np.ndarray]:
    return tally(_classes(durations), n_keys * N_CLASSES, inverse=False)[:2]


def _fetch(durations: Durations, wanted: np.ndarray) -> Durations:
    places = find(wanted, _classes(durations))
    return places[places >= 0], durations[1][places >= 0]
