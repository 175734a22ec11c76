"""The supports of the tracked patterns in the few sequences of an update."""

import numpy as np

from seqmine.patterns import Coded, Limits, Matcher
from seqmine_incremental import _kernels
from seqmine_incremental.rows import View

_MOST_CELLS = 2**23


def supports(patterns: Coded, part: View, max_gap: int | None) -> np.ndarray:
    """`patterns` are in the vocabulary's numbers, and best in lexicographic order."""
    data, found = part.data, np.zeros(len(patterns.offsets) - 1, np.int64)
    if not data.n_events or not len(found):
        return found
    marks = np.zeros((len(part.codes), 2), bool)
    _kernels.mark(patterns.codes.view(np.uint32), marks.ravel())
    used = marks.any(axis=1) & (part.codes >= 0)
    shape = np.count_nonzero(used), data.n_events + len(data)
    if max_gap or data.has_itemsets or marks[:, 1].any() or shape[0] * shape[1] > _MOST_CELLS:
        return Matcher.of(data, Limits(max_gap), np.where(used, part.codes, -1)).supports(patterns)
    # Where a table of items by events is small, it is several times as fast as the core's joins.
    rows, table = np.where(used, np.cumsum(used) - 1, -1), np.zeros(shape, np.uint32)
    _kernels.fill_table(rows[part.numbers][data.items], data.offsets, table)
    places = np.empty((int(patterns.lengths.max()) + 1, len(data)), np.uint32)
    places[0] = data.offsets[:-1] + np.arange(len(data))
    _kernels.count(table, rows, *patterns, places, np.full(len(places), len(data)), found)
    return found
