"""Inference in log space, which is right for any input, and serves where scaling is in doubt."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from seqmine.hmm._kernels import add_log_moves, log_predict


def log(values: np.ndarray) -> np.ndarray:
    """The logarithm, with -inf for 0 and no warning."""
    with np.errstate(divide="ignore"):
        return np.log(values)


def normalised(logs: np.ndarray) -> np.ndarray:
    """Probabilities in proportion to exp(logs) in each row, and NaN where all are 0."""
    with np.errstate(invalid="ignore"):
        weights = np.exp(logs - logs.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


class _Pass(NamedTuple):
    predicted: np.ndarray
    level: np.ndarray
    log_likelihoods: np.ndarray


def _run(hidden: np.ndarray, steps: np.ndarray, offsets: np.ndarray) -> _Pass:
    hidden, steps = np.ascontiguousarray(hidden), np.ascontiguousarray(steps)
    found = _Pass(np.empty(steps.shape), np.empty(len(steps)), np.empty(len(offsets) - 1))
    log_predict(hidden, log(hidden), steps, offsets, *found)
    return found


@dataclass(frozen=True, eq=False)
class LogSpace:
    """`hidden` is the transition matrix with the start below it, and `steps` has logarithms."""

    hidden: np.ndarray
    steps: np.ndarray
    offsets: np.ndarray

    @cached_property
    def _forward(self) -> _Pass:
        return _run(self.hidden, self.steps, self.offsets)

    @cached_property
    def _backward(self) -> _Pass:
        """β is what a forward pass predicts when time and the transitions are reversed."""
        reverse = np.vstack([self.hidden[:-1].T, np.ones(self.hidden.shape[1])])
        found = _run(reverse, self.steps[::-1], self.offsets[-1] - self.offsets[::-1])
        return _Pass(*(part[::-1] for part in found))

    @cached_property
    def _joint(self) -> np.ndarray:
        return self._forward.predicted + self.steps

    def log_likelihoods(self) -> np.ndarray:
        return self._forward.log_likelihoods

    def log_forward(self) -> np.ndarray:
        return self._joint + self._forward.level[:, None]

    def log_backward(self) -> np.ndarray:
        return self._backward.predicted + self._backward.level[:, None]

    def filtered(self) -> np.ndarray:
        """NaN from the step on at which a sequence becomes impossible."""
        return normalised(self._joint)

    def expect(self, weights: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The posterior, and expected counts shaped like `hidden`. Impossible sequences have 0."""
        posterior = np.nan_to_num(normalised(self._joint + self._backward.predicted))
        if weights is not None:
            posterior *= weights.repeat(np.diff(self.offsets))[:, None]
        firsts = self.offsets[:-1][np.diff(self.offsets) > 0]
        moves = np.zeros(self.hidden.shape)
        moves[-1] = posterior[firsts].sum(axis=0)
        later = np.delete(np.arange(len(posterior)), firsts)
        add_log_moves(log(self.hidden), self._joint, posterior, later, moves)
        return posterior, moves
