"""Expected counts for many sequences, of which `ABREAST` take each step side by side.

With few hidden states, a step of one sequence is too little work to fill the vector registers, and
has to wait for the step before it. Here the innermost loops run across the sequences, which come
longest first. One that has ended has the likelihood 1 on the way forward, and the weight 0 back.
"""

import math
from typing import NamedTuple

import numpy as np

from seqmine.hmm._kernels import FAINTEST, NEGLIGIBLE
from seqmine.hmm._rows import inlined
from seqmine.runtime import kernel

ABREAST = 64


class Room(NamedTuple):
    """Working arrays. The last axis of each has a place for each sequence of a group."""

    alpha: np.ndarray  # steps × hidden states, summing to 1 at each step
    likelihoods: np.ndarray  # the same shape, divided by what `alpha` summed to
    beta: np.ndarray  # hidden states
    ahead: np.ndarray  # hidden states: beta times the likelihoods
    pairs: np.ndarray  # like `hidden`: the expected moves, divided by their probabilities
    total: np.ndarray
    unlogged: np.ndarray  # the product of the totals since the last logarithm


@inlined
def _mix(weights: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    """out = Σ weights[i] · rows[i]."""
    n = len(rows)
    odd = weights[0] if n % 2 else 0.0
    for k in range(ABREAST):
        out[k] = odd * rows[0, k]
    for i in range(n % 2, n, 2):
        a, b = weights[i], weights[i + 1]
        for k in range(ABREAST):
            out[k] += a * rows[i, k] + b * rows[i + 1, k]


@inlined
def _fill(out: np.ndarray, value: float) -> None:
    for k in range(len(out)):
        out[k] = value


@inlined
def _forward(
    hidden: np.ndarray,
    reverse: np.ndarray,
    table: np.ndarray,
    index: np.ndarray,
    firsts: np.ndarray,
    lengths: np.ndarray,
    room: Room,
    out: np.ndarray,
) -> bool:
    n, going, total, unlogged = len(reverse), len(lengths), room.total, room.unlogged
    _fill(unlogged, 1.0)
    for t in range(lengths[0]):
        alpha, likelihoods = room.alpha[t], room.likelihoods[t]
        while lengths[going - 1] <= t:
            going -= 1
        for k in range(going):
            row = table[np.uint32(index[np.uint64(firsts[k] + t)])]
            for j in range(n):
                likelihoods[j, k] = row[j]
        _fill(total, 0.0)
        for j in range(n):
            _fill(likelihoods[j, going:], 1.0)
            if t:
                _mix(reverse[j], room.alpha[t - 1], alpha[j])
            else:
                _fill(alpha[j], hidden[n, j])
            for k in range(ABREAST):
                alpha[j, k] *= likelihoods[j, k]
                total[k] += alpha[j, k]
        in_doubt, takes_logs = False, t == lengths[0] - 1
        for k in range(ABREAST):
            in_doubt |= total[k] < FAINTEST
            unlogged[k] *= total[k]
            takes_logs |= unlogged[k] < NEGLIGIBLE
            total[k] = 1 / total[k]
        if in_doubt:
            return False
        for k in range(len(lengths) if takes_logs else 0):
            out[k] += math.log(unlogged[k])
            unlogged[k] = 1.0
        for j in range(n):
            for k in range(ABREAST):
                alpha[j, k] *= total[k]
                likelihoods[j, k] *= total[k]
    return True


@inlined
def _backward(
    hidden: np.ndarray,
    index: np.ndarray,
    firsts: np.ndarray,
    lengths: np.ndarray,
    weights: np.ndarray,
    room: Room,
    emitted: np.ndarray,
) -> bool:
    n, going, beta, ahead, pairs = len(room.beta), 0, room.beta, room.ahead, room.pairs
    for j in range(n):
        _fill(beta[j], 0.0)
    for t in range(lengths[0] - 1, -1, -1):
        alpha, likelihoods = room.alpha[t], room.likelihoods[t]
        while going < len(lengths) and lengths[going] > t:
            for j in range(n):
                beta[j, going] = weights[going]
            going += 1
        for k in range(going):
            row = emitted[np.uint32(index[np.uint64(firsts[k] + t)])]
            for j in range(n):
                row[j] += alpha[j, k] * beta[j, k]
        in_doubt = False
        for j in range(n):
            for k in range(ABREAST):
                ahead[j, k] = beta[j, k] * likelihoods[j, k]
                in_doubt |= ahead[j, k] > 1 / NEGLIGIBLE
        if in_doubt:
            return False
        for i in range(n if t else 0):
            _mix(hidden[i], ahead, beta[i])
            before = room.alpha[t - 1, i]
            for j in range(n):
                for k in range(ABREAST):
                    pairs[i, j, k] += before[k] * ahead[j, k]
    for j in range(n):
        for k in range(ABREAST):
            pairs[n, j, k] += ahead[j, k]
    return True


@kernel(_nrt=False, fastmath={"contract"})
def expect_abreast(
    hidden: np.ndarray,
    reverse: np.ndarray,
    table: np.ndarray,
    index: np.ndarray,
    firsts: np.ndarray,
    lengths: np.ndarray,
    weights: np.ndarray,
    room: Room,
    emitted: np.ndarray,
    out: np.ndarray,
) -> bool:
    """Add to `room.pairs`, to `emitted` by row of the table, and to each log-likelihood in `out`.

    No sequence is empty. If one is in doubt, as in `_kernels`, this gives False, and spoilt counts.
    """
    for first in range(0, len(lengths), ABREAST):
        group = slice(first, first + ABREAST)
        starts, sizes = firsts[group], lengths[group]
        if not _forward(hidden, reverse, table, index, starts, sizes, room, out[group]):
            return False
        if not _backward(hidden, index, starts, sizes, weights[group], room, emitted):
            return False
    return True
