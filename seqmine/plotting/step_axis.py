"""The axis of steps: numbers, the names of a panel's columns, or ages."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
lazy from matplotlib.axes import Axes

from seqmine.data import text
from seqmine.data.calendar import month_in
from seqmine.errors import InputError, counted, whole_number
from seqmine.plotting.style import captions

_MONTH_STRIDES = (1, 2, 3, 6, 12, 24, 60, 120)  # so that ticks fall on the same months each year
_STRIDES = (1, 2, 5, 10, 20, 50, 100)
_LETTERS = 48  # that fit along a small panel, with the spaces between labels


@dataclass(frozen=True)
class StepAxis:
    """Either a name for each step, or the age at step 0, or neither for plain numbers."""

    names: tuple[str, ...] = ()
    first_age: float | None = None
    per_year: int = 1

    @classmethod
    def of(cls, given: Any, step_names: Sequence[str], n_steps: int) -> StepAxis:
        """From the argument `axis` of a plot that shows `n_steps`."""
        if isinstance(given, StepAxis):
            return given
        if given is None:
            return cls(tuple(step_names) if len(step_names) >= n_steps else ())
        if isinstance(given, str) and given == "step":
            return cls()
        if isinstance(given, str) or not isinstance(given, Iterable):
            raise InputError(f'axis must be "step", ages(…) or a label per step, not {given!r}.')
        if len(names := tuple(map(text, given))) < n_steps:
            raise InputError(
                f"axis has {counted(len(names), 'label')} for {counted(n_steps, 'step')}."
            )
        return cls(names)

    def draw(self, ax: Axes, n_steps: int, *, edge: float = 0.5) -> None:
        """Step `t` lies at `t`, and begins at `t - edge`."""
        if self.first_age is not None:
            last = self.first_age + n_steps / self.per_year
            years = np.arange(math.ceil(self.first_age), math.floor(last) + 1)
            years = years[years % _stride(len(years), 3, _STRIDES) == 0]
            places = (years - self.first_age) * self.per_year - edge
            ax.set_xticks(places, list(map(str, years)))
            ax.set_xlabel("age")
        elif self.names:
            names = captions(self.names[:n_steps], 14)
            monthly = all(month_in(name) is not None for name in self.names)
            stride = _stride(n_steps, max(map(len, names)), _MONTH_STRIDES if monthly else _STRIDES)
            ax.set_xticks(range(0, n_steps, stride), names[::stride])
            ax.set_xlabel("")
        else:
            ax.locator_params(axis="x", integer=True)
            ax.set_xlabel("step")


def _stride(n: int, letters: int, strides: tuple[int, ...]) -> int:
    least = n / (_LETTERS // (letters + 2))
    return next((stride for stride in strides if stride >= least), math.ceil(least))


def ages(first: float, per_year: int = 1) -> StepAxis:
    """Ages on the axis of steps, for the argument `axis` of a plot.

    Parameters
    ----------
    first : float
        The age at which the first step begins.
    per_year : int
        The steps in a year, such as 12 for months.

    Returns
    -------
    StepAxis

    Examples
    --------
    >>> import seqmine as sm
    >>> data = sm.Sequences.from_lists(["aaab", "abbb"])
    >>> ax = sm.plotting.distribution_plot(data, axis=ages(16, per_year=2))
    >>> [label.get_text() for label in ax.get_xticklabels()]
    ['16', '17', '18']
    """
    if not isinstance(first, Real) or not math.isfinite(first):
        raise InputError(f"The first age must be a number, not {first!r}.")
    return StepAxis((), float(first), whole_number("per_year", per_year, 1))
