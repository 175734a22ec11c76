"""Weights that decay with distance, and their sums.

The library's exp, log and asin take one number at a time. The polynomials here are as accurate as
a sum of 100,000 terms needs (about 1e-13), and compile to vector instructions.
"""

import math

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from seqmine.runtime import kernel

EXPONENTIAL, GAUSSIAN, POWER, WITHIN = range(4)
TILE = 256

_LN2 = math.log(2)
_SMALLEST_EXPONENT = -690.0  # leaves room to multiply and divide without denormal numbers
_NEGLIGIBLE = 1e-15  # of a row's sum
_SLACK = 1 + 1e-9  # so that rounding doesn't decide for a point that lies just on the radius
_SHIFT = 2.0**52  # a whole number added to this can be read from the lowest bits

# Highest power first: exp r for |r| ≤ ln 2 / 2; atanh(s) / s and asin(s) / s in terms of s².
_EXP = tuple(1 / math.factorial(n) for n in range(11, -1, -1))
_ATANH = tuple(1 / n for n in range(17, 0, -2))
_ASIN = tuple(
    Chebyshev.interpolate(lambda z: np.arcsin(np.sqrt(z)) / np.sqrt(z), 10, [0, 0.25])
    .convert(kind=Polynomial)
    .coef[::-1]
    .tolist()
)


@kernel(fastmath={"contract"})
def _exp(x: float) -> float:
    """For x ≤ 0."""
    k = np.floor(x * (1 / _LN2) + 0.5)
    r, series = x - k * _LN2, 0.0
    for index in range(len(_EXP)):
        series = series * r + _EXP[index]
    power = np.int64(np.float64(k + (_SHIFT + 1023)).view(np.int64) << 52).view(np.float64)
    return series * power if x > _SMALLEST_EXPONENT else 0.0


@kernel(fastmath={"contract"})
def _log(x: float) -> float:
    """For x ≥ 1, as x = 2^k · m with m between √½ and √2."""
    biased = np.float64(x * math.sqrt(2)).view(np.int64) >> 52
    k = np.int64(biased | 0x4330000000000000).view(np.float64) - (_SHIFT + 1023)
    m = x * np.int64((2046 - biased) << 52).view(np.float64)
    s, series = (m - 1) / (m + 1), 0.0
    for index in range(len(_ATANH)):
        series = series * (s * s) + _ATANH[index]
    return k * _LN2 + 2 * s * series


@kernel(fastmath={"contract"})
def _asin(x: float) -> float:
    """For 0 ≤ x ≤ 1. Above ½, asin x = π/2 − 2 asin √((1 − x) / 2)."""
    z, series = x * x if x <= 0.5 else abs(1 - x) * 0.5, 0.0
    for index in range(len(_ASIN)):
        series = series * z + _ASIN[index]
    angle = series * math.sqrt(z)
    return angle if x <= 0.5 else math.pi / 2 - 2 * angle


@kernel(fastmath={"contract"})
def decay(values: np.ndarray, law: tuple[int, float, float, float]) -> None:
    """Turn straight-line distances into weights, in place.

    `law` is the kind of decay, its scale and exponent, and the diameter of the globe, or 0 for the
    plane. On a globe the distances are chords of a sphere whose diameter is 1.
    """
    kind, scale, exponent, diameter = law
    rate = 1 / scale
    if diameter > 0:
        for i in range(len(values)):
            values[i] = diameter * _asin(values[i])
    if kind == WITHIN:
        for i in range(len(values)):
            values[i] = 1.0 if values[i] <= scale * _SLACK else 0.0
        return
    if kind == GAUSSIAN:
        for i in range(len(values)):
            values[i] *= values[i] * (0.5 * rate)
    elif kind == POWER:
        for i in range(len(values)):
            values[i] = _log(1 + values[i] * rate)
        rate = exponent
    for i in range(len(values)):
        values[i] = _exp(-rate * values[i])


@kernel(fastmath={"contract"})
def _weigh(
    here: np.ndarray, others: np.ndarray, law: tuple[int, float, float, float], row: np.ndarray
) -> None:
    x, y, z = here[0], here[1], here[2]
    for i in range(len(row)):
        a, b, c = others[0, i] - x, others[1, i] - y, others[2, i] - z
        row[i] = math.sqrt(a * a + b * b + c * c)
    decay(row, law)


@kernel
def fill_decayed(
    points: np.ndarray, others: np.ndarray, law: tuple[int, float, float, float], block: np.ndarray
) -> None:
    """The weight from each point to each of `others`, which is (x, y, z) × points."""
    for p in range(len(points)):
        _weigh(points[p], others, law, block[p])


@kernel(fastmath={"contract", "reassoc"})
def _tile_sum(
    here: np.ndarray,
    own: int,
    tile: np.ndarray,
    law: tuple[int, float, float, float],
    scratch: np.ndarray,
) -> float:
    _weigh(here, tile, law, scratch)
    if 0 <= own < len(scratch):
        scratch[own] = 0.0
    total = 0.0
    for i in range(len(scratch)):
        total += scratch[i] * tile[3, i]
    return total


@kernel
def sum_decayed(
    points: np.ndarray,
    skipped: np.ndarray,
    tiles: np.ndarray,
    boxes: np.ndarray,
    law: tuple[int, float, float, float],
    sums: np.ndarray,
) -> None:
    """For each point, Σ mass · decay(distance) over the tiles' points, but for its `skipped` one.

    `tiles` is tiles × (x, y, z, mass) × points. `boxes` is (three lows, three highs, mass) × tiles.
    A tile is passed over if it would add nothing even with all of its mass at its nearest edge.
    """
    n_tiles, size = tiles.shape[0], tiles.shape[2]
    bounds, scratch = np.empty(n_tiles), np.empty(size)
    for p in range(len(points)):
        here, nearest = points[p], 0
        for t in range(n_tiles):
            squares = 0.0
            for axis in range(3):
                gap = max(boxes[axis, t] - here[axis], here[axis] - boxes[3 + axis, t], 0.0)
                squares += gap * gap
            bounds[t] = math.sqrt(squares)
            if bounds[t] < bounds[nearest]:
                nearest = t
        decay(bounds, law)
        total = _tile_sum(here, skipped[p] - nearest * size, tiles[nearest], law, scratch)
        for t in range(n_tiles):
            if t != nearest and bounds[t] * boxes[6, t] > _NEGLIGIBLE * total:
                total += _tile_sum(here, skipped[p] - t * size, tiles[t], law, scratch)
        sums[p] = total
