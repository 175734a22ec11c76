"""Planted subgroups are found, and noise is not."""

import tracemalloc
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from subgroup_helpers import (
    one_transition,
    own_chains,
    people,
    random_chain,
    sequences,
    slow_evidence,
    tables,
    two_conditions,
    walk,
)

import seqmine as sm
from seqmine.subgroups import Distance, Evidence, discover, permutations
from seqmine.subgroups.conditions import SearchSpace
from seqmine.subgroups.covers import Covers
from seqmine.subgroups.null_model import Pool

RUNS = range(20)


def first(data, *arguments, **options):
    return discover(data, *arguments, permutations=0, **options)[0]


def confirmed(data, seed=0):
    result = sm.explore(data, ["subgroups"], seed=seed)
    assert result.run.miners[0].status == "ok"
    return result.table().filter(verdict="confirmed")["hypothesis"].to_list()


def flags(rng, n, count):
    return {f"x{i}": rng.integers(2, size=n) for i in range(count)}


def test_two_conditions_rank_first():
    def is_planted(name):
        plan, _, age = name.partition(",")[0].partition(" and age > ")
        return plan == "plan = pro" and age.isdigit() and abs(int(age) - 55) <= 2

    runs = [two_conditions(seed) for seed in RUNS]
    assert sum(is_planted(str(first(data).description)) for data in runs) >= 19
    assert sum(any(map(is_planted, confirmed(data)[:1])) for data in runs) >= 19


def test_a_single_transition_ranks_first():
    runs = [one_transition(seed) for seed in RUNS]
    found = [first(data) for data in runs]
    assert sum(str(subgroup.description) == "member = true" for subgroup in found) >= 19
    assert sum(subgroup.table().row(0)[:2] == ("0", "1") for subgroup in found) >= 19
    assert sum(confirmed(data)[:1] == ["member = true, only after 0"] for data in runs) >= 19


def test_users_with_chains_of_their_own_make_no_subgroup():
    runs = [own_chains(seed) for seed in RUNS]
    results = [discover(data, top_k=3, permutations=39) for data in runs]
    assert all(result[0].quality > 10 for result in results)
    assert sum(result[0].p_value <= 0.05 for result in results) <= 1
    assert sum(bool(confirmed(data)) for data in runs) <= 1


def test_a_real_subgroup_among_such_users_has_a_low_p_value():
    rng = np.random.default_rng(0)
    attributes = people(rng, 400)
    centres = [random_chain(rng, 5), random_chain(rng, 5)]
    chains = [(centres[int(p == "pro")] + random_chain(rng, 5)) / 2 for p in attributes["plan"]]
    result = discover(sequences(walk(chains, np.arange(400), 30, rng), attributes))
    assert (str(result[0].description), result[0].p_value) == ("plan = pro", 0.01)
    assert result.table()["p_value"].is_sorted()
    assert result[-1].p_value > 0.05


@pytest.fixture
def exchanges(monkeypatch):
    """The numbers of those that are drawn. Every search counts as a long one."""
    drawn, shuffled = [], Pool.shuffled
    monkeypatch.setattr(permutations, "_MAX_WORK", 0)
    monkeypatch.setattr(Pool, "shuffled", lambda *a: drawn.append(a[-1]) or shuffled(*a))
    return drawn


def test_long_searches_give_a_clear_subgroup_the_p_value_of_the_full_test(exchanges):
    data = two_conditions(0, n=8000)
    assert discover(data)[0].p_value == 0.01
    assert len(exchanges) == 19
    assert discover(data, permutations=99)[0].p_value == 0.01
    assert len(exchanges) == 19 + 99


def test_the_tail_changes_no_verdict_at_5_percent(exchanges):
    lowest = []
    for seed in range(30):
        data = own_chains(seed, 300)
        short, exact = (
            discover(data, top_k=2, cuts=3, permutations=n).table()["p_value"] for n in (None, 19)
        )
        assert short.clip(0.05).equals(exact)
        lowest.append(short[0])
    assert min(lowest) > 0.01


@pytest.mark.parametrize(
    ("draw", "least"), [("exponential", 0.008), ("gumbel", 0.004), ("normal", 0)]
)
def test_the_tail_is_exact_for_exponential_draws_and_safe_for_lighter_ones(draw, least):
    rows = 7 * getattr(np.random.default_rng(0), draw)(size=(40_000, 20))
    beyond = rows[rows.argmax(axis=1) == 0]
    low = sum(permutations.tail_probability(row[0], row[1:], 0) <= 0.01 for row in beyond)
    assert least <= low / len(rows) <= 0.012


def test_a_first_order_chain_confirms_nothing():
    rng = np.random.default_rng(0)
    paths = walk([random_chain(rng, 8)], np.zeros(3000, int), 12, rng)
    data = sequences(paths, people(rng, 3000))
    assert confirmed(data) == []
    assert "None stands out" in discover(data).summary()


