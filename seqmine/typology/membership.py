"""Who is in which type: the effects of attributes on a typology or a mixture of chains."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy.linalg import null_space
from scipy.special import stdtr, stdtrit
from threadpoolctl import threadpool_limits
lazy from matplotlib.axes import Axes

from seqmine.data import AnyData, Sequences, in_memory, listed, quoted, text
from seqmine.data.strata import MISSING
from seqmine.data.wording import percent
from seqmine.errors import InputError, capitalised, counted
from seqmine.evidence.groups.base import Assignment, improper_row
from seqmine.evidence.verdicts import ALPHA, holm
from seqmine.runtime import Tabular
from seqmine.typology import plots
from seqmine.typology.attributes import (
    AS_IT_IS,
    FEWEST_UNITS,
    OTHER,
    Category,
    Quantity,
    chosen_attributes,
    left_out,
)
from seqmine.typology.clustering import MOST_TYPES
from seqmine.typology.points import drawn, normalised
from seqmine.typology.regression import Regression

_MOST_SEQUENCES = 100_000  # These give a share to within half a point.
_UNITS_PER_TERM = 10  # With fewer, the intervals of a logit are too narrow.
_MOST_TERMS = 100  # bounds the time and the memory
_CURVED = 0.001  # a p-value; strict, since a straight line is the easier to read
_TERMS_OF_QUARTERS = 4  # with one for missing numbers
_TIED = 1e-6  # A smaller part in a linear dependence is rounding.

_TERM = dict.fromkeys(["attribute", "value", "reference", "type"], pl.String)
_EFFECTS = {
    **_TERM,
    **dict.fromkeys(["share", "reference_share", "effect", "low", "high", "p_value"], pl.Float64),
    **dict.fromkeys(["verdict", "sentence"], pl.String),
}
_ODDS = {**_TERM, **dict.fromkeys(["odds_ratio", "low", "high"], pl.Float64)}


@dataclass(frozen=True, eq=False, repr=False)
class Covariates(Tabular):
    """How attributes change the chance of being in each type, with the others held equal."""

    attributes: tuple[str, ...]
    _effects: pl.DataFrame
    _odds: pl.DataFrame
    _notes: tuple[str, ...]
    _noun: str = "type"

    @classmethod
    def none(cls, notes: Iterable[str] = ()) -> Covariates:
        """The result where there is nothing to estimate."""
        return cls((), pl.DataFrame([], _EFFECTS), pl.DataFrame([], _ODDS), tuple(notes))

    def table(self) -> pl.DataFrame:
        """A row per `attribute`, `value` and `type`.

        `share` of the sequences would be in the type if all had the value, and `reference_share`
        if all had the `reference`. The difference is `effect`, with its 95% interval from `low`
        to `high`, its own `p_value`, a `verdict` that allows for all rows, and a `sentence`.
        """
        return self._effects

    def odds_ratios(self) -> pl.DataFrame:
        """The same terms as `odds_ratio`, `low` and `high`, of each type against the first."""
        return self._odds

    def sentences(self) -> list[str]:
        """For each attribute with a confirmed effect, its largest, in the order of their sizes."""
        confirmed = self._effects.filter(verdict="confirmed")
        size = pl.col("effect").abs().round(9)
        ordered = confirmed.sort(size, "effect", descending=True, maintain_order=True)
        return ordered.unique("attribute", keep="first", maintain_order=True)["sentence"].to_list()

    def summary(self) -> str:
        if not self.attributes:
            return "There is no attribute to tell who is in which type."
        among = counted(len(self.attributes), "attribute")
        if not (sentences := self.sentences()):
            return f"Among {among}, no effect on the {self._noun}s is confirmed."
        others = ", with the others held equal" * (len(self.attributes) > 1)
        some = f"{len(sentences)} of {among}"
        return f"An effect on the {self._noun}s is confirmed for {some}{others}."

    def notes(self) -> list[str]:
        """What was left out, and why."""
        return list(self._notes)

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """Each effect with its interval, in a colour per type. Hollow ones are unconfirmed."""
        return plots.effects(self._effects, self._noun, ax)

    def __repr__(self) -> str:
        return "\n".join([self.summary(), *self.sentences(), *self._notes])


def covariates(
    data: AnyData, types: Any, attributes: str | Iterable[str] | None = None, *, seed: int = 0
) -> Covariates:
    """The effects of attributes on being in each type, from one multinomial logit.

    Weights change the estimates, and the intervals count each unit once.

    Parameters
    ----------
    data : Sequences or scan
        With attributes that hold for whole sequences.
    types : Typology, mixture of chains, or array
        An array has a label per sequence, or a row with each type's probability given its events.
    attributes : str or list of str, optional
        By default, all but identifiers and those that restate the sequences.
    seed : int
        Of more than 100,000 sequences, it chooses the sample.

    Returns
    -------
    Covariates

    Examples
    --------
    >>> data = Sequences.from_lists(["ab"] * 80, attributes={"sex": ["f"] * 40 + ["m"] * 40})
    >>> found = covariates(data, [0] * 30 + [1] * 40 + [0] * 10)
    >>> found.table().select("value", "type", pl.col("effect").round(2), "verdict").rows()
    [('m', '0', -0.5, 'confirmed'), ('m', '1', 0.5, 'confirmed')]
    """
    whole = in_memory(data, "Covariates")
    chosen = drawn(whole, _MOST_SEQUENCES, seed)
    noun, names, memberships = _memberships(whole, types, chosen)
    data = whole if len(chosen) == len(whole) else whole.take(chosen)
    found, notes = chosen_attributes(data, attributes)
    if len(data) < np.count_nonzero(whole.weights):
        notes.append(f"The effects come from a sample of {len(data):,} sequences.")
    # Between so many small products, further threads of BLAS would only spin.
    with threadpool_limits(1, "blas"):
        design = _designed(data, found, memberships, notes)
        if not design.terms:
            return Covariates.none(notes)
        fit = Regression(design.x, memberships, design.weights, data.unit_index)
        table = _Table(fit, design.terms, noun, names)
        used = tuple(dict.fromkeys(term.attribute for term in design.terms))
        return Covariates(used, table.effects(), table.odds_ratios(), tuple(notes), noun)


def _designed(
    data: Sequences, found: list[Category | Quantity], types: np.ndarray, notes: list[str]
) -> _Design:
    """Overlaps, as of age and year of birth, are found before any number is cut into quarters."""
    design = _Design(data, notes)
    for one in found:
        design.add(one)
    found = [one for one in found if one.name in design.owners]
    numbers = (one for one in found if isinstance(one, Quantity))
    if curved := {one.name: one.in_quarters() for one in numbers if design.is_curved(one, types)}:
        notes.append(f"Cut into quarters, as no straight line fits: {listed(map(quoted, curved))}.")
        design = _Design(data, notes)
        for one in found:
            design.add(curved.get(one.name, one))
    return design


def _memberships(
    data: Sequences, types: Any, chosen: np.ndarray
) -> tuple[str, list[str], np.ndarray]:
    """The word for a type, the types' names, and the chosen sequences × types of probabilities."""
    noun = "type"
    if getattr(types, "kind", None) == "mixture":
        noun, types = types.part, types.next_hidden(data)
    elif hasattr(types, "labels_of"):
        types = types.labels_of(data)
    types = np.asarray(types)
    if types.ndim not in (1, 2) or len(types) != len(data):
        raise InputError(
            "types must be a typology, a mixture of chains, or a label or a row of probabilities "
            f"for each of the {len(data):,} sequences."
        )
    if types.ndim == 2 and (types.dtype.kind not in "biuf" or improper_row(types) is not None):
        raise InputError("Each row of probabilities must sum to 1, with none negative or missing.")
    groups = Assignment.of(types[chosen])
    used = np.unique(groups.values) if groups.is_certain else np.flatnonzero(groups.values.any(0))
    if not 2 <= len(used) <= MOST_TYPES:
        raise InputError(f"Covariates need 2 to {MOST_TYPES} {noun}s, not {len(used):,}.")
    rows = groups.values[:, None] == used if groups.is_certain else groups.values[:, used]
    return noun, [text(groups.labels[code]) for code in used.tolist()], rows.astype(np.float64)


