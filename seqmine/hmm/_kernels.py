"""The loops of inference. The likelihoods of step t are the row `table[index[t]]`.

The scaled kernels are fast, but lose a state whose probability underflows. They notice when that
could matter, and then give NaN for the sequence, which the kernels in log space take over.
Underflow drops less than 1e-307 at a time, so it is harmless while each step keeps a total above
`_FAINTEST`, and either no predicted state is below `NEGLIGIBLE` or no backward weight is above
1 / `NEGLIGIBLE`.
"""

import math
from typing import Any

import numpy as np

from seqmine.hmm._rows import add, max_plus_product, multiply, multiply_add, prefetch, product, row
from seqmine.runtime import kernel

NEGLIGIBLE = 1e-200
_FAINTEST = 1e-70
_RESCALE_BELOW = 1e-20
_SETTLED = 1e-13
# A table of more numbers outgrows the cache, so its rows are fetched this many steps ahead.
_CACHED, _AHEAD = 2**14, 16
BLOCK = 32  # steps whose expected transitions are summed in one matrix product


@kernel
def scaled_forward(
    hidden: np.ndarray,
    table: np.ndarray,
    index: np.ndarray,
    first: int,
    stop: int,
    origin: int,
    mask: int,
    watch: bool,
    alpha: np.ndarray,
    scale: np.ndarray,
) -> float:
    """The log-likelihood of the steps `first:stop`, of which there is at least one.

    `hidden` is the transition matrix with the start below it. Step t is kept in the row
    `(t - origin) & mask` of `alpha`, multiplied by `scale` in that row and all before it.
    With `watch`, a negligible prediction is a reason for doubt.
    """
    n, width = len(hidden) - 1, hidden.shape[1]
    before, level, total = row(hidden, n), 0.0, 1.0
    for t in range(first, stop):
        at = (t - origin) & mask
        now = row(alpha, at)
        if table.size > _CACHED:
            prefetch(row(table, index[min(t + _AHEAD, len(index) - 1)]))
        if t > first:
            product(before, n, row(hidden, 0), now, width)
            before = now
            if watch:
                for j in range(n):
                    if now[j] < NEGLIGIBLE:
                        return np.nan
        total = multiply(before, row(table, index[t]), now, width)
        factor = 1.0
        if total < _RESCALE_BELOW:
            if total < _FAINTEST:
                return np.nan
            factor = 1 / total
            for j in range(n):
                now[j] *= factor
            level += math.log(total)
            total = 1.0
        scale[at] = factor
        before = now
    return level + math.log(total)


@kernel
def forward_batch(
    hidden: np.ndarray,
    table: np.ndarray,
    index: np.ndarray,
    offsets: np.ndarray,
    mask: int,
    watch: bool,
    alpha: np.ndarray,
    scale: np.ndarray,
    out: np.ndarray,
) -> None:
    """Each sequence's log-likelihood. A `mask` of -1 keeps every step, and 1 only the last two."""
    for s in range(len(out)):
        if offsets[s] < offsets[s + 1]:
            out[s] = scaled_forward(
                hidden, table, index, offsets[s], offsets[s + 1], offsets[0], mask, watch,
                alpha, scale,
            )  # fmt: skip


