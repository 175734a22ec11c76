"""Choose the hypotheses that add most as a whole, where no few sentences can say it."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice

import numpy as np
from scipy.sparse import csr_array

from seqmine.data import Tally, pack, tally
from seqmine.effects.fitting import Fit
from seqmine.effects.model import of_labels
from seqmine.effects.search import Search
from seqmine.effects.spread import Multipliers, Spread, rows_by_depth
from seqmine.evidence import Estimate, Hypothesis
from seqmine.evidence.estimator import LevelCounts

_FIRMNESS = 2.0 ** np.arange(7)
_PRIORS = (0.3, 1.5, 8.0)  # expected steps, toward which a multiplier's counts are shrunk
_SCREENED, _CANDIDATES = 14, 2  # hypotheses with the most evidence, and of those, the ones to fit
_MOST_HYPOTHESES = 2  # in one sentence
_LEAST_NATS = 3.0  # for a depth of a hypothesis's groups to get multipliers


def by_evidence(hypotheses: Sequence[Hypothesis]) -> list[Hypothesis]:
    """The estimated ones whose groups gain evidence, those that gain most first."""
    gains = [
        (h.beliefs.evidence_gain, h)
        for h in hypotheses
        if isinstance(h.beliefs, Estimate) and h.groups is not None and h.beliefs.evidence_gain > 0
    ]
    return [hypothesis for _, hypothesis in sorted(gains, key=lambda pair: -pair[0])]


class Spreads:
    """Judges hypotheses at the searched steps, each by the counts of all units but its own."""

    def __init__(self, search: Search, hypotheses: Sequence[Hypothesis]) -> None:
        self._search, timeline = search, search.finder.covers.timeline
        distinct: dict[int, Hypothesis] = {}
        for hypothesis in by_evidence(hypotheses if search.layout.chain.targets is None else ()):
            distinct.setdefault(
                id(getattr(hypothesis.groups, "grouping", hypothesis.groups)), hypothesis
            )
        # Nested groups, such as paths of each length, are much alike, so the best stands for all.
        nested = [h for h in distinct.values() if getattr(h.groups, "parents", None) is not None]
        flat = (
            h for h in distinct.values() if h not in nested and timeline.groups(h.groups).is_certain
        )
        self._nested = nested[:1]
        self._flat = list(islice(flat, _SCREENED if search.layout.is_dense else _CANDIDATES))
        self._levels = cache(lambda hypothesis: list(_left_out(search, hypothesis)))

    def _candidates(self, fit: Fit) -> list[Hypothesis]:
        """Of the flat groupings, those across which the residuals vary most beyond chance."""
        if len(self._flat) <= _CANDIDATES:
            return [*self._nested, *self._flat]
        search, p = self._search, fit.p
        counts = fit.counts[:, None]
        values = np.hstack([counts * (_came(fit) - p), counts**2 * p * (1 - p)])

        def excess(hypothesis: Hypothesis) -> float:
            places = search.finder.covers.timeline, search.steps.event, fit.options.rows
            keys = max(rows_by_depth(hypothesis, *places).items(), default=(0, fit.options.rows))[1]
            residuals, variances = np.hsplit(_summing(_numbered(keys).inverse) @ values, 2)
            return float(((residuals**2 - variances) / (variances + 1)).sum())

        return [*self._nested, *sorted(self._flat, key=excess, reverse=True)[:_CANDIDATES]]

    def best(self, fit: Fit, least: float) -> tuple[Spread | None, float]:
        """What adds most to these effects, and how many nats, if that is at least `least`."""
        if least == np.inf:
            return None, 0.0
        p, spread = fit.p, Spread()
        candidates = self._candidates(fit)
        left = candidates if fit.layout.is_dense else []
        for _ in range(_MOST_HYPOTHESES):
            tried = {h: self._multiplied(h, p, fit) for h in left}
            best = max(tried, key=lambda h: tried[h][2], default=None)
            if best is None or tried[best][2] < least / 2:
                break
            p, spread = tried[best][0], Spread((*spread.multipliers, *tried[best][1]))
            left = [h for h in left if h is not best and tried[h][2] >= least / 2]
        start, tilted = (of_labels(some, fit.options) for some in (fit.p, p))
        most = float(fit.counts @ np.log(tilted / start))
        enough, named = most + _LEAST_NATS, spread.hypotheses
        for hypothesis in candidates:
            for firmness in _FIRMNESS.tolist() if hypothesis in named or not named[1:] else ():
                phi = tilted
                for level in self._levels(hypothesis):
                    phi = level.toward(phi, firmness)
                if (nats := float(fit.counts @ np.log(phi / start))) > max(most, enough):
                    most, spread = nats, Spread(spread.multipliers, hypothesis, firmness)
        return (spread, most) if most >= least else (None, 0.0)

    def _multiplied(
        self, hypothesis: Hypothesis, p: np.ndarray, fit: Fit
    ) -> tuple[np.ndarray, list[Multipliers], float]:
        """The predictions, the multipliers and the nats of (observed + a) / (expected + a)."""
        search, options, found, total = self._search, fit.options, [], 0.0
        steps, timeline = np.arange(len(p)), search.finder.covers.timeline
        came = _came(fit)
        depths = rows_by_depth(hypothesis, timeline, search.steps.event, options.rows)
        for depth, keys in depths.items():
            rows, sizes, row = _numbered(keys)
            if len(rows) <= len(np.unique(options.rows)):  # It only repeats the source.
                continue
            own = tally(pack(row, search.clusters.index, len(search.clusters.sizes)), 2**62).inverse
            by_row, by_own = _summing(row, fit.counts), _summing(own, fit.counts)
            observed, expected = by_row @ came, by_row @ p
            others = observed[row] - (by_own @ came)[own], expected[row] - (by_own @ p)[own]
            best = _LEAST_NATS, p, 0.0
            for prior in _PRIORS:
                new = p * (others[0] + prior) / (np.maximum(others[1], 0) + prior)
                new /= new.sum(axis=1, keepdims=True)
                ratios = (new[steps, options.hit] + 1e-30) / (p[steps, options.hit] + 1e-30)
                if (nats := float((fit.counts * np.log(ratios)).sum())) > best[0]:
                    best = nats, new, prior
            if not (prior := best[2]):
                break
            kept = (sizes > 1) & (rows >= 0)
            factors = ((observed + prior) / (expected + prior))[kept]
            found.append(Multipliers(hypothesis, depth, rows[kept], factors))
            total, p = total + best[0], best[1]
        return p, found, total


def _came(fit: Fit) -> np.ndarray:
    """Steps × columns, with 1 at the label that came."""
    return np.eye(fit.p.shape[1], dtype=np.float32)[fit.options.hit]


def _numbered(keys: np.ndarray) -> Tally:
    found = tally(keys - keys.min(), int(np.ptp(keys)) + 1)
    return found._replace(keys=found.keys + keys.min())


def _summing(places: np.ndarray, weights: np.ndarray | None = None) -> csr_array:
    """The matrix that sums the steps which have the same place."""
    weights = np.ones(len(places), np.float32) if weights is None else weights
    return csr_array((weights, (places, np.arange(len(places)))))


def _left_out(search: Search, hypothesis: Hypothesis) -> Iterator[LevelCounts]:
    steps, fitted, index = search.steps, hypothesis.beliefs, search.clusters.index
    assert isinstance(fitted, Estimate)
    found = search.finder.covers.timeline.groups(hypothesis.groups)
    cells = found.values[steps.event], steps.source, steps.label

    def less_own(counts: np.ndarray, places: np.ndarray) -> np.ndarray:
        width = int(places.max()) + 2
        _, own, inverse = tally(pack(index, places + 1, width), (int(index.max()) + 1) * width)
        own = own if steps.weight is None else np.bincount(inverse, steps.weight)
        return np.maximum(counts - own[inverse], 0)

    for level in fitted.counts_at(steps.data.alphabet, found.labels, *cells, only_groups=True):
        hits, totals = less_own(level.hits, level.cell), less_own(level.totals, level.row)
        yield level._replace(hits=hits, totals=totals)
