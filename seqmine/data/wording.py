"""Paths and shares in words."""

from collections.abc import Iterable
from itertools import groupby

from seqmine.data.labels import Label, text

_NEARLY_ALWAYS = 0.9  # From this rate on, exceptions say more: 97% against 99% hides 3% against 1%.


def arrows(path: Iterable[Label], most: int = 12) -> str:
    """A path in a line. A run of one state is written once, and a long path loses its middle.

    >>> arrows("abbbc"), arrows("abcdef", most=4)
    ('a → b ×3 → c', 'a → b → … → e → f')
    """
    return " → ".join(runs(path, most)) or "(no events)"


def runs(path: Iterable[Label], most: int = 12) -> list[str]:
    """The parts that `arrows` joins."""
    lengths = [(name, len(list(run))) for name, run in groupby(map(text, path))]
    names = [name if n == 1 else f"{name} ×{n}" for name, n in lengths]
    return names if len(names) <= most else [*names[: most // 2], "…", *names[-(most // 2) :]]


def are_nearly_always(rate: float, other: float) -> bool:
    """Whether two rates are better told by their exceptions.

    >>> are_nearly_always(0.9, 0.99), are_nearly_always(0.89, 0.99)
    (True, False)
    """
    return bool(min(rate, other) >= _NEARLY_ALWAYS)


def percent(share: float) -> str:
    """A share with two digits, which reads as none or all only if it is.

    >>> percent(0.343), percent(0.05), percent(0.00012), percent(1e-9), percent(0.9999), percent(1)
    ('34%', '5%', '0.012%', 'under 0.001%', 'over 99%', '100%')
    """
    share = round(float(share), 12)  # Sums of weights miss 0 and 1 by rounding.
    if 0 < share < 1e-5:
        return "under 0.001%"
    if 0.995 <= share < 1:
        return "over 99%"
    return f"{share:.0%}" if share >= 0.0995 else f"{100 * share:.2g}%"


def two_rates(one: float, other: float) -> tuple[str, str]:
    """With enough digits to differ."""
    words = percent(one), percent(other)
    return words if words[0] != words[1] else (f"{one:.2%}", f"{other:.2%}")
