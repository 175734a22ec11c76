"""Tell whether a belief was fitted on the data that it is tested on."""

import hashlib
from weakref import WeakKeyDictionary

import numpy as np

from seqmine.data import Data, Sequences
from seqmine.data.hashing import hash_lists, mix, seeded
from seqmine.data.labels import hash_labels
from seqmine.runtime import Parts

_SIZE = 128
_SHARE = 0.9
_HIGHEST = 2**64 - 1
_AT_ONCE = 2**22
_hashes: WeakKeyDictionary[Data, Parts[np.ndarray]] = WeakKeyDictionary()
_sketches: WeakKeyDictionary[Data, np.ndarray] = WeakKeyDictionary()


def _sequence_hashes(data: Data) -> Parts[np.ndarray]:
    """A sorted hash for each sequence with a transition, of its id and its labels."""
    if data not in _hashes:
        labels = hash_labels(data.alphabet.texts)
        _hashes[data] = data.parts.map(_hashed, labels).kept()
    return _hashes[data]


def _hashed(part: Sequences, labels: np.ndarray) -> np.ndarray:
    hashes = mix(hash_lists(labels[part.codes], part.offsets)) + seeded(part.id_hashes, 0)
    return np.sort(hashes[part.lengths > 1])


def _between(hashes: np.ndarray, low: int, high: int) -> np.ndarray:
    return hashes[
        hashes.searchsorted(np.uint64(low)) : hashes.searchsorted(np.uint64(high), "right")
    ]


def _lowest(*several: np.ndarray) -> np.ndarray:
    return np.sort(np.concatenate([hashes[:_SIZE] for hashes in several]))[:_SIZE]


def sketch(data: Data) -> np.ndarray:
    """The lowest hashes of the sequences: a small sample that is the same wherever it is drawn."""
    if data not in _sketches:
        _sketches[data] = _lowest(*_sequence_hashes(data).map(_lowest).collect())
    return _sketches[data].copy()


def overlaps(fitted_on: np.ndarray, data: Data) -> bool:
    """Whether the sketched sequences are nearly all in `data`, or those of `data` among them.

    A smaller share can be chance, because two data sets may number their sequences alike.
    """
    high = int(fitted_on[-1]) if len(fitted_on) == _SIZE else _HIGHEST
    tallies = _sequence_hashes(data).map(_between, 0, high).map(_found, fitted_on).total()
    shared = np.count_nonzero(tallies[1:])
    return bool(shared > 0 and shared >= _SHARE * min(tallies[0], len(fitted_on)))


def _found(hashes: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    return np.append(len(hashes), np.isin(wanted, hashes))


def fingerprint(data: Data) -> str:
    """SHA-256 of the sequences' hashes in rising order, which arrive a range at a time."""
    digest, step = hashlib.sha256(), _HIGHEST // (len(data) // _AT_ONCE + 1) + 1
    for low in range(0, _HIGHEST, step):
        some = _sequence_hashes(data).map(_between, low, min(low + step - 1, _HIGHEST))
        digest.update(np.sort(some.total(np.concatenate)).astype("<u8").tobytes())
    digest.update(f"{len(data)} {data.n_events}".encode())
    return digest.hexdigest()
