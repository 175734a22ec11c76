"""Labels, and the integer codes that stand for them.

Two labels are the same when their text is, so that a belief stated with the number 7 applies to
the "7" of a file.
"""

import re
from collections.abc import Container, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from seqmine.data.counting import offsets_of
from seqmine.data.hashing import hash_sets, hash_texts
from seqmine.errors import unknown

Label = Hashable

N_MAIN_STATES = 11  # as many as the plots have colours
_SHORT = 256  # rows, which Python encodes in less time than Polars needs to start


def text(label: Label) -> str:
    """A label as text. An itemset reads `{a, b}`, a tuple `a & b`, and None is empty."""
    if isinstance(label, str):
        return label
    if type(label) is int:
        return str(label)
    if isinstance(label, frozenset | set):
        items = sorted(map(text, label))
        return items[0] if len(items) == 1 else "{" + ", ".join(items) + "}"
    if isinstance(label, tuple):
        return " & ".join(map(text, label))
    if isinstance(label, bool | np.bool_):
        return "true" if label else "false"
    if isinstance(label, float | np.floating) and label.is_integer():
        return str(int(label))
    return "" if label is None else str(label)


def quoted(label: Label) -> str:
    """A user's label, set off from the words around it."""
    return f"“{text(label)}”"


def listed(words: Iterable[str], conjunction: str = "and") -> str:
    """Such as "a, b and c"."""
    *others, last = words
    return f"{', '.join(others)} {conjunction} {last}" if others else last


@dataclass(frozen=True, eq=False, repr=False)
class Alphabet:
    """Labels in the order of their codes."""

    labels: Sequence[Label]

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        return f"<Alphabet of {len(self):,} labels>"

    @cached_property
    def texts(self) -> list[str]:
        return list(map(text, self.labels))

    @cached_property
    def set_hashes(self) -> np.ndarray:
        """Per label, a hash of its items' texts. A label that is no itemset is its own item."""
        sets = [label if isinstance(label, frozenset) else (label,) for label in self.labels]
        items = hash_labels([text(item) for some in sets for item in some])
        return hash_sets(items, offsets_of(np.fromiter(map(len, sets), np.int64)))

    @cached_property
    def _codes(self) -> dict[str, int]:
        return dict(zip(self.texts, range(len(self)), strict=True))

    def encode(self, labels: Iterable[Label]) -> np.ndarray:
        """The code of each label, and -1 for one that is not here."""
        if labels is self.labels:
            return np.arange(len(self), dtype=np.int32)
        if isinstance(labels, range) and self.labels == range(len(self)):
            numbers = np.arange(labels.start, labels.stop, labels.step, dtype=np.int32)
            return np.where((numbers >= 0) & (numbers < len(self)), numbers, -1)
        codes, labels = self._codes, [labels] if isinstance(labels, str) else labels
        return np.fromiter((codes.get(text(label), -1) for label in labels), np.int32)

    def code(self, label: Label, what: str = "state") -> int:
        """The code of one label, or an error that suggests the nearest."""
        if text(label) not in self._codes:
            raise unknown(what, text(label), self.texts)
        return self._codes[text(label)]

    def column(self, name: str, codes: np.ndarray) -> pl.Series:
        """The labels of `codes` as a text column of a table."""
        return pl.Series(name, self.texts, pl.String).gather(codes)

    def extended(self, labels: Iterable[Label]) -> Alphabet:
        """This alphabet, followed by those of `labels` that it lacks."""
        new = {key: label for label in labels if (key := text(label)) not in self._codes}
        if not new:
            return self
        return Alphabet((*self.labels, *new.values()))


def main_states(
    codes: np.ndarray, labels: Sequence[Label], known: Sequence[str] = ()
) -> tuple[str, ...]:
    """The texts of the commonest labels, in the order of `labels`. A place stands for a colour.

    Those that are `known` keep their places, and others take the places that are empty.
    """
    places = [*known, *[""] * (N_MAIN_STATES - len(known))]
    free = [place for place, name in enumerate(places) if not name]
    commonest = np.argsort(-np.bincount(codes, minlength=len(labels)), kind="stable")
    new = [code for code in commonest[:N_MAIN_STATES].tolist() if text(labels[code]) not in known]
    for place, code in zip(free, sorted(new[: len(free)]), strict=False):
        places[place] = text(labels[code])
    return tuple(places)


def hash_labels(texts: list[str]) -> np.ndarray:
    return hash_texts(pl.Series(texts, dtype=pl.String))


def usable_name(name: str, taken: Container[str] = ()) -> str:
    """A column's name, with an underscore added if Polars would take it for a pattern of names.

    >>> usable_name("*"), usable_name("^a.*$"), usable_name("a*")
    ('*_', '^a.*$_', 'a*')
    """
    if re.fullmatch(r"\*|\^.*\$", name, re.DOTALL):
        name += "_"
        while name in taken:
            name += "_"
    return name


def with_usable_names(table: pl.DataFrame) -> pl.DataFrame:
    """Every table passes here on its way in, since under such a name even `gather` fails."""
    names, renamed = table.columns, table.clone()
    renamed.columns = [usable_name(name, names) for name in names]
    return renamed


def encode_column(column: pl.Series) -> tuple[np.ndarray, tuple[Label, ...]]:
    """A code per row, and the distinct values in sorted order, with a missing value first."""
    if isinstance(column.dtype, pl.Categorical | pl.Enum):
        column = column.cast(pl.String)
    if column.dtype.is_float():
        column = column.fill_nan(None)
    if len(column) <= _SHORT and not column.dtype.is_nested():
        rows = column.to_list()
        found = sorted(set(rows), key=lambda value: (value is not None, value))
        places = {value: place for place, value in enumerate(found)}
        return np.array([places[value] for value in rows], np.int32), tuple(found)
    values = column.unique().sort()
    if len(values) <= 1:
        return np.zeros(len(column), np.int32), tuple(values)
    codes = column.replace_strict(values, np.arange(len(values)), return_dtype=pl.Int32)
    return codes.to_numpy(writable=True), tuple(values.to_list())
