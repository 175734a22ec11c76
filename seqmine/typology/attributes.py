"""The attributes of sequences as categories and numbers, for asking who is in which type."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from seqmine.data import Sequences, listed, quoted, text
from seqmine.data.labels import encode_column
from seqmine.data.strata import MISSING
from seqmine.errors import InputError, as_list, flag, unknown
from seqmine.mining.hindsight import is_plain, screen_attributes

# A value of fewer units is pooled with the other rare ones, since no test holds for so few.
FEWEST_UNITS = 5
_MOST_VALUES = 30  # enough for the regions of a country, and it bounds the cost
_FEW_NUMBERS = 5  # Up to this many different numbers are codes, as of a rating scale.
# What surveys write for "not asked", "refused" and the like.
_MISSING_CODES = (*range(-9, 0), -66, -77, -88, -97, -98, -99, -999, -9999)
OTHER = "(other)"
AS_IT_IS = "as it is"  # what a rise in a number is compared with
# What surveys call the numbers of people and households, which look like any other quantity.
_SURVEY_ID = re.compile(r"id_?(hous|hh|fam|pers|no)\w*|(hh?|p|c|fam|pers|case)_?idp?[\d_]*", re.I)


@dataclass(frozen=True, eq=False)
class Category:
    """A code per sequence. `conditions` says each value in words, as in "sex = f"."""

    name: str
    codes: np.ndarray
    values: tuple[str, ...]
    conditions: tuple[str, ...]

    @classmethod
    def of(cls, name: str, codes: np.ndarray, values: Iterable[str]) -> Category:
        """Without the values that don't occur."""
        used, codes = np.unique(codes, return_inverse=True)
        names = tuple(np.array(list(values), object)[used])
        return cls(name, codes, names, tuple(f"{name} = {value}" for value in names))


@dataclass(frozen=True, eq=False)
class Quantity:
    """A number per sequence, which is NaN where it is missing."""

    name: str
    numbers: np.ndarray
    unit: str = ""

    def in_quarters(self) -> Category:
        """Each is named by its least and its greatest number."""
        known = np.isfinite(self.numbers)
        cuts = np.quantile(self.numbers[known], [0.25, 0.5, 0.75], method="lower")
        codes = np.where(known, np.searchsorted(cuts, self.numbers), 4)
        names = (self._span(self.numbers[codes == quarter]) for quarter in range(4))
        return Category.of(self.name, codes, [*names, MISSING])

    def _span(self, numbers: np.ndarray) -> str:
        ends = [numbers.min(), numbers.max()] if len(numbers) else []
        if self.unit:  # days since 1970
            words = [str(np.datetime64(int(np.floor(end)), "D")) for end in ends]
        else:
            words = [f"{end:.10g}" for end in ends]
        return " to ".join(dict.fromkeys(words))


def chosen_attributes(
    data: Sequences, names: str | Iterable[str] | None
) -> tuple[list[Category | Quantity], list[str]]:
    """Those named, or else all that don't restate the sequences, and notes on the others."""
    own = data.sequence_attributes.columns
    reasons = {}
    if names is None:
        reasons = screen_attributes(data.without_attributes(data.event_attributes.columns))
    found: list[Category | Quantity] = []
    coded: dict[str, list[float]] = {}
    for name in own if names is None else dict.fromkeys(as_list(names)):
        if name in data.event_attributes.columns:
            raise InputError(f"{name!r} changes within a sequence. Name an attribute that doesn't.")
        if name not in own:
            raise unknown("attribute", name, own)
        if name in reasons:
            continue
        if not is_plain(data.sequence_attributes.schema[name]):
            reasons[name] = "it holds no plain values"
            continue
        column, coded[name] = _without_missing_codes(data.sequence_attributes[name].alias(""))
        attribute = _read(name, column, data.unit_index)
        if isinstance(attribute, Category) and len(attribute.values) < 2:
            reasons[name] = f"it has no two values with {FEWEST_UNITS} units each"
        elif names is None and isinstance(attribute, Quantity) and _SURVEY_ID.fullmatch(name):
            clusters = f"If it names sampled clusters, give it as {flag('unit')}"
            reasons[name] = f"it is an identifier. {clusters}"
        else:
            found.append(attribute)
    notes = [left_out(*pair) for pair in reasons.items()]
    notes += [
        f"In {quoted(one.name)}, {listed(f'{code:g}' for code in codes)} is taken to mean missing."
        for one in found
        if (codes := coded[one.name])
    ]
    return _with_flags_joined(found), [*notes, *_readings(found, data)]


