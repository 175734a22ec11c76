"""Arithmetic on rows of hidden states, for use in kernels.

Rows are padded with zeros to a multiple of `LANES`. A product takes a short row four columns at a
time, with the sums in registers. It takes a long row eight terms at a time, in a loop that the
compiler vectorises.
"""

import numpy as np

from seqmine.runtime import kernel

LANES, _TERMS = 4, 8
_LONG = 16  # From this width on, vector instructions repay the checks before their loop.

# Without reference counts (`_nrt`), the view of a row costs nothing.
inlined = kernel(_nrt=False, forceinline=True, no_cpython_wrapper=True, fastmath={"contract"})


@inlined
def _max(a: float, b: float) -> float:
    """One instruction, where the built-in `max` also looks for NaN."""
    return a if a > b else b


@inlined
def product(x: np.ndarray, n: int, matrix: np.ndarray, out: np.ndarray) -> None:
    """out[j] = Σ x[i] · matrix[i, j], over i < n."""
    if len(out) < _LONG:
        for block in range(len(out) // LANES):
            j = np.uint32(LANES * block)
            a = b = c = d = 0.0
            for i in range(n):
                a, b = a + x[i] * matrix[i, j], b + x[i] * matrix[i, j + 1]
                c, d = c + x[i] * matrix[i, j + 2], d + x[i] * matrix[i, j + 3]
            out[j], out[j + 1], out[j + 2], out[j + 3] = a, b, c, d
        return
    for k in range(len(out)):
        out[k] = 0.0
    for block in range(n // _TERMS):
        j = np.uint32(_TERMS * block)
        a, b, c, d = x[j], x[j + 1], x[j + 2], x[j + 3]
        e, f, g, h = x[j + 4], x[j + 5], x[j + 6], x[j + 7]
        for k in range(len(out)):
            total = out[k] + a * matrix[j, k] + b * matrix[j + 1, k]
            total = total + c * matrix[j + 2, k] + d * matrix[j + 3, k]
            total = total + e * matrix[j + 4, k] + f * matrix[j + 5, k]
            out[k] = total + g * matrix[j + 6, k] + h * matrix[j + 7, k]
    for i in range(n - n % _TERMS, n):
        a = x[i]
        for k in range(len(out)):
            out[k] += a * matrix[i, k]


@inlined
def max_plus(x: np.ndarray, n: int, matrix: np.ndarray, add: np.ndarray, out: np.ndarray) -> None:
    """out[j] = add[j] + the maximum of x[i] + matrix[i, j], over i < n."""
    if len(out) < _LONG:
        for block in range(len(out) // LANES):
            j = np.uint32(LANES * block)
            a, b = x[0] + matrix[0, j], x[0] + matrix[0, j + 1]
            c, d = x[0] + matrix[0, j + 2], x[0] + matrix[0, j + 3]
            for i in range(1, n):
                a, b = _max(a, x[i] + matrix[i, j]), _max(b, x[i] + matrix[i, j + 1])
                c, d = _max(c, x[i] + matrix[i, j + 2]), _max(d, x[i] + matrix[i, j + 3])
            out[j], out[j + 1] = a + add[j], b + add[j + 1]
            out[j + 2], out[j + 3] = c + add[j + 2], d + add[j + 3]
        return
    for k in range(len(out)):
        out[k] = -np.inf
    for first in range(0, n, LANES):  # The last row may count more than once.
        p, q = np.uint32(first), np.uint32(min(first + 1, n - 1))
        r, s = np.uint32(min(first + 2, n - 1)), np.uint32(min(first + 3, n - 1))
        a, b, c, d = x[p], x[q], x[r], x[s]
        for k in range(len(out)):
            half = _max(out[k], _max(a + matrix[p, k], b + matrix[q, k]))
            out[k] = _max(half, _max(c + matrix[r, k], d + matrix[s, k]))
    for k in range(len(out)):
        out[k] += add[k]


@inlined
def multiply(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> float:
    """out = a · b, and its sum."""
    total = 0.0
    for block in range(len(out) // LANES):
        j = np.uint32(LANES * block)
        p, q, r, s = a[j] * b[j], a[j + 1] * b[j + 1], a[j + 2] * b[j + 2], a[j + 3] * b[j + 3]
        out[j], out[j + 1], out[j + 2], out[j + 3] = p, q, r, s
        total += (p + q) + (r + s)
    return total


@inlined
def multiply_add(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    """out += a · b."""
    for k in range(len(out)):
        out[k] += a[k] * b[k]


@inlined
def argmax_of_sum(a: np.ndarray, b: np.ndarray) -> np.uint32:
    """The first place at which a + b is highest. Pairs are compared side by side, with no jump."""
    best, place = -np.inf, 0
    for block in range(len(a) // LANES):
        j = np.uint32(LANES * block)
        p, q, r, s = a[j] + b[j], a[j + 1] + b[j + 1], a[j + 2] + b[j + 2], a[j + 3] + b[j + 3]
        left, right = _max(p, q), _max(r, s)
        own = LANES * block + (2 + (s > r) if right > left else 0 + (q > p))
        top = _max(left, right)
        place += (own - place) * (top > best)
        best = _max(best, top)
    return np.uint32(place)
