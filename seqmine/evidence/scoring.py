"""Score one hypothesis on test transitions: its evidence, and its prediction of each one."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from seqmine.data import Sequences
from seqmine.data.counting import offsets_of, take_segments
from seqmine.evidence.cells import Cells, count_pairs, gather
from seqmine.evidence.curves import Curve, default_kappas
from seqmine.evidence.groups.base import Assignment
from seqmine.evidence.hypothesis import Hypothesis
from seqmine.evidence.particles import QUICK, THOROUGH, Rows
from seqmine.evidence.rising import log_rising
from seqmine.runtime import chunks, parallel_map

_CHUNK = 2**17


@dataclass(frozen=True, eq=False)
class Scoring(ABC):
    """A hypothesis with its groups for the transitions of `data`."""

    hypothesis: Hypothesis
    data: Sequences
    assignment: Assignment

    @staticmethod
    def of(
        hypothesis: Hypothesis, data: Sequences, assignment: Assignment | None = None
    ) -> Scoring:
        assignment = assignment or hypothesis.assign(data)
        return (_Fixed if assignment.is_certain else _Probabilistic)(hypothesis, data, assignment)

    @abstractmethod
    def curve(self, kappas: np.ndarray, rng: np.random.Generator, *, quick: bool = False) -> Curve:
        """The evidence at each κ. With `quick`, only the two best points are sampled."""

    @abstractmethod
    def log_predictions(self) -> np.ndarray:
        """Per transition, ln p under the prior mean at the default κ that predicts best."""

    @abstractmethod
    def gains_over_shuffled(self) -> np.ndarray | None:
        """Per transition, ln p_g − Σ_h w(h | source)·ln p_h; None if the source fixes the group."""

    @property
    def n_states(self) -> int:
        return len(self.data.alphabet)

    def _phi(self, group: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        labels = self.assignment.labels
        return self.hypothesis.probabilities(self.data.alphabet, labels, group, source, target)

    def _filled(self, phi: np.ndarray) -> np.ndarray:
        """A row that states nothing predicts as the uniform belief does."""
        return np.where(np.isnan(phi), 1 / self.n_states, phi)

    def _best_kappa(self, phi: np.ndarray, counts: np.ndarray) -> float:
        kappas = default_kappas(self.n_states)[1:]
        fit = log_rising(phi, counts, kappas, 1, 1 / (kappas + self.n_states), step=0)
        return float(kappas[fit.argmax()])

    def _log_mean(self, phi: np.ndarray, kappa: float) -> np.ndarray:
        return np.log((kappa * self._filled(phi) + 1) / (kappa + self.n_states))


class _Fixed(Scoring):
    def _count(self, *, inverse: bool) -> tuple[Cells, np.ndarray]:
        if self.hypothesis.groups is None:
            return count_pairs(self.data, inverse=inverse)
        return gather(
            self.assignment.values, *self.data.transitions[1:], self.n_states, inverse=inverse
        )

    @cached_property
    def _cells(self) -> tuple[Cells, np.ndarray]:
        cells = self._count(inverse=False)[0]
        return cells, self._phi(cells.group, cells.source, cells.target)

    @cached_property
    def _kappa(self) -> float:
        cells, phi = self._cells
        return self._best_kappa(self._filled(phi), cells.count)

    def curve(self, kappas: np.ndarray, rng: np.random.Generator, *, quick: bool = False) -> Curve:
        cells, phi = self._cells
        stated = ~np.isnan(phi[cells.row_starts])
        # Scaling every factor by the prior's total keeps the two sums small, and their digits.
        scales = 1 / (kappas + self.n_states)
        values = log_rising(
            phi if stated.all() else np.fmax(phi, 0), cells.count, kappas, 1, scales
        )
        values -= log_rising(stated, cells.row_totals, kappas, self.n_states, scales)
        return Curve(kappas, values, np.zeros(len(kappas)))

    def log_predictions(self) -> np.ndarray:
        return self._log_mean(self._cells[1], self._kappa)[self._count(inverse=True)[1]]

    def gains_over_shuffled(self) -> np.ndarray | None:
        cells = self._cells[0]
        order = np.argsort(cells.source[cells.row_starts], kind="stable")
        first, sizes = cells.row_starts[order], cells.row_totals[order]
        source, group = cells.source[first], cells.group[first]
        rows_of_source = offsets_of(np.bincount(source))
        if np.diff(rows_of_source).max() == 1:
            return None
        share = sizes / np.bincount(source, sizes)[source]
        pairs, pair = count_pairs(self.data)

        def average(part: tuple[int, int]) -> np.ndarray:
            some = pairs.take(np.arange(*part))
            row, starts = take_segments(rows_of_source, some.source)
            phi = self._phi(group[row], source[row], np.repeat(some.target, np.diff(starts)))
            return np.add.reduceat(share[row] * self._log_mean(phi, self._kappa), starts[:-1])

        parts = chunks(offsets_of(np.diff(rows_of_source)[pairs.source]), 2**22)
        return self.log_predictions() - np.concatenate(list(map(average, parts)))[pair]


class _Probabilistic(Scoring):
    @cached_property
    def _cells(self) -> tuple[Cells, np.ndarray, np.ndarray]:
        """The distinct pairs of states, each transition's pair, and φ as pairs × groups."""
        (pairs, pair), n_groups = count_pairs(self.data), len(self.assignment.labels)
        group = np.repeat(np.arange(n_groups), len(pairs))
        phi = self._phi(group, np.tile(pairs.source, n_groups), np.tile(pairs.target, n_groups))
        return pairs, pair, np.ascontiguousarray(phi.reshape(n_groups, -1).T)

    def _weighted(self, values: np.ndarray) -> np.ndarray:
        """Per transition, Σ_g γ_g · values[its pair, g]."""
        pair, gamma = self._cells[1], self.assignment.values

        def part(start: int) -> np.ndarray:
            rows = slice(start, start + _CHUNK)
            return np.einsum("tg,tg->t", gamma[rows], values.take(pair[rows], axis=0))

        return np.concatenate(list(parallel_map(part, range(0, len(pair), _CHUNK))))

    @cached_property
    def _mixed(self) -> tuple[np.ndarray, float]:
        phi = self._weighted(self._filled(self._cells[2]))
        return phi, self._best_kappa(phi, np.ones(len(phi)))

    def curve(self, kappas: np.ndarray, rng: np.random.Generator, *, quick: bool = False) -> Curve:
        pairs, pair, phi = self._cells
        rows = Rows.arrange(pairs, pair, self.assignment.values, phi, self.n_states, rng)
        values = rows.approximate(kappas) if quick else np.zeros(len(kappas))
        errors = np.full(len(kappas), np.nan)
        for k in np.argsort(-values)[:2] if quick else range(len(kappas)):
            values[k], errors[k] = rows.sample(kappas[k], QUICK if quick else THOROUGH, rng)
        return Curve(kappas, values, errors)

    def log_predictions(self) -> np.ndarray:
        return self._log_mean(*self._mixed)

    def gains_over_shuffled(self) -> np.ndarray | None:
        pairs, pair, phi = self._cells
        source, gamma = self.data.transitions.source, self.assignment.values
        sums = np.column_stack([np.bincount(source, share) for share in gamma.T])
        shares = sums / np.maximum(np.bincount(source), 1)[:, None]
        if np.allclose(gamma, shares[source], rtol=0, atol=1e-9):
            return None
        log_p = self._log_mean(phi, self._mixed[1])
        return self._weighted(log_p) - (shares[pairs.source] * log_p).sum(axis=1)[pair]