def test_a_change_with_the_position_has_a_low_p_value():
    rng = np.random.default_rng(0)
    halves = [walk([random_chain(rng, 4)], np.zeros(300, int), 5, rng) for _ in range(2)]
    best = discover(sequences(np.hstack(halves), people(rng, 300)))[0]
    assert [str(condition.feature) for condition in best.description.conditions] == ["position"]
    assert best.p_value == 0.01


def test_one_long_sequence_has_p_values():
    rng = np.random.default_rng(0)
    shift, noise = (np.repeat(rng.choice(["day", "night"], 120), 25) for _ in range(2))
    chains, path = {"day": random_chain(rng, 4), "night": random_chain(rng, 4)}, [0]
    for now in shift[:-1]:
        path.append(rng.choice(4, p=chains[now][path[-1]]))
    data = sm.Sequences.from_lists([path], attributes={"shift": [shift], "noise": [noise]})
    best = discover(data)[0]
    assert (str(best.description.conditions[0].feature), best.p_value) == ("shift", 0.01)
    assert discover(data, attributes=["noise"]).table().filter(pl.col("p_value") < 0.05).is_empty()


def test_a_daily_rhythm_in_one_long_sequence_has_a_low_p_value():
    rng = np.random.default_rng(0)
    times = [datetime(2025, 1, 6) + timedelta(hours=hour) for hour in range(2000)]
    chains, path = [random_chain(rng, 4), random_chain(rng, 4)], [0]
    for time in times[:-1]:
        path.append(rng.choice(4, p=chains[time.hour > 15][path[-1]]))
    best = discover(sm.Sequences.from_lists([path], times=[times]), permutations=19)[0]
    assert (str(best.description), best.p_value) == ("hour = 16:00 to 23:59", 0.05)


def test_slow_noise_does_not_explain_a_drift():
    low = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        path = walk([random_chain(rng, 4) for _ in range(6)], np.arange(6), 200, rng).ravel()
        # At a random phase: noise that changed in step with the chain would be a finding.
        noise = np.roll(np.repeat(rng.integers(3, size=12), 100), rng.integers(100))
        data = sm.Sequences.from_lists([path], attributes={"noise": [noise]})
        result = discover(data, 1, 1, attributes=["noise"], permutations=19)
        low += any(subgroup.p_value <= 0.05 for subgroup in result)
    assert low <= 4


def test_lemmerich_s_random_transition_matrices():
    """A ternary and a binary attribute choose the matrix, among 20 binary ones of noise."""
    for seed in range(5):
        rng = np.random.default_rng(seed)
        n = 20_000
        a, b = rng.choice(["A1", "A2", "A3"], n), rng.choice(["B1", "B2"], n)
        group = ((a == "A1") & (b == "B1")).astype(int)
        paths = walk([random_chain(rng, 5), random_chain(rng, 5)], group, 5, rng)
        data = sequences(paths, {"A": a, "B": b, **flags(rng, n, 20)})
        assert str(first(data, quality="distance").description) == "A = A1 and B = B1"


def test_lemmerich_s_random_walkers_match_and_contradict_a_belief():
    """On a coloured network, most walk at random, and some prefer or avoid their node's colour."""
    rng = np.random.default_rng(0)
    links = rng.random((100, 100)) < 0.15
    colour = rng.integers(2, size=100)
    same = colour[:, None] == colour
    weights = [links * 1.0, links * np.where(same, 9, 1), links * np.where(same, 1, 9)]
    kind = rng.choice(3, 10_000, p=[0.7, 0.2, 0.1])
    paths = walk([w / w.sum(axis=1, keepdims=True) for w in weights], kind, 6, rng)
    names = np.array(["random", "homophile", "heterophile"])
    data = sequences(paths, {"walker": names[kind], **flags(rng, 10_000, 20)})
    belief = sm.beliefs.matrix(weights[1])

    assert str(first(data, quality="distance").description) == "walker = homophile"
    assert str(first(data, quality=Distance(belief, True)).description) == "walker = homophile"
    against = discover(data, 1, 2, quality=Distance(belief), permutations=0, diverse=False)
    assert set(against.table()["description"]) == {"walker = heterophile", "walker = random"}


@pytest.mark.parametrize("criterion", ["aic", "aicc", "bic"])
@pytest.mark.parametrize(("n_states", "order"), [(2, 4), (5, 1), (5, 2), (3, 3)])
def test_schouten_s_subgroups_of_varying_order(criterion, n_states, order):
    """100 sequences of 200 events, of which those with x0 = x1 = 1 have a chain of their own."""
    rng = np.random.default_rng(order)
    covariates = flags(rng, 100, 10)
    chains = [random_chain(rng, n_states), random_chain(rng, n_states, order)]
    paths = walk(chains, covariates["x0"] & covariates["x1"], 200, rng)
    best = first(sequences(paths, covariates), 3, quality=criterion)
    assert str(best.description) == "x0 = 1 and x1 = 1"
    assert best.remark.startswith(f"its best order is {order},")


