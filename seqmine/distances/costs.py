"""The costs of substitutions: from the rates of transition, or from the user's table."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import narwhals as nw
import numpy as np

from seqmine.data import Alphabet, Sequences, text
from seqmine.distances.memory import require_room
from seqmine.errors import InputError, counted, listing
from seqmine.io import read_table
from seqmine.io.layouts.wide import GAP
from seqmine.spells import transition_rates
from seqmine.spells.cells import MOST_CELLS

RATES = "transition_rates"
_ROUNDING = 1e-9  # Computed costs may miss symmetry by this share. They are then averaged.


def from_rates(data: Sequences, by_step: bool) -> tuple[np.ndarray, float]:
    """The costs, and that of states which never follow each other.

    Overall, a cost is 2 − p(a → b) − p(b → a). By step, it is 4 less these rates into the step and
    out of it. The first and the last step have one side, which counts twice.
    """
    n, n_steps = len(data.alphabet), int(data.steps.max(initial=0)) + 1 if by_step else 1
    what = f"A table of costs for {counted(n, 'state')}"
    advice = "Give one number as the costs, or merge rare states."
    require_room(4 * 8 * n_steps * n * n, what, advice)
    if n_steps * n * n > MOST_CELLS:
        raise InputError(f"{what} is too large. {advice}")
    rates = transition_rates(data, by_step=by_step).matrix
    both_ways = rates + rates.swapaxes(-1, -2)
    if by_step:
        sides = np.zeros((n_steps + 1, n, n))
        sides[1 : len(both_ways) + 1] = both_ways
        sides[0], sides[-1] = sides[1], sides[-2]
        both_ways = sides[:-1] + sides[1:]
    full = 4.0 if by_step else 2.0
    costs = np.subtract(full, both_ways, out=both_ways).clip(min=0, out=both_ways)
    # That a state often precedes a gap doesn't make the two alike.
    gap = data.alphabet.encode([GAP])
    costs[..., gap[gap >= 0], :] = costs[..., gap[gap >= 0]] = full
    costs[..., np.arange(n), np.arange(n)] = 0
    return costs, full


def from_user(given: Any, data: Sequences) -> tuple[tuple[str, ...], np.ndarray]:
    """The states that the user's costs name, and the costs as a checked matrix."""
    states, costs = _as_matrix(given, data)
    if costs.shape != (len(states), len(states)):
        raise InputError(
            f"The costs need a row and a column for each of the states {listing(states)}, "
            f"but their shape is {costs.shape}."
        )
    # One triangle is enough.
    costs = np.where(np.isnan(costs), costs.T, costs)
    diagonal = np.eye(len(states), dtype=bool)
    costs[diagonal & np.isnan(costs)] = 0
    faults = {
        "is missing": np.isnan(costs),
        "must be finite, and at least 0": np.isinf(costs) | (costs < 0),
        "must be 0": diagonal & (costs != 0),
        "differs from that of the way back": ~np.isclose(costs, costs.T, _ROUNDING, 0),
    }
    for fault, where in faults.items():
        if where.any():
            a, b = np.argwhere(where)[0]
            raise InputError(f"The cost from {states[a]!r} to {states[b]!r} {fault}.")
    return states, (costs + costs.T) / 2


def _as_matrix(given: Any, data: Sequences) -> tuple[tuple[str, ...], np.ndarray]:
    if isinstance(given, str | PathLike):
        if not Path(given).is_file():
            raise InputError(
                f"The costs {str(given)!r} are neither {RATES!r}, nor a number, nor a file."
            )
        given = read_table(given, header=True)
    if isinstance(given, Mapping):
        return _from_pairs(list(_pairs_of_dict(given)))
    if isinstance(frame := nw.from_native(given, eager_only=True, pass_through=True), nw.DataFrame):
        return _from_pairs(list(_pairs_of_frame(frame)))
    try:
        return tuple(data.alphabet.texts), np.array(given, np.float64)
    except TypeError, ValueError:
        raise InputError(
            f"Give the costs as {RATES!r}, a number, a square array, a dict, a table or a file."
        ) from None


def _pairs_of_dict(given: Mapping[Any, Any]) -> Iterable[tuple[Any, Any, Any]]:
    for key, value in given.items():
        if isinstance(value, Mapping):
            yield from ((key, target, cost) for target, cost in value.items())
        elif isinstance(key, tuple) and len(key) == 2:
            yield *key, value
        else:
            raise InputError(f"A key of the costs must be a pair of states, not {key!r}.")


def _pairs_of_frame(frame: nw.DataFrame) -> Iterable[tuple[Any, Any, Any]]:
    names, rows = frame.columns, frame.rows()
    if {"source", "target", "cost"} <= set(names):
        return frame.select("source", "target", "cost").rows()
    if len(names) == len(rows) + 1:
        names, sources, rows = names[1:], [row[0] for row in rows], [row[1:] for row in rows]
    elif len(names) == len(rows):
        index = nw.maybe_get_index(frame)
        is_named = index is not None and set(map(text, index)) == set(map(text, names))
        sources = list(index) if index is not None and is_named else names
    else:
        raise InputError(
            "A table of costs needs a row and a column for each state, "
            "or the three columns source, target and cost."
        )
    return [
        (source, target, cost)
        for source, row in zip(sources, rows, strict=True)
        for target, cost in zip(names, row, strict=True)
    ]


def _from_pairs(pairs: list[tuple[Any, Any, Any]]) -> tuple[tuple[str, ...], np.ndarray]:
    states = Alphabet(tuple(dict.fromkeys(text(state) for *pair, _ in pairs for state in pair)))
    if not pairs:
        raise InputError("The costs name no states.")
    costs = np.full((len(states), len(states)), np.nan)
    for source, target, cost in pairs:
        if cost is None:
            continue
        cell, words = (states.code(source), states.code(target)), f"{source!r} to {target!r}"
        try:
            # No cost has thousands, so a comma in a file is a decimal mark.
            number = float(cost.replace(",", ".") if isinstance(cost, str) else cost)
        except TypeError, ValueError:
            raise InputError(f"The cost from {words} must be a number, not {cost!r}.") from None
        if not np.isnan(costs[cell]) and costs[cell] != number:
            raise InputError(f"There are two costs from {words}.")
        costs[cell] = number
    return tuple(states.texts), costs
