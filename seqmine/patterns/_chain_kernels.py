"""Kernels for what a first-order chain leads one to expect."""

import numpy as np

from seqmine.runtime import kernel


@kernel(fastmath={"reassoc", "contract"})
def expected_supports(
    pairs: np.ndarray,
    offsets: np.ndarray,
    shared: np.ndarray,
    lasts: np.ndarray,
    passages: np.ndarray,
    rest: np.ndarray,
) -> np.ndarray:
    """Convolve the passage times of each pattern's steps, and weigh them by what may follow.

    `reached[d, t]` is the probability that the leftmost match of the first `d` items ends at time
    `t`. A pattern reuses the rows of the `shared` items that the one before starts with too.
    """
    horizon, deepest = passages.shape[1], 0
    for pattern in range(len(lasts)):
        deepest = max(deepest, offsets[pattern + 1] - offsets[pattern])
    reached = np.zeros((deepest + 1, horizon))
    reached[0, 0] = 1.0
    out = np.zeros(len(lasts))
    for pattern in range(len(lasts)):
        begin, length = offsets[pattern], offsets[pattern + 1] - offsets[pattern]
        for depth in range(shared[pattern], length):
            passage, row = passages[pairs[begin + depth]], reached[depth + 1]
            for time in range(horizon):
                row[time] = 0.0
            for time in range(depth, horizon):
                weight, later = reached[depth, time], row[time:]
                for wait in range(len(later)):
                    later[wait] += weight * passage[wait]
        for time in range(horizon):
            out[pattern] += reached[length, time] * rest[lasts[pattern], time]
    return out


@kernel
def draw_walks(
    row_offsets: np.ndarray,
    targets: np.ndarray,
    probabilities: np.ndarray,
    endings: np.ndarray,
    offsets: np.ndarray,
    uniforms: np.ndarray,
) -> np.ndarray:
    """Walks of given lengths from the last state, which stands for the start.

    A step weighs each target by `endings[m]`: its chance to end after the `m` steps that are
    left. The last row serves for all larger `m`. Where that leaves no target, it starts anew.
    """
    start, out = len(row_offsets) - 2, np.empty(len(uniforms), np.int32)
    for walk in range(len(offsets) - 1):
        state = start
        for event in range(offsets[walk], offsets[walk + 1]):
            ending = endings[min(offsets[walk + 1] - 1 - event, len(endings) - 1)]
            if row_offsets[state] == row_offsets[state + 1]:
                state = start
            first, stop, total = row_offsets[state], row_offsets[state + 1], 0.0
            for at in range(first, stop):
                total += probabilities[at] * ending[targets[at]]
            left = uniforms[event] * (total if total else 1.0)
            for at in range(first, stop):
                state = targets[at]
                left -= probabilities[at] * (ending[state] if total else 1.0)
                if left < 0:
                    break
            out[event] = state
    return out
