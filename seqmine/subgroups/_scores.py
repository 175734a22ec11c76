"""Loops of the quality measures.

Each takes `counts` (subgroups × cells), and compares subgroup k with `totals[scope[k]]`. Source r
has the cells `rows[r]:rows[r + 1]`. What chance gives depends only on a source's number of
transitions n, so in scope 0 it is kept at `memo[slots[r] + n]` if that lies before the next
source's slots; 0 means not yet known. Tables of logarithms hold the small numbers only.

By chance, a cell of `size` transitions in a row of `total` has a hypergeometric count.
"""

import math
from typing import Any

import numpy as np

from seqmine.runtime import kernel

_wide: Any = np.int64  # Counts may be 32 bits wide, and a callee should compile for one type only.
_NEGLIGIBLE = 1e-7  # a probability, relative to that of the most likely count


@kernel(inline="always")
def _ratio(x: int, n: int, size: int, total: int) -> float:
    """P(x + 1) / P(x) for the hypergeometric distribution."""
    return (size - x) * float(n - x) / ((x + 1) * float(total - size - n + x + 1))


@kernel
def _lower_tail(n: int, size: int, total: int) -> tuple[int, float]:
    """The lowest count that matters, and its probability relative to the most likely one."""
    x, weight = int((n + 1.0) * (size + 1) / (total + 2)), 1.0
    while weight > _NEGLIGIBLE and x > max(0, n + size - total):
        x -= 1
        weight /= _ratio(x, n, size, total)
    return x, weight


@kernel
def _log(table: np.ndarray, n: int) -> float:
    return table[np.uint64(n)] if n < len(table) else math.log(n)


@kernel
def _large_fit(n: int, size: int) -> float:
    return n * math.log(max(n, 1) / size) + (size - n) * math.log(max(size - n, 1) / size)


@kernel
def _fit(xlogx: np.ndarray, n: int, size: int) -> float:
    """The highest log likelihood of n successes in `size` trials."""
    if size >= len(xlogx):
        return _large_fit(n, size)
    return xlogx[np.uint64(n)] + xlogx[np.uint64(size - n)] - xlogx[np.uint64(size)]


@kernel
def _expected_deviance(xlogx: np.ndarray, n: int, size: int, total: int, row_fit: float) -> float:
    """A cell's mean share of G: by Williams' correction if it is well filled, or else summed."""
    spread, own = n / total * (1 - n / total), size / total * (1 - size / total)
    if total * spread * own > 4:
        return (
            (total - size)
            / (total - 1)
            * (1 + (1 - spread) * (1 - own) / (6 * total * spread * own))
        )
    x, weight = _lower_tail(n, size, total)
    mass, mean, floor = 0.0, 0.0, min(weight, _NEGLIGIBLE)
    while weight >= floor:
        mass += weight
        mean += weight * _fit(xlogx, x, size)
        weight *= _ratio(x, n, size, total)
        x += 1
    return 2 * (mean / mass - size / total * row_fit)


@kernel
def _log_bayes_factor(deviance: float, freedom: float) -> float:
    """max over g of ln p(G | G ~ (1 + g)·χ²) − ln p(G | G ~ χ²), continued below its mean."""
    if deviance <= freedom or freedom < 1e-9:
        return min(deviance - freedom, 0.0) / 2
    return (deviance - freedom - freedom * math.log(deviance / freedom)) / 2


@kernel(_nrt=False, forceinline=True)
def _best_single_fit(
    xlogx: np.ndarray, inside: np.ndarray, whole: np.ndarray, n: int, total: int
) -> float:
    """A row's highest log likelihood if one of these targets differs from all the others."""
    best = _fit(xlogx, n, total)
    for c in range(len(inside)):
        x, size = _wide(inside[c]), _wide(whole[c])
        best = max(best, _fit(xlogx, x, size) + _fit(xlogx, n - x, total - size))
    return best


@kernel
def _freedom(
    xlogx: np.ndarray, sizes: np.ndarray, n_lone: int, n: int, total: int, row_fit: float
) -> float:
    """The mean of a row's G in random samples of n of its transitions."""
    freedom, size, share = -2 * row_fit * n_lone / total, 0, 0.0
    for c in range(len(sizes)):
        if sizes[c]:
            if sizes[c] != size:
                size = _wide(sizes[c])
                share = _expected_deviance(xlogx, n, size, total, row_fit)
            freedom += share
    return freedom


