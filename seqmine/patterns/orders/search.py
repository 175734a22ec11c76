"""Mine the closed partial orders of Casas-Garriga (2005)."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from seqmine.data import Alphabet, AnyData, Data, Label, Sequences, placed
from seqmine.data.partitions import derived
from seqmine.data.weighting import refuse_weights
from seqmine.errors import InputError, as_list, whole_number
from seqmine.patterns.budget import Outgrown, TooManyPatterns
from seqmine.patterns.constraints import Limits, Options, least_support
from seqmine.patterns.orders.dag import Path, items_of, maximal_paths
from seqmine.patterns.orders.lattice import Lattice, TooManySets, TooMuchWork, Walk
from seqmine.patterns.orders.progress import Tracker
from seqmine.patterns.orders.results import PartialOrder, PartialOrders
from seqmine.patterns.query import Query, searchable
from seqmine.patterns.results import Patterns
from seqmine.patterns.search import closed

# The work grows as orders × patterns, so both limits are lower than that of a pattern search.
MAX_ORDERS, _MAX_PATTERNS = 100_000, 200_000
_MOST_OCCURRENCES = (
    10**8
)  # pairs of a pattern and a sequence that holds it; each takes some 20 bytes
_OCCURRENCES_PER_PART = 10**7
_TRIAL_ORDERS, _TRIAL_WORK = 2000, 1 / 32  # the budget of the searches for a support that fits


def partial_orders(
    data: AnyData,
    min_count: int | None = None,
    *,
    min_fraction: float | None = None,
    max_length: int | None = None,
    excluded: Iterable[Label] = (),
    spells: bool | None = None,
    max_orders: int = MAX_ORDERS,
    max_patterns: int = _MAX_PATTERNS,
    max_work: int | None = None,
    client: Any = None,
) -> PartialOrders:
    """All closed partial orders that enough sequences support.

    An order is closed if it holds every pattern that its supporting sequences share.

    Parameters
    ----------
    data : Sequences or Scan
        The sequences.
    min_count : int, optional
        The fewest sequences that hold all paths of an order.
    min_fraction : float, optional
        The same as a share, above 0 and up to 1. Give one of the two.
    max_length : int, optional
        The most items in a path.
    excluded : list of labels
        Items that no order has.
    spells : bool, optional
        Whether a run of one state counts as one event, as it does in a panel by default.
    max_orders : int
        The most orders.
    max_patterns : int
        The most closed patterns, of which the orders are made.
    max_work : int, optional
        The most steps for their search, and for the walk of the lattice.
    client : distributed.Client, optional
        A Dask cluster to search on. The result is the same.

    Returns
    -------
    PartialOrders
        By falling support, with the edges of their lattice.

    Raises
    ------
    TooManyPatterns
        Past any of the three budgets. It suggests a support that fits.

    Examples
    --------
    >>> from seqmine import Sequences
    >>> data = Sequences.from_lists(["abcd", "bcda", "bcad"])
    >>> partial_orders(data, min_count=3)[0]
    <PartialOrder (b → c → d) ∥ a: support 3>
    """
    data = searchable(data, client, spells)
    support = least_support(data, min_count, min_fraction)
    most = whole_number("max_orders", max_orders, 1)
    options = Options(
        max_length=max_length, excluded=excluded, max_patterns=max_patterns, max_work=max_work
    )
    request = _Request.of(data, client, options)
    try:
        return request.orders(support, most)
    except TooManySets:
        problem = f"There are more than {most:,} closed partial orders"
        remedy = "raise max_orders"
    except TooMuchWork:
        problem = "The lattice of closed partial orders outgrows its budget"
        remedy = "raise max_work"
    except Outgrown:
        problem = "The closed patterns, of which orders are made, outgrow their budget"
        remedy = "raise max_patterns and max_work"
    except _TooManyOccurrences:
        problem = f"The closed patterns' supports add up to more than {request.most_occurrences:,}"
        remedy = "mine a sample"
    fitting = _lowest_fitting(request, support, min(most, _TRIAL_ORDERS))
    advice = (
        f"Try min_count={fitting.min_count}, which gives {len(fitting):,}. Or"
        if fitting
        else "Try to"
    )
    raise TooManyPatterns(
        f"{problem} at a support of {support:,}. "
        f"{advice} set max_length, exclude some states, or {remedy}.",
        fitting.min_count if fitting else None,
    )


def top_orders(
    data: AnyData,
    most: int = 1000,
    *,
    max_length: int | None = None,
    excluded: Iterable[Label] = (),
    spells: bool | None = None,
    max_patterns: int = _MAX_PATTERNS,
    max_work: int | None = None,
    client: Any = None,
) -> PartialOrders:
    """The closed partial orders at about the lowest support, from 2 up, that gives at most `most`.

    It runs several searches, each with a small part of `max_work`.

    Parameters
    ----------
    data : Sequences or Scan
        The sequences.
    most : int
        The most orders.
    max_length, excluded, spells, max_patterns, max_work, client
        As for `partial_orders`.

    Returns
    -------
    PartialOrders
        Their `min_count` is the support that was chosen.

    Examples
    --------
    >>> from seqmine import Sequences
    >>> data = Sequences.from_lists(["abcd", "bcda", "bcad"])
    >>> top_orders(data, 1).min_count
    3
    """
    data = searchable(data, client, spells)
    options = Options(
        max_length=max_length, excluded=excluded, max_patterns=max_patterns, max_work=max_work
    )
    request = _Request.of(data, client, options)
    found = _lowest_fitting(request, min(len(data) - 1, 1), whole_number("most", most, 1))
    if found is None:
        raise TooManyPatterns(
            f"No support was found that gives at most {most:,} closed partial orders in a short "
            "search. Set max_length, exclude some states, or give a support."
        )
    return found


def closure(
    data: AnyData,
    patterns: Iterable[Iterable[Any]],
    *,
    spells: bool | None = None,
    client: Any = None,
) -> PartialOrder:
    """The closed partial order of the sequences that hold all these patterns.

    Parameters
    ----------
    data : Sequences or Scan
        The sequences.
    patterns : list of lists of labels
        A set within a pattern is an itemset.
    spells : bool, optional
        As for `partial_orders`.
    client : distributed.Client, optional
        A Dask cluster to search on. The result is the same.

    Returns
    -------
    PartialOrder
        It has every pattern that those sequences share.

    Examples
    --------
    >>> from seqmine import Sequences
    >>> data = Sequences.from_lists(["abcd", "bcda", "bcad"])
    >>> closure(data, [["a", "d"]])
    <PartialOrder (b → c → d) ∥ (a → d): support 2>
    """
    refuse_weights(data := searchable(data, client, spells), "Finding partial orders")
    patterns, states = as_list(patterns), Alphabet(data.states)
    if any(isinstance(each, str) and each[1:] and each in states.texts for each in patterns):
        raise InputError(f"Give a list of labels for each pattern, as in {[patterns]}.")
    paths = maximal_paths(patterns)
    for item in (item for path in paths for step in path for item in items_of(step)):
        states.code(item)
    supporting = derived(data, _supporting, paths)
    if not len(supporting):
        raise InputError("No sequence holds all of these patterns, so they have no closure.")
    shared = closed(supporting, len(supporting), spells=False, client=client)
    shared = shared[np.argsort(-shared.lengths, kind="stable")]
    return PartialOrder(tuple(pattern.items for pattern in shared), len(supporting), data)


class _TooManyOccurrences(Exception):
    """The table of which sequences hold which patterns would not fit into memory."""


@dataclass(frozen=True)
class _Request:
    patterns: Query
    counted: Data  # the same data, in the place where its sets of sequences are counted

    @classmethod
    def of(cls, data: Data, client: Any, options: Options) -> _Request:
        refuse_weights(data, "Finding partial orders")
        query = Query.of(data, client, "closed", options)
        return cls(query, placed(data, client))

    def orders(self, support: int, max_orders: int) -> PartialOrders:
        query, answer = self.patterns, self.patterns.answer(support)
        if answer.supports.sum() > self.most_occurrences:
            raise _TooManyOccurrences
        largest_first = np.argsort(-answer.patterns.lengths, kind="stable")
        patterns = Patterns(query.data, "closed", support, Limits(), answer, largest_first)
        if not patterns:
            return PartialOrders(patterns, Lattice.empty())
        return PartialOrders(
            patterns, Walk(patterns, self.counted, max_orders, query.max_work).run()
        )

    @property
    def most_occurrences(self) -> int:
        return max(_MOST_OCCURRENCES, _OCCURRENCES_PER_PART * len(self.counted.parts))


def _supporting(part: Sequences, paths: tuple[Path, ...]) -> Sequences:
    return part.take(Tracker(part).supporting(paths))


def _lowest_fitting(request: _Request, too_low: int, most: int) -> PartialOrders | None:
    """Bisect with small searches, until the support is known to within 2%."""
    query = request.patterns
    work, patterns = int(query.max_work * _TRIAL_WORK) + 1, 10 * max(most, 1000)
    small = replace(query, max_patterns=min(query.max_patterns, patterns), max_work=work)
    trial = replace(request, patterns=small)
    low, high, best = too_low, len(query.data) + 1, None
    while high - low > (max(1, 0.02 * low) if best else 1):
        middle = max(round((low * high) ** 0.5), low + 1)
        try:
            best, high = trial.orders(middle, most), middle
        except TooManySets, TooMuchWork, Outgrown, _TooManyOccurrences:
            low = middle
    return best