class _Term(NamedTuple):
    """A column of the design, whose effect is that of raising it by 1."""

    attribute: str
    value: str
    reference: str
    condition: str
    otherwise: str
    column: int
    siblings: list[int]  # the columns that are 0 at the reference


class _Design:
    """The columns of the regression, and the terms among them that are reported."""

    def __init__(self, data: Sequences, notes: list[str]) -> None:
        self.weights, self.units, self.notes = normalised(data.weights), data.unit_index, notes
        self.room = min(max(data.n_units // _UNITS_PER_TERM, 1), _MOST_TERMS)
        self.x = np.ones((len(data), 1))
        self.terms: list[_Term] = []
        self.owners: list[str] = []  # the attribute of each column but the first

    def is_curved(self, one: Quantity, types: np.ndarray) -> bool:
        """Whether a number's square clearly adds to the straight line of the types' log odds.

        The young and the old may share a type, and a rise in age then has no one effect.
        """
        if self.room < _TERMS_OF_QUARTERS:
            return False
        line, gaps = self._numbers(one, 0)[0][0], np.isnan(one.numbers)
        x = np.column_stack([np.ones(len(types)), line, *[gaps] * bool(gaps.any()), line**2])
        return Regression(x, types, self.weights, self.units).p_value_of_last() <= _CURVED

    def add(self, attribute: Category | Quantity) -> None:
        build = self._categories if isinstance(attribute, Category) else self._numbers
        columns, terms = build(attribute, self.x.shape[1])  # type: ignore[arg-type]
        if not terms:
            reason = f"it has no two values with the weight of {FEWEST_UNITS} units each"
        elif self.x.shape[1] - 1 + len(columns) > self.room:
            reason = f"this data bears no more than {counted(self.room, 'term')}"
        elif overlapping := self._overlapping(columns):
            reason = f"it overlaps with {listed(overlapping)}"
        else:
            self.x, self.terms = np.column_stack([self.x, *columns]), self.terms + terms
            self.owners += [attribute.name] * len(columns)
            return
        self.notes.append(left_out(attribute.name, reason))

    def _overlapping(self, columns: list[np.ndarray]) -> list[str]:
        """The attributes so far that determine some combination of these columns."""
        x = np.column_stack([self.x, *columns])
        ties = np.abs(null_space(x.T @ x)[1 : self.x.shape[1]]).max(axis=1, initial=0)
        return list(dict.fromkeys(compress(self.owners, ties > _TIED)))

    def _categories(self, one: Category, first: int) -> tuple[list[np.ndarray], list[_Term]]:
        """Each value against the commonest known; of two, the later against the earlier.

        Those who skip one question often skip others, and then one column stands for them all.
        """
        codes = range(len(one.values))
        known = [code for code in codes if one.values[code] not in (MISSING, OTHER)] or [0]
        sizes = np.bincount(one.codes, self.weights)
        base = known[sizes[known].argmax() if len(one.values) > 2 else 0]
        others = [
            code
            for code in codes
            if code != base
            and not (one.values[code] == MISSING and self._overlapping([one.codes == code]))
        ]
        places = list(range(first, first + len(others)))
        words = [(one.values[c], one.values[base], one.conditions[c]) for c in others]
        terms = [
            _Term(one.name, *said, f"with {one.conditions[base]}", place, places)
            for code, said, place in zip(others, words, places, strict=True)
            if self._is_enough(one.codes == code) and self._is_enough(one.codes == base)
        ]
        return [one.codes == code for code in others], terms

    def _numbers(self, one: Quantity, first: int) -> tuple[list[np.ndarray], list[_Term]]:
        """A rise by about a standard deviation. Missing numbers get a column of their own."""
        known = ~np.isnan(one.numbers)
        step = float(f"{one.numbers[known].std():.2g}")
        scaled = np.where(known, (one.numbers - one.numbers[known].mean()) / step, 0)
        rise = f"{np.format_float_positional(step, trim='-')}{one.unit}"
        words = f"+{rise}", AS_IT_IS, f"{one.name} higher by {rise}", AS_IT_IS
        is_new = not known.all() and not self._overlapping([~known])
        return [scaled, *[~known] * is_new], [_Term(one.name, *words, first, [])]

    def _is_enough(self, chosen: np.ndarray) -> bool:
        """By Kish's effective number of units."""
        weights = np.bincount(self.units, self.weights * chosen)
        return bool(round(weights.sum() ** 2 / (weights @ weights), 9) >= FEWEST_UNITS)


@dataclass(frozen=True)
class _Table:
    fit: Regression
    terms: list[_Term]
    noun: str
    names: list[str]

    @property
    def _freedom(self) -> int:
        return self.fit.by_unit.shape[0] - self.fit.x.shape[1]

    def effects(self) -> pl.DataFrame:
        rows = list(self._rows())
        p_values = [row[-1] for row, _ in rows]
        # Of two types, one gains what the other loses, so a term has one test.
        copies = 2 if len(self.names) == 2 else 1
        confirmed = holm(p_values[::copies]).repeat(copies)
        judged = [
            (
                *row,
                "confirmed" if sure else "inconclusive",
                capitalised("not confirmed: " * (not sure) + words),
            )
            for (row, words), sure in zip(rows, confirmed.tolist(), strict=True)
        ]
        return pl.DataFrame(judged, _EFFECTS, orient="row")

    def _rows(self) -> Iterator[tuple[tuple[Any, ...], str]]:
        floors, t = self.fit.errors_without_effects(), stdtrit(self._freedom, 1 - ALPHA / 2)
        is_alone = len({term.attribute for term in self.terms}) == 1
        for term in self.terms:
            # Only for a category on its own are the shares those that one could count.
            verb = "are" if is_alone and term.siblings else "would be"
            x = self.fit.x.copy()
            x[:, term.siblings] = 0
            before, slopes_before = self.fit.mean_shares(x)
            x[:, term.column] += 1
            after, slopes_after = self.fit.mean_shares(x)
            effect, slopes = after - before, slopes_after - slopes_before
            error = np.sqrt(np.maximum(((slopes @ self.fit.covariance) * slopes).sum(axis=1), 0))
            # Toward 0, the error is at least what it would be at 0, as in Wilson's interval.
            inward = np.maximum(error, floors[term.column])
            low = np.maximum(effect - t * np.where(effect > 0, inward, error), -1)
            high = np.minimum(effect + t * np.where(effect > 0, error, inward), 1)
            p_value = 2 * stdtr(self._freedom, -np.abs(effect) / np.maximum(inward, 1e-300))
            figures = np.column_stack([after, before, effect, low, high, p_value]).tolist()
            for name, row in zip(self.names, figures, strict=True):
                points = [f"{100 * value:+.{int(abs(row[2]) < 0.03)}f}" for value in row[2:5]]
                words = (
                    f"with {term.condition}, {percent(row[0])} {verb} in {self.noun} {name}, "
                    f"against {percent(row[1])} {term.otherwise} ({points[0]} points, 95% interval "
                    f"{points[1]} to {points[2]})."
                )
                yield (*term[:3], name, *row), words

    def odds_ratios(self) -> pl.DataFrame:
        shape = len(self.names) - 1, -1
        beta = self.fit.beta.reshape(shape)
        errors = np.sqrt(np.maximum(self.fit.covariance.diagonal(), 0)).reshape(shape)
        reach = stdtrit(self._freedom, 1 - ALPHA / 2) * errors
        ratios = np.exp(np.minimum(np.dstack([beta, beta - reach, beta + reach]), 700))
        rows = [
            (*term[:3], name, *ratios[k, term.column].tolist())
            for term in self.terms
            for k, name in enumerate(self.names[1:])
        ]
        return pl.DataFrame(rows, _ODDS, orient="row")
