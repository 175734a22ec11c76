"""Score one hypothesis on test transitions: its evidence, and its prediction of each one."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from operator import attrgetter
from typing import Any

import numpy as np

from seqmine.data import Alphabet, Data, Label, Sequences, starts_of_runs
from seqmine.data.counting import insertion_points, offsets_of, take_segments
from seqmine.errors import InputError
from seqmine.evidence.assigning import Assigned, count_all_pairs
from seqmine.evidence.beliefs.stepwise import StepBelief
from seqmine.evidence.cells import Cells, gather, locate
from seqmine.evidence.curves import Curve, default_kappas
from seqmine.evidence.dirichlet import log_evidence, log_rising
from seqmine.evidence.groups.base import Assignment
from seqmine.evidence.hypothesis import Hypothesis
from seqmine.evidence.particles import QUICK, THOROUGH, Filters
from seqmine.evidence.predicting import filled, prior_mean
from seqmine.evidence.steps import Question, Steps
from seqmine.runtime import Parts, chunks, parallel_map

_CHUNK = 2**17
_MOST_AVERAGED = 2**20  # cells that the exact test against shuffled groups may always evaluate


class Scoring(ABC):
    """A hypothesis with its groups for the steps of a question."""

    def __init__(self, hypothesis: Hypothesis, question: Question, groups: Assigned) -> None:
        self.hypothesis, self.question, self.groups = hypothesis, question, groups
        self.data, self.n_states = question.data, len(question.labels)

    @staticmethod
    def of(
        hypothesis: Hypothesis, data: Data | Question, groups: Assigned | None = None
    ) -> Scoring:
        question = Question.of(data)
        _check_target(hypothesis, question)
        if isinstance(hypothesis.beliefs, StepBelief):
            return _Stepwise(hypothesis, question, Assigned.of(None, question))
        groups = groups or hypothesis.assigned(question)
        return (FixedScoring if groups.is_certain else _Probabilistic)(hypothesis, question, groups)

    def likeliest(self) -> FixedScoring:
        """With each step in its most probable group."""
        if isinstance(self, FixedScoring):
            return self
        return FixedScoring(self.hypothesis, self.question, self.groups.likeliest())

    @abstractmethod
    def curve(self, kappas: np.ndarray, rng: np.random.Generator, *, quick: bool = False) -> Curve:
        """The evidence at each κ. With `quick`, only the two best points are sampled."""

    @property
    @abstractmethod
    def kappa(self) -> float:
        """The positive default κ whose prior mean predicts best."""

    @abstractmethod
    def log_predictions(self) -> Parts[np.ndarray]:
        """Per transition, ln p under the prior mean at the default κ that predicts best."""

    @abstractmethod
    def gains_over_shuffled(self) -> Parts[np.ndarray] | None:
        """Per transition, ln p_g − Σ_h w(h | source)·ln p_h; None if the source fixes the group."""

    def phi_at(self, group: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        labels = self.groups.labels
        return self.hypothesis.probabilities(self.data.alphabet, labels, group, source, target)

    def _best_kappa(self, phi: Parts[np.ndarray], counts: Any) -> float:
        kappas = default_kappas(self.n_states)[1:]
        return float(kappas[phi.map(_fits, counts, kappas, self.n_states).total().argmax()])


def _check_target(hypothesis: Hypothesis, question: Question) -> None:
    fitted = getattr(hypothesis.beliefs, "targets", None)
    wanted = None if question.target is None else question.labels.texts
    if (fitted.texts if isinstance(fitted, Alphabet) else None) != wanted:
        raise InputError(
            f"Hypothesis {hypothesis.name!r} predicts other labels than are asked for. "
            "Fit its belief with seqmine.estimate, and give the same target= to both."
        )


def _fits(
    phi: np.ndarray, counts: np.ndarray | None, kappas: np.ndarray, n_states: int
) -> np.ndarray:
    """The log-likelihood under the prior mean, at each κ."""
    counts = np.ones(len(phi)) if counts is None else counts
    return log_rising(phi, counts, kappas, 1, 1 / (kappas + n_states), step=0)


def _log_mean(phi: np.ndarray, kappa: float, n_states: int) -> np.ndarray:
    return np.log(prior_mean(phi, kappa, n_states))


class FixedScoring(Scoring):
    def __init__(self, hypothesis: Hypothesis, question: Question, groups: Assigned) -> None:
        super().__init__(hypothesis, question, groups)
        self.cells = cells = groups.count(question)
        self.phi = self.phi_at(cells.group, cells.source, cells.target)

    def curve(self, kappas: np.ndarray, rng: np.random.Generator, *, quick: bool = False) -> Curve:
        cells, phi = self.cells, self.phi
        stated = ~np.isnan(phi[cells.row_starts])
        phi = phi if stated.all() else np.fmax(phi, 0)
        values = log_evidence(phi, cells.count, stated, cells.row_totals, kappas, self.n_states)
        return Curve(kappas, values, np.zeros(len(kappas)))

    @cached_property
    def kappa(self) -> float:
        return self._best_kappa(Parts.of([filled(self.phi, self.n_states)]), self.cells.count)

    def _per_transition(self, values: np.ndarray) -> Parts[np.ndarray]:
        groups = self.groups.parts if len(self.groups.labels) > 1 else None
        return self.question.parts.map(_at_cells, groups, self.cells, values)

    def log_predictions(self) -> Parts[np.ndarray]:
        return self._per_transition(_log_mean(self.phi, self.kappa, self.n_states))

    def gains_over_shuffled(self) -> Parts[np.ndarray] | None:
        cells, n_states = self.cells, self.n_states
        order = np.argsort(cells.source[cells.row_starts], kind="stable")
        first, sizes = cells.row_starts[order], cells.row_totals[order]
        source, group = cells.source[first], cells.group[first]
        rows_of_source = offsets_of(np.bincount(source))
        if np.diff(rows_of_source).max() == 1:
            return None
        share, kappa = sizes / np.bincount(source, sizes)[source], self.kappa
        pairs, pair = cells.regrouped(None, self.question.n_codes)
        widths = np.diff(rows_of_source)[pairs.source]
        if widths.sum() > max(_MOST_AVERAGED, 2 * self.question.n_steps):
            # Each step then takes one group drawn for it, which has the same mean.
            bounds = np.cumsum(share)
            arguments = self.hypothesis, self.groups.labels, source, group, bounds, kappa, n_states
            drawn = self.question.steps.map(_under_drawn_groups, *arguments)
            return self.log_predictions().map(np.subtract, drawn)

        def average(part: tuple[int, int]) -> np.ndarray:
            some = pairs.take(np.arange(*part))
            row, starts = take_segments(rows_of_source, some.source)
            phi = self.phi_at(group[row], source[row], np.repeat(some.target, np.diff(starts)))
            return np.add.reduceat(share[row] * _log_mean(phi, kappa, n_states), starts[:-1])

        parts = chunks(offsets_of(widths), 2**22)
        averages = np.concatenate(list(map(average, parts)))
        return self._per_transition(_log_mean(self.phi, kappa, n_states) - averages[pair])


def _under_drawn_groups(
    steps: Steps,
    hypothesis: Hypothesis,
    labels: Sequence[Label],
    source: np.ndarray,
    group: np.ndarray,
    bounds: np.ndarray,
    kappa: float,
    n_labels: int,
) -> np.ndarray:
    """ln p of each step in a random row of its source. `bounds` rise by 1 for each source."""
    sources = source[starts_of_runs(source)]
    rank = np.zeros(steps.n_codes)
    rank[sources] = np.arange(len(sources))
    # Staying clear of 0 and 1 keeps rounding from reaching another source's rows.
    uniform = np.clip(steps.keys(0) / 2.0**64, 1e-6, 1 - 1e-6)
    row = insertion_points(bounds, rank[steps.source] + uniform)
    cells, cell = gather(group[row], steps.source, steps.label, steps.n_codes)
    alphabet = steps.data.alphabet
    phi = hypothesis.probabilities(alphabet, labels, cells.group, cells.source, cells.target)
    return _log_mean(phi, kappa, n_labels)[cell]


def _at_cells(
    part: Sequences | Steps, groups: Assignment | None, cells: Cells, values: np.ndarray
) -> np.ndarray:
    return values.take(locate(part, groups, cells))


class _PerStep(Scoring):
    """Each step has a φ of its own."""

    @property
    @abstractmethod
    def _mixed(self) -> Parts[np.ndarray]:
        """Per step, φ of its label."""

    @cached_property
    def kappa(self) -> float:
        return self._best_kappa(self._mixed, self.question.steps.map(attrgetter("weight")))

    def log_predictions(self) -> Parts[np.ndarray]:
        return self._mixed.map(_log_mean, self.kappa, self.n_states)

    def _without_learning(self, kappas: np.ndarray) -> Curve:
        """The evidence if each step is a row of its own, so that none learns from another."""
        weights = self.question.steps.map(attrgetter("weight"))
        sums = self._mixed.map(_fits, weights, kappas, self.n_states)
        return Curve(kappas, sums.total(), np.zeros(len(kappas)))


class _Stepwise(_PerStep):
    @cached_property
    def _mixed(self) -> Parts[np.ndarray]:
        assert isinstance(self.hypothesis.beliefs, StepBelief)
        return self.question.steps.map(self.hypothesis.beliefs.at_steps).kept()

    def curve(self, kappas: np.ndarray, rng: np.random.Generator, *, quick: bool = False) -> Curve:
        return self._without_learning(kappas)

    def gains_over_shuffled(self) -> None:
        return None


class _Probabilistic(_PerStep):
    def __init__(self, hypothesis: Hypothesis, question: Question, groups: Assigned) -> None:
        super().__init__(hypothesis, question, groups)
        self.pairs = pairs = count_all_pairs(question)
        self.pair = question.parts.map(locate, None, pairs).kept()
        n_groups = len(groups.labels)
        group = np.repeat(np.arange(n_groups), len(pairs))
        phi = self.phi_at(group, np.tile(pairs.source, n_groups), np.tile(pairs.target, n_groups))
        self.phi = np.ascontiguousarray(phi.reshape(n_groups, -1).T)  # pairs × groups

    def curve(self, kappas: np.ndarray, rng: np.random.Generator, *, quick: bool = False) -> Curve:
        if self.question.is_weighted:  # A filter draws a group for whole steps only.
            return self._without_learning(kappas)
        filters = Filters.of(self.question, self.pairs, self.pair, self.groups.parts, self.phi, rng)
        values = filters.approximate(kappas) if quick else np.zeros(len(kappas))
        errors = np.full(len(kappas), np.nan)
        for k in np.argsort(-values)[:2] if quick else range(len(kappas)):
            values[k], errors[k] = filters.sample(kappas[k], QUICK if quick else THOROUGH, rng)
        return Curve(kappas, values, errors)

    @cached_property
    def _mixed(self) -> Parts[np.ndarray]:
        """Per step, Σ_g γ_g·φ_g."""
        return self.pair.map(_weighted, self.groups.parts, filled(self.phi, self.n_states)).kept()

    def gains_over_shuffled(self) -> Parts[np.ndarray] | None:
        sums = self.question.steps.map(_sums_by_source, self.groups.parts).total()
        shares = sums / np.maximum(sums.sum(axis=1, keepdims=True), 1e-300)
        if self.question.steps.map(_follows_source, self.groups.parts, shares).total(all):
            return None
        log_p = _log_mean(self.phi, self.kappa, self.n_states)
        shuffled = (shares[self.pairs.source] * log_p).sum(axis=1, keepdims=True)
        return self.pair.map(_weighted, self.groups.parts, log_p - shuffled)


def _weighted(pair: np.ndarray, groups: Assignment, values: np.ndarray) -> np.ndarray:
    """Per transition, Σ_g γ_g · values[its pair, g]."""

    def part(start: int) -> np.ndarray:
        rows = slice(start, start + _CHUNK)
        return np.einsum("tg,tg->t", groups.values[rows], values.take(pair[rows], axis=0))

    return np.concatenate(list(parallel_map(part, range(0, len(pair), _CHUNK))))


def _sums_by_source(steps: Steps, groups: Assignment) -> np.ndarray:
    shares = map(steps.weighted, groups.values.T)
    return np.column_stack([np.bincount(steps.source, share, steps.n_codes) for share in shares])


def _follows_source(steps: Steps, groups: Assignment, shares: np.ndarray) -> bool:
    return np.allclose(groups.values, shares[steps.source], rtol=0, atol=1e-9)
