"""The pause after each event, and classes of durations whose counts sum over partitions."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from seqmine.data._kernels import FIRST, N_CLASSES, SHIFT, pause_keys
from seqmine.data.partitions import Data
from seqmine.data.sequences import Sequences
from seqmine.runtime.threads import chunks, parallel_map

_CHUNK = 2**18  # events: the arrays of a chunk stay in the processor's cache


class Pauses(NamedTuple):
    """Of some whole sequences. A key is (state, target, class of the pause), in `key_shape`.

    The target is the next state, or 0 if states are not told apart. After a sequence's last event
    it is one more than any of those, and the pause runs to the log's end.
    """

    keys: np.ndarray  # per event
    times: np.ndarray  # per event, in ticks


def key_shape(data: Data, *, by_target: bool) -> tuple[int, int, int]:
    return len(data.alphabet), (len(data.alphabet) if by_target else 1) + 1, N_CLASSES


def ticks(part: Sequences) -> np.ndarray:
    """Per event, its time in microseconds since 1970, or the plain number given."""
    times = part.require_times("This")
    if times.dtype.is_temporal():
        exact = getattr(times.dtype, "time_unit", None) == "us"
        return (times.to_physical() if exact else times.dt.epoch("us")).to_numpy()
    return times.to_numpy().astype(np.int64 if times.dtype.is_integer() else float, copy=False)


def ticks_per_second(data: Data) -> float:
    return 1e6 if data.has_clock else 1.0


def map_pauses[T](
    part: Sequences, function: Callable[[Pauses], T], *, by_target: bool, end: float = 0.0
) -> list[T]:
    """`function` of each chunk of the sequences. `end` is the log's end, in ticks."""
    times, codes, n_targets = ticks(part), part.codes, key_shape(part, by_target=by_target)[1] - 1

    def task(bounds: tuple[int, int]) -> T:
        offsets = part.offsets[bounds[0] : bounds[1] + 1]
        own = slice(offsets[0], offsets[-1])
        keys = pause_keys(codes[own], times[own], offsets - offsets[0], n_targets, end)
        return function(Pauses(keys, times[own]))

    return list(parallel_map(task, chunks(part.offsets, _CHUNK) or [(0, 0)]))


def upper_edges(classes: np.ndarray) -> np.ndarray:
    """The least duration that is too long for each class.

    >>> upper_edges(np.arange(263, 266)).tolist()
    [8.0, 9.0, 10.0]
    """
    return ((classes + (FIRST + 1)) << SHIFT).view(np.float64)
