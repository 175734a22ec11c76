"""Learn labels and lengths of time from several kinds of context.

Each learner tunes itself on the cases marked `tuning`, from the others, and then counts them all.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit, logit

from seqmine.data import find, pack, starts_of_runs, tally
from seqmine_events.forecasts.moments import numbered

_PRIOR = 4.0  # imagined cases, so that a rare context has less weight
_ROUNDS = 60  # of fitting the weights; the likelihood then hardly moves
_TUNED = 30_000  # cases, which are plenty for a dozen weights
_CANDIDATES = 100  # labels of each context that may be ranked, which bounds the time
_CHUNK = 5000  # cases that are ranked at a time
_SHRINKAGES = (1.0, 4.0, 16.0, 64.0)  # imagined cases with no effect


class Cases(NamedTuple):
    """Cases with a key for each kind of context, and the one or more labels that came in each."""

    keys: list[np.ndarray]
    fading: list[np.ndarray]  # for each kind, a factor for each case that falls with its age
    came: sparse.csr_array  # cases × labels, of 0 and 1

    def take(self, rows: np.ndarray) -> Cases:
        keys, fading = ([own[rows] for own in kinds] for kinds in (self.keys, self.fading))
        return Cases(keys, fading, self.came[rows])


class _Table(NamedTuple):
    """The distinct keys of one kind. The other two have a last row for any other key."""

    distinct: np.ndarray
    shares: sparse.csr_array  # n(context, y) / (n(context) + 4)
    trust: np.ndarray  # n(context) / (n(context) + 4)


def _counted(cases: Cases) -> list[_Table]:
    tables, (case, label), n_labels = [], cases.came.nonzero(), cases.came.shape[1]
    for keys, fading in zip(cases.keys, cases.fading, strict=True):
        counts = fading / fading.max()
        distinct, rows = numbered(keys)
        n = np.bincount(rows, counts, len(distinct) + 1)
        cells = tally(pack(rows[case], label, n_labels), len(n) * n_labels)
        row, column = np.divmod(cells.keys, n_labels)
        values = np.bincount(cells.inverse, counts[case]) / (n + _PRIOR)[row]
        shares = sparse.csr_array((values, (row, column)), (len(n), n_labels))
        shares.eliminate_zeros()  # of cases that have faded entirely
        tables.append(_Table(distinct, shares, n / (n + _PRIOR)))
    return tables


@dataclass(frozen=True, eq=False)
class Mixture:
    """p(y) is the mean of n(context, y) / n(context) over the kinds of context.

    Each has the weight w · n(context) / (n(context) + 4). A mean is less sure than the best of its
    parts, so `line` has a slope and an intercept for the log odds of the likeliest label.
    """

    tables: list[_Table]
    weights: np.ndarray
    line: tuple[float, float] = (1.0, 0.0)

    @classmethod
    def fit(cls, cases: Cases, tuning: np.ndarray) -> Mixture:
        """The first kind must have one key for all cases."""
        trial = cls([], np.ones(len(cases.keys)))
        if tuning.any() and not tuning.all():
            asked = cases.take(np.flatnonzero(tuning)[:: 1 + int(tuning.sum()) // _TUNED])
            trial = replace(trial, tables=_counted(cases.take(np.flatnonzero(~tuning))))
            trial = trial._weighed(asked)._calibrated(asked)
        return replace(trial, tables=_counted(cases))

    def _weighed(self, asked: Cases) -> Mixture:
        """With the likeliest weights: by minorisation, with one imagined case for each kind."""
        (case, label), weights = asked.came.nonzero(), self.weights
        terms, sums, _ = self.terms([own[case] for own in asked.keys], label)
        seen = terms[:, 0] > 0
        terms, sums = terms[seen], sums[seen]
        for _ in range(_ROUNDS):
            explained = weights * (1 / (terms @ weights) @ terms)
            weights = (explained + 1) / (1 / (sums @ weights) @ sums + 1)
        return replace(self, weights=weights)

    def _calibrated(self, asked: Cases) -> Mixture:
        """With the likeliest `line`, by Platt's method, shrunk toward no change."""
        case, label, p, _ = self.forecast(asked.keys, 1)
        odds, hit = _log_odds(p), asked.came[case, label]

        def loss(line: np.ndarray) -> float:
            z = line[0] * odds + line[1]
            change = _PRIOR * np.sum((line - (1, 0)) ** 2) / 2
            return float(np.sum(np.logaddexp(0, z) - hit * z) + change)

        slope, intercept = minimize(loss, (1, 0), bounds=((0, None), (None, None))).x.tolist()
        return replace(self, line=(slope, intercept))

    def terms(self, keys: list[np.ndarray], labels: np.ndarray) -> np.ndarray:
        """Three tables of cases × kinds: the label's share, all labels' shares, and the trust."""
        found = np.empty((3, len(labels), len(keys)))
        for kind, ((distinct, shares, trust), own) in enumerate(
            zip(self.tables, keys, strict=True)
        ):
            rows = find(distinct, own) % len(trust)
            found[..., kind] = shares[rows, labels], shares.sum(axis=1)[rows], trust[rows]
        return np.asarray(found * self.weights)

    def forecast(self, keys: list[np.ndarray], top: int) -> tuple[np.ndarray, ...]:
        """Up to `top` rows per case, likeliest first: case, label, probability and largest kind."""
        case, label = self._likeliest(keys, top)
        terms, sums, trust = self.terms([own[case] for own in keys], label)
        p, total = (own.sum(axis=1) / trust.sum(axis=1) for own in (terms, sums))
        order = np.lexsort((-p, case))
        case, label, p, total = case[order], label[order], p[order], total[order]
        is_first = starts_of_runs(case)
        first = p[is_first][np.cumsum(is_first) - 1]
        best = expit(self.line[0] * _log_odds(first) + self.line[1])
        # The other labels share what is left of the expected number of labels.
        others = np.minimum(p * (total - best) / np.maximum(total - first, 1e-12), best)
        return case, label, np.where(is_first, best, others), terms.argmax(axis=1)[order]

    def _likeliest(self, keys: list[np.ndarray], top: int) -> tuple[np.ndarray, np.ndarray]:
        """The cases, each up to `top` times, and their likeliest labels."""
        tables = [
            (_leading(shares * weight, max(top, _CANDIDATES)), find(distinct, own))
            for (distinct, shares, _), own, weight in zip(
                self.tables, keys, self.weights, strict=True
            )
        ]
        cases, labels = [], []
        for first in range(0, len(keys[0]), _CHUNK):
            parts = [shares[rows[first : first + _CHUNK]] for shares, rows in tables]
            best = _leading(sum(parts[1:], parts[0]), top).tocoo()
            cases.append(best.row + first)
            labels.append(best.col)
        return np.concatenate(cases), np.concatenate(labels)


