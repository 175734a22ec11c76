import networkx as nx
import numpy as np
import pytest
from beliefs_helpers import dense

import seqmine as sm


def weighted_graph(n):
    graph, rng = nx.gnm_random_graph(n, 3 * n, seed=0, directed=True), np.random.default_rng(0)
    nx.set_edge_attributes(graph, {edge: rng.random() for edge in graph.edges}, "weight")
    return graph


@pytest.mark.parametrize("n", [30, 3000])
@pytest.mark.parametrize("teleport", [None, {1: 1, 2: 3}])
def test_agrees_with_networkx(n, teleport):
    graph = weighted_graph(n)
    ranks = sm.pagerank(sm.beliefs.table(graph), graph, damping=0.9, teleport=teleport)
    expected = nx.pagerank(graph, 0.9, teleport, max_iter=1000, tol=1e-15)
    assert dict(ranks.items()) == pytest.approx(expected, abs=1e-10)
    assert ranks.table()["state"][0] == str(max(expected, key=expected.get))


def test_a_fitted_chain_needs_no_states():
    data = sm.Sequences.from_lists([list("abcabab"), list("bd")])
    steps = [("a", "b", 3), ("b", "a", 1), ("b", "c", 1), ("c", "a", 1), ("b", "d", 1)]
    graph = nx.DiGraph()
    graph.add_weighted_edges_from(steps)
    ranks = sm.pagerank(sm.markov.fit(data, order=1))
    assert dict(ranks.items()) == pytest.approx(nx.pagerank(graph, tol=1e-13, max_iter=999))


def test_the_result_plots_and_is_a_weight_per_target():
    ranks = sm.pagerank(sm.beliefs.links([("a", "$b$"), ("c", "$b$")]))
    assert ranks.plot(top=2).get_yticklabels()[0].get_text() == r"\$b\$"
    assert dense(sm.beliefs.targets(ranks), ["a", "$b$", "c"])[0, 1] == pytest.approx(ranks["$b$"])
    assert "“$b$” leads with 57.45%" in repr(ranks)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"model": nx.Graph()}, "beliefs.links"),
        ({"states": None}, "which states"),
        ({"damping": 1}, "damping"),
        ({"teleport": {"a": 0}}, "no weight"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(sm.InputError, match=message):
        sm.pagerank(**{"model": sm.beliefs.uniform(), "states": ["a", "b"], **arguments})
