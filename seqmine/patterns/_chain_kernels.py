"""Kernels for what a first-order chain leads one to expect."""

import numpy as np

from seqmine.runtime import kernel

_WIDE, _TRIES = 64, 40  # targets beyond which a step is first sought by rejection, so many times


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
def _accepted(
    running: np.ndarray, targets: np.ndarray, ending: np.ndarray, rng: np.random.Generator
) -> int:
    """A target drawn by the `running` sums of a row, and kept with its chance to end. Or -1."""
    for _ in range(_TRIES):
        mark = running[0] + rng.random() * (running[-1] - running[0])
        target = int(targets[np.searchsorted(running[1:-1], mark, "right")])
        if rng.random() < ending[target]:
            return target
    return -1


@kernel
def draw_walks(
    row_offsets: np.ndarray,
    targets: np.ndarray,
    probabilities: np.ndarray,
    endings: np.ndarray,
    offsets: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Walks of given lengths from the last state, which stands for the start.

    A step weighs each target by `endings[m]`: its chance to end after the `m` steps that are
    left, scaled to at most 1. The last row serves for all larger `m`. Where that leaves no target,
    it starts anew.
    """
    start, out = len(row_offsets) - 2, np.empty(offsets[-1], np.int32)
    running = np.append(0.0, np.cumsum(probabilities))
    for walk in range(len(offsets) - 1):
        state = start
        for event in range(offsets[walk], offsets[walk + 1]):
            ending = endings[min(offsets[walk + 1] - 1 - event, len(endings) - 1)]
            if row_offsets[state] == row_offsets[state + 1]:
                state = start
            first, stop, total = row_offsets[state], row_offsets[state + 1], 0.0
            if stop - first > _WIDE:
                state = _accepted(running[first : stop + 1], targets[first:stop], ending, rng)
                if state >= 0:
                    out[event] = state
                    continue
            for at in range(first, stop):
                total += probabilities[at] * ending[targets[at]]
            left = rng.random() * (total if total else 1.0)
            for at in range(first, stop):
                state = targets[at]
                left -= probabilities[at] * (ending[state] if total else 1.0)
                if left < 0:
                    break
            out[event] = state
    return out
