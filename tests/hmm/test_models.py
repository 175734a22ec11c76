import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hmm_helpers import all_paths, lists, marginals, random_model, random_rows
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import seqmine as sm
from seqmine import hmm

KINDS = ["hmm", "regimes", "mixture"]
WEATHER = hmm.HMM(
    [0.6, 0.4],
    [[0.7, 0.3], [0.4, 0.6]],
    [[0.1, 0.4, 0.5], [0.6, 0.4, 0.0]],
    states=["walk", "shop", "clean"],
)


@given(st.lists(st.integers(0, 2), min_size=1, max_size=5), st.booleans(), st.integers(0, 10**6))
def test_chains_equal_enumeration(codes, mixture, seed):
    rng = np.random.default_rng(seed)
    start, first = random_rows(rng, 1, 2)[0], random_rows(rng, 2, 3)
    matrices = np.array([random_rows(rng, 3, 3), random_rows(rng, 3, 3, zeros=0.5)])
    transition = np.eye(2) if mixture else random_rows(rng, 2, 2)
    if mixture:
        model = hmm.ChainMixture(start, map(sparse.csr_array, matrices), first=first)
    else:
        model = hmm.RegimeChain(start, transition, matrices, first=first)
    steps = np.vstack([first[:, codes[0]], matrices[:, codes[:-1], codes[1:]].T])
    paths, weights = all_paths(start, transition, steps)

    data = lists(codes)
    posterior = marginals(paths, weights, 2) / weights.sum()
    assert model.log_likelihood(data) == pytest.approx(np.log(weights.sum()))
    assert_allclose(model.posterior(data), posterior, atol=1e-12)
    assert_array_equal(model.viterbi(data), paths[weights.argmax()])
    assert_allclose(model.matrix(1), matrices[1])


def test_labels_match_by_name_and_given_parameters_keep_their_order():
    data = lists(["walk", "clean"], ["shop"])
    assert data.states != WEATHER.states
    both = (0.06 * 0.7 + 0.24 * 0.4) * 0.5
    assert WEATHER.log_likelihood(data) == pytest.approx(np.log(both * 0.4))
    assert WEATHER.viterbi(data).tolist() == [1, 0, 0]
    assert WEATHER.names == ("0: clean", "1: walk")
    assert WEATHER.table()["emits"].to_list() == ["clean 50%", "walk 60%"]


@pytest.mark.parametrize(
    "job", ["log_likelihood", "posterior", "viterbi", "decode", "predict_next"]
)
def test_an_unseen_label_gets_a_clear_error(job):
    with pytest.raises(sm.InputError, match="never seen 'swim'"):
        getattr(WEATHER, job)(lists(["walk", "swim"]))
    getattr(WEATHER, job)(lists(["walk"], states=["swim", "walk"]))


@pytest.mark.parametrize("job", ["posterior", "viterbi", "filtered", "decode", "predict_next"])
def test_an_impossible_sequence_is_named(job):
    model = hmm.HMM([1, 0], [[0, 1], [0, 1]], np.eye(2), states="ab")
    data = lists("ab", "abba", ids=["fine", "odd"])
    assert model.log_likelihood(data) == -np.inf
    with pytest.raises(sm.InputError, match=r"'odd' is impossible .* 'a' at position 3"):
        getattr(model, job)(data)


def test_a_missing_observation_is_summed_over():
    model = replace(WEATHER, missing="?")
    filled = lists(*(["walk", state, "clean"] for state in WEATHER.states))
    expected = np.log(np.exp(WEATHER.log_likelihoods(filled)).sum())
    assert model.log_likelihood(lists(["walk", "?", "clean"])) == pytest.approx(expected)


def test_a_chain_takes_the_event_after_a_gap_as_given():
    matrix = [[0.9, 0.1], [0.3, 0.7]]
    model = hmm.ChainMixture([1], [matrix], states="ab", missing="?", first=[[0.2, 0.8]])
    data = lists("ab?ba", "?aa", "b?", "b")
    assert_allclose(np.exp(model.log_likelihoods(data)), [0.2 * 0.1 * 0.3, 0.9, 0.8, 0.8])
    assert model.predict_next(data, 1)["sequence"].to_list() == [0, 1, 3]


