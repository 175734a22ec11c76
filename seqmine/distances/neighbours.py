"""The nearest sequences, found tile by tile, without the matrix of all pairs."""

import numpy as np

from seqmine.data import offsets_of
from seqmine.data.counting import ranges
from seqmine.distances.coded import Coded
from seqmine.distances.tiles import Method, blocks, tiles
from seqmine.runtime import progress

# A key has a distance's bits above a position's. Floats of one sign sort as their bits do, so keys
# sort by distance, and then by the order of the data.
_POSITION = 2**32 - 1
_NONE = np.iinfo(np.int64).max


def nearest_to(
    method: Method, coded: Coded, asking: Coded, own: np.ndarray | None, top: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each sequence of `asking`, the positions and the distances of its nearest in `coded`.

    `own` has their own positions in `coded`, which are left out.
    """
    distinct, inverse = coded.distinct()
    askers, places = (distinct, inverse) if asking is coded else asking.distinct()
    members, bounds = np.argsort(inverse, kind="stable"), offsets_of(np.bincount(inverse))
    wanted = top + (own is not None)
    best = np.full((len(askers), wanted), _NONE)

    def consider(rows: slice, columns: slice, tile: np.ndarray) -> None:
        # A distinct sequence stands for its first `wanted` copies.
        counts = np.minimum(np.diff(bounds[columns.start : columns.stop + 1]), wanted)
        keys = np.repeat(tile.view(np.int32), counts, axis=1).astype(np.int64) << 32
        keys |= members[ranges(bounds[columns], counts)[0]]
        best[rows] = np.partition(np.hstack([best[rows], keys]), wanted - 1)[:, :wanted]

    theirs = blocks(method, distinct)
    ours = theirs if asking is coded else blocks(method.against(distinct), askers)
    with progress("Finding neighbours", len(ours)) as advance:
        for i, block in enumerate(ours):
            others = theirs[i:] if asking is coded else theirs
            for rows, columns, tile in tiles(method, [(block, other) for other in others]):
                consider(rows, columns, tile)
                if asking is coded and rows != columns:
                    consider(columns, rows, tile.T)
            advance()
    best = best[places]
    if own is not None:
        best[best & _POSITION == own[:, None]] = _NONE
    best = np.sort(best)[:, :top]
    return best & _POSITION, (best >> 32).astype(np.int32).view(np.float32)
