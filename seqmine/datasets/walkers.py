"""The synthetic walkers of the MixedTrails paper (Becker et al. 2017)."""

from dataclasses import replace
from typing import Any, Literal, get_args

import numpy as np
import polars as pl
lazy import networkx as nx

from seqmine.data import Sequences
from seqmine.datasets.planted_effects import Planted, Rows
from seqmine.errors import unknown, whole_number
from seqmine.evidence import Hypothesis, beliefs, groups

Habit = Literal["links", "colour", "memory", "violet"]

_NODES, _LINKS_PER_NODE, _PREFERENCE = 100, 10, 10
_COLOURS = ("red", "blue")
_RED, _BLUE, _NEITHER = range(3)


def walkers(
    habit: Habit = "links", n_walkers: int = 10_000, *, steps: int = 10, seed: int = 0
) -> Planted:
    """Walks on a Barabási–Albert graph of 100 red and blue nodes.

    Parameters
    ----------
    habit : {"links", "colour", "memory", "violet"}
        Walkers follow "links" at random; prefer their own "colour" 10 to 1; prefer the colour that
        they have seen most ("memory"); or are "violet", and at each step prefer red with a
        probability drawn for that step, and else blue. That probability is the attribute `redness`.
        Walkers have it, and a `colour`, under every habit.
    n_walkers, steps : int
        How many sequences, and how many transitions in each.
    seed : int
        The same seed gives the same data.

    Returns
    -------
    Planted
        The truth has the `graph`, the nodes' `colours`, and `hypotheses`: one named after each
        habit.

    Examples
    --------
    >>> walkers("colour", 20, steps=5).data.n_transitions
    100
    """
    if habit not in get_args(Habit):
        raise unknown("habit", habit, get_args(Habit))
    n, steps = whole_number("n_walkers", n_walkers, 1), whole_number("steps", steps, 1)
    rng = np.random.default_rng(whole_number("seed", seed))
    graph = nx.barabasi_albert_graph(_NODES, _LINKS_PER_NODE, seed=int(rng.integers(2**31)))
    painted, own = rng.integers(2, size=_NODES), rng.integers(2, size=n)
    redness = rng.random((n, steps + 1))

    tastes = np.where(painted == np.arange(3)[:, None], _PREFERENCE, 1)
    weights = (nx.to_numpy_array(graph, range(_NODES)) * tastes[:, None, :]).reshape(-1, _NODES)
    rows = Rows(weights / weights.sum(axis=1, keepdims=True))
    paths, red_lead = np.empty((n, steps + 1), np.int32), np.zeros(n, np.int64)
    paths[:, 0] = rng.integers(_NODES, size=n)
    for step in range(steps):
        red_lead += np.where(painted[paths[:, step]] == _RED, 1, -1)
        preferred = {
            "links": np.full(n, _NEITHER),
            "colour": own,
            "memory": np.select([red_lead > 0, red_lead < 0], [_RED, _BLUE], _NEITHER),
            "violet": np.where(rng.random(n) < redness[:, step], _RED, _BLUE),
        }[habit]
        paths[:, step + 1] = rows.draw(preferred * _NODES + paths[:, step], rng)

    data = replace(
        Sequences.from_codes(paths.ravel(), np.arange(n + 1) * (steps + 1), range(_NODES)),
        sequence_attributes=pl.Series("colour", _COLOURS).gather(own).to_frame(),
        event_attributes=pl.DataFrame({"redness": redness.ravel()}),
    )
    colours = {node: _COLOURS[code] for node, code in enumerate(painted.tolist())}
    return Planted(
        data, {"graph": graph, "colours": colours, "hypotheses": _hypotheses(graph, colours)}
    )


def _hypotheses(graph: Any, colours: dict[int, str]) -> list[Hypothesis]:
    links = beliefs.links(graph)
    prefer = {
        liked: links
        * beliefs.targets({node: _PREFERENCE if c == liked else 1 for node, c in colours.items()})
        for liked in _COLOURS
    }
    return [
        Hypothesis("links", links),
        Hypothesis("colour", prefer, "colour"),
        Hypothesis("memory", {**prefer, "tie": links}, groups.most_seen(colours)),
        Hypothesis("violet", prefer, groups.probabilities({"red": "redness"}, rest="blue")),
    ]
