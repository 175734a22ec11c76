import json

import numpy as np
import polars as pl
import pytest
from hmm_helpers import lists, random_model
from numpy.testing import assert_allclose, assert_array_equal

import seqmine as sm
from seqmine import hmm
from seqmine.evidence.kinds import dump, restore
from seqmine.hmm.training import Training


def mine(data, **budget):
    return hmm.HMMMiner().mine(data, rng=np.random.default_rng(0), budget=sm.Budget(**budget))


def mined_rows(result):
    assert [report.status for report in result.run.miners] == ["ok"]
    return result.table().filter(pl.col("miner") == "hmm")


@pytest.fixture(scope="module")
def regimes():
    return sm.datasets.generators.regime(300, length=20, effect=0.7).data


def test_the_regime_of_the_shop_is_confirmed():
    result = sm.explore(sm.datasets.load("shop"), ["hmm"])
    best = mined_rows(result).row(0, named=True)
    assert (best["hypothesis"], best["verdict"]) == ("2 regimes", "confirmed")
    model = result.hypotheses["2 regimes"].groups.model
    assert_allclose(model.transition.diagonal(), 0.95, atol=0.02)
    browsing = (model.matrix(0) - model.matrix(1)).mean(axis=0)
    taste = np.sign(browsing[model.alphabet.encode(["category", "reviews", "search", "cart"])])
    assert (taste * taste[0]).tolist() == [1, 1, -1, -1]


@pytest.mark.parametrize(
    ("n_sequences", "length", "n_states"),
    [(100, 12, 5), (600, 12, 8), (400, 12, 60), (1, 4000, 8), (20, 400, 12)],
)
@pytest.mark.parametrize("seed", range(2))
def test_a_first_order_chain_confirms_nothing(n_sequences, length, n_states, seed):
    data = sm.datasets.generators.chain(
        n_sequences, length=length, n_states=n_states, seed=seed
    ).data
    verdicts = mined_rows(sm.explore(data, ["hmm"], seed=seed))["verdict"]
    assert len(verdicts)
    assert "confirmed" not in verdicts


def test_a_planted_hmm_beats_the_chains():
    emission = np.repeat([[0.08, 0.02], [0.02, 0.08]], 10, axis=1)
    data = hmm.HMM([0.5, 0.5], [[0.95, 0.05], [0.05, 0.95]], emission).sample(200, 30)
    best = mined_rows(sm.explore(data, ["hmm"])).row(0, named=True)
    assert (best["hypothesis"], best["verdict"]) == ("2 hidden states", "confirmed")


def test_on_the_help_desk_a_plain_hmm_loses_to_the_chains(real_data):
    rows = mined_rows(sm.explore(sm.read(real_data / "helpdesk.xes.gz"), ["hmm"]))
    assert rows["hypothesis"][-1].endswith("hidden states")
    assert rows["verdict"][-1] == "rejected"
    assert (rows["gain_bits"][:2] > 0).all()


def test_on_large_data_a_losing_hmm_is_left_out():
    data = sm.datasets.generators.chain(10_000, n_states=12).data
    assert {hypothesis.groups.model.kind for hypothesis in mine(data)} == {"regimes", "mixture"}


def test_groups_are_the_one_step_prediction(regimes):
    for hypothesis in mine(regimes):
        model, groups = hypothesis.groups.model, hypothesis.groups.assign(regimes.take([0]))
        events = regimes.take([0]).to_lists()[0]
        for t in (0, 7, 18):
            so_far = model.posterior(lists(events[: t + 1]))[-1]
            assert_allclose(groups[t], so_far @ model.transition, atol=1e-12)


def test_unseen_labels_never_break_explore(regimes):
    other = [["new", *events[:9], "other", *events[9:]] for events in regimes.to_lists()[:50]]
    rows = mined_rows(sm.explore(regimes, ["hmm"], test=lists(*other, ["new"], [])))
    assert rows.height == 3
    assert rows["gain_bits"].is_finite().all()


def test_hypotheses_survive_json_and_follow_the_seed(regimes):
    found = mine(regimes)
    restored = [restore(json.loads(json.dumps(dump(hypothesis)))) for hypothesis in found]
    other = sm.datasets.generators.regime(30, n_states=9, seed=1).data
    assert sm.compare(other, restored).table().equals(sm.compare(other, found).table())
    assert dump(mine(regimes, max_hypotheses=1)) == dump(found[:1])


