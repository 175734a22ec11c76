"""Count many patterns in few sequences, by tables of where each item comes next and last."""

import numpy as np

from seqmine.runtime import kernel

NEVER = np.iinfo(np.int16).max


@kernel
def fill_tables(
    items: np.ndarray, offsets: np.ndarray, following: np.ndarray, last: np.ndarray
) -> None:
    """`following[item, place]` becomes the place after the item's next event, and
    `last[item, sequence]` that after its last one. Both stay 0 where there is none.

    Sequence `i` has the places from `offsets[i] + i`: one before each event, and one at its end.
    An item of -1 has no row.
    """
    for sequence in range(len(offsets) - 1):
        first = offsets[sequence] + sequence
        for event in range(offsets[sequence], offsets[sequence + 1]):
            item = items[event]
            if item >= 0:
                after = event + sequence + 1
                for place in range(max(first, last[item, sequence]), after):
                    following[item, place] = after
                last[item, sequence] = after


@kernel
def count_extensions(
    following: np.ndarray,
    last: np.ndarray,
    starts: np.ndarray,
    nodes: np.ndarray,
    extensions: np.ndarray,
    supports: np.ndarray,
) -> None:
    """The supports of patterns with one more item each, for a tree of patterns in preorder.

    A row of `nodes` has a pattern's length, its last item, and its range of `extensions`.
    `ends[d, :sizes[d]]` are the places and sequences at which the earliest matches of its first
    `d` items end. An extension needs no search: its item must come last after that place.
    """
    sizes = np.full(nodes[:, 0].max() + 1, len(starts))
    ends = np.empty((len(sizes), len(starts), 2), np.uint16)
    for sequence in range(len(starts)):
        ends[0, sequence, 0], ends[0, sequence, 1] = starts[sequence], sequence
    matched, slot = np.empty(last.shape[1], np.int16), 0
    for node in range(len(nodes)):
        depth, item = np.uint64(nodes[node, 0]), np.uint64(nodes[node, 1])
        if depth:
            above, n = depth - np.uint64(1), np.uint64(0)
            for at in range(np.uint64(sizes[above])):
                place = following[item, ends[above, at, 0]]
                ends[depth, n, 0], ends[depth, n, 1] = place, ends[above, at, 1]
                n += np.uint64(place != 0)
            sizes[depth] = n
        for sequence in range(len(matched)):
            matched[sequence] = NEVER
        for at in range(np.uint64(sizes[depth])):
            matched[ends[depth, at, 1]] = ends[depth, at, 0]
        for extension in range(nodes[node, 2], nodes[node, 3]):
            row, support = np.uint64(extensions[extension]), np.int16(0)
            for sequence in range(len(matched)):
                support = np.int16(support + (last[row, sequence] > matched[sequence]))
            supports[slot] = support
            slot += 1


@kernel
def count_items(items: np.ndarray, offsets: np.ndarray, supports: np.ndarray) -> None:
    """Add the number of sequences that hold each item."""
    seen_in = np.full(len(supports), -1)
    for sequence in range(len(offsets) - 1):
        for item in items[offsets[sequence] : offsets[sequence + 1]]:
            supports[item] += seen_in[item] != sequence
            seen_in[item] = sequence


@kernel
def mark(codes: np.ndarray, present: np.ndarray) -> None:
    for code in codes:
        present[code] = True


@kernel
def translate(codes: np.ndarray, states: np.ndarray, out: np.ndarray) -> None:
    for at in range(len(codes)):
        out[at] = states[codes[at] >> 1]
