"""Match the rules of two consecutive windows by the similarity of their sides."""

from typing import NamedTuple

import numpy as np

from seqmine.data import flag, offsets_of, take_segments
from seqmine.errors import InputError
from seqmine.runtime import chunks
from seqmine_rules import _kernels
from seqmine_rules.association import Rules

# A match's kind indexes this: 2 for a similar antecedent, plus 1 for a similar consequent.
CHANGES = ("new", "unexpected conditional", "unexpected consequent", "emerging", "dead")
NEW, DEAD = 0, 4

_WORK_PER_CALL, _MOST_WORK = 10**7, 4 * 10**9


class Matches(NamedTuple):
    """Per rule, its best match in the other window or -1, with the similarity of each side."""

    other: np.ndarray
    kind: np.ndarray
    p: np.ndarray
    q: np.ndarray

    @classmethod
    def none(cls, n: int) -> Matches:
        return cls(np.full(n, -1), np.full(n, NEW), np.zeros(n), np.zeros(n))


def _tokens(rules: Rules) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each rule's items as `2 * item + side`, their offsets, and the sizes of both sides."""
    sides = np.column_stack(rules.splits[1:]).ravel()
    places, offsets = take_segments(rules.lattice.offsets, sides)
    sizes = np.diff(offsets)
    tokens = 2 * rules.lattice.items[places] + np.repeat(np.arange(len(sides)) & 1, sizes)
    return tokens, offsets[::2].copy(), sizes.reshape(-1, 2)


def match(earlier: Rules, later: Rules, least: tuple[float, float]) -> tuple[Matches, Matches]:
    """The later rules' predecessors, and the earlier rules' successors."""
    (old, old_offsets, old_sizes), new = _tokens(earlier), _tokens(later)
    counts = np.bincount(old, minlength=2 * len(earlier.lattice.states))
    work = offsets_of(counts[new[0]])[new[1]]
    if work[-1] > _MOST_WORK:
        raise InputError(
            f"Its {len(later):,} rules overlap too much with the {len(earlier):,} before them to "
            f"be matched. Raise {flag('min_count')}, or set {flag('max_length')}."
        )
    owners = np.repeat(np.arange(len(earlier)), np.diff(old_offsets))
    postings = owners[np.argsort(old, kind="stable")], offsets_of(counts), old_sizes
    back, forth = Matches.none(len(later)), Matches.none(len(earlier))
    scratch = np.zeros((len(earlier), 2), np.int32), np.empty(len(earlier) + 1, np.int64)
    for first, stop in chunks(work, _WORK_PER_CALL):
        _kernels.match_rules(new, postings, least, first, stop, back, forth, scratch)
    return back, forth