@kernel(_nrt=False)  # Counting references would take longer than a short row does.
def evidence(
    counts: np.ndarray,
    totals: np.ndarray,
    scope: np.ndarray,
    rows: np.ndarray,
    slots: np.ndarray,
    memo: np.ndarray,
    has_lone: np.ndarray,
    xlogx: np.ndarray,
    sums: np.ndarray,
    out: np.ndarray,
) -> None:
    """The larger log Bayes factor of "all rows differ" and "some rows or cells differ".

    If a row `has_lone`, its first cell stands for all the targets that follow its source only once.
    `sums` has three rows of zeros as long as `out`, to work in.
    """
    cost_of_row = math.log(len(rows) - 1)
    all_deviance, all_freedom, some = sums[0], sums[1], sums[2]
    # The subgroups take turns on a row, so that the processor foresees its length.
    for r in range(len(rows) - 1):
        first, stop = np.uint64(rows[r]), np.uint64(rows[r + 1])
        own = first + np.uint64(has_lone[r])
        current, sizes = -1, totals[0, own:stop]
        total, n_lone, n_targets, size_terms = 0, 0, 0, 0.0
        for k in range(len(counts)):
            if scope[k] != current:
                current = scope[k]
                sizes = totals[np.uint64(current), own:stop]
                n_lone = totals[np.uint64(current), first] * has_lone[r]
                total, n_targets, size_terms = n_lone, n_lone, 0.0
                for size in sizes:
                    total += size
                    n_targets += size > 0
                    size_terms += xlogx[np.uint64(min(size, len(xlogx) - 1))]
            inside, lone_inside = counts[k, own:stop], counts[k, first] * has_lone[r]
            n, cell_fits = _wide(lone_inside), 0.0
            if total < len(xlogx):  # the sum of `_fit`, without its test and its constant term
                for c in range(len(sizes)):
                    x = inside[c]
                    n += x
                    cell_fits += xlogx[np.uint32(x)] + xlogx[np.uint32(sizes[c] - x)]
                cell_fits -= size_terms
            else:
                for c in range(len(sizes)):
                    n += inside[c]
                    cell_fits += _fit(xlogx, _wide(inside[c]), _wide(sizes[c]))
            fewer = min(n, total - n)
            if fewer == 0:
                continue
            row_fit, slot = _fit(xlogx, n, total), np.uint64(slots[r] + fewer)
            is_kept = current == 0 and slot < np.uint64(slots[r + 1])
            freedom = memo[slot] if is_kept else 0.0
            if freedom == 0:
                freedom = _freedom(xlogx, sizes, n_lone, fewer, total, row_fit)
                if is_kept:
                    memo[slot] = freedom
            deviance = 2 * (cell_fits - row_fit)
            all_deviance[k] += deviance
            all_freedom[k] += freedom
            # B(G, d) is below G / 2 and (G − d)² / 4d, so most rows need no logarithm.
            if deviance > 2 * cost_of_row + 1:
                gain = 0.0
                if (deviance - freedom) ** 2 > 4 * freedom * cost_of_row:
                    gain = _log_bayes_factor(deviance, freedom)
                # A single target explains no more than all do, with the lone ones as one.
                if deviance / 2 + _fit(xlogx, _wide(lone_inside), n_lone) > max(gain, cost_of_row):
                    single = _best_single_fit(xlogx, inside, sizes, n, total) - row_fit
                    if single > max(gain, cost_of_row):
                        gain = max(gain, _log_bayes_factor(2 * single, 1.0) - math.log(n_targets))
                some[k] += max(0.0, gain - cost_of_row)
    for k in range(len(out)):
        out[k] = _log_bayes_factor(all_deviance[k], all_freedom[k])
        if some[k] > max(out[k], 0.0):
            out[k] = some[k]


@kernel
def _gap_moments(n: int, size: int, total: int, centre: float) -> tuple[float, float, float]:
    """The mean and variance of |count − centre|, and its covariance with the standardised count."""
    mean = n * (size / total)
    variance = mean * (1 - size / total) * (total - n) / (total - 1)
    square = variance + (mean - centre) ** 2
    if variance > 25:  # From a standard deviation of 5, the count is as good as normal.
        z = (mean - centre) / math.sqrt(2 * variance)
        gap = math.sqrt(2 * variance / math.pi) * math.exp(-z * z) + (mean - centre) * math.erf(z)
        return gap, square - gap * gap, math.sqrt(variance) * math.erf(z)
    x, weight = _lower_tail(n, size, total)
    mass, gap, gap_squared, product, floor = 0.0, 0.0, 0.0, 0.0, min(weight, _NEGLIGIBLE)
    while weight >= floor:
        mass += weight
        gap += weight * abs(x - centre)
        gap_squared += weight * (x - centre) ** 2
        product += weight * abs(x - centre) * (x - mean)
        weight *= _ratio(x, n, size, total)
        x += 1
    return gap / mass, gap_squared / mass - (gap / mass) ** 2, product / mass / math.sqrt(variance)


