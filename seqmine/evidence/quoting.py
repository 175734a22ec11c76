"""Choose the steps that say most about a hypothesis, and test each on its own."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import rel_entr

from seqmine.data import Alphabet, Label, text
from seqmine.evidence.cells import Cells
from seqmine.evidence.contrasts import two_by_two
from seqmine.evidence.estimator import ancestors
from seqmine.evidence.gains import Clusters, Score
from seqmine.evidence.groups.base import Assignment, describe
from seqmine.evidence.quotes import Quote
from seqmine.evidence.scoring import FixedScoring, Scoring
from seqmine.evidence.steps import Steps
from seqmine.evidence.verdicts import ALPHA
from seqmine.runtime import Parts

_CANDIDATES = 6  # They share the error rate, so more would make each harder to confirm.
_FEWEST_STEPS = 10  # A rate of fewer steps says nothing, so they aren't worth a candidate's place.
FEWEST_UNITS = 5  # No sentence rests on fewer, unless the data has no more.


class _Claim(NamedTuple):
    """Codes in the test data, or -1 for what it lacks."""

    group: int
    source: int
    target: int
    sign: int
    boldness: float = 0.0


def fresh_quotes(
    scoring: FixedScoring, clusters: Parts[Clusters], chain: Scoring | None = None
) -> list[Quote]:
    """For the few sources where the beliefs claim most, a step each, the boldest claim first.

    The beliefs choose them, and not what happened, so the test data can still judge them. A claim
    is a departure from `chain`, the first-order chain that was fitted with the beliefs. Without
    one it is a departure from the test data's pooled rows, whose noise can drown a faint claim.
    """
    question, labels = scoring.question, scoring.groups.labels
    parents = getattr(scoring.hypothesis.groups, "parents", None)
    claims = _boldest(scoring.cells, scoring.phi, question.n_codes, chain)
    if parents is not None:
        # A wider group, such as a shorter path, may say the same of more steps.
        cells = scoring.cells.take(np.isin(scoring.cells.source, [c.source for c in claims]))
        for group in ancestors(cells.group, parents).values():
            wider = cells.regrouped(np.where(group < 0, cells.group, group), question.n_codes)[0]
            phi = scoring.phi_at(wider.group, wider.source, wider.target)
            claims += _boldest(wider, phi, question.n_codes, chain)
        by_source = {c.source: c for c in sorted(claims, key=lambda claim: claim.boldness)}
        claims = sorted(by_source.values(), key=lambda claim: -claim.boldness)
    names = [
        (
            claim.group if isinstance(labels, range) else text(labels[claim.group]),
            describe(scoring.hypothesis.groups, labels[claim.group]),
            scoring.data.alphabet.texts[claim.source],
            question.labels.texts[claim.target],
        )
        for claim in claims
    ]
    return _measured(scoring, clusters, claims, names, ALPHA / _CANDIDATES)


def _boldest(cells: Cells, phi: np.ndarray, n_codes: int, chain: Scoring | None) -> list[_Claim]:
    """Boldness is the nats that a cell's row would gain over the pooled row if φ were right."""
    _, row, column, total = two_by_two(cells, n_codes).T
    usable = (row >= _FEWEST_STEPS) & (row < total * (1 - 1e-9)) & (column < total * (1 - 1e-9))
    usable = np.flatnonzero(usable & ~np.isnan(phi))
    phi, pooled = np.clip(phi[usable], 0, 1), (column / total)[usable]
    if chain is not None:
        some = cells.take(usable)
        fitted = chain.phi_at(np.zeros_like(some.group), some.source, some.target)
        pooled = np.where((fitted > 0) & (fitted < 1), fitted, pooled)
    boldness = (row[usable] * (rel_entr(phi, pooled) + rel_entr(1 - phi, 1 - pooled))).round(9)
    order = np.argsort(-boldness, kind="stable")
    firsts = np.sort(np.unique(cells.source[usable[order]], return_index=True)[1])
    best = order[firsts[:_CANDIDATES]]
    chosen, signs = cells.take(usable[best]), np.where(phi > pooled, 1, -1)[best]
    columns = chosen.group, chosen.source, chosen.target, signs, boldness[best]
    return list(map(_Claim, *(column.tolist() for column in columns), strict=True))


def members_of(group: int, scoring: FixedScoring) -> np.ndarray:
    """Per label, whether it is this group or lies within it."""
    inside = np.arange(len(scoring.groups.labels)) == group
    parents = getattr(scoring.hypothesis.groups, "parents", None)
    if parents is not None and group >= 0:
        for above in ancestors(np.arange(len(inside)), parents).values():
            inside |= above == group
    return inside