@pytest.mark.parametrize("criterion", ["aic", "aicc", "bic"])
def test_a_subgroup_that_differs_only_in_its_order(criterion):
    rng = np.random.default_rng(0)
    covariates = flags(rng, 200, 10)
    # Going back two steps is favoured, which leaves all first-order probabilities at a third.
    returning = np.broadcast_to((0.2 + 0.4 * np.eye(3))[:, None, :], (3, 3, 3))
    paths = walk([np.full((3, 3), 1 / 3), returning], covariates["x0"] & covariates["x1"], 50, rng)
    data = sequences(paths, covariates)
    best = discover(data, quality=criterion, permutations=19)[0]
    assert (str(best.description), best.p_value) == ("x0 = 1 and x1 = 1", 0.05)
    assert "its best order is 2" in best.summary()
    assert first(data).quality < best.quality / 20


def test_a_value_that_is_only_present_does_not_win():
    """A lab value is noise, but having one says that the test was done, which matters."""
    rng = np.random.default_rng(0)
    tested = rng.random(3000) < 0.5
    paths = walk([random_chain(rng, 5), random_chain(rng, 5)], tested.astype(int), 10, rng)
    lab = pl.Series(np.where(tested, rng.normal(size=3000), np.nan))
    data = sequences(paths, {"lab": lab, **people(rng, 3000)})
    assert (discover(data).table()["p_value"] > 0.05).all()
    assert confirmed(data) == []
    assert str(first(data, missing=True).description) == "lab is missing"


def test_the_position_leaves_room_for_attributes():
    rng = np.random.default_rng(0)
    attributes = people(rng, 2000)
    pro, last = (attributes["plan"] == "pro").astype(int), random_chain(rng, 5)
    stages = [walk([random_chain(rng, 5)], 0 * pro, 4, rng) for _ in range(5)]
    stages.append(walk([last, (last + random_chain(rng, 5)) / 2], pro, 20, rng))
    data = sequences(np.hstack(stages), attributes)
    assert "plan = pro" in confirmed(data)
    assert "plan = pro" in discover(data, permutations=0).table()["description"]


def test_memory_follows_the_observed_cells():
    rng = np.random.default_rng(0)
    attributes = people(rng, 5000)
    step = rng.integers(1, 4, (5000, 12)) + (attributes["plan"] == "pro")[:, None]
    data = sequences((rng.integers(4000, size=(5000, 1)) + step.cumsum(axis=1)) % 4000, attributes)
    discover(data.take(range(100)), permutations=0)
    tracemalloc.start()
    best = first(data, 1)
    best.table()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert str(best.description) == "plan = pro"
    assert peak < 4000**2  # less than a byte for each pair of states


def hopping(seed, n_states, n=6000):
    """Those on the pro plan hop two states on far more often than one."""
    rng = np.random.default_rng(seed)
    attributes = people(rng, n)
    hops = 1 + (rng.random((n, 20)) < np.where(attributes["plan"] == "pro", 0.8, 0.2)[:, None])
    paths = (rng.integers(n_states, size=(n, 1)) + hops.cumsum(axis=1)) % n_states
    return sequences(paths, attributes)


@pytest.mark.parametrize("n_states", [4, 400])
@pytest.mark.parametrize("quality", ["evidence", "distance"])
def test_a_clear_subgroup_needs_no_search_of_all_the_data(monkeypatch, n_states, quality):
    data, sizes, shuffled = hopping(0, n_states), [], Pool.shuffled
    monkeypatch.setattr(permutations, "_MAX_WORK", 0)
    monkeypatch.setattr(
        Pool, "shuffled", lambda *a: sizes.append(len(a[0].sequence)) or shuffled(*a)
    )
    [found] = discover(data, top_k=1, quality=quality)
    assert (str(found.description), found.p_value) == ("plan = pro", 0.01)
    assert len(sizes) == 99
    assert max(sizes) < data.n_transitions / 25
    scattered = discover(sm.data.partition(data, 3), top_k=3, quality=quality)
    assert scattered.table().equals(discover(data, top_k=3, quality=quality).table())


@pytest.mark.parametrize("one_in", [1, 3])
def test_a_thinned_search_rates_as_brute_force_does(one_in):
    data = hopping(1, 12, n=300)
    space = SearchSpace.of(data, ["plan"])
    covers = Covers.of(data, space, Evidence().prepare(data))
    covers.rate(np.array([[0]]))  # What it remembers of all the data must not carry over.
    few = covers.thinned(data, np.array([1, 4, 9]), one_in)
    owner, step = np.divmod(np.arange(data.n_transitions), 19)
    kept = np.isin(data.transitions.source, [1, 4, 9])
    kept &= (step + data.id_hashes[owner] % one_in) % one_in == 0
    pro = (data.sequence_attributes["plan"] == "pro").to_numpy()[owner]
    expected = slow_evidence(*tables(data, kept & pro, kept))
    assert few.rate(np.array([[0]]))[0][0] == pytest.approx(expected, rel=0.01)
