"""One collapsed Gibbs sampler for any one or two things that a topic emits."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seqmine.data import pack, tally
from seqmine.runtime import chunks, parallel_map
from seqmine_communities import _kernels
from seqmine_communities._kernels import LANES, Facet

_SHARD_VISITS, _MOST_SHARDS = 2**17, 8
_LED_SWEEPS = 3
_LENT_VISITS = 2**30  # as many as the counts have room for
_ABSENT = Facet(np.zeros(0, np.uint32), np.zeros((0, LANES), np.int32))


class Emitted(NamedTuple):
    """A code in `range(size)` per visit."""

    codes: np.ndarray
    size: int

    def by(self, columns: np.ndarray, width: int) -> np.ndarray:
        """The visits counted by code and by a second code in `range(width)`."""
        counts = np.bincount(pack(self.codes, columns, width), minlength=self.size * width)
        return counts.astype(np.int32).reshape(self.size, width)


class Chain:
    """A topic for each visit, and their counts. The visits of traveller d start at `offsets[d]`.

    A small corpus is one shard, and is sampled exactly. In a large one, each shard of travellers
    sweeps with its own copy of the topics' counts, and the changes are summed after every sweep.
    The shards follow from the data alone, so the number of threads changes nothing.
    """

    def __init__(
        self,
        offsets: np.ndarray,
        emitted: Sequence[Emitted],
        n_topics: int,
        priors: tuple[float, float],
        rng: np.random.Generator,
    ) -> None:
        self.offsets, self.n_topics, self.priors, self.rng = offsets, n_topics, priors, rng
        self.topic_of = rng.integers(n_topics, size=offsets[-1], dtype=np.uint16)
        lengths, width = np.diff(offsets), -(-n_topics // LANES) * LANES
        owners = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
        self.travellers = self.count(Emitted(owners, len(lengths)))
        self.facets = [Facet(e.codes.view(np.uint32), e.by(self.topic_of, width)) for e in emitted]
        self.totals = np.bincount(self.topic_of, minlength=n_topics).astype(np.int32)
        self.shards = _shards(offsets, sum(facet.counts.size for facet in self.facets))

    def count(self, emitted: Emitted) -> np.ndarray:
        """The visits as codes × topics."""
        return emitted.by(self.topic_of, self.n_topics)

    def lead(self, guides: Sequence[np.ndarray]) -> None:
        """Sweep a few times with counts lent to each facet, scaled to outweigh the random start."""
        scale = _LENT_VISITS // int(guides[0].sum())
        tables = [self.totals, *(facet.counts[:, : self.n_topics] for facet in self.facets)]
        loans = list(zip(tables, [guides[0].sum(axis=0), *guides], strict=True))
        for table, loan in loans:
            table += scale * loan
        # The guides come from a small sample, so each of their cells gets half a visit more.
        priors, self.priors = self.priors, (self.priors[0], scale / 2)
        for _ in range(_LED_SWEEPS):
            self.sweep()
        self.priors = priors
        for table, loan in loans:
            table -= scale * loan

    def sweep(self) -> None:
        seed = self.rng.integers(2**63, dtype=np.uint64)
        shared = [self.totals, *(facet.counts for facet in self.facets)]
        if len(self.shards) == 1:
            self._sweep(self.shards[0], shared, seed)
            return

        def changes(shard: tuple[int, int]) -> list[np.ndarray]:
            own = [table.copy() for table in shared]
            self._sweep(shard, own, seed)
            return [np.subtract(new, old, out=new) for new, old in zip(own, shared, strict=True)]

        for changed in list(parallel_map(changes, self.shards)):
            for table, change in zip(shared, changed, strict=True):
                table += change

    def _sweep(self, shard: tuple[int, int], tables: list[np.ndarray], seed: np.uint64) -> None:
        (first, stop), (totals, *counts), (alpha, beta) = shard, tables, self.priors
        facets = [Facet(f.codes, own) for f, own in zip(self.facets, counts, strict=True)]
        _kernels.sweep(
            self.offsets[first : stop + 1],
            self.topic_of,
            self.travellers[first:stop],
            facets[0],
            facets[1] if len(facets) > 1 else _ABSENT,
            totals,
            (np.float32(alpha), np.float32(beta)),
            seed,
            (0,) * (counts[0].shape[1] // LANES),
        )

    def log_joint(self) -> float:
        """ln P(visits, their topics), with memberships and topics integrated out."""
        alpha, beta = self.priors
        value = _log_rising(self.travellers, alpha)
        value -= _log_rising(np.diff(self.offsets), self.n_topics * alpha)
        for _, counts in self.facets:
            value += _log_rising(counts, beta) - _log_rising(self.totals, len(counts) * beta)
        return value


def _shards(offsets: np.ndarray, n_cells: int) -> list[tuple[int, int]]:
    """One, two, four or eight, each with enough visits to repay its copy of the counts."""
    n_visits = int(offsets[-1])
    most = max(min(n_visits // _SHARD_VISITS, max(n_visits // n_cells, 2), _MOST_SHARDS), 1)
    return chunks(offsets, -(-n_visits // 2 ** (most.bit_length() - 1)))


def _log_rising(counts: np.ndarray, prior: float) -> float:
    """Σ lnΓ(prior + n) − lnΓ(prior), over counts of which few are distinct."""
    values, repeats, _ = tally(counts.ravel(), int(counts.max()) + 1, inverse=False)
    return float(repeats @ [math.lgamma(prior + n) - math.lgamma(prior) for n in values.tolist()])
