"""An order as a formula or in words, with what its paths share written once."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from seqmine.data import Label, text
from seqmine.data.labels import listed, quoted
from seqmine.patterns.orders.dag import Path, items_of

ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth")


def formula(paths: Sequence[Path]) -> str:
    """A few short paths as one expression. Steps joined by "and" come in any order.

    >>> formula(["abd", "acd", "e"])
    '(a → (b and c) → d) and e'
    """
    if len(parts := _series(paths)) > 1:
        return " → ".join(f"({formula(p)})" if len(p) > 1 else formula(p) for p in parts)
    if len(paths) == 1:
        return text(paths[0][0])
    return " and ".join(
        f"({formula(g)})" if len(g[0]) > 1 else formula(g) for g in _branches(paths)
    )


def in_words(paths: Sequence[Path]) -> str:
    """The same, to follow "has had".

    >>> in_words(["aabd", "aacd"])
    '“a” (twice), then both “b” and “c”, then “d”'
    """
    if len(parts := _series(paths)) > 1:
        runs = ((words, len(list(run))) for words, run in groupby(map(in_words, parts)))
        return ", then ".join(
            words + {1: "", 2: " (twice)"}.get(n, f" ({n} times)") for words, n in runs
        )
    if len(paths) == 1:
        return step_in_words(paths[0][0])
    each = [w if ", " not in w else f"({w})" for w in map(in_words, _branches(paths))]
    return f"{'both' if len(each) == 2 else 'all of'} {listed(each, 'and')}"


def step_in_words(step: Label) -> str:
    """A state, or the items of an itemset."""
    return " with ".join(sorted(map(quoted, items_of(step))))


def _branches(paths: Sequence[Path]) -> list[list[Path]]:
    """The paths grouped by their first step or by their last, whichever gives fewer groups."""
    return min((_by_step(paths, 0), _by_step(paths, -1)), key=lambda g: (len(g) == 1, len(g)))


def _by_step(paths: Sequence[Path], place: int) -> list[list[Path]]:
    groups: dict[Label, list[Path]] = {}
    for path in paths:
        groups.setdefault(path[place], []).append(path)
    return list(groups.values())


def _series(paths: Sequence[Path]) -> list[Sequence[Path]]:
    """Sets of paths such that taking one from each in turn gives exactly `paths`."""
    for cut in _cuts(min(map(len, paths))):
        heads = list(dict.fromkeys(path[:cut] for path in paths))
        tails = list(dict.fromkeys(path[cut:] for path in paths))
        if len(heads) * len(tails) == len(paths):
            return [*_series(heads), *_series(tails)]
    return [paths]


def _cuts(length: int) -> Iterator[int]:
    for cut in range(1, length):
        yield from (cut, -cut)
