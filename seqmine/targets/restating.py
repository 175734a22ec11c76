"""The attributes that say an outcome over again, and so can't explain it."""

import numpy as np

from seqmine.data import Sequences, pack
from seqmine.mining.dependence import NOISE, Attribute, codes_of, determines
from seqmine.mining.hindsight import is_plain

# A coding of the outcome has at most so many values, or else so many rows for each. Where values
# are rarer, rows that share one mostly belong together, and agree on anything.
_FEW_VALUES, _ROWS_PER_VALUE = 12, 20
_EXACT = 0.02  # of the rows with a rarer label: how often a number that is cut in two may err
_FEWEST_RARER = 10  # such rows, with which no order parts the labels by chance


def restating(data: Sequences, labels: np.ndarray) -> list[str]:
    """The attributes of sequences that give their `labels`, among those that have one (not -1)."""
    if not len(known := np.flatnonzero(labels >= 0)):
        return []
    units, labels, found = data.unit_index[known], labels[known], []
    of_units = np.unique(pack(units, labels, int(labels.max()) + 1), return_index=True)[1]
    _, firsts, owners = np.unique(units, return_index=True, return_inverse=True)
    for column in data.sequence_attributes:
        if is_plain(column.dtype):
            codes = Attribute(column.alias("").gather(known)).codes
            # A user's attribute agrees with the user's outcome in every session, and says it once.
            rows = of_units if np.array_equal(codes, codes[firsts][owners]) else slice(None)
            if _gives(codes[rows], labels[rows]):
                found.append(column.name)
    return found


def _gives(codes: np.ndarray, labels: np.ndarray) -> bool:
    """By its value, by a cut, or by being given."""
    n_values, n_rarer = len(np.unique(codes)), len(labels) - np.bincount(labels).max()
    # Neighbours in the order of a number agree, if the label is a cut of that number.
    n_changes = np.count_nonzero(np.diff(labels[np.argsort(codes, kind="stable")]))
    if (
        n_values > _FEW_VALUES
        and n_rarer >= _FEWEST_RARER
        and n_changes <= max(_EXACT * n_rarer, 1)
    ):
        return True
    is_coding = n_values <= max(_FEW_VALUES, len(codes) / _ROWS_PER_VALUE)
    facts = [codes] * is_coding + [codes_of(codes > 0)]
    return any(determines(fact, labels, [], NOISE) for fact in facts)
