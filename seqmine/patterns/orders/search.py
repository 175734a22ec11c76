"""Mine the closed partial orders of Casas-Garriga (2005)."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from seqmine.data import Alphabet, Label, Sequences
from seqmine.errors import InputError, whole_number
from seqmine.patterns.budget import Outgrown, TooManyPatterns, default_work
from seqmine.patterns.constraints import constraints_of, least_support, require_sequences
from seqmine.patterns.orders.dag import items_of, maximal_paths
from seqmine.patterns.orders.lattice import Lattice, TooManySets, TooMuchWork, Walk
from seqmine.patterns.orders.progress import Tracker
from seqmine.patterns.orders.results import PartialOrder, PartialOrders
from seqmine.patterns.query import Query
from seqmine.patterns.results import Patterns
from seqmine.patterns.search import closed

MAX_ORDERS = 100_000
_MAX_PATTERNS = 200_000
_MOST_HOLDINGS = 10**8  # pairs of a pattern and a sequence that holds it; each takes some 20 bytes
_TRIAL_ORDERS, _TRIAL_WORK = 2000, 1 / 32  # the budget of the searches for a support that fits


def partial_orders(
    data: Sequences,
    min_count: int | None = None,
    *,
    min_fraction: float | None = None,
    max_length: int | None = None,
    excluded: Iterable[Label] = (),
    max_orders: int = MAX_ORDERS,
    max_patterns: int = _MAX_PATTERNS,
    max_work: int | None = None,
) -> PartialOrders:
    """All closed partial orders that `min_count` sequences support, or `min_fraction` of them.

    An order is closed if it holds every pattern that its supporting sequences share. Only patterns
    of up to `max_length` items, none of them `excluded`, are considered. `TooManyPatterns` is
    raised past `max_orders`, past `max_patterns` closed patterns, or if either their search or the
    walk of the lattice needs more than `max_work` steps.

    >>> data = Sequences.from_lists(["abcd", "bcda", "bcad"])
    >>> partial_orders(data, min_count=3)[0]
    <PartialOrder (b → c → d) ∥ a: support 3>
    """
    support = least_support(data, min_count, min_fraction)
    most = whole_number("max_orders", max_orders, 1)
    query = _query(data, max_length, excluded, max_patterns, max_work)
    try:
        return _orders(query, support, most)
    except TooManySets:
        problem = f"There are more than {most:,} closed partial orders"
        remedy = "raise max_orders"
    except TooMuchWork:
        problem = "The lattice of closed partial orders outgrows its budget"
        remedy = "raise max_work"
    except Outgrown:
        problem = "The closed patterns, of which orders are made, outgrow their budget"
        remedy = "raise max_patterns and max_work"
    except _TooManyHoldings:
        problem = f"The closed patterns' supports add up to more than {_MOST_HOLDINGS:,}"
        remedy = "mine a sample"
    fitting = _lowest_fitting(query, support, min(most, _TRIAL_ORDERS))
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
    data: Sequences,
    most: int = 1000,
    *,
    max_length: int | None = None,
    excluded: Iterable[Label] = (),
    max_patterns: int = _MAX_PATTERNS,
    max_work: int | None = None,
) -> PartialOrders:
    """The closed partial orders at about the lowest support, from 2 up, that gives at most `most`.

    It runs several searches, each with a small part of `max_work`.
    """
    require_sequences(data)
    query = _query(data, max_length, excluded, max_patterns, max_work)
    found = _lowest_fitting(query, min(len(data) - 1, 1), whole_number("most", most, 1))
    if found is None:
        raise TooManyPatterns(
            f"No support was found that gives at most {most:,} closed partial orders in a short "
            "search. Set max_length, exclude some states, or give a support."
        )
    return found


def closure(data: Sequences, patterns: Iterable[Iterable[Any]]) -> PartialOrder:
    """The closed partial order of the sequences that hold all these patterns.

    It has every pattern that those sequences share. A set within a pattern is an itemset.

    >>> closure(Sequences.from_lists(["abcd", "bcda", "bcad"]), [["a", "d"]])
    <PartialOrder (b → c → d) ∥ (a → d): support 2>
    """
    require_sequences(data)
    paths, states = maximal_paths(patterns), Alphabet(data.states)
    for item in (item for path in paths for step in path for item in items_of(step)):
        states.code(item)
    holders = Tracker(data).holders(paths)
    if not len(holders):
        raise InputError("No sequence holds all of these patterns, so they have no closure.")
    shared = closed(data.take(holders), len(holders))
    shared = shared[np.argsort(-shared.lengths, kind="stable")]
    return PartialOrder(tuple(pattern.items for pattern in shared), len(holders), data)


class _TooManyHoldings(Exception):
    """The table of which sequences hold which patterns would not fit into memory."""


def _query(
    data: Sequences,
    max_length: int | None,
    excluded: Iterable[Label],
    patterns: int,
    work: int | None,
) -> Query:
    constraints = constraints_of(data, {"max_length": max_length, "excluded": excluded})
    work = default_work(len(data.items)) if work is None else whole_number("max_work", work, 1)
    return Query.of(data, "closed", constraints, whole_number("max_patterns", patterns, 1), work)


def _orders(query: Query, support: int, most: int) -> PartialOrders:
    data, answer = query.data, query.answer(support)
    if answer.supports.sum() > _MOST_HOLDINGS:
        raise _TooManyHoldings
    largest_first = np.argsort(-answer.patterns.lengths, kind="stable")
    patterns = Patterns(data, "closed", support, query.constraints.limits, answer, largest_first)
    return PartialOrders(
        patterns, Walk(patterns, most, query.max_work).run() if patterns else Lattice.empty()
    )


def _lowest_fitting(query: Query, too_low: int, most: int) -> PartialOrders | None:
    """Bisect with small searches, until the support is known to within 2%."""
    work = int(query.max_work * _TRIAL_WORK) + 1
    trial = replace(
        query, max_patterns=min(query.max_patterns, 10 * max(most, 1000)), max_work=work
    )
    low, high, best = too_low, len(query.data) + 1, None
    while high - low > (max(1, 0.02 * low) if best else 1):
        middle = max(round((low * high) ** 0.5), low + 1)
        try:
            best, high = _orders(trial, middle, most), middle
        except (TooManySets, TooMuchWork, Outgrown, _TooManyHoldings):
            low = middle
    return best
