"""Tables, plots, errors and the command."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from matplotlib.colors import to_hex
from seqmine_anomalies import find

import seqmine as sm

CROSSING = sm.Sequences.from_lists([list("axc")] * 30 + [list("bxd")] * 30)
PLAIN = sm.Sequences.from_lists([list("abc")] * 5)


def hub(n):
    """n walks through one state, which make n² possible paths."""
    codes = np.column_stack([np.arange(n), np.full(n, n), np.arange(n)])
    return sm.Sequences.from_codes(codes.ravel(), 3 * np.arange(n + 1), range(n + 1))


def test_summary_and_graph():
    found = find(CROSSING)
    assert "4 possible paths of 2 steps (2 seen): 2 over- and 2 under-represented" in repr(found)
    edge = found.graph().edges[("a", "x"), ("x", "d")]
    assert (edge["observed"], edge["expected"], edge["anomaly"]) == (0, 15, "under")
    assert found.graph("observed").number_of_edges() == 2


def test_nothing_found_is_an_empty_table_with_the_same_columns():
    found = find(PLAIN)
    assert found.table().is_empty()
    assert found.table().schema == find(CROSSING).table().schema
    assert "none is anomalous" in found.summary()
    assert found.plot().get_title() == "No path is anomalous"
    assert found.graph().number_of_nodes() == 0


def test_an_itemset_is_one_state():
    data = sm.Sequences.from_lists([["a", {"x", "y"}, "c"], ["b", {"x", "y"}, "d"]] * 30)
    assert find(data).row(["a", {"x", "y"}, "d"])["anomaly"] == "under"


def test_too_many_possible_paths_are_tested_but_not_listed():
    found = find(hub(100_000))
    assert found.n_possible == 10**10
    assert found.row([1, 100_000, 2])["expected"] == pytest.approx(1e-5)
    with pytest.raises(sm.InputError, match=r"10,000,000,000 possible paths.*10,000,000\."):
        found.table("possible")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: find([list("abc")]), "must be Sequences"),
        (lambda: find(PLAIN, 0), "k must be a whole number"),
        (lambda: find(PLAIN, 31), "at most 30"),
        (lambda: find(PLAIN, 3), "longest sequence has 3"),
        (lambda: find(PLAIN, fdr=5), "between 0 and 1"),
        (lambda: find(PLAIN, fdr=float("nan")), "between 0 and 1"),
        (lambda: find(PLAIN).table("all"), "Choose from"),
        (lambda: find(PLAIN).row(["a", "b"]), "list of 3 states"),
        (lambda: find(PLAIN).row(["a", "b", "z"]), "no state 'z'"),
        (lambda: find(PLAIN).row(["c", "b", "a"]), "not a possible path"),
        (lambda: find(PLAIN).plot("pie"), "kind of plot"),
        (lambda: find(PLAIN).plot(top=1000), "at most 60"),
    ],
)
def test_bad_input_gets_a_clear_error(call, message):
    with pytest.raises(sm.InputError, match=message):
        call()


def test_the_graph_colours_each_direction_and_keeps_labels_as_text(tmp_path):
    data = sm.Sequences.from_lists([["$\\a$", "x", "c"]] * 30 + [list("bxd")] * 30)
    ax = find(data).plot()
    sm.plotting.save(ax, tmp_path / "graph.png")
    numbers = [text.get_text() for text in ax.texts[4:]]
    colours = [to_hex(arrow.get_edgecolor()).upper() for arrow in ax.patches]
    over, under = sm.plotting.PALETTE[0], sm.plotting.PALETTE[5]
    assert sorted(zip(numbers, colours, strict=True)) == [("+15", over)] * 2 + [("-15", under)] * 2


def test_the_plot_of_counts():
    lines = find(CROSSING).plot("counts").lines
    assert [line.get_xydata().tolist() for line in lines[:3]] == [[], [[15, 30]] * 2, [[15, 0]] * 2]


def test_the_command(cli, tmp_path):
    files = "--plot", tmp_path / "graph.svg", "-o", tmp_path / "paths.csv"
    assert "search → product → cart" in cli("anomalies", "shop", *files).out
    answer = cli.json("anomalies", "shop")
    assert answer["table"][0]["path"] == ["search", "product", "cart"]
    assert len(answer["table"]) == answer["n_over"] + answer["n_under"]
    assert pl.read_csv(tmp_path / "paths.csv").height == len(answer["table"])
    assert "<svg" in (tmp_path / "graph.svg").read_text("utf-8")
    everything = cli.json("anomalies", "shop", "-k", 3, "--paths", "possible")
    assert (everything["k"], len(everything["table"])) == (3, everything["n_possible"])


def test_the_command_refuses_beyond_the_limit(cli):
    printed = cli("anomalies", "shop", "--paths", "possible", "--max-paths", 100, status=2)
    assert "--max-paths" in printed.err


def test_the_command_imports_nothing_heavy():
    check = "import sys, seqmine_anomalies.cli; print({'numpy', 'polars'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "set()"