def repeated_quotes(
    scoring: FixedScoring, clusters: Parts[Clusters], earlier: Sequence[Quote]
) -> list[Quote]:
    """The same steps as an earlier run's, counted in this data."""
    sources = scoring.data.alphabet.encode([quote.source for quote in earlier]).tolist()
    targets = scoring.question.labels.encode([quote.target for quote in earlier]).tolist()
    claims = [
        _Claim(group_of(quote, scoring.groups.labels), source, target, quote.sign)
        for quote, source, target in zip(earlier, sources, targets, strict=True)
    ]
    names = [(quote.group, quote.when, quote.source, quote.target) for quote in earlier]
    return _measured(scoring, clusters, claims, names, ALPHA)


def group_of(quote: Quote, labels: Sequence[Label]) -> int:
    """The place of the quoted group among `labels`, or -1."""
    if isinstance(labels, range) and isinstance(quote.group, int):
        return quote.group if quote.group in labels else -1
    return int(Alphabet(labels).encode([quote.group])[0])


def _measured(
    scoring: FixedScoring,
    clusters: Parts[Clusters],
    claims: list[_Claim],
    names: Sequence[tuple[int | str, str, str, str]],
    alpha: float,
) -> list[Quote]:
    if not claims:
        return []
    members = [members_of(claim.group, scoring) for claim in claims]
    tables = [_table(scoring.cells, *pair) for pair in zip(claims, members, strict=True)]
    steps, groups = scoring.question.steps, scoring.groups.parts
    sums = steps.map(_sums, groups, clusters, claims, members, tables).total()
    fewest = min(FEWEST_UNITS, scoring.data.n_active_units)
    quotes = []
    for claim, name, table, (spread, n_clusters, n_steps, n_units, tied, squares) in zip(
        claims, names, tables, sums, strict=True
    ):
        score = Score(table.excess, squares * table.variance, spread, int(n_clusters))
        holds = bool(score.p_value(claim.sign) <= alpha and n_units >= fewest)
        error = score.std_error / table.balance if table.balance else 1.0
        figures = *table.rates, error, int(n_steps), int(n_units)
        tied_share = float(tied / table.hits) if table.hits else 0.0
        fields = *name, claim.sign, *figures, tied_share, holds, scoring.data.weight is not None
        quotes.append(Quote(*fields))
    return quotes


class _Table(NamedTuple):
    """The 2 × 2 table of one source: the group against the rest, the target against the rest."""

    hits: float
    row: float
    column: float
    total: float

    @property
    def shares(self) -> tuple[float, float]:
        """Of the group, and of the target."""
        return self.row / (self.total or 1), self.column / (self.total or 1)

    @property
    def rates(self) -> tuple[float, float]:
        rest = self.total - self.row
        return self.hits / (self.row or 1), max(self.column - self.hits, 0) / (rest or 1)

    @property
    def balance(self) -> float:
        """The excess is this times the difference of the rates."""
        return self.row * (1 - self.shares[0])

    @property
    def excess(self) -> float:
        return self.hits - self.row * self.shares[1]

    @property
    def variance(self) -> float:
        """Of whether a step has the target."""
        return self.shares[1] * (1 - self.shares[1])


def _table(cells: Cells, claim: _Claim, members: np.ndarray) -> _Table:
    own = cells.take(cells.source == claim.source)
    inside, hit = members[own.group], own.target == claim.target
    return _Table(*(float(own.count[some].sum()) for some in (inside & hit, inside, hit, ...)))


def _sums(
    steps: Steps,
    groups: Assignment,
    clusters: Clusters,
    claims: list[_Claim],
    members: list[np.ndarray],
    tables: list[_Table],
) -> np.ndarray:
    """Per claim: its spread; the group's clusters, steps, units and tied hits; and Σ(w·x)².

    x is whether a step is in the group, less the group's share, and w is the step's weight.
    """
    sums = np.zeros((len(claims), 6))
    for row, claim, among, table in zip(sums, claims, members, tables, strict=True):
        here = np.flatnonzero(steps.source == claim.source)
        inside, hit = among[groups.values[here]], steps.label[here] == claim.target
        weight = np.ones(len(here)) if steps.weight is None else steps.weight[here]
        share, rate = table.shares
        totals = np.bincount(clusters.index[here], weight * (inside - share) * (hit - rate))
        informations = np.bincount(clusters.index[here], weight * (inside - share) ** 2)
        row[:] = (
            Score.spread_of(totals, informations, table.excess, table.balance),
            np.count_nonzero(np.bincount(clusters.index[here[inside]])),
            np.count_nonzero(inside),
            steps.n_units(here[inside]),
            weight[inside & hit] @ steps.are_tied(here[inside & hit]),
            np.square(weight * (inside - share)).sum(),
        )
    return sums
