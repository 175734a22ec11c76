"""The loops of inference. The likelihoods of step t are the row `table[index[t]]`.

The scaled kernels are fast, but lose a state whose probability underflows. They notice when that
could matter, and then give NaN for the sequence, which the kernels in log space take over.
Underflow drops less than 1e-307 at a time, so it is harmless while each step keeps a total above
`FAINTEST`, and either no predicted state is below `NEGLIGIBLE` or no backward weight is above
1 / `NEGLIGIBLE`.
"""

import math
from typing import Any

import numpy as np

from seqmine.hmm._rows import argmax_of_sum, max_plus, multiply, multiply_add, product
from seqmine.runtime import kernel

NEGLIGIBLE = 1e-200
FAINTEST = 1e-70
_RESCALE_BELOW = 1e-20  # Rescaling only now and then saves a division and a logarithm per step.
_SETTLED = 1e-13  # a relative difference just above the rounding of a few hundred steps
BLOCK = 64  # steps whose expected transitions are summed in one matrix product


@kernel(_nrt=False)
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
    n = len(hidden) - 1
    before, level, total = hidden[n], 0.0, 1.0
    for t in range(first, stop):
        at = (t - origin) & mask
        now = alpha[at]
        if t > first:
            product(before, n, hidden, now)
            before = now
            if watch:
                for j in range(n):
                    if now[j] < NEGLIGIBLE:
                        return np.nan
        total = multiply(before, table[index[t]], now)
        factor = 1.0
        if total < _RESCALE_BELOW:
            if total < FAINTEST:
                return np.nan
            factor = 1 / total
            for j in range(n):
                now[j] *= factor
            level += math.log(total)
            total = 1.0
        scale[at] = factor
        before = now
    return level + math.log(total)


@kernel(_nrt=False)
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


@kernel(_nrt=False)
def expect_batch(
    hidden: np.ndarray,
    reverse: np.ndarray,
    end: np.ndarray,
    table: np.ndarray,
    index: np.ndarray,
    slot: np.ndarray,
    weights: np.ndarray,
    offsets: np.ndarray,
    alpha: np.ndarray,
    scale: np.ndarray,
    scratch: np.ndarray,
    sources: np.ndarray,
    moves: np.ndarray,
    emitted: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add the expected counts of all sequences whose entry in `out` is not NaN already.

    `moves` is shaped like `hidden`, `reverse` is the transposed transition matrix, and `end` weighs
    the last hidden state. Step t adds its posterior to `emitted[slot[t]]`. If a sequence turns out
    NaN, the counts are spoilt. All counts are linear in beta, so a sequence's weight scales that.
    """
    n = len(hidden) - 1
    beta, spare = scratch[BLOCK], scratch[BLOCK + 1]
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
            beta[j] = weights[s] * end[j] / total
        for at in range(stop - first - 1, -1, -1):
            multiply_add(alpha[at], beta, emitted[slot[first + at]])
            if at == 0:
                multiply_add(alpha[0], beta, moves[n])
                break
            if scale[at] != 1:
                for j in range(n):
                    beta[j] *= scale[at]
            target = scratch[filled]
            if multiply(beta, table[index[first + at]], target) > 1 / NEGLIGIBLE:
                out[s] = np.nan
                break
            product(target, n, reverse, beta)
            before = alpha[at - 1]
            for i in range(n):
                sources[i, filled] = before[i]
            filled += 1
            if filled == BLOCK:
                for i in range(n):
                    product(sources[i], BLOCK, scratch, spare)
                    multiply_add(spare, hidden[i], moves[i])
                filled = 0
    for i in range(n):
        product(sources[i], filled, scratch, spare)
        multiply_add(spare, hidden[i], moves[i])


@kernel
def settle(moves: np.ndarray, table: np.ndarray, index: np.ndarray, out: np.ndarray) -> bool:
    """Whether the steps of `index`, nearest first, fix the weights of the nearest's hidden states.

    Row i of `paths` has those weights if the hidden state beyond the steps so far is i. Once all
    rows are in proportion, nothing beyond can matter, and `out` has the weights, which sum to 1.
    """
    n, width = moves.shape
    paths, longer, weights = np.zeros((n, width)), np.zeros((n, width)), np.zeros(width)
    for i in range(n):
        paths[i, i] = 1.0
    for t in range(len(index)):
        for i in range(n):
            multiply(moves[i], table[index[t]], weights)
            product(weights, n, paths, longer[i])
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
                settled &= abs(share - out[j]) <= _SETTLED * share + FAINTEST**2
        if top < FAINTEST:
            return False
        if settled:
            return True
        if top < _RESCALE_BELOW or top > 1 / _RESCALE_BELOW:
            for i in range(n):
                for j in range(n):
                    paths[i, j] /= top
    return False


@kernel(_nrt=False)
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

    No pointers are kept: the way back finds the one predecessor that it needs. `log_reverse` is the
    transposed transition matrix above a row of zeros, and is padded with -inf.
    """
    n = len(log_hidden) - 1
    for s in range(len(out)):
        first, length = offsets[s], offsets[s + 1] - offsets[s]
        if length == 0:
            continue
        for j in range(n):
            delta[0, j] = log_hidden[n, j] + log_table[index[first], j]
        for t in range(length - 1):
            max_plus(
                delta[t], n, log_hidden, log_table[np.uint32(index[first + t + 1])], delta[t + 1]
            )
        state = argmax_of_sum(delta[length - 1], log_reverse[n])
        path[first + length - 1], out[s] = state, delta[length - 1, state]
        for t in range(length - 2, -1, -1):
            state = argmax_of_sum(delta[t], log_reverse[state])
            path[first + t] = state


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
