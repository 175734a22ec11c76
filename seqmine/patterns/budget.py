"""What a search may spend, and the error when that is not enough."""

from typing import NamedTuple

from seqmine.errors import InputError

MAX_PATTERNS = 1_000_000
# A step is about one look at one item, so this is some ten seconds of one core.
_MAX_WORK, _MAX_WORK_PER_ITEM, _MAX_WORK_PER_PATTERN = 10**10, 5_000, 10_000


class Allowance(NamedTuple):
    """With `first_only`, a search ends without an error once it has its first `candidates`."""

    candidates: int
    work: int
    first_only: bool = False


class TooManyPatterns(InputError):
    """A search outgrew its budget.

    `suggested_min_count` is a support that was tried and fits, or None where none was found.
    """

    def __init__(self, message: str, suggested_min_count: int | None = None) -> None:
        super().__init__(message)
        self.suggested_min_count = suggested_min_count


class Outgrown(Exception):
    """Ends a search from within. `patterns` says that there is no doubt about their number."""

    def __init__(self, *, patterns: bool = False) -> None:
        self.patterns = patterns


def default_work(n_items: int, max_patterns: int = MAX_PATTERNS) -> int:
    """The steps that a search may take in data with this many items."""
    return max(_MAX_WORK, _MAX_WORK_PER_ITEM * n_items, _MAX_WORK_PER_PATTERN * max_patterns)
