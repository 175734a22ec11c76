"""A beam search for the conditions under which one outcome departs most from the model so far."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from seqmine.effects import _kernels
from seqmine.effects.candidates import Candidate, Prices
from seqmine.effects.fitting import Fit, as_sums
from seqmine.effects.histograms import Table, refits
from seqmine.effects.model import Covers, source_of
from seqmine.effects.options import Layout
from seqmine.mining.features import FIRST_NAMED, Binned, Term
from seqmine.runtime import parallel_map

MOST_TERMS = 3  # besides the source; a reader can't hold more
_BEAM = 8  # conditions that are refined further; the search's time grows with them
_PER_SOURCE = 3  # of the beam's first terms, so that one strong source doesn't fill it
_UNPROMISING = -5.0  # nats less the term's cost; noise gives several better terms in every search
_OUTCLASSED = 0.3  # A first term with less of the best one's gain waits for a later search.
_PARALLEL_STEPS = 30_000  # Below this, threads cost more than they save.


class Finder:
    """Searches these columns, of which the first is the source."""

    def __init__(self, covers: Covers, columns: Sequence[Binned], layout: Layout) -> None:
        self.covers, self.columns, self.n_common = covers, columns, layout.n_common
        self.outcomes, self.table = np.array(layout.outcomes), Table.of(columns)
        self.prices = Prices(columns, self.outcomes)
        sizes = np.bincount(columns[0].bins, minlength=columns[0].n_bins)
        self._by_source = np.split(np.argsort(columns[0].bins, kind="stable"), sizes.cumsum()[:-1])
        self._all = np.arange(len(covers.events))
        self._each = parallel_map if len(self._all) > _PARALLEL_STEPS else map

    def scope(self, terms: Sequence[Term]) -> np.ndarray:
        """The steps whose rows an effect with these terms changes: those from its sources."""
        if (source := source_of(terms)) is None:
            return self._all
        return np.concatenate([self._by_source[row] for row in source.bins])

    def steps(self, terms: Sequence[Term]) -> np.ndarray:
        """The steps at which all these terms hold."""
        steps = self.scope(terms)
        for term in terms:
            if place := self.prices.place(term):
                steps = steps[self.covers.holds(term, self.columns[place])[steps]]
        return steps

    def ranked(self, candidates: Iterable[Candidate]) -> list[Candidate]:
        """Each once, the best first."""
        distinct = {candidate.key: candidate for candidate in candidates}
        return sorted(distinct.values(), key=self.prices.merit, reverse=True)

    def measured(self, fit: Fit, outcome: int, terms: Sequence[Term]) -> Candidate:
        chosen = self.outcomes[outcome : outcome + 1]
        inside, is_refitted = fit.sums(self.steps(terms), outcome), bool(refits(chosen)[0])
        scope = fit.sums(self.scope(terms), outcome) if is_refitted else inside
        return _candidate(terms, outcome, inside, scope, is_refitted)

    def roots(self, fit: Fit, allowed: np.ndarray) -> list[Candidate]:
        """The best conditions of one `allowed` feature, after each source and after any.

        Relations to the past are tried only if the source alone is allowed as a condition.
        """
        table, prices, bits = self.table, self.prices, self.outcomes[:, 1]
        shares = np.outer(prices.plainness * allowed, prices.of_outcomes)
        shares[0] = 0
        if not allowed[0]:  # Any term that nearly always holds would take a relation's whole gain.
            shares[:, ~refits(self.outcomes)] = 0

        def best(
            sums: np.ndarray, source: Sequence[Term], usable: np.ndarray
        ) -> Iterator[Candidate]:
            found = table.best(sums, totals := table.totals(sums), self.outcomes)
            gains = found.gains * shares * usable
            outcomes, nets = gains.argmax(axis=1), gains.max(axis=1) - prices.costs
            order = np.argsort(-nets, kind="stable")
            order = order[nets[order] > _UNPROMISING]
            for feature in order[: _PER_SOURCE if source else _BEAM].tolist():
                if gains[feature, outcome := int(outcomes[feature])]:
                    yield found.candidate(feature, outcome, outcome, source)
            if allowed[0]:  # A relation to the past may need no condition.
                for outcome in np.flatnonzero(bits > _kernels.STAY).tolist():
                    if totals[outcome, 0] ** 2 > 10 * totals[outcome, 3]:
                        yield _candidate(source, outcome, totals[outcome], totals[outcome], False)

        def after(row: int) -> tuple[np.ndarray, list[Candidate]]:
            sums = table.sums(fit, self._by_source[row], self.outcomes)
            if row < FIRST_NAMED:
                return sums, []
            return sums, list(best(sums, [self.columns[0].term(row, row)], bits != _kernels.STAY))

        rows = [row for row, steps in enumerate(self._by_source) if len(steps)]
        total = np.zeros((table.firsts[-1], _kernels.N_SUMS * len(bits)), np.float32)
        candidates: list[Candidate] = []
        for sums, some in self._each(after, rows):
            total += sums
            candidates += some
        return self.ranked([*candidates, *best(total, [], self.outcomes[:, 0] < self.n_common)])

    def refinements(
        self, fit: Fit, outcome: int, terms: Sequence[Term], most: int
    ) -> list[Candidate]:
        """These terms with one more, the best of different features."""
        table, chosen = self.table, self.outcomes[outcome : outcome + 1]
        sums = table.sums(fit, self.steps(terms), chosen)
        is_whole = len(terms) == (source_of(terms) is not None)
        scope = table.totals(sums) if is_whole else fit.sums(self.scope(terms), outcome)[None]
        found = table.best(sums, scope, chosen)
        found.gains[[0, *map(self.prices.place, terms)]] = 0
        nets = self.prices.plainness * found.gains[:, 0] - self.prices.costs
        order = np.argsort(-nets, kind="stable")
        best = order[found.gains[order, 0] > 0][:most].tolist()
        return [found.candidate(feature, 0, outcome, terms) for feature in best]

    def grown(self, fit: Fit, level: list[Candidate], n_times: int) -> list[Candidate]:
        """These, and the best conditions with up to `n_times` terms more; the best first."""
        found, parents = level, [(c.outcome, terms) for c in level for terms in _sides(c.terms)]
        for _ in range(n_times):
            longer = self._each(lambda one: self.refinements(fit, one[0], one[1], 2), parents)
            level = self.ranked(new for some in longer for new in some)[: _BEAM // 2]
            found, parents = found + level, [(c.outcome, c.terms) for c in level]
        return self.ranked(found)

    def beam(self, fit: Fit, allowed: np.ndarray) -> list[Candidate]:
        """Conditions of up to `MOST_TERMS` terms, the most promising first."""
        roots = self.roots(fit, allowed)[:_BEAM]
        least = _OUTCLASSED * max((root.gain for root in roots), default=0)
        return self.grown(fit, [root for root in roots if root.gain >= least], MOST_TERMS - 1)


def _candidate(
    terms: Sequence[Term], outcome: int, inside: np.ndarray, scope: np.ndarray, is_refitted: bool
) -> Candidate:
    nats, shift = _kernels.gain(as_sums(inside), as_sums(scope), is_refitted, 0.0)
    return Candidate(tuple(terms), outcome, 1 if shift > 0 else -1, nats, abs(shift))


def _sides(terms: tuple[Term, ...]) -> Iterator[tuple[Term, ...]]:
    """The terms, and with the last one's opposite, where a narrower condition may lie too."""
    yield terms
    if terms and (last := terms[-1]) is not source_of(terms):
        if last.bins and last.feature.has_sets:
            yield *terms[:-1], replace(last, negated=not last.negated)
        elif math.isinf(last.low) and math.isfinite(last.high):
            yield *terms[:-1], Term(last.feature, low=last.high)
        elif math.isinf(last.high) and math.isfinite(last.low):
            yield *terms[:-1], Term(last.feature, high=last.low)