@kernel
def _row_moments(n: int, total: int, sizes: np.ndarray, stated: np.ndarray) -> tuple[float, float]:
    """The mean and variance of a row's distance in random samples of n of its transitions.

    Two counts have the correlation −r·r', with r² = p / (1 − p). The gaps' linear parts covary by
    that, and the remainders are taken to covary by its square, as quadratic terms do.
    """
    mean, variance, linear, quadratic = 0.0, 0.0, 0.0, 0.0
    for c in range(len(sizes)):
        size = _wide(sizes[c])
        centre = n * (stated[c] if len(stated) else size / total)
        if size == 0 or size == total:
            mean += abs(n * (size / total) - centre)
            continue
        gap, spread, slope = _gap_moments(n, size, total, centre)
        odds = size / (total - size)
        a, b = slope * math.sqrt(odds), math.sqrt(max(spread - slope * slope, 0.0)) * odds
        mean += gap
        variance += spread + a * a - b * b
        linear += a
        quadratic += b
    return mean, max(variance - linear * linear + quadratic * quadratic, 0.0)


@kernel
def distance(
    counts: np.ndarray,
    totals: np.ndarray,
    scope: np.ndarray,
    rows: np.ndarray,
    slots: np.ndarray,
    memo: np.ndarray,
    stated: np.ndarray,
    out: np.ndarray,
) -> None:
    """The z-score of Σ |count − n·p|, where p is `stated` or, if that is empty, the totals' own."""
    for k in range(len(counts)):
        inside, whole = counts[k], totals[scope[k]]
        excess, all_variance = 0.0, 0.0
        for r in range(len(rows) - 1):
            first, stop = np.uint64(rows[r]), np.uint64(rows[r + 1])
            n, total = 0, 0
            for c in range(first, stop):
                n += inside[c]
                total += whole[c]
            if n == 0 or n == total or (len(stated) and math.isnan(stated[first])):
                continue
            share = n / total
            for c in range(first, stop):
                excess += abs(inside[c] - (n * stated[c] if len(stated) else share * whole[c]))
            is_kept = scope[k] == 0 and slots[r] + n < slots[r + 1]
            mean, variance = (
                (memo[slots[r] + n, 0], memo[slots[r] + n, 1]) if is_kept else (0.0, 0.0)
            )
            if mean == 0 or variance == 0:
                mean, variance = _row_moments(n, total, whole[first:stop], stated[first:stop])
                if is_kept:
                    memo[slots[r] + n, 0], memo[slots[r] + n, 1] = mean, variance
            excess -= mean
            all_variance += variance
        out[k] = excess / math.sqrt(all_variance) if all_variance > 1e-6 else 0.0


@kernel
def log_likelihoods(
    counts: np.ndarray,
    fitted: np.ndarray,
    scope: np.ndarray,
    gram: np.ndarray,
    context: np.ndarray,
    beyond: np.ndarray,
    logs: np.ndarray,
    out: np.ndarray,
) -> None:
    """The log likelihood of `counts[k]` under a chain of one order, fitted on `fitted[scope[k]]`.

    Cell c is the n-gram `gram[c]` after `context[c]`. `beyond[c]` is 0 where its target is the
    first event that the order can predict, 1 for later ones and -1 for earlier ones, which are
    left out. `out[k]` gets the sums over the first and over the later events.
    """
    of_gram, of_context = np.empty(len(gram), np.int64), np.empty(len(gram), np.int64)
    for k in range(len(counts)):
        if k == 0 or scope[k] != scope[k - 1]:
            for c in range(len(gram)):
                of_gram[c], of_context[c] = 0, 0
            for c in range(len(gram)):
                added = fitted[scope[k], c] * (beyond[c] >= 0)
                of_gram[gram[c]] += added
                of_context[context[c]] += added
        first, later = 0.0, 0.0
        for c in range(len(gram)):
            term = counts[k, c] * (
                _log(logs, of_gram[gram[c]]) - _log(logs, of_context[context[c]])
            )
            first += term * (beyond[c] == 0)
            later += term * (beyond[c] > 0)
        out[k, 0], out[k, 1] = first, later
