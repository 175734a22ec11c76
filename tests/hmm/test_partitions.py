"""Partitions, in this process and on a cluster, give the answers of data in memory."""

from contextlib import nullcontext

import numpy as np
import pytest
from hmm_helpers import lists, random_model
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

import seqmine as sm
from seqmine import hmm
from seqmine.data import partition

KINDS = ["hmm", "regimes", "mixture"]


def assert_same(ours, expected, atol=1e-7):
    assert (ours.kind, ours.states) == (expected.kind, expected.states)
    assert_allclose(ours.hidden, expected.hidden, atol=atol)
    assert np.array_equal(ours.cells.layout.keys, expected.cells.layout.keys)
    assert_allclose(ours.cells.probabilities, expected.cells.probabilities, atol=atol)
    assert_allclose(ours.report.history, expected.report.history, rtol=1e-9, atol=atol)
    for name in ("parameters", "n_events", "converged", "lengths"):
        assert np.array_equal(getattr(ours.report, name), getattr(expected.report, name))
    assert sm.evidence.dump(ours.report.sketch) == sm.evidence.dump(expected.report.sketch)


def mine(data):
    return hmm.HMMMiner().mine(data, rng=np.random.default_rng(0), budget=sm.Budget())


def assert_same_findings(ours, expected, data):
    assert [h.description for h in ours] == [h.description for h in expected]
    for found, wanted in zip(ours, expected, strict=True):
        assert_same(found.groups.model, wanted.groups.model)
    tables = (sm.compare(data, found).table() for found in (ours, expected))
    assert_frame_equal(*tables, rel_tol=1e-5)


@pytest.fixture(scope="module")
def regimes():
    return sm.datasets.generators.regime(1000, length=20, effect=0.7).data


@pytest.mark.parametrize("n_sequences", [3, 200, 1000])
def test_the_miner_finds_the_same_in_partitions(regimes, n_sequences):
    data = regimes.take(range(n_sequences))
    assert_same_findings(mine(partition(data, 5)), mine(data), regimes.take(range(950, 1000)))


def test_the_miner_finds_the_same_on_a_cluster(regimes, client):
    other = sm.datasets.generators.regime(50, length=20, effect=0.7, seed=1).data
    assert_same_findings(mine(sm.data.placed(regimes, client)), mine(regimes), other)


@st.composite
def logs(draw):
    """Data with units, itemsets, empty sequences and an unused state, whole and in partitions."""
    events = st.sampled_from(["a", "b", "c", "?", frozenset("ab")])
    sequences = [["a", "b"], *draw(st.lists(st.lists(events, max_size=9), max_size=14))]
    units = draw(st.none() | st.tuples(*[st.integers(0, 8)] * len(sequences)))
    data = lists(*sequences, states="abc?z", units=units)
    return data, partition(data, draw(st.integers(1, 6)))


@given(
    both=logs(),
    kind=st.sampled_from(KINDS),
    n_hidden=st.integers(1, 4),
    tol=st.sampled_from([0, 1e-4]),
    smoothing=st.sampled_from([0, 2]),
    missing=st.sampled_from([(), "?"]),
)
def test_a_fit_is_the_same_in_partitions(both, kind, n_hidden, tol, smoothing, missing):
    options = {"kind": kind, "tol": tol, "smoothing": smoothing, "missing": missing}
    expected, ours = (hmm.fit(data, n_hidden, max_iter=20, restarts=3, **options) for data in both)
    assert_same(ours, expected)
    assert ours.log_likelihood(both[1]) == pytest.approx(expected.log_likelihood(both[0]))


def test_hundreds_of_accelerated_updates_amplify_no_rounding_error():
    data = sm.datasets.load("shop")
    fits = (hmm.fit(d, 12, max_iter=300, restarts=1, seed=1) for d in (partition(data, 3), data))
    assert_same(*fits, atol=1e-9)


@pytest.mark.parametrize("kind", KINDS)
def test_a_given_structure_is_fitted_the_same_in_partitions(kind):
    start = random_model(kind, 3, 6, zeros=0.3)
    data = start.sample(12, 5)
    for options in (
        {"init": start, "fixed": "start"},
        {"n_hidden": 3, "kind": kind, "allowed": {"start": [1, 1, 0]}},
    ):
        expected = hmm.fit(data, max_iter=9, **options)
        assert_same(hmm.fit(partition(data, 4), max_iter=9, **options), expected)