def _log_odds(p: np.ndarray) -> np.ndarray:
    return np.asarray(logit(np.clip(p, 1e-6, 1 - 1e-6)))


def _leading(table: sparse.csr_array, top: int) -> sparse.csr_array:
    """The `top` highest entries of each row."""
    sizes = np.diff(table.indptr)
    if sizes.max() <= top:
        return table
    rows = np.repeat(np.arange(len(sizes)), sizes)
    if top == 1:
        highest = np.maximum.reduceat(table.data, table.indptr[:-1][sizes > 0])
        kept = np.flatnonzero(table.data == highest.repeat(sizes[sizes > 0]))
        kept = kept[starts_of_runs(rows[kept])]
    else:
        kept, crowded = np.arange(len(rows)), np.flatnonzero(sizes[rows] > top)
        kept[crowded] = crowded[np.lexsort((-table.data[crowded], rows[crowded]))]
        kept = kept[np.arange(len(rows)) - table.indptr[rows] < top]
    return sparse.csr_array((table.data[kept], (rows[kept], table.indices[kept])), table.shape)


@dataclass(frozen=True, eq=False)
class Medians:
    """A median on a log scale, to which each useful context adds its shrunk median residual.

    It predicts the nearest of the values `seen`, and so keeps to their range and to whole days.
    """

    seen: np.ndarray
    unit: float
    middle: float
    stages: list[tuple[int, np.ndarray, np.ndarray]]

    @classmethod
    def fit(cls, keys: Iterable[np.ndarray], values: np.ndarray, tuning: np.ndarray) -> Medians:
        if not values.any():
            return cls(np.zeros(1), 1.0, 0.0, [])
        unit = float(np.quantile(values[values > 0], 0.1))
        logs = np.log1p(values / unit)
        middle, stages = float(np.median(logs)), []
        trial, final = logs - middle, logs - middle
        for kind, own in enumerate(keys if tuning.any() and not tuning.all() else ()):
            distinct, rows = numbered(own)
            median, n = _medians(rows[~tuning], trial[~tuning], len(distinct))
            steps = {s: median * n / (n + s) for s in (np.inf, *_SHRINKAGES)}
            left, asked = trial[tuning], rows[tuning]
            errors = {s: np.abs(left - step[asked]).sum() for s, step in steps.items()}
            if (best := min(errors, key=errors.__getitem__)) < np.inf:
                trial -= steps[best][rows]
                median, n = _medians(rows, final, len(distinct))
                stages.append((kind, distinct, np.append(median * n / (n + best), 0)))
                final -= stages[-1][2][rows]
        return cls(np.unique(values), unit, middle, stages)

    def predict(self, keys: list[np.ndarray]) -> np.ndarray:
        logs = np.full(len(keys[0]), self.middle)
        for kind, distinct, effects in self.stages:
            logs += effects[find(distinct, keys[kind])]
        places = np.log1p(self.seen / self.unit)
        return self.seen[np.searchsorted((places[:-1] + places[1:]) / 2, logs)]


def _medians(rows: np.ndarray, values: np.ndarray, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Per row, the median of its values and their number, or 0 for both."""
    table = pl.DataFrame({"row": rows, "value": values}).group_by("row").median()
    medians = np.zeros(n_rows)
    medians[table["row"].to_numpy()] = table["value"].to_numpy()
    return medians, np.bincount(rows, minlength=n_rows)
