"""Evidence as a function of the concentration κ."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from seqmine.errors import InputError
from seqmine.evidence.kinds import register

MAX_KAPPA = 1e30  # far beyond any count, so a larger one would change no evidence


def default_kappas(n_states: int) -> np.ndarray:
    """0, and S·10^e for e = −1, −0.5, …, 5."""
    return np.append(0.0, n_states * 10.0 ** (np.arange(-2, 11) / 2))


def checked_kappas(kappas: Iterable[float] | None, n_states: int) -> np.ndarray:
    if kappas is None:
        return default_kappas(n_states)
    try:
        values = np.fromiter(kappas, np.float64)
    except TypeError, ValueError:
        values = np.empty(0)
    if not (len(values) and 0 <= values.min() <= values.max() <= MAX_KAPPA):
        raise InputError(
            f"kappas must be a list of numbers from 0 to {MAX_KAPPA:g}, such as [0, 10]."
        )
    return values


@register("curve")
@dataclass(frozen=True, eq=False)
class Curve:
    """Log evidence by κ. An error of 0 marks an exact point, and NaN an approximate one."""

    kappas: np.ndarray
    log_evidence: np.ndarray
    std_error: np.ndarray

    def average(self) -> tuple[float, float]:
        """The logarithm of the mean evidence over the grid, and its standard error."""
        total = np.logaddexp.reduce(self.log_evidence)
        shares = np.exp(self.log_evidence - total)
        error = np.sqrt(np.nansum((shares * self.std_error) ** 2))
        return float(total - np.log(len(self.kappas))), float(error)
