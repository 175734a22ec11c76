"""The data as the kernels see it: by sequence and by item, with only the items that matter."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from seqmine.data import Sequences
from seqmine.data.counting import offsets_of
from seqmine.errors import InputError
from seqmine.patterns import _kernels
from seqmine.patterns.constraints import Limits

_MOST_ITEMS = 200_000_000  # Cells and the arena are addressed with 32 bits.


class Index(NamedTuple):
    """Events keep their numbers, also those that lost all their items."""

    offsets: np.ndarray  # per sequence, its first event
    owners: np.ndarray  # per event, its sequence
    starts: np.ndarray  # per event, its first cell
    cells: np.ndarray  # items with flags, as `_kernel_types` describes them
    item_offsets: np.ndarray  # per item, its first posting
    postings: np.ndarray  # the events that hold each item, rising
    supports: np.ndarray  # per item, its number of sequences


class Windows(NamedTuple):
    """Per event, the first event that is out of bounds."""

    reach: np.ndarray  # for the next step of a match
    span: np.ndarray  # for a match that starts here


@dataclass(frozen=True, eq=False)
class Indexed:
    """All that a search needs of the data, or of one partition."""

    index: Index
    windows: Windows | None
    itemsets: bool
    longest: int  # the most cells in a sequence

    @classmethod
    def of(cls, data: Sequences, codes: np.ndarray, limits: Limits) -> Indexed:
        index = build_index(data, codes)
        windows = build_windows(index, limits, data.times) if limits else None
        longest = int(np.diff(index.starts[index.offsets]).max(initial=0))
        return cls(index, windows, data.has_itemsets, longest)


def build_index(data: Sequences, codes: np.ndarray) -> Index:
    """Index the data. `codes` numbers the states that are kept, rising, and is -1 for the rest."""
    return index_arrays(data.offsets, data.item_offsets, data.items, codes)


def index_arrays(
    offsets: np.ndarray, item_offsets: np.ndarray | None, items: np.ndarray, codes: np.ndarray
) -> Index:
    if len(items) >= _MOST_ITEMS:
        raise InputError(
            f"Pattern mining takes fewer than {_MOST_ITEMS:,} items, and this data has "
            f"{len(items):,}. Mine a sample, or a scan with a client."
        )
    n_events = int(offsets[-1])
    sizes = np.bincount(items, minlength=len(codes))[codes >= 0]
    n_cells = int(sizes.sum())
    index = Index(
        offsets=offsets.astype(np.uint32),
        owners=np.repeat(np.arange(len(offsets) - 1, dtype=np.uint32), np.diff(offsets)),
        starts=np.empty(n_events + 1, np.uint32),
        cells=np.empty(n_cells, np.uint32),
        item_offsets=np.append(0, offsets_of(sizes)[:-1]).astype(np.uint32),
        postings=np.empty(n_cells, np.uint32),
        supports=np.zeros(len(sizes), np.int64),
    )
    _kernels.fill_index(
        items.astype(np.int32, copy=False),
        np.empty(0, np.int64) if item_offsets is None else item_offsets,
        codes.astype(np.int32),
        np.zeros(len(sizes), np.uint32),
        index,
    )
    return index


def count_items(data: Sequences) -> int:
    return len(data.items)


def codes_of(kept: np.ndarray) -> np.ndarray:
    """Number the true entries, and give the others -1."""
    return np.where(kept, np.cumsum(kept) - 1, -1)


def build_windows(index: Index, limits: Limits, times: pl.Series | None = None) -> Windows:
    if limits.timed and times is None:
        raise InputError("These patterns have a limit in time, but the sequences have no times.")
    ends = index.offsets[1:][index.owners]
    return Windows(
        _bounds(ends, limits.max_gap, limits.max_time_gap, times),
        _bounds(ends, limits.max_span, limits.max_time_span, times),
    )


def _bounds(
    ends: np.ndarray, steps: int | None, seconds: float | None, times: pl.Series | None
) -> np.ndarray:
    if steps is not None and steps < len(ends):
        ends = np.minimum(ends, np.arange(steps + 1, steps + 1 + len(ends), dtype=np.uint32))
    if seconds is not None and times is not None and len(ends):
        if times.dtype.is_temporal():  # Whole microseconds are exact as floats.
            times, seconds = times.dt.epoch("us"), float(np.round(seconds * 1e6))
        if times.dtype.is_integer():
            times = times - times.min()
        ends = ends.copy()
        _kernels.limit_by_time(ends, times.cast(pl.Float64).to_numpy(writable=True), seconds)
    return ends