def as_categories(data: Sequences, attributes: str | Iterable[str]) -> Sequences:
    """The data with these attributes as text, so that their numbers count as codes of categories.

    Parameters
    ----------
    data : Sequences
    attributes : str or list of str
        Attributes of the sequences, such as a region that is coded 1 to 16.

    Returns
    -------
    Sequences

    Examples
    --------
    >>> data = Sequences.from_lists(["ab", "b"], attributes={"region": [12, 7]})
    >>> as_categories(data, "region").sequence_attributes["region"].to_list()
    ['12', '7']
    """
    own, columns = data.sequence_attributes, []
    for name in dict.fromkeys(as_list(attributes)):
        if name not in own.columns:
            raise unknown("attribute", name, own.columns)
        if own[name].dtype.is_numeric():
            column = _without_missing_codes(own[name].fill_nan(None))[0]
            columns.append(column.cast(pl.String).str.strip_suffix(".0"))
    return replace(data, sequence_attributes=own.with_columns(columns))


def _without_missing_codes(column: pl.Series) -> tuple[pl.Series, list[float]]:
    """Blanks for the negative codes that stand apart from a survey's answers, and those codes."""
    if not column.dtype.is_numeric():
        return column, []
    numbers = column.cast(pl.Float64).to_numpy()
    values = np.unique(numbers[np.isfinite(numbers)])
    codes, answers = values[values < 0], values[values >= 0]
    if (numbers < 0).sum() < FEWEST_UNITS or len(answers) < 2:
        return column, []
    is_apart = answers[0] - codes[-1] > max(np.median(np.diff(answers)), 1)
    # As in a scale from -2 to 2 that has no 0.
    is_mirrored = (
        np.isin(-codes, answers).all() and 2 * len(codes) >= len(answers) and codes[-1] == -1
    )
    if not is_apart or is_mirrored or not np.isin(codes, _MISSING_CODES).all():
        return column, []
    return column.clone().scatter(np.flatnonzero(numbers < 0), None), codes.tolist()


def _readings(found: list[Category | Quantity], data: Sequences) -> Iterator[str]:
    """How the columns of a few whole numbers were read, since they may be codes or amounts."""
    amounts, codes = [], []
    for one in found:
        if isinstance(one, Category):
            is_number = data.sequence_attributes.schema[one.name].is_numeric()
            codes += [quoted(one.name)] * (is_number and len({*one.values} - {MISSING}) > 2)
        elif not one.unit:
            values = np.unique(one.numbers[~np.isnan(one.numbers)])
            if len(values) <= _MOST_VALUES and not (values % 1).any():
                amounts.append(f"{quoted(one.name)} ({values[0]:.10g} to {values[-1]:.10g})")
    if codes:
        yield f"Taken as categories, with {_FEW_NUMBERS} numbers or fewer: {listed(codes)}."
    if amounts:
        yield (
            f"Taken as amounts: {listed(amounts)}. If the numbers are codes, name the attribute in "
            "as_categories (--categorical). If some mean missing, say so when reading the file."
        )


def left_out(name: str, reason: str) -> str:
    return f"{quoted(name)} is left out: {reason}."


def _read(name: str, column: pl.Series, units: np.ndarray) -> Category | Quantity:
    is_date = isinstance(column.dtype, pl.Date | pl.Datetime)
    if column.dtype.is_numeric() or is_date:
        numbers = (column.dt.epoch("s") / 86400 if is_date else column.cast(pl.Float64)).to_numpy()
        numbers = np.where(np.isfinite(numbers), numbers, np.nan)
        if len(np.unique(numbers[~np.isnan(numbers)])) > _FEW_NUMBERS:
            return Quantity(name, numbers, " days" * is_date)
    codes, labels = encode_column(column)
    pairs = np.unique(units.astype(np.int64) * len(labels) + codes)
    n_units = np.bincount(pairs % len(labels), minlength=len(labels))
    commonest = np.argsort(-n_units, kind="stable")[:_MOST_VALUES]
    is_kept = np.isin(codes, commonest[n_units[commonest] >= FEWEST_UNITS])
    values = [MISSING if label is None else text(label) for label in labels]
    return Category.of(name, np.where(is_kept, codes, len(labels)), [*values, OTHER])


def _with_flags_joined(attributes: list[Category | Quantity]) -> list[Category | Quantity]:
    """Flags of which each sequence has exactly one, such as a column per region, as one category.

    A flag is set at its later value: "yes" after "no", 1 after 0.
    """
    flags = [one for one in attributes if isinstance(one, Category) and len(one.values) == 2]
    for place, first in enumerate(flags):
        joined, covered = [first], first.codes == 1
        for other in flags[place + 1 :]:
            if not other.codes[covered].any():
                joined.append(other)
                covered = covered | (other.codes == 1)
        if covered.all():
            names = tuple(flag.name for flag in joined)
            codes = np.argmax([flag.codes for flag in joined], axis=0)
            whole = Category("/".join(names), codes, names, tuple(f.conditions[1] for f in joined))
            rest = [whole if one is first else one for one in attributes if one not in joined[1:]]
            return _with_flags_joined(rest)
    return attributes
