"""Find subgroups: screen the attributes, search, choose, and test."""

import math
from collections.abc import Callable, Iterable
from copy import copy
from functools import partial
from typing import Any

import numpy as np

from seqmine.data import AnyData, Data, Sequences, in_memory, placed
from seqmine.data.weighting import (
    effective_weights,
    own_weights,
    refuse_weights,
    weighing_something,
)
from seqmine.errors import InputError, unknown, whole_number
from seqmine.evidence.cells import Cells, summed
from seqmine.runtime import progress
from seqmine.subgroups.conditions import CUTS, SearchSpace, why_nothing
from seqmine.subgroups.covers import Covers
from seqmine.subgroups.descriptions import Description, count_sides
from seqmine.subgroups.permutations import MOST, Permutations
from seqmine.subgroups.quality import Distance, Evidence, Quality
from seqmine.subgroups.result import Subgroup, Subgroups
from seqmine.subgroups.search import Search
from seqmine.subgroups.selection import Pick, best, notable
from seqmine.subgroups.varying_order import CRITERIA, VaryingOrder

MAX_DEPTH = 6  # Each description is checked against its 2^depth shorter forms.
MAX_CANDIDATES = 20_000_000  # Their conditions and qualities take about 500 MB.
_QUALITIES: dict[str, Quality] = {
    "evidence": Evidence(),
    "distance": Distance(),
    **{criterion: VaryingOrder(criterion) for criterion in CRITERIA},
}


def discover(
    data: AnyData,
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
    permutations: int | None = None,
    client: Any = None,
) -> Subgroups:
    """Find the subgroups, described by attributes, whose transitions differ most from the rest's.

    Parameters
    ----------
    data : Sequences or Scan
        Sequences with attributes or dates.
    depth : int
        The most conditions in a description.
    top_k : int
        How many subgroups.
    seed : int
        For the permutations.
    quality : {"evidence", "distance", "aic", "aicc", "bic"} or Quality
        The measure of how much a subgroup differs.
    search : {"beam", "exhaustive"}
        Whether to extend only the best descriptions at each depth, or all.
    width : int
        How many descriptions the beam extends.
    min_size : int or float, optional
        The fewest transitions in a subgroup and in the rest, or their least share. By default 1%,
        and no fewer than 10.
    attributes : list of str, optional
        Describe by these only. By default, all but identifiers and hindsight, which are set aside.
    ignore : list of str
        Don't describe by these.
    missing : bool
        Allow the condition "is missing".
    cuts : int
        The most cut points for a number.
    diverse : bool
        Leave out complements, near copies, and conditions that add nothing.
    permutations : int, optional
        For the p-values, the search is repeated on up to so many exchanges of whole units'
        attributes. 0 skips them. By default 99, and down to 19 where a search takes long; a p-value
        below what those can show is then extrapolated.
    client : distributed.Client, optional
        A Dask cluster to search on. The result is the same.

    Returns
    -------
    Subgroups
        The best first, and in `set_aside` the reason for each attribute that was not used.

    Examples
    --------
    >>> import seqmine as sm
    >>> paths = ["abab"] * 30 + ["aaba"] * 10
    >>> data = sm.Sequences.from_lists(paths, attributes={"plan": ["free"] * 30 + ["pro"] * 10})
    >>> print(discover(data, depth=1)[0].description)
    plan = pro
    """
    measure, strategy = _measure(quality), checked_search(search, depth, width)
    top_k, cuts = whole_number("top_k", top_k, 1), whole_number("cuts", cuts, 1)
    seed = whole_number("seed", seed)
    n_exchanges = MOST if permutations is None else whole_number("permutations", permutations)
    # Another measure may count on being prepared once, for all the transitions in memory.
    is_built_in = type(measure) in (Evidence, Distance, VaryingOrder)
    if client is not None and not is_built_in:
        raise InputError("A quality of your own needs sequences in memory. Leave out client=.")
    data = placed(data, client) if is_built_in else in_memory(data, "A quality of your own")
    if type(measure) not in (Evidence, Distance):
        refuse_weights(data, 'A quality other than "evidence" and "distance"')
    data = weighing_something(data)
    data.require_transitions("Finding subgroups")

    at_start = measure.whole_sequences
    space = SearchSpace.of(
        data, attributes, ignore, min_size, cuts, missing=missing, at_start=at_start
    )
    set_aside, least = space.set_aside, space.min_size
    if not space.conditions:
        return Subgroups((), measure.meaning, 0, set_aside, why_nothing(data, set_aside))
    _refuse_too_many(len(space.conditions), strategy)
    covers = Covers.of(data, space, measure.prepare(data))  # type: ignore[arg-type]

    found, n_rated = [], 0
    with progress("Searching for subgroups"):
        for rated in strategy.run(covers):
            found.append(notable(rated))
            n_rated += int(np.count_nonzero(rated.quality > -np.inf))
        picks = best(covers, found, top_k, diverse=diverse)
    if not picks:
        reason = "no description has a quality above 0"
        if not n_rated:
            reason = (
                f"no description leaves enough transitions on each side (min_size is {least:,})"
            )
        return Subgroups((), measure.meaning, n_rated, set_aside, reason)

    chances: list[Any] = [None] * len(picks)
    if n_exchanges:
        if permutations is None and is_built_in:  # Nothing is known of another measure's tail.
            test = Permutations.affordable(strategy, seed, covers, n_rated)
        else:
            test = Permutations(strategy, n_exchanges, seed)
        tested = [*best(covers, found, 1, diverse=False), *picks]
        chances = test.p_values(data, covers, tested)[1:].tolist()
    subgroups = _explained(data, covers, picks, chances)
    return Subgroups(subgroups, measure.meaning, n_rated, set_aside, weight=data.weight)


def _explained(
    data: Data, covers: Covers, picks: list[Pick], chances: list[float | None]
) -> tuple[Subgroup, ...]:
    """In memory, differences are counted on demand. A cluster may be gone by then."""
    descriptions = [covers.description(pick.members) for pick in picks]
    counts: list[Callable[[], list[Cells]]]
    if isinstance(data, Sequences):
        counts = [partial(count_sides, data, one, own_weights(data)) for one in descriptions]
    else:
        sides = data.parts.map(_count_each, descriptions, effective_weights(data))
        counts = [partial(copy, c) for c in sides.total(partial(_sum_each, len(data.alphabet)))]
    remarks = (covers.scorer.remark(covers.count(pick.members[None])[0]) for pick in picks)
    rows = zip(descriptions, picks, chances, remarks, counts, strict=True)
    return tuple(
        Subgroup(name, pick.size, pick.quality, p, remark, data.n_transitions, data.alphabet, count)
        for name, pick, p, remark, count in rows
    )


def _count_each(
    part: Sequences, descriptions: list[Description], weights: np.ndarray | None
) -> list[list[Cells]]:
    return [count_sides(part, description, weights) for description in descriptions]


def _sum_each(n_states: int, several: list[list[list[Cells]]]) -> list[list[Cells]]:
    return [
        [summed(n_states, list(cells)) for cells in zip(*sides, strict=True)]
        for sides in zip(*several, strict=True)
    ]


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
    levels = range(1, strategy.depth + 1)
    candidates = sum(math.comb(n_conditions, level) for level in levels)
    if strategy.width is not None:
        candidates = min(candidates, strategy.width * n_conditions * strategy.depth)
    if candidates > MAX_CANDIDATES:
        raise InputError(
            f"{n_conditions:,} conditions give up to {candidates:,} descriptions, and the limit is "
            f"{MAX_CANDIDATES:,}. Use a narrower beam, a lower depth or fewer attributes."
        )
