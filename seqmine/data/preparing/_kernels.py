import numpy as np

from seqmine.runtime import kernel


@kernel
def follow_back(
    back: np.ndarray, offsets: np.ndarray, shown: np.ndarray, stack: np.ndarray, stays: np.ndarray
) -> None:
    """Replay a browser's history.

    `shown` gets, per event, the event whose page is on the screen after it, or -1 for a back
    click with nothing to return to. `stays` marks the visits that no back click undoes.
    """
    for sequence in range(len(offsets) - 1):
        depth = 0
        for event in range(offsets[sequence], offsets[sequence + 1]):
            if not back[event]:
                stack[depth] = event
                depth += 1
                shown[event] = event
            elif depth > 1:
                depth -= 1
                shown[event] = stack[depth - 1]
            else:
                shown[event] = -1
        for level in range(depth):
            stays[stack[level]] = True
