"""Rankings that skip most items equal those from the dense rows."""

from dataclasses import replace

import numpy as np
import pytest
from seqmine_tribeflow import fit, following, listeners
from seqmine_tribeflow.trails import waits_before

from seqmine.data import UnitHistories
from seqmine.evidence import likeliest_of_rows


@pytest.fixture(scope="module")
def data():
    return listeners(80, 4, n_items=600).data


@pytest.fixture(scope="module")
def fitted(data):
    """It has seen half of the users, and every tenth item under another name."""
    states = tuple(name if code % 10 else f"old {name}" for code, name in enumerate(data.states))
    return fit(replace(data, states=states).take(data.unit_index < 40), 4, sweeps=20)


@pytest.fixture(params=["as fitted", "no habits", "strong habits", "avoiding"])
def model(request, fitted, monkeypatch):
    monkeypatch.setattr(following, "_BLOCK_CELLS", 3000)
    own = fitted.habits
    habits = {
        "as fitted": own,
        "no habits": own.none(own.n_items),
        "strong habits": replace(own, route_prior=0.5, discount=0.5, returning=0.6, reverse=0.3),
        "avoiding": replace(own, again=0.01, returning=0.01),
    }
    return replace(fitted, habits=habits[request.param], repeats=fitted.repeats + 0.02)


@pytest.mark.parametrize("knowing_waits", [False, True])
def test_ranks_count_the_dense_rows(model, data, knowing_waits):
    event, source, target = data.transitions
    rows = model.next_probabilities(
        data, event, waits_before(data)[event + 1] if knowing_waits else None
    )
    codes, step = model.states.encode(data.alphabet.labels), np.arange(len(event))
    rows[codes[source, None] == np.arange(len(model.states))] = 0
    # The tie's margin is 1e-5, which a product of matrices meets only to single precision.
    least, most = (
        (rows >= rows[step, codes[target], None] * (1 - margin)).sum(axis=1)
        for margin in (0.9e-5, 1.1e-5)
    )
    ranks, is_known = model.ranks(data, knowing_waits=knowing_waits), codes[target] >= 0
    assert np.array_equal(np.isnan(ranks), source == target)
    assert np.array_equal(np.isinf(ranks), (source != target) & ~is_known)
    assert ((least <= ranks) & (ranks <= most))[np.isfinite(ranks)].all()
    assert np.mean(least == most) > 0.99
    assert np.isinf(ranks).any()


def assert_same_list(found, expected):
    assert found["probability"].to_numpy() == pytest.approx(expected["probability"], rel=1e-5)
    assert found.drop("probability").rows() == expected.drop("probability").rows()


@pytest.mark.parametrize("top", [1, 10, 10**20])
def test_the_likeliest_are_those_of_the_dense_rows(model, data, top):
    last = data.offsets[1:] - 1
    sources = model.states.encode(data.alphabet.labels)[data.codes]
    rows = [(np.arange(len(last)), model.next_probabilities(data, last))]
    dense = likeliest_of_rows(data, model.states, rows, model._stops[sources[last]], min(top, 999))
    assert_same_list(model.predict_next(data, top), dense)

    histories = UnitHistories.of(data)
    last = histories.events[histories.offsets[1:] - 1]
    p = model.next_probabilities(data, last, 600.0) / (1 - model.repeats[sources[last], None])
    p[sources[last, None] == np.arange(len(model.states))] = 0
    rows, users = [(np.arange(len(last)), p)], data.take_events(last)
    dense = likeliest_of_rows(users, model.states, rows, np.zeros(len(last)), min(top, 999))
    found = model.recommend(data, top, after="10m")
    assert_same_list(found.drop("user", "rank"), dense.drop("sequence"))