@kernel
def expect_batch(
    hidden: np.ndarray,
    reverse: np.ndarray,
    end: np.ndarray,
    table: np.ndarray,
    index: np.ndarray,
    slot: np.ndarray,
    offsets: np.ndarray,
    alpha: np.ndarray,
    scale: np.ndarray,
    scratch: np.ndarray,
    moves: np.ndarray,
    emitted: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add the expected counts of all sequences whose entry in `out` is not NaN already.

    `moves` is shaped like `hidden`, `reverse` is the transposed transition matrix, and `end` weighs
    the last hidden state. Step t adds its posterior to `emitted[slot[t]]`. If a sequence turns out
    NaN, the counts are spoilt.
    """
    n, width = len(hidden) - 1, hidden.shape[1]
    beta, spare = row(scratch, BLOCK), row(scratch, BLOCK + 1)
    sources = np.empty((n, BLOCK))
    # With plain constants, Numba would compile the forward pass a second time.
    everything: Any = np.int64(-1)
    watch: Any = np.bool_(False)
    filled = 0
    for s in range(len(out)):
        first, stop = offsets[s], offsets[s + 1]
        if first == stop or math.isnan(out[s]):
            continue
        out[s] = scaled_forward(
            hidden, table, index, first, stop, first, everything, watch, alpha, scale
        )
        if math.isnan(out[s]):
            continue
        total = 0.0
        for j in range(n):
            total += alpha[stop - first - 1, j] * end[j]
        for j in range(n):
            beta[j] = end[j] / total
        for at in range(stop - first - 1, -1, -1):
            if table.size > _CACHED:
                soon = first + at - _AHEAD if at >= _AHEAD else min(stop + at, len(index) - 1)
                prefetch(row(table, index[soon]))
                prefetch(row(emitted, slot[soon]))
            multiply_add(row(alpha, at), beta, row(emitted, slot[first + at]), width)
            if at == 0:
                multiply_add(row(alpha, 0), beta, row(moves, n), width)
                break
            if scale[at] != 1:
                for j in range(n):
                    beta[j] *= scale[at]
            target = row(scratch, filled)
            if multiply(beta, row(table, index[first + at]), target, width) > 1 / NEGLIGIBLE:
                out[s] = np.nan
                break
            product(target, n, row(reverse, 0), beta, width)
            before = row(alpha, at - 1)
            for i in range(n):
                row(sources, i)[filled] = before[i]
            filled += 1
            if filled == BLOCK:
                for i in range(n):
                    product(row(sources, i), BLOCK, row(scratch, 0), spare, width)
                    multiply_add(spare, row(hidden, i), row(moves, i), width)
                filled = 0
    for i in range(n):
        product(row(sources, i), filled, row(scratch, 0), spare, width)
        multiply_add(spare, row(hidden, i), row(moves, i), width)


@kernel
def settle(moves: np.ndarray, table: np.ndarray, index: np.ndarray, out: np.ndarray) -> bool:
    """Whether the steps of `index`, nearest first, fix the weights of the nearest's hidden states.

    Row i of `paths` has those weights if the hidden state beyond the steps so far is i. Once all
    rows are in proportion, nothing beyond can matter, and `out` has the weights, which sum to 1.
    """
    n, width = moves.shape
    paths, longer, weights = np.zeros((n, width)), np.zeros((n, width)), np.zeros((1, width))
    for i in range(n):
        paths[i, i] = 1.0
    for t in range(len(index)):
        for i in range(n):
            multiply(row(moves, i), row(table, index[t]), row(weights, 0), width)
            product(row(weights, 0), n, row(paths, 0), row(longer, i), width)
        paths, longer = longer, paths
        top, settled = 0.0, True
        for i in range(n):
            total = 0.0
            for j in range(n):
                total += paths[i, j]
            top = max(top, total)
            for j in range(n if settled else 0):
                share = paths[i, j] / total
                out[j] = share if i == 0 else out[j]
                settled &= abs(share - out[j]) <= _SETTLED * share + _FAINTEST**2
        if top < _FAINTEST:
            return False
        if settled:
            return True
        if top < _RESCALE_BELOW or top > 1 / _RESCALE_BELOW:
            for i in range(n):
                for j in range(n):
                    paths[i, j] /= top
    return False


@kernel
def viterbi_batch(
    log_hidden: np.ndarray,
    log_reverse: np.ndarray,
    log_table: np.ndarray,
    index: np.ndarray,
    offsets: np.ndarray,
    delta: np.ndarray,
    path: np.ndarray,
    out: np.ndarray,
) -> None:
    """The best path of each sequence, and its log probability. The lowest state wins a tie.

    No pointers are kept: the way back finds the one predecessor that it needs.
    """
    n, width = len(log_hidden) - 1, log_hidden.shape[1]
    for s in range(len(out)):
        first, length = offsets[s], offsets[s + 1] - offsets[s]
        if length == 0:
            continue
        add(row(log_hidden, n), row(log_table, index[first]), row(delta, 0), width)
        for t in range(1, length):
            now = row(delta, t)
            max_plus_product(row(delta, t - 1), n, row(log_hidden, 0), now, width)
            add(now, row(log_table, index[first + t]), now, width)
        state = 0
        for t in range(length - 1, -1, -1):
            now = row(delta, t)
            if t < length - 1:
                add(now, row(log_reverse, state), now, width)
            best, state = now[0], 0
            for j in range(1, n):
                better = now[j] > best
                state += (j - state) * better
                best = max(best, now[j])
            path[first + t] = state
            if t == length - 1:
                out[s] = best


@kernel
def log_predict(
    hidden: np.ndarray,
    log_hidden: np.ndarray,
    log_likelihoods: np.ndarray,
    offsets: np.ndarray,
    predicted: np.ndarray,
    level: np.ndarray,
    out: np.ndarray,
) -> None:
    """The forward pass in log space: ln P(state at t, steps before t) = predicted[t] + level[t]."""
    n = len(hidden) - 1
    joint, share = np.empty(n), np.empty(n)
    for s in range(len(out)):
        height, total = 0.0, 1.0
        for t in range(offsets[s], offsets[s + 1]):
            for j in range(n):
                if t == offsets[s]:
                    predicted[t, j] = log_hidden[n, j]
                    continue
                plain = 0.0
                for i in range(n):
                    plain += share[i] * hidden[i, j]
                if plain >= NEGLIGIBLE:
                    predicted[t, j] = math.log(plain)
                    continue
                top, plain = -np.inf, 0.0
                for i in range(n):
                    top = max(top, joint[i] + log_hidden[i, j])
                for i in range(n):
                    if joint[i] + log_hidden[i, j] > top - 40:  # e^-40 is lost to rounding
                        plain += math.exp(joint[i] + log_hidden[i, j] - top)
                predicted[t, j] = top + math.log(plain)
            level[t], top, total = height, -np.inf, 0.0
            for j in range(n):
                joint[j] = predicted[t, j] + log_likelihoods[t, j]
                top = max(top, joint[j])
            height += top
            for j in range(n):
                joint[j] -= top if top > -np.inf else 0.0
                share[j] = math.exp(joint[j])
                total += share[j]
        out[s] = height + math.log(total)


@kernel
def add_log_moves(
    log_hidden: np.ndarray,
    joint: np.ndarray,
    posterior: np.ndarray,
    later: np.ndarray,
    moves: np.ndarray,
) -> None:
    """Share out the posterior of each step in `later` among the states of the step before it."""
    n = len(log_hidden) - 1
    share = np.empty(n)
    for t in later:
        for j in range(n):
            if posterior[t, j] == 0:
                continue
            top, total = -np.inf, 0.0
            for i in range(n):
                top = max(top, joint[t - 1, i] + log_hidden[i, j])
            for i in range(n):
                share[i] = math.exp(joint[t - 1, i] + log_hidden[i, j] - top)
                total += share[i]
            for i in range(n):
                moves[i, j] += posterior[t, j] * share[i] / total
