"""Tell whether a belief was fitted on the data that it is tested on."""

from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from seqmine.data import Sequences
from seqmine.data.hashing import hash_lists, hash_texts, mix

_SIZE = 128
_SHARE = 0.9
_hashes: WeakKeyDictionary[Sequences, np.ndarray] = WeakKeyDictionary()


def sequence_hashes(data: Sequences) -> np.ndarray:
    """A sorted hash for each sequence with a transition, of its id and its labels."""
    if data not in _hashes:
        labels = hash_texts(pl.Series(data.alphabet.texts, dtype=pl.String))
        hashes = mix(hash_lists(labels[data.codes], data.offsets)) + hash_texts(data.id_column)
        _hashes[data] = np.sort(hashes[data.lengths > 1])
    return _hashes[data]


def sketch(data: Sequences) -> np.ndarray:
    """The lowest hashes of the sequences: a small sample that is the same wherever it is drawn."""
    return sequence_hashes(data)[:_SIZE].copy()


def overlaps(fitted_on: np.ndarray, data: Sequences) -> bool:
    """Whether the sketched sequences are nearly all in `data`, or those of `data` among them.

    A smaller share can be chance, because two data sets may number their sequences alike.
    """
    hashes = sequence_hashes(data)
    if len(fitted_on) == _SIZE:
        hashes = hashes[: np.searchsorted(hashes, fitted_on[-1], "right")]
    shared = np.count_nonzero(np.isin(fitted_on, hashes))
    return bool(shared > 0 and shared >= _SHARE * min(len(hashes), len(fitted_on)))
