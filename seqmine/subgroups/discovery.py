"""Find subgroups: screen the attributes, search, choose, and test."""

from __future__ import annotations

import math
from collections.abc import Iterable
from numbers import Real

import numpy as np

from seqmine.data import Sequences
from seqmine.errors import InputError, unknown, whole_number
from seqmine.runtime import progress
from seqmine.subgroups.conditions import conditions_on
from seqmine.subgroups.covers import Covers
from seqmine.subgroups.descriptions import Condition
from seqmine.subgroups.features import Column, Feature
from seqmine.subgroups.permutations import p_values
from seqmine.subgroups.quality import Distance, Evidence, Quality
from seqmine.subgroups.result import Subgroup, Subgroups
from seqmine.subgroups.screening import screen
from seqmine.subgroups.search import Search
from seqmine.subgroups.selection import best, notable
from seqmine.subgroups.varying_order import CRITERIA, VaryingOrder

CUTS = 15
MAX_DEPTH = 6
MAX_CONDITIONS = 10_000
MAX_CANDIDATES = 20_000_000
_QUALITIES: dict[str, Quality] = {
    "evidence": Evidence(),
    "distance": Distance(),
    **{criterion: VaryingOrder(criterion) for criterion in CRITERIA},
}


def discover(
    data: Sequences,
    depth: int = 2,
    top_k: int = 10,
    seed: int = 0,
    *,
    quality: str | Quality = "evidence",
    search: str = "beam",
    width: int = 20,
    min_size: float | None = None,
    attributes: Iterable[str] | None = None,
    ignore: Iterable[str] = (),
    missing: bool = False,
    cuts: int = CUTS,
    diverse: bool = True,
    permutations: int = 99,
) -> Subgroups:
    """The `top_k` descriptions, of up to `depth` conditions, whose transitions differ most.

    `quality` is "evidence", "distance", "aic", "aicc", "bic" or a `Quality`, and `search` is
    "beam" (of this `width`) or "exhaustive". A subgroup and the rest each have at least
    `min_size` transitions: a number or a share, by default 1% and no fewer than 10.

    Identifiers and attributes that know the future are set aside, unless `attributes` names them.
    `missing` allows the condition "is missing", and a number gets at most `cuts` cut points.
    `diverse=False` keeps complements, near copies and conditions that add nothing.
    `p_value` comes from repeating the search on up to `permutations` exchanges of whole units.

    >>> import seqmine as sm
    >>> paths = ["abab"] * 30 + ["aaba"] * 10
    >>> data = sm.Sequences.from_lists(paths, attributes={"plan": ["free"] * 30 + ["pro"] * 10})
    >>> print(discover(data, depth=1)[0].description)
    plan = pro
    """
    if not isinstance(data, Sequences):
        raise InputError(f"data must be Sequences, not {type(data).__name__}. Use seqmine.read.")
    data.require_transitions("Finding subgroups")
    measure, strategy = _measure(quality), checked_search(search, depth, width)
    top_k, cuts = whole_number("top_k", top_k, 1), whole_number("cuts", cuts, 1)
    seed, permutations = whole_number("seed", seed), whole_number("permutations", permutations)
    least = least_size(data, min_size)

    columns, set_aside = screen(data, attributes, ignore, at_start=measure.whole_sequences)
    conditions = offered(columns, set_aside, cuts, least, missing)
    if not conditions:
        return Subgroups((), measure.meaning, 0, set_aside, why_nothing(data, set_aside))
    _refuse_too_many(len(conditions), strategy)
    covers = Covers.of(data, conditions, columns, measure.prepare(data), least)

    found, n_rated = [], 0
    with progress("Searching for subgroups"):
        for rated in strategy.run(covers):
            found.append(notable(rated))
            n_rated += np.count_nonzero(rated.quality > -np.inf)
        picks = best(covers, found, top_k, diverse=diverse)
    if not picks:
        reason = "no description has a quality above 0"
        if not n_rated:
            reason = (
                f"no description leaves enough transitions on each side (min_size is {least:,})"
            )
        return Subgroups((), measure.meaning, int(n_rated), set_aside, reason)

    chances = [None] * len(picks)
    if permutations:
        qualities = np.array([pick.quality for pick in picks])
        chances = p_values(data, covers, strategy, qualities, permutations, seed).tolist()
    subgroups = tuple(
        Subgroup(
            covers.description(pick.members),
            pick.size,
            pick.quality,
            chance,
            covers.scorer.remark(covers.count(pick.members[None])[0]),
            data,
        )
        for pick, chance in zip(picks, chances, strict=True)
    )
    return Subgroups(subgroups, measure.meaning, int(n_rated), set_aside)


def least_size(data: Sequences, min_size: float | None = None) -> int:
    if min_size is None:
        return max(10, math.ceil(data.n_transitions / 100))
    if isinstance(min_size, Real) and 0 < min_size < 1:
        return math.ceil(min_size * data.n_transitions)
    if isinstance(min_size, Real) and min_size >= 1 and min_size % 1 == 0:
        return int(min_size)
    raise InputError(
        f"min_size must be a number of transitions or a share between 0 and 1, not {min_size!r}."
    )


def offered(
    columns: dict[Feature, Column],
    set_aside: dict[str, str],
    cuts: int,
    min_size: int,
    missing: bool = False,
) -> list[Condition]:
    """The conditions on all features. An attribute that yields none joins `set_aside`."""
    conditions: list[Condition] = []
    for feature, column in columns.items():
        found = conditions_on(feature, column, cuts=cuts, min_size=min_size, missing=missing)
        conditions += found
        if not found and feature.attribute is not None and not feature.part:
            rare = f"none of its values has {min_size:,} transitions"
            set_aside[feature.name] = rare if column.n_distinct > 1 else "it has only one value"
    return conditions


def why_nothing(data: Sequences, set_aside: dict[str, str]) -> str:
    if set_aside:
        return "every attribute is set aside"
    if data.attributes:
        return "no attribute is left to describe subgroups by"
    return "the data has no attributes to describe subgroups by"


def _measure(quality: str | Quality) -> Quality:
    if isinstance(quality, Quality):
        return quality
    if not isinstance(quality, str) or quality.lower() not in _QUALITIES:
        raise unknown("quality measure", quality, _QUALITIES)
    return _QUALITIES[quality.lower()]


def checked_search(search: str, depth: int, width: int) -> Search:
    if search not in ("beam", "exhaustive"):
        raise unknown("search", search, ("beam", "exhaustive"))
    depth, width = whole_number("depth", depth, 1), whole_number("width", width, 1)
    if depth > MAX_DEPTH:
        raise InputError(f"depth can be at most {MAX_DEPTH}, not {depth}.")
    return Search(depth, width if search == "beam" else None)


def _refuse_too_many(n_conditions: int, strategy: Search) -> None:
    if n_conditions > MAX_CONDITIONS:
        raise InputError(
            f"The attributes give {n_conditions:,} conditions, and the limit is "
            f"{MAX_CONDITIONS:,}. Name fewer attributes, lower cuts, or raise min_size."
        )
    levels = range(1, strategy.depth + 1)
    candidates = sum(math.comb(n_conditions, level) for level in levels)
    if strategy.width is not None:
        candidates = min(candidates, strategy.width * n_conditions * strategy.depth)
    if candidates > MAX_CANDIDATES:
        raise InputError(
            f"{n_conditions:,} conditions give up to {candidates:,} descriptions, and the limit is "
            f"{MAX_CANDIDATES:,}. Use a narrower beam, a lower depth or fewer attributes."
        )
