"""Make each term of a condition the best one given the others, with its cuts placed exactly."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from seqmine.effects.candidates import Candidate
from seqmine.effects.conditions import Finder
from seqmine.effects.fitting import Fit
from seqmine.effects.histograms import Table
from seqmine.mining.features import FIRST_NAMED, MISSING, OTHER, Binned, Term, cuts_among

_MOST_NAMES = 3  # labels in one term
_ALTERNATIVES = 5  # for each term, among which its rivals are
_FINE_CUTS = 60  # around each end of a range


def polished(finder: Finder, fit: Fit, candidate: Candidate) -> tuple[Candidate, list[Candidate]]:
    """The better candidate, and those that have another term in the place of one of its own."""
    close: list[Candidate] = []
    outcome, merit = candidate.outcome, finder.prices.merit
    for term in candidate.terms:
        if term is not candidate.source:
            rest = [other for other in candidate.terms if other is not term]
            others = finder.refinements(fit, outcome, rest, _ALTERNATIVES)
            best = max([candidate, *others[:2]], key=merit)
            last = term if best is candidate else best.terms[-1]
            versions = [
                rest,
                *([*rest, new] for new in _versions(finder, fit, outcome, rest, last)),
            ]
            candidate = max(
                [best, *(finder.measured(fit, outcome, v) for v in versions)], key=merit
            )
            close += others
    versions = list(_with_other_sources(finder, fit, candidate))
    candidate = max([candidate, *(finder.measured(fit, outcome, v) for v in versions)], key=merit)
    terms = tuple(plainest(finder, term) for term in candidate.terms)
    return candidate._replace(terms=terms), close


def _pulls(
    finder: Finder, fit: Fit, column: Binned, outcome: int, terms: Sequence[Term]
) -> np.ndarray:
    """Per bin, the excess in standard deviations where these terms hold."""
    sums = Table.of([column]).sums(fit, finder.steps(terms), finder.outcomes[outcome : outcome + 1])
    return sums[:, 0] / np.sqrt(sums[:, 3] + 1)


def _growing(bins: Sequence[int], pulls: np.ndarray) -> Iterator[tuple[int, ...]]:
    """These bins with one more each time, by their pull."""
    pulls[[MISSING, OTHER, *bins]] = 0
    for more in np.argsort(-pulls, kind="stable")[: _MOST_NAMES - len(bins)].tolist():
        if pulls[more] > 1:
            yield (bins := tuple(sorted((*bins, more))))


def _versions(
    finder: Finder, fit: Fit, outcome: int, rest: Sequence[Term], term: Term
) -> Iterator[Term]:
    """The term with more labels, or with finer cuts."""
    feature, column = term.feature, finder.columns[finder.prices.place(term)]
    if feature.labels and feature.has_sets and term.bins != (MISSING,):
        pulls = _pulls(finder, fit, column, outcome, rest)
        for bins in _growing(term.bins, pulls * np.sign(pulls[term.bins[0]])):
            yield replace(term, bins=bins)
    elif not term.bins and feature.cap is None:
        values, steps = finder.covers.values(feature), finder.steps(rest)
        coarse, inside = np.array([-np.inf, *column.cuts, np.inf]), values[steps]
        cuts = [np.array([end for end in (term.low, term.high) if math.isfinite(end)])]
        for place in np.searchsorted(coarse, cuts[0]).tolist():
            low, high = coarse[max(place - 2, 0)], coarse[min(place + 2, len(coarse) - 1)]
            cuts.append(cuts_among(feature, inside[(inside >= low) & (inside < high)], _FINE_CUTS))
        table = Table.of([Binned.at(feature, values, np.unique(np.concatenate(cuts)))])
        chosen = finder.outcomes[outcome : outcome + 1]
        scope = fit.sums(finder.scope(rest), outcome)[None]
        if (found := table.best(table.sums(fit, steps, chosen), scope, chosen)).gains[0, 0]:
            yield found.candidate(0, 0, outcome, []).terms[0]


def _with_other_sources(finder: Finder, fit: Fit, candidate: Candidate) -> Iterator[list[Term]]:
    """After any source, and after the few sources at which the effect is clearest."""
    if finder.outcomes[candidate.outcome, 0] < finder.n_common:
        yield (rest := [term for term in candidate.terms if term is not candidate.source])
        pulls = candidate.sign * _pulls(finder, fit, finder.columns[0], candidate.outcome, rest)
        for bins in _growing((), pulls):
            yield [Term(finder.columns[0].feature, bins), *rest]


def plainest(finder: Finder, term: Term) -> Term:
    """ "Is yes" in the place of "is not no", where nothing else occurs."""
    if term.negated and term.feature.labels:
        sizes = np.bincount(finder.columns[finder.prices.place(term)].bins)
        others = [place for place in np.flatnonzero(sizes).tolist() if place not in term.bins]
        if len(others) <= len(term.bins) and min(others, default=0) >= FIRST_NAMED:
            return Term(term.feature, tuple(others))
    return term