@pytest.mark.parametrize("kind", KINDS)
def test_the_next_event_is_predicted_as_the_likelihood_implies(kind):
    model = hmm.fit(random_model(kind, 2, 6, zeros=0.6).sample(30, 5), 2, kind=kind, smoothing=3)
    histories = [["s1", "s0", "s2"], [], ["s4"], ["s0", "s2"]]
    table = model.predict_next(lists(*histories), top=6)
    for number, history in enumerate(histories):
        rows = table.filter(pl.col("sequence") == number)
        longer = model.log_likelihoods(lists(history, *([*history, s] for s in rows["state"])))
        assert_allclose(rows["probability"], np.exp(longer[1:] - longer[0]))
        assert rows["probability"].sum() == pytest.approx(1)
    two = model.predict_next(lists(*histories), top=2)
    assert_allclose(
        two["probability"], table["probability"].to_numpy().reshape(4, 6)[:, :2].ravel()
    )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("smoothing", [0, 30])
@pytest.mark.parametrize("top", [1, 7, 10**30])
def test_the_likeliest_next_events_equal_those_of_dense_rows(kind, smoothing, top):
    data = random_model(kind, 3, 40, zeros=0.5).sample(60, 8)
    model = hmm.fit(data, 3, kind=kind, smoothing=smoothing, max_iter=3)
    table, shares = model.predict_next(data, top), model.next_hidden(data)
    for number, last in enumerate(data.codes[data.offsets[1:] - 1]):
        rows = model.emission if kind == "hmm" else [model.matrix(k)[last] for k in range(3)]
        dense, own = shares[number] @ rows, table.filter(pl.col("sequence") == number)
        assert_allclose(own["probability"], np.sort(dense[dense > 0])[::-1][:top])
        assert_allclose(own["probability"], dense[model.alphabet.encode(own["state"])])
        assert own["state"].is_unique().all()


@pytest.mark.parametrize("kind", KINDS)
def test_samples_follow_the_model(kind):
    model = hmm.fit(random_model(kind, 2, 4, zeros=0.6).sample(8, 4), 2, kind=kind, smoothing=5)
    data, path = model.simulate(40_000, 3, seed=1)
    triples, counts = np.unique(data.codes.reshape(-1, 3), axis=0, return_counts=True)
    distinct = sm.Sequences.from_codes(
        triples.ravel(), 3 * np.arange(len(triples) + 1), data.states
    )
    expected = 40_000 * np.exp(model.log_likelihoods(distinct))
    assert expected.sum() > 39_950
    assert (np.abs(counts - expected) < 5 * np.sqrt(expected) + 2).all()
    assert np.mean(path == 0) == pytest.approx(model.posterior(data)[:, 0].mean(), abs=0.01)
    assert_array_equal(model.sample(40_000, 3, seed=1).codes, data.codes)


def test_samples_take_a_length_each():
    assert WEATHER.sample(3, [2, 0, 5]).lengths.tolist() == [2, 0, 5]
    with pytest.raises(sm.InputError, match="list of 3 lengths"):
        WEATHER.sample(3, [2, 5])


def test_decoded_states_stand_beside_the_events():
    data = lists(["walk", "clean"], [], ["shop"], ids="xyz", times=[[1, 2], [], [7]])
    table = WEATHER.decode(data)
    assert table.drop("probability").rows() == [
        ("x", 0, 1, "walk", 1, "1: walk"),
        ("x", 1, 2, "clean", 0, "0: clean"),
        ("z", 0, 7, "shop", 0, "0: clean"),
    ]
    assert_allclose(table["probability"], [0.096 / 0.138, 1, 0.6])
    by_step = WEATHER.decode(data, "posterior")["hidden"]
    assert_array_equal(by_step, WEATHER.posterior(data).argmax(axis=1))


