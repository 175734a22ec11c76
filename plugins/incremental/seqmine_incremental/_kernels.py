"""Count many patterns in few sequences, by a table of where each item comes next."""

import numpy as np

from seqmine.runtime import kernel


@kernel
def fill_table(items: np.ndarray, offsets: np.ndarray, table: np.ndarray) -> None:
    """`table[item, place]` becomes the place after the item's next event, or stays 0.

    Sequence `i` has the places from `offsets[i] + i`: one before each event, and one at its end.
    An item of -1 has no row.
    """
    for sequence in range(len(offsets) - 1):
        first = offsets[sequence] + sequence
        for event in range(offsets[sequence], offsets[sequence + 1]):
            if items[event] >= 0:
                row = table[items[event]]
                place = event + sequence
                while place >= first and not row[place]:
                    row[place] = event + sequence + 1
                    place -= 1


@kernel
def count(
    table: np.ndarray,
    rows: np.ndarray,
    codes: np.ndarray,
    offsets: np.ndarray,
    places: np.ndarray,
    sizes: np.ndarray,
    supports: np.ndarray,
) -> None:
    """Each pattern's support. One that starts like the one before reuses its work.

    `places[d, :sizes[d]]` are the ends of the earliest matches of a pattern's first `d` items.
    """
    before = 0
    for pattern in range(len(supports)):
        begin, length = offsets[pattern], offsets[pattern + 1] - offsets[pattern]
        shared = 0
        while (
            shared < min(length, begin - before) and codes[before + shared] == codes[begin + shared]
        ):
            shared += 1
        for depth in range(shared, length):
            row, n = rows[codes[begin + depth] >> 1], np.uint32(0)
            for at in range(sizes[depth] if row >= 0 else 0):
                place = table[row, places[depth, at]]
                places[depth + 1, n] = place
                n = np.uint32(n + (place != 0))
            sizes[depth + 1] = n
        supports[pattern], before = sizes[length], begin


@kernel
def mark(codes: np.ndarray, present: np.ndarray) -> None:
    for code in codes:
        present[code] = True


@kernel
def translate(codes: np.ndarray, states: np.ndarray, out: np.ndarray) -> None:
    for at in range(len(codes)):
        out[at] = states[codes[at] >> 1]