@pytest.mark.parametrize("criterion", ["bic", "held_out"])
@pytest.mark.parametrize("n_sequences", [2, 40])
def test_the_choice_is_the_same_in_partitions(regimes, criterion, n_sequences):
    data = regimes.take(range(n_sequences))
    expected = hmm.select(data, 3, criterion, max_iter=15)
    ours = hmm.select(partition(data, 20), 3, criterion, max_iter=15)
    assert_frame_equal(ours.table(), expected.table())
    assert ours.std_errors == pytest.approx(expected.std_errors)
    for n, model in ours.models.items():
        assert_same(model, hmm.fit(data, n, max_iter=15))


def test_errors_are_the_same_in_partitions():
    model = hmm.HMM([1, 0], np.eye(2), np.eye(2), states="ab")
    parts = partition(lists("aa", "aa", "aab", "aa", "ba", "ab"), 3)
    assert model.log_likelihood(parts) == -np.inf
    with pytest.raises(sm.InputError, match=r"'2' is .* 'b' at position 2 .* So are 2 more"):
        hmm.fit(parts, init=model)
    with pytest.raises(sm.InputError, match=r"never seen .?c.*d"):
        model.log_likelihood(partition(lists("ac", "aa", "aa", "ad"), 3))
    with pytest.raises(sm.InputError, match="in memory"):
        model.decode(parts)


def test_restarts_and_sizes_share_their_round_trips(regimes, monkeypatch):
    parts, trips, total = partition(regimes.take(range(20)), 2), [], sm.runtime.Parts.total
    monkeypatch.setattr(sm.runtime.Parts, "total", lambda *given: trips.append(1) or total(*given))
    hmm.select(parts, 4, max_iter=30, tol=0, restarts=8)
    assert len(trips) == 3 + 31  # the cells, the lengths and the sketch, and a trip per update


@pytest.fixture
def folder(regimes, tmp_path):
    """Parquet files, with sequences that span two of them."""
    events = regimes.take(range(60)).event_table(["sequence", "position", "state"])
    for number, rows in enumerate(events.rename({"position": "time"}).iter_slices(510)):
        rows.write_parquet(tmp_path / f"{number}.parquet")
    return tmp_path


def test_a_scan_is_fitted_and_scored_on_a_cluster(folder, client):
    scan, options = sm.scan(folder), {"kind": "regimes", "max_iter": 6, "smoothing": 1}
    ours, expected = (hmm.select(scan, 2, "held_out", client=c, **options) for c in (client, None))
    assert_frame_equal(ours.table(), expected.table())
    model = hmm.fit(scan, 2, client=client, **options)
    assert_same(model, expected.models[2])
    assert model.log_likelihood(scan, client=client) == pytest.approx(model.report.log_likelihood)
    assert model.decode(scan).height == 1200


def test_the_command_fits_on_a_cluster(folder, client, cli, monkeypatch):
    monkeypatch.setattr("seqmine.runtime.cluster.local_client", lambda _: nullcontext(client))
    command = "hmm", folder, "--hidden", 2, "--max-iter", 4
    ours, expected = cli.json(*command, "--workers", 2), cli.json(*command)
    for name in ("log_likelihood", "bic", "first_order_bic", "start"):
        assert ours[name] == pytest.approx(expected[name])
    assert "--load" in cli(*command, "--workers", 2, "--decode", folder / "out.csv", status=2).err


