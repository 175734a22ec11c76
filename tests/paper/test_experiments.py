"""The paper's experiments, and the examples that run them."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

import seqmine as sm
from seqmine.evidence import paper

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize("habit", ["links", "colour", "memory", "violet"])
def test_the_generating_hypothesis_ranks_first(habit):
    data, truth = sm.datasets.walkers(habit)
    assert (len(data), data.n_transitions, len(data.states)) == (10_000, 100_000, 100)
    table = sm.compare(data, truth["hypotheses"], kappas=[1e2, 1e4, 1e6]).table()
    assert table.row(0, named=True)["verdict"] == "confirmed"
    assert table["hypothesis"][0] == table.sort("log_evidence")["hypothesis"][-1] == habit


def test_walkers_follow_links_and_prefer_their_colour_ten_to_one():
    data, truth = sm.datasets.walkers("colour", 3000)
    graph, colours, hits, expected = truth["graph"], truth["colours"], 0, 0
    for path, own in zip(data.to_lists(), data.sequence_attributes["colour"], strict=True):
        alike = sum(colours[node] == own for node in graph[path[3]])
        assert path[4] in graph[path[3]]
        hits += colours[path[4]] == own
        expected += 10 * alike / (9 * alike + graph.degree[path[3]])
    assert hits == pytest.approx(expected, rel=0.02)


def test_mixing_helps_direct_sampling_and_the_true_beliefs_do_best_without_either():
    data, truth = sm.datasets.walkers("violet")
    links, *_, violet = truth["hypotheses"]
    mixed = paper.mixed(data, violet)
    sampled = [paper.direct_sampling(data, h, [1e4]).log_evidence[0] for h in (violet, mixed)]
    assert sampled[1] > sampled[0] + 1000
    curves = sm.compare(data, [violet, mixed, links], [1e4]).evidence
    filtered = [curves[h.name].log_evidence[0] for h in (violet, mixed, links)]
    assert (np.diff(filtered) < -1000).all()
    assert filtered[1] > sampled[1]


def run_example(name, monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
    return runpy.run_path(str(EXAMPLES / name), run_name="__main__")


def test_the_walkers_example_draws_its_figures(tmp_path, monkeypatch):
    run_example("walkers.py", monkeypatch, tmp_path / "figures", "--walkers", 2)
    assert len(list(tmp_path.glob("figures/walkers-*.png"))) == 5


def test_wikispeedia_players_go_to_hubs_first(real_data, tmp_path, monkeypatch):
    found = run_example("wikispeedia.py", monkeypatch, real_data / "wikispeedia", tmp_path)
    verdicts = dict(found["result"].table().select("hypothesis", "verdict").rows())
    assert next(iter(verdicts.items())) == ("hubs, then similar", "confirmed")
    assert verdicts["similar, then hubs"] == "rejected"
    assert (tmp_path / "wikispeedia.png").exists()


def test_customers_make_round_trips_and_subscribers_do_not(real_data, tmp_path, monkeypatch):
    result = run_example("bikes.py", monkeypatch, real_data / "bikeshare", tmp_path)["result"]
    against_uniform = sm.compare(
        sm.read(real_data / "bikeshare" / "trips.csv.gz"),
        [h for name, h in result.hypotheses.items() if name != "baseline"],
    )
    for findings in (result.findings, against_uniform.findings):
        assert findings["customers make round trips"].verdict == "confirmed"
        assert findings["subscribers do"].verdict == "rejected"
    assert (tmp_path / "bikes.png").exists()
