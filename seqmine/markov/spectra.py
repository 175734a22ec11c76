"""How many cells and rows of every order have each count, which is all that likelihoods need."""

from typing import NamedTuple

import numpy as np

from seqmine.markov._kernels import merge_runs
from seqmine.markov.steps import Groups, Steps
from seqmine.runtime import parallel_map, progress


class Spectrum(NamedTuple):
    """`times[i]` cells, or rows, have the count `counts[i]`."""

    counts: np.ndarray
    times: np.ndarray

    @classmethod
    def of(cls, counts: np.ndarray) -> Spectrum:
        return cls(*np.unique_counts(counts))


Spectra = list[tuple[Spectrum, Spectrum]]  # per order from 0, of its cells and of its rows


def spectra(steps: Steps, max_order: int) -> Spectra:
    """Rows are the groups that share a history. Cells are those that share the target too."""
    cells = Groups(steps, steps.targets.astype(np.int32, copy=False), steps.reset + 1)
    both = parallel_map(lambda top: _by_order(top, max_order), (cells, Groups.root(steps)))
    return list(zip(*both, strict=True))


def summed(several: list[Spectra]) -> Spectra:
    by_order = (zip(*pairs, strict=True) for pairs in zip(*several, strict=True))
    return [(_joined(*cells), _joined(*rows)) for cells, rows in by_order]


def _joined(*several: Spectrum) -> Spectrum:
    """Each count once and in increasing order, so that sums round alike on any partitioning."""
    counts, times = map(np.concatenate, zip(*several, strict=True))
    counts, places = np.unique_inverse(counts)
    return Spectrum(counts, np.bincount(places, times).astype(np.int64))


def _by_order(top: Groups, max_order: int) -> list[Spectrum]:
    """One split serves several orders: without their last symbol, sorted keys merge in runs."""
    found: list[Spectrum] = []
    settled = Spectrum.of(np.empty(0, np.int64))  # the groups that earlier leaps have left behind
    with progress("Counting contexts", max_order) as advance:
        for groups, width, (keys, _, counts, _), final in top.leaps(max_order, places=False):
            before, leap = settled, [Spectrum.of(counts)]
            if groups.depth + width < max_order:
                settled = _joined(settled, Spectrum.of(counts.compress(final)))
            for _ in range(width - bool(found)):
                n = merge_runs(keys, counts, top.steps.bits, np.empty(0, np.int32))
                keys, counts = keys[:n], counts[:n]
                leap.append(Spectrum.of(counts))
            found += [_joined(before, each) for each in reversed(leap)]
            advance(width)
    return found + [settled] * (max_order + 1 - len(found))