@pytest.mark.parametrize("kind", ["hmm", "regimes"])
@pytest.mark.parametrize("n", [1, 2000])
def test_a_race_on_a_sample_finds_the_optimum_of_all_the_data(monkeypatch, kind, n):
    """The last tenth has states of its own, which a sample of one sequence's start would miss."""
    rng = np.random.default_rng(0)
    phase = np.where(np.arange(40_000) < 36_000, np.arange(40_000) // 20 % 2, 2)
    codes = (2 * phase + rng.choice(3, 40_000, p=[0.6, 0.38, 0.02])) % 6
    codes[123] = 6  # too rare for the sample
    data = sm.Sequences.from_codes(codes, np.arange(n + 1) * (40_000 // n), list("abcdefg"))
    on_all = hmm.fit(data, 3, kind=kind, tol=0.01)
    monkeypatch.setattr("seqmine.hmm.rehearsal._EVENTS", 6000)
    monkeypatch.setattr("seqmine.hmm.rehearsal._PIECE", 50)
    rehearsed = hmm.fit(data, 3, kind=kind, tol=0.01)
    assert rehearsed.report.n_iter != on_all.report.n_iter
    assert rehearsed.log_likelihood(data) > on_all.log_likelihood(data) - 10
    assert_same(hmm.fit(partition(data, 3), 3, kind=kind, tol=0.01), rehearsed, atol=1e-5)


def rooms(n_events, n_states, seed):
    """Three rooms of scattered states, which a walk seldom leaves, and each state's room."""
    rng = np.random.default_rng(seed)
    names = rng.permutation(n_states).reshape(3, -1)
    room = np.cumsum(rng.random(n_events) < 0.03) % 3
    codes = names[room, rng.integers(names.shape[1], size=n_events)]
    data = sm.Sequences.from_codes(codes, np.arange(0, n_events + 1, 20), range(n_states))
    return data, names


@pytest.mark.parametrize("missing", [(), [0]])
def test_a_race_on_groups_of_states_finds_the_planted_hidden_states(monkeypatch, missing):
    data, names = rooms(30_000, 600, 0)
    on_all = hmm.fit(data, 3, missing=missing)
    monkeypatch.setattr("seqmine.hmm.rehearsal._EVENTS", 4000)
    monkeypatch.setattr("seqmine.hmm.rehearsal._MOST_STATES", 30)
    rehearsed = hmm.fit(data, 3, missing=missing)
    assert rehearsed.report.n_iter < on_all.report.n_iter
    assert rehearsed.log_likelihood(data) > on_all.log_likelihood(data) - 30
    owner = dict(zip(rehearsed.states, rehearsed.emission.argmax(axis=0), strict=True))
    found = [{owner[name] for name in room if name in owner} for room in names.tolist()]
    assert sorted(map(tuple, found)) == [(0,), (1,), (2,)]
    assert_same(hmm.fit(partition(data, 3), 3, missing=missing), rehearsed, atol=1e-5)


def test_a_choice_by_bic_among_many_parameters_is_doubted():
    data, _ = rooms(4_500, 600, 0)
    selection = hmm.select(data, 3, max_iter=60)
    assert selection.n_hidden < 3
    assert "AIC chooses 3. To let held-out data decide" in selection.summary()
    assert "AIC" not in hmm.select(rooms(3_000, 6, 0)[0], 4, max_iter=30).summary()


def test_a_rare_hidden_state_is_found_among_thousands_of_states():
    """It has 3% of the events. Five random starts on all of them end 3,600 nats lower."""
    rng = np.random.default_rng(6)
    emission = rng.gamma(0.4, size=(5, 3000)) / np.arange(10, 3010)
    transition = 0.75 * np.eye(5) + 0.25 * rng.dirichlet([6, 3, 2, 1, 0.3], 5)
    truth = hmm.HMM(np.full(5, 0.2), transition, emission / emission.sum(axis=1, keepdims=True))
    data = truth.sample(12_000, length=30, seed=6)
    from_truth = hmm.fit(data, init=truth, tol=1)
    assert hmm.fit(data, 5).report.log_likelihood > from_truth.report.log_likelihood - 100


@pytest.mark.parametrize("length", [1, 2])
def test_states_without_neighbours_can_be_grouped(monkeypatch, length):
    """There is no transition, or only one kind of it."""
    monkeypatch.setattr("seqmine.hmm.rehearsal._EVENTS", 500)
    monkeypatch.setattr("seqmine.hmm.rehearsal._MOST_STATES", 10)
    alone = [[state] for state in np.arange(6000) % 50]
    data = sm.Sequences.from_lists(alone + [[0, 1]] * 50 * (length - 1))
    plain = hmm.fit(data, 1).log_likelihood(data)
    assert hmm.fit(data, 2).log_likelihood(data) > plain - 1
