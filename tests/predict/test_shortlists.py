"""Among many states, weighing a few gives exactly what weighing all does."""

from dataclasses import replace

import numpy as np
import pytest

import seqmine as sm
from seqmine.effects.options import Placed
from seqmine.predict import heads
from seqmine.predict.shortlists import RankedChain

N_STATES = 300


def walks(kind, n, seed):
    """Visits by Zipf's law, where earlier states come again, never do, or decide the next."""
    rng, chances = np.random.default_rng(seed), 1 / np.arange(1, N_STATES + 1)
    chances, paths = chances / chances.sum(), []
    for length in rng.integers(1, 25, n):
        path = rng.choice(N_STATES, length, kind != "avoiding", chances).tolist()
        for step in np.flatnonzero(rng.random(length) < 0.6).tolist():
            if kind == "returning" and step:
                path[step] = path[rng.integers(step)]
            elif kind == "second order" and step > 1:
                path[step] = (7 * path[step - 2] + path[step - 1]) % 40
        paths.append([f"s{code}" for code in path])
    return paths


@pytest.fixture(scope="module", params=["avoiding", "returning", "second order"])
def fitted(request):
    data = sm.Sequences.from_lists(walks(request.param, 1500, 0))
    miners = ["markov"] * (request.param == "second order")
    model = sm.predict.fit(data, miners=miners, learners=[])
    model = replace(model, heads={k: replace(h, guests=()) for k, h in model.heads.items()})
    assert model.main.is_sparse
    assert model.main.counted if miners else len(model.main.forest)
    odd = [["new"], ["s0", "new"], ["new", "s0"], [f"s{code}" for code in range(N_STATES)]]
    return model, sm.Sequences.from_lists([*walks(request.param, 150, 1), *odd])


def test_every_answer_equals_that_of_the_dense_rows(fitted, monkeypatch):
    model, cases = fitted

    def answers():
        tables = [model.predict_next(cases, top) for top in (1, 4, 60, 10**20)]
        tables += [model.predict(cases), model.reasons(cases), model.continuations(cases, 3)]
        return [table.rows() for table in tables]

    monkeypatch.setattr(heads, "_CELLS", 20_000)
    sparse = answers()
    monkeypatch.setattr(heads, "_FEW_LABELS", N_STATES + 1)
    assert sparse == answers()


def test_a_case_from_a_large_log_is_predicted_as_within_it(fitted):
    model, cases = fitted
    whole = model.predict_next(cases)
    for place in np.flatnonzero(cases.lengths > 1)[:10]:
        alone = model.predict_next(cases.take([place]))
        assert alone.rows() == whole.filter(sequence=cases.ids[place]).rows()


def test_states_whose_chances_round_to_the_same_are_all_shortlisted(fitted):
    model, _ = fitted
    layout, n = replace(model.main.layout), len(model.main.labels)
    (*chain, _), rows = layout.over_own_states
    vars(layout)["over_own_states"] = (*chain, (1 + 1e-13 * np.arange(n)) / n), rows
    placed, events = Placed(layout, sm.Sequences.from_lists([["s9"] * 3]), True), np.array([2])
    pairs = RankedChain.of(layout).shortlist(placed, events, placed.options(events), [], 1)
    assert len(pairs.label) == n


def test_a_single_case_of_one_event_gets_what_it_gets_beside_others():
    paths = np.random.default_rng(0).integers(40, size=(200, 5)).tolist()
    model = sm.predict.fit(sm.Sequences.from_lists(paths), miners=[], learners=[])
    alone, beside = (model.predict(sm.Sequences.from_lists(x)) for x in ([[3]], [[3], [4]]))
    assert alone.row(0) == beside.row(0)