@pytest.mark.parametrize("kind", ["hmm", "regimes", "mixture"])
def test_a_model_as_a_hypothesis_predicts_as_the_model_does(kind):
    model = hmm.fit(random_model(kind, 2, 5, zeros=0.5).sample(9, 5), 2, kind=kind, smoothing=1)
    data, hypothesis = model.sample(1, 30), model.hypothesis()
    _, source, target = data.transitions
    phi = [part.weights(data.alphabet).probabilities(source, target) for part in hypothesis.parts]
    predicted = (hypothesis.groups.assign(data) * np.transpose(phi)).sum(axis=1)
    first = model.log_likelihood(data.take_events(np.array([0])))
    assert np.log(predicted).sum() == pytest.approx(model.log_likelihood(data) - first)

    fewer = sm.data.Alphabet(("s3", "other", "s0"))
    weights = hypothesis.parts[1].weights(fewer)
    row = weights.probabilities(np.zeros(3, np.int32), np.arange(3))
    assert (row.sum(), row[1]) == (pytest.approx(1), 0)


def test_a_model_is_not_confirmed_on_its_own_data(regimes):
    hypothesis = hmm.fit(regimes, 2, max_iter=20).hypothesis("mine")
    assert sm.compare(regimes, [hypothesis]).findings["mine"].in_sample


def test_groups_go_on_after_an_event_that_the_model_rules_out():
    model = hmm.HMM([1, 0], np.eye(2), np.eye(2), states="ab")
    assert_array_equal(hmm.PredictedHidden(model).assign(lists("abba")), [[1, 0]] * 3)


@pytest.mark.parametrize("sequences", [["ab"], ["ab", "", "b"], [[{"a", "b"}, "a", {"a", "b"}]]])
def test_tiny_data_is_mined(sequences):
    data = lists(*sequences)
    for hypothesis in mine(data, effort=0.001):
        assert_allclose(hypothesis.groups.assign(data).sum(axis=1), np.ones(data.n_transitions))


def test_one_state_has_nothing_hidden():
    with pytest.raises(sm.NotApplicable):
        mine(lists("aaa", "aa"))


@pytest.mark.parametrize(("n_states", "effect"), [(8, 0.3), (30, 0.4)])
@pytest.mark.parametrize("seed", range(3))
def test_a_weak_taste_for_some_targets_is_confirmed(n_states, effect, seed):
    data = sm.datasets.generators.regime(1000, n_states=n_states, effect=effect, seed=seed).data
    rows = mined_rows(sm.explore(data, [hmm.HMMMiner(kinds=("regimes",))]))
    assert rows.select("hypothesis", "verdict").rows() == [("2 regimes", "confirmed")]


@pytest.mark.parametrize("kind", ["regimes", "mixture"])
def test_matrices_that_favour_no_target_are_found(kind):
    onward = 0.2 + 0.2 * np.roll(np.eye(4), 1, axis=1)
    moves = np.eye(2) if kind == "mixture" else [[0.95, 0.05], [0.05, 0.95]]
    data = hmm.RegimeChain([0.5, 0.5], moves, [onward, onward.T]).sample(100, 400)
    best = mined_rows(sm.explore(data, ["hmm"])).row(0, named=True)
    assert best["verdict"] == "confirmed"
    assert best["hypothesis"] in ("2 regimes", "2 clusters")[: 1 + (kind == "mixture")]


def test_tilted_updates_never_lose_and_keep_one_chain(regimes):
    training = Training.of(regimes, "regimes", smoothing=1, tilted=True)
    starts = training.random_starts(2, 1, np.random.default_rng(0))
    model = training.model(*training.best([starts], 30, 0, accelerated=False))
    assert (np.diff(model.report.history) > 0).all()
    assert np.linalg.matrix_rank(model.matrix(0) / model.matrix(1), tol=1e-9) == 1


def test_beliefs_are_distributions_over_other_states(regimes):
    alphabet = sm.data.Alphabet(("s3", "other", "s0", "s5"))
    group, source, target = np.indices((2, 4, 4), np.int32).reshape(3, -1)
    for hypothesis in mine(regimes):
        phi = hypothesis.probabilities(alphabet, range(2), group, source, target)
        assert_allclose(phi.reshape(8, 4).sum(axis=1), 1)


def test_a_hundred_thousand_states_are_mined():
    rng = np.random.default_rng(0)
    topic = np.repeat(rng.integers(2, size=2000), 20)
    codes = np.where(rng.random(40_000) < 0.1, rng.integers(10**5, size=40_000), topic * 50)
    codes += rng.integers(50, size=40_000) * (codes < 100)
    data = sm.Sequences.from_codes(codes, np.arange(0, 40_001, 20), range(10**5))
    rows = mined_rows(sm.explore(data, ["hmm"], budget=sm.Budget(effort=0.2)))
    assert rows.height == 3
    assert rows["verdict"][0] == "confirmed"