@pytest.mark.parametrize("kind", KINDS)
def test_tables_hold_whole_distributions(kind):
    model = hmm.fit(random_model(kind, 3, 5, zeros=0.5).sample(20, 6), 3, kind=kind, smoothing=1)
    rows = model.emission_table().group_by("hidden", "after").agg(pl.sum("probability"))
    assert_allclose(rows["probability"], np.ones(3 if kind == "hmm" else 18))
    moves = model.transition_table().group_by("source").agg(pl.sum("probability"))
    assert_allclose(moves["probability"], np.ones(3))
    assert model.table()["share"].sum() == pytest.approx(1)
    assert model.names[0] in repr(model)


@pytest.mark.parametrize("kind", KINDS)
def test_a_saved_model_comes_back_the_same(kind, tmp_path):
    data = lists([1, {1, 2}, "?", 3], [3, 1, 1], ["ü", 1])
    model = hmm.fit(data, 2, kind=kind, missing="?")
    model.save(tmp_path / "model.json")
    again = hmm.load(tmp_path / "model.json")
    assert (type(again), again.states, repr(again)) == (type(model), model.states, repr(model))
    assert_array_equal(again.posterior(data), model.posterior(data))


def test_a_file_of_version_1_still_loads():
    model = hmm.load(Path(__file__).with_name("regimes_v1.json"))
    assert_allclose(model.transition, [[0.9, 0.1], [0.2, 0.8]])
    assert_allclose(model.matrix(1), [[0, 1], [0.25, 0.75]])
    assert (model.states, model.missing) == (("a", "b"), ("?",))
    assert model.log_likelihood(lists("aa")) == pytest.approx(np.log(0.5 * 0.55 * 0.5))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2', "version 2"),
        ('"seqmine.hmm"', '"other"', "not a saved hidden Markov model"),
        ("0.9", "0.5", "damaged.*sum to 1"),
        ("0.75", "0.5", "damaged.*sum to 1"),
        ('"n_states": 2', '"n_states": 1', "damaged"),
        ('"start"', '"begin"', "damaged"),
        ("{", "", "not JSON"),
    ],
)
def test_a_bad_file_gets_a_clear_error(old, new, message, tmp_path):
    saved = json.dumps(json.loads(Path(__file__).with_name("regimes_v1.json").read_text()))
    (tmp_path / "bad.json").write_text(saved.replace(old, new, 1))
    with pytest.raises(sm.InputError, match=message):
        hmm.load(tmp_path / "bad.json")


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: hmm.HMM([1], [[1]], [[0.5, 0.4]]), "emission must sum to 1"),
        (lambda: hmm.HMM([1], [[1]], [0.5, 0.5]), "emission has the shape"),
        (lambda: hmm.HMM([1], [[1]], [[0.5, 0.5]], states=["a"]), "2 different labels"),
        (lambda: hmm.HMM([1], [[1]], [[0.5, 0.5]], states=[1, "1"]), "2 different labels"),
        (lambda: replace(WEATHER, missing=["walk"]), "both a state and missing"),
        (lambda: hmm.ChainMixture([0.5, 0.5], [np.eye(2)]), "2 square matrices"),
        (lambda: hmm.ChainMixture([1], [[[1, 0], [0, 0]]]), "emission must sum to 1"),
        (lambda: WEATHER.posterior([["walk"]]), "must be Sequences"),
        (lambda: WEATHER.viterbi(lists(["walk"]).take([])), "no sequences"),
        (lambda: hmm.load("no such file.json"), "Can't read"),
    ],
)
def test_bad_models_get_a_clear_error(build, message):
    with pytest.raises(sm.InputError, match=message):
        build()


def test_a_sample_keeps_itemsets_as_itemsets():
    model = hmm.fit(sm.Sequences.from_lists([["a", {"a", "b"}, "c"]]), n_hidden=1)
    drawn = model.sample(2, length=30)
    assert drawn.states == ("a", "b", "c")
    assert set(drawn.to_lists()[0]) == {frozenset("a"), frozenset("ab"), frozenset("c")}
    assert model.log_likelihood(drawn) == pytest.approx(60 * np.log(1 / 3))


@pytest.mark.parametrize("missing", [pl.Series([2, 3]), range(2, 4), {2: "", 3: ""}.keys()])
def test_missing_labels_come_in_any_collection(missing):
    data = sm.Sequences.from_lists([[0, 1, 2, 3]])
    assert hmm.fit(data, n_hidden=1, missing=missing).states == (0, 1)
