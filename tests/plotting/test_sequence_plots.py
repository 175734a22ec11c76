import numpy as np
import pytest

import seqmine as sm
from seqmine.plotting import distribution_plot, flow_plot, index_plot

DATA = sm.Sequences.from_lists(["ba", "aab", "aa", "a"], times=[[0, 1], [0, 1, 9], [8, 9], [2]])


def test_the_index_plot_has_a_sorted_row_per_sequence():
    grid = index_plot(DATA, steps=3).images[0].get_array().filled(-1)
    assert grid.tolist() == [[0, -1, -1], [0, 0, -1], [0, 0, 1], [1, 0, -1]]


def share_of_first_state(ax, x):
    layer = ax.collections[0].get_paths()[0]
    return np.mean([layer.contains_point((x, y)) for y in np.linspace(0.005, 0.995, 100)])


def test_the_distribution_is_among_the_sequences_that_last():
    ax = distribution_plot(DATA, steps=3)
    assert [share_of_first_state(ax, x) for x in range(3)] == pytest.approx([0.75, 1, 0])
    ax = distribution_plot(DATA, over="time", steps=2)
    assert [share_of_first_state(ax, x) for x in (2, 7)] == pytest.approx([0.8, 0.67])


def test_the_flow_has_a_bar_per_state_and_a_ribbon_per_transition():
    ax = flow_plot(DATA)
    assert [[bar.get_height() for bar in bars] for bars in ax.containers] == [[3, 3, 0], [1, 0, 1]]
    assert len(ax.collections) == 3


@pytest.mark.parametrize("plot", [index_plot, distribution_plot, flow_plot])
def test_many_states_and_odd_labels_stay_legible(plot, tmp_path):
    codes = np.random.default_rng(0).zipf(1.3, 20_000) % 4000
    labels = ["x", "$5 to $9", "_\\frac{", *map(str, range(3997))]
    ax = plot(sm.Sequences.from_codes(codes, np.arange(0, 20_001, 10), labels))
    names = [label.get_text() for label in ax.get_legend().get_texts()]
    assert len(names) == len(sm.plotting.PALETTE) + 1
    assert {"\\$5 to \\$9", "_\\frac{"} <= set(names)
    sm.plotting.save(ax, tmp_path / "plot.png")
    assert (tmp_path / "plot.png").stat().st_size
