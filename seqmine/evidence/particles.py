"""Evidence under probabilistic groups: a sum over all assignments, estimated row by row."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seqmine.data.counting import offsets_of
from seqmine.evidence._kernels import filter_rows
from seqmine.evidence.cells import Cells
from seqmine.runtime import chunks, parallel_map

_TARGET_ERROR = 0.025
_MOST_PARTICLES = 4096


class Effort(NamedTuple):
    """How many particles a filter gets, if the error stays above the target."""

    at_least: int
    steps: float  # more are spent while transitions × filters × particles stays below this


THOROUGH = Effort(at_least=64, steps=2.5e7)
QUICK = Effort(at_least=8, steps=1e6)


@dataclass(frozen=True, eq=False)
class Rows:
    """Transitions laid out by source for `filter_rows`, whose docstring names the fields."""

    steps: np.ndarray
    cells: np.ndarray
    cell: np.ndarray
    last: np.ndarray
    gamma: np.ndarray
    phi: np.ndarray
    stated: np.ndarray
    n_states: int

    @classmethod
    def arrange(
        cls,
        pairs: Cells,
        cell: np.ndarray,
        gamma: np.ndarray,
        phi: np.ndarray,
        n_states: int,
        rng: np.random.Generator,
    ) -> "Rows":
        """Shuffle within rows: the sum is the same, and drift can't mislead the filter."""
        row = pairs.per_cell(np.arange(len(pairs.row_starts)))[cell]
        order = np.argsort(row + 0.5 * rng.random(len(row)))
        cell = cell[order]
        latest = np.zeros(len(pairs), np.int64)
        np.maximum.at(latest, cell, np.arange(len(cell)))
        last = np.zeros(len(cell), bool)
        last[latest] = True
        steps, cells = offsets_of(pairs.row_totals), np.append(pairs.row_starts, len(pairs))
        stated = np.ascontiguousarray(~np.isnan(phi), np.float64)
        phi = np.ascontiguousarray(np.nan_to_num(phi))
        return cls(steps, cells, cell, last, gamma.take(order, axis=0), phi, stated, n_states)

    def _run(self, kappa: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
        """Log evidence, rows × filters, with a lane for each entry of `kappa`."""
        lanes, n_groups = len(kappa), self.gamma.shape[1]
        out = np.zeros((len(self.steps) - 1, lanes // size))
        parts = chunks(self.steps, max(1, 2**21 // lanes))
        states = rng.integers(-(2**31), 2**31, (len(parts), lanes), np.int32)

        def run(index: int) -> None:
            first, stop = parts[index]
            steps, cells = self.steps[first : stop + 1], self.cells[first : stop + 1]
            counts = np.empty((np.diff(cells).max(), n_groups, lanes), np.float32)
            filter_rows(
                *(steps, cells, self.cell, self.last, self.gamma, self.phi, self.stated),
                *(float(self.n_states), kappa, size, states[index], counts, out[first:stop]),
            )

        list(parallel_map(run, range(len(parts))))
        return out

    def approximate(self, kappas: np.ndarray) -> np.ndarray:
        """One deterministic pass with fractional counts, for all κ at once."""
        return self._run(np.array(kappas), 1, np.random.default_rng(0)).sum(axis=0)

    def sample(self, kappa: float, effort: Effort, rng: np.random.Generator) -> tuple[float, float]:
        """The log evidence and its standard error, from independent filters for each row."""
        n = len(self.cell)
        filters = 4 if n > 2000 else 8
        most = int(np.clip(effort.steps / (n * filters), effort.at_least, _MOST_PARTICLES))
        size = int(np.clip(2**15 // (n * filters), 8, most))
        while True:
            value, error = _combine(self._run(np.full(filters * size, kappa), size, rng))
            if error <= _TARGET_ERROR or size >= most:
                return value, error
            # The variance falls as 1 / size; aim well under the target, to need one more run only.
            size = min(most, int(3 * size * (error / _TARGET_ERROR) ** 2))


def _combine(estimates: np.ndarray) -> tuple[float, float]:
    """Average each row's filters, which are unbiased before the logarithm; jackknife the error."""
    n = estimates.shape[1]
    top = estimates.max(axis=1, keepdims=True)
    shares = np.exp(estimates - top)
    without_one = np.log(np.maximum(shares @ (1 - np.eye(n)), 1e-300))
    variance = (n - 1) * without_one.var(axis=1).sum()
    return float(top.sum() + np.log(shares.mean(axis=1)).sum()), float(np.sqrt(variance))
