"""Follow each sequence's history."""

import numpy as np

from seqmine.runtime import kernel


@kernel
def find_leaders(
    offsets: np.ndarray,
    item_offsets: np.ndarray,
    items: np.ndarray,
    starts: np.ndarray,
    categories: np.ndarray,
    tie: int,
    leaders: np.ndarray,
) -> None:
    """Per event, the category that its sequence has had most often up to there, or `tie`.

    A state's categories are `categories[starts[state]:starts[state + 1]]`, each below `tie`.
    """
    seen, owner = np.zeros(tie, np.int64), np.full(tie, -1)
    for sequence in range(len(offsets) - 1):
        most, leader = 0, tie
        for event in range(offsets[sequence], offsets[sequence + 1]):
            for state in items[item_offsets[event] : item_offsets[event + 1]]:
                for category in categories[starts[state] : starts[state + 1]]:
                    count = seen[category] + 1 if owner[category] == sequence else 1
                    seen[category], owner[category] = count, sequence
                    if count > most:
                        most, leader = int(count), category
                    elif count == most:
                        leader = tie
            leaders[event] = leader
