"""Both tails of the hypergeometric distribution, as logarithms.

The urn holds m² balls, so differences of lnΓ would lose most of their digits. The saddle-point form
of the binomial (Loader 2000) subtracts nothing large.
"""

import math

import numpy as np

from seqmine.runtime import kernel


@kernel
def _stirling_error(n: float) -> float:
    """ln n! less Stirling's formula."""
    if n < 30:
        return math.lgamma(n + 1) - (n + 0.5) * math.log(n) + n - 0.5 * math.log(2 * math.pi)
    inverse = 1 / (n * n)
    return (1 / 12 - (1 / 360 - inverse / 1260) * inverse) / n


@kernel
def _log_binomial(x: float, n: float, p: float) -> float:
    if x == n:
        return n * math.log(p)
    if x == 0:
        return n * math.log1p(-p)
    excess = x - n * p
    deviance = x * math.log(x / (n * p)) + (n - x) * math.log1p(-excess / (n - n * p))
    errors = _stirling_error(n) - _stirling_error(x) - _stirling_error(n - x)
    return errors - deviance + 0.5 * math.log(n / (2 * math.pi * x * (n - x)))


@kernel
def _beyond(x: float, marked: float, others: float, draws: float) -> float:
    """P(X > x) / P(X = x), for an x that is not below the mean."""
    term, total = 1.0, 0.0
    while term > 1e-17 * total:
        term *= (marked - x) * (draws - x) / ((x + 1) * (others - draws + x + 1))
        total += term
        x += 1
    return total


@kernel
def log_tails(
    balls: np.ndarray, observed: np.ndarray, draws: float, lower: np.ndarray, upper: np.ndarray
) -> None:
    """Fill in ln P(X ≤ observed) and ln P(X ≥ observed), where `balls` of draws² are marked."""
    urn, p = draws * draws, 1 / draws
    log_all = _log_binomial(draws, urn, p)
    for i in range(len(balls)):
        x, marked, others = float(observed[i]), balls[i], urn - balls[i]
        if i > 0 and marked == balls[i - 1] and x == observed[i - 1]:
            lower[i], upper[i] = lower[i - 1], upper[i - 1]
            continue
        log_mass = _log_binomial(x, marked, p) + _log_binomial(draws - x, others, p) - log_all
        # Sum away from the mean, where terms fall. Fewer marked draws are more of the others.
        above = x * draws >= marked
        rest = (
            _beyond(x, marked, others, draws)
            if above
            else _beyond(draws - x, others, marked, draws)
        )
        far, near = log_mass + math.log1p(rest), math.log1p(-math.exp(log_mass) * rest)
        lower[i], upper[i] = (near, far) if above else (far, near)
