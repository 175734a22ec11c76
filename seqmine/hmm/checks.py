"""Check the arrays and the data that users give."""

from typing import Any

import numpy as np

from seqmine.data import AnyData, Data, Sequences, in_memory, placed
from seqmine.errors import InputError

MOST_HIDDEN = 2048  # A step then takes four million multiplications.
_TOLERANCE = 1e-5  # admits rows that were rounded to six digits, or kept as float32


def numbers(name: str, values: Any) -> np.ndarray:
    """A copy as floats."""
    try:
        return np.array(values, np.float64, order="C")
    except TypeError, ValueError:
        raise InputError(f"{name} must be an array of numbers, in rows of one length.") from None


def shaped(name: str, values: Any, shape: tuple[int, ...], meaning: str) -> np.ndarray:
    """Finite numbers, none negative, in this shape."""
    array = numbers(name, values)
    if array.shape != shape:
        raise InputError(f"{name} has the shape {array.shape}, but needs {shape}: {meaning}.")
    if not (np.isfinite(array) & (array >= 0)).all():
        raise InputError(f"{name} has a negative, infinite or missing value.")
    return array


def unit_sums(name: str, sums: np.ndarray) -> np.ndarray:
    """What to divide by, so that sums near 1 become 1. Rounding alone changes nothing."""
    error = np.abs(sums - 1)
    if not (error <= _TOLERANCE).all():
        raise InputError(
            f"Each row of {name} must sum to 1, but one sums to {sums.flat[error.argmax()]:.6g}. "
            "Divide each row by its sum."
        )
    return np.where(error < 1e-12, 1.0, sums)


def distributions(name: str, values: Any, shape: tuple[int, ...], meaning: str) -> np.ndarray:
    """Rows of probabilities, which can't be changed."""
    array = shaped(name, values, shape, meaning)
    array /= unit_sums(name, array.sum(axis=-1, keepdims=True))
    array.setflags(write=False)
    return array


def hidden_chain(start: Any, transition: Any) -> tuple[np.ndarray, np.ndarray]:
    n = numbers("start", start).size
    return (
        distributions("start", start, (n,), "a probability per hidden state"),
        distributions("transition", transition, (n, n), "hidden × hidden states"),
    )


def data(given: AnyData, client: Any = None) -> Data:
    if not len(found := placed(given, client)):
        raise InputError("There are no sequences. Give at least one.")
    return found


def sequences(given: AnyData) -> Sequences:
    return in_memory(data(given), "A result for each event or sequence")
