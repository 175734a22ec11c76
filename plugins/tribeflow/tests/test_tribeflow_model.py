import gc
import pickle
import weakref
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from saving_helpers import accepted, is_valid
from seqmine_tribeflow import TribeFlowPredictor, fit, listeners, search

import seqmine as sm

LETTERS = "abcdefgh"


@pytest.fixture(scope="module")
def planted():
    return listeners(150, 3, n_items=90)


@pytest.fixture(scope="module")
def model(planted):
    return fit(planted.data, sweeps=80)


@pytest.fixture(scope="module")
def small():
    """A model of eight letters in which every part has some weight."""
    rng = np.random.default_rng(0)
    rows = [rng.choice(list(LETTERS[i % 2 * 3 :][:5]), 8).tolist() for i in range(30)]
    times = [np.cumsum(rng.integers(0, 3 + i % 2 * 4, 8)).tolist() for i in range(30)]
    found = fit(sm.Sequences.from_lists(rows, times=times), 3, sweeps=20)
    habits = replace(found.habits, route_prior=9.0, returning=0.4, return_prior=2.0, reverse=0.3)
    habits = replace(habits, discount=0.7)
    return replace(found, settings=replace(found.settings, stay=0.4), habits=habits)


def obvious_rows(model, rows):
    """After each event of one user's sequences, which follow each other: the README's formulas."""
    laws, habits, n = model._laws, model.habits, len(model.states)
    psi, counts, past, found = laws.items.astype(float), np.zeros(len(laws.prior)), [], []
    pairs = np.zeros((n + 1, n + 1))
    for source, target, moves in habits.pairs:
        pairs[source, target] += moves
        pairs[target, source] += habits.reverse * moves
    for row in rows:
        latest = belief = None
        for index, (label, time) in enumerate(row):
            item = model.states.encode([label])[0] % (n + 1)
            if index and label != row[index - 1][0]:
                wait = np.searchsorted(model.environments.wait_edges, time - row[index - 1][1])
                latest = belief * psi[item] / (1 - psi[past[-1]]) * laws.waits[wait]
                counts += (latest := latest / latest.sum())
            past.append(item)
            belief = (counts + laws.prior) * psi[item]
            belief /= belief.sum()
            if latest is not None:
                belief = laws.stay * latest + (1 - laws.stay) * belief
            p = psi @ (belief / (1 - psi[item] * (item < n)))
            visits = np.bincount([v for v in past[-1000:] if v not in (item, n)], minlength=n + 1)
            each = habits.returning / (visits.sum() + habits.return_prior)
            p = (1 - each * visits.sum()) * p + each * visits
            taken = habits.discount * np.minimum(pairs[item], 1)
            p = pairs[item] - taken + (taken.sum() + habits.route_prior) * p
            p /= pairs[item].sum() + habits.route_prior
            p *= 1 - model.repeats[item]
            p[item] = model.repeats[item]
            found.append(p[:-1])
    return np.array(found)


def one_user(words, waits):
    clock = iter(np.cumsum(waits).tolist())
    rows = [[(letter, next(clock)) for letter in word] for word in words]
    times = [[time for _, time in row] for row in rows]
    return rows, sm.Sequences.from_lists(words, units=["u"] * len(words), times=times)


@given(
    st.lists(st.text(LETTERS + "yz", min_size=1, max_size=8), min_size=1, max_size=3),
    st.lists(st.integers(1, 6), min_size=24, max_size=24),
)
def test_predictions_follow_the_formulas_and_agree_with_each_other(small, words, waits):
    rows, data = one_user(words, waits)
    p = small.next_probabilities(data, np.arange(data.n_events))
    assert p == pytest.approx(obvious_rows(small, rows), rel=1e-4)
    event, source, target = data.transitions
    codes, scores = small.states.encode(data.alphabet.labels), small.log_probabilities(data)
    known = codes[target] >= 0
    assert np.exp(scores[known]) == pytest.approx(p[event, codes[target]][known], rel=1e-4)
    # What a row lacks is the chance of a new item.
    new = ~known & (codes[source] >= 0)
    assert np.exp(scores[new]) == pytest.approx(1 - p[event[new]].sum(axis=1), abs=1e-5)
    assert (np.isfinite(scores) & (scores < 0)).all()


def test_a_long_history_is_the_same_in_any_chunks(small):
    rng = np.random.default_rng(0)
    rows, data = one_user(["".join(rng.choice(list(LETTERS), 700)) for _ in "12"], [2] * 1400)
    expected = obvious_rows(small, rows)
    for chunk in np.array_split(np.arange(1400)[::-1], 9):
        assert small.next_probabilities(data, chunk) == pytest.approx(expected[chunk], rel=1e-3)


EVENTS = st.lists(st.tuples(st.sampled_from(LETTERS), st.integers(0, 2)), min_size=1, max_size=6)


@given(st.lists(EVENTS, min_size=1, max_size=4), st.integers(0, 8))
def test_later_events_of_a_user_change_no_prediction(small, rows, moment):
    words = [[letter for letter, _ in row] for row in rows]
    times = [np.cumsum([wait for _, wait in row]).tolist() for row in rows]
    data = sm.Sequences.from_lists(words, times=times, units=["u"] * len(rows))
    earlier = np.flatnonzero(data.seconds <= moment)
    if len(earlier):
        cut = small.next_probabilities(data.take_events(earlier), np.arange(len(earlier)))
        assert small.next_probabilities(data, earlier) == pytest.approx(cut, rel=1e-5)


def test_a_users_earlier_sequences_count_and_simultaneous_ones_do_not(small):
    def after_d(other, times, units="uu"):
        data = sm.Sequences.from_lists([other, "d"], times=[times, [5]], units=list(units))
        return small.next_probabilities(data, [3])[0]

    stranger = after_d("aba", [0, 1, 2], "uv")
    assert after_d("aba", [0, 1, 2])[0] > 1.2 * stranger[0]
    assert after_d("aba", [5, 5, 5]) == pytest.approx(stranger)
    assert after_d("aba", [6, 7, 8]) == pytest.approx(stranger)


def test_it_finds_the_planted_environments(planted, model):
    (data, truth), found = planted, model.environments
    likeness = np.sqrt(found.item_shares).T @ np.sqrt(truth["items"])
    match = likeness.argmax(axis=1)
    assert sorted(match) == [0, 1, 2]
    assert likeness.max(axis=1).min() > 0.95
    assert found.median_waits == pytest.approx(truth["median_waits"][match], rel=0.1)
    main = model.profiles(data, top=1)
    assert main["user"].to_list() == list(data.ids)
    commonest = [
        np.bincount(e).argmax() for e in np.split(truth["environment"], data.offsets[1:-1])
    ]
    assert np.mean(match[main["environment"]] == commonest) > 0.95
    assert found.table()["items"].str.slice(0, 3).to_list() == [f"i0{k}" for k in match]
    items = found.items(None)
    assert np.bincount(items["environment"], items["share"]) == pytest.approx(1)
    changes = np.count_nonzero(np.diff(truth["environment"])[data.positions[1:] > 1])
    assert found.flows()["moves"].sum() == pytest.approx(changes, rel=0.25)
    assert "they gain" in model.summary()


@pytest.mark.parametrize("n_users", [1, 400])
def test_a_search_on_a_sample_finds_the_environments_of_all_moves(monkeypatch, n_users):
    monkeypatch.setattr(search, "_SAMPLED_MOVES", 6_000)
    data, truth = listeners(n_users, 3, n_items=90, mean_length=24_000 / n_users, concentration=9)
    found = fit(data, 3, sweeps=80).environments
    likeness = np.sqrt(found.item_shares).T @ np.sqrt(truth["items"])
    assert likeness.max(axis=0).min() > 0.95
    _, source, target = data.transitions
    assert found.wait_counts.sum() == pytest.approx(np.count_nonzero(source != target))


def test_waits_alone_tell_environments_apart():
    data = listeners(100, 2, n_items=40, overlap=1).data
    medians = np.sort(fit(data, sweeps=80).environments.median_waits)
    assert medians[[0, -1]] == pytest.approx([30, 10_800], rel=0.3)
    assert len(fit(data, sweeps=80, waits=False).environments) == 1


@pytest.mark.parametrize("n_items", [30, 3000])
def test_noise_has_one_environment(n_items):
    codes = np.random.default_rng(0).zipf(1.2, 5000) % n_items
    data = sm.Sequences.from_codes(codes, np.arange(0, 5001, 50), range(n_items))
    assert len(fit(data, sweeps=60).environments) == 1


def test_a_known_wait_changes_the_ranking(model):
    data = listeners(150, 3, n_items=90, stay=0, concentration=30, seed=1).data
    blind, knowing = (np.mean(1 / model.ranks(data, knowing_waits=k)) for k in (False, True))
    assert knowing > blind


def test_tables_and_ranks_come_from_the_same_rows(small):
    data = sm.Sequences.from_lists({"x": "ab", "y": "", "z": "hq", "w": "cc"}, units="uuvu")
    p = small.next_probabilities(data, [1, 3, 5])
    ending = replace(small.boundaries, ends=np.full(8, 0.25))
    table = replace(small, boundaries=ending).predict_next(data, top=9)
    for row, name in zip(p, "xzw", strict=True):
        own = dict(table.filter(sequence=name).select("state", "probability").iter_rows())
        going = 1 - own.pop("⟨end⟩")
        assert going == pytest.approx(0.75)
        assert [own[label] / going for label in LETTERS] == pytest.approx(row)
    ranked = small.recommend(data, top=8)
    assert ranked.group_by("user", maintain_order=True).len().rows() == [("u", 7), ("v", 8)]
    mine = ranked.filter(user="u")
    assert mine["item"].to_list() == [LETTERS[i] for i in np.argsort(-p[2]) if i != 2]
    assert mine["probability"].sum() == pytest.approx(1, abs=0.05)
    for rank, item in mine.select("rank", "item").iter_rows():
        longer = sm.Sequences.from_lists(["ab", "hq", "cc" + item], units="uvu")
        np.testing.assert_array_equal(small.ranks(longer)[1:], [np.inf, np.nan, rank])


def test_samples_follow_the_models_own_probabilities(small):
    drawn = small.sample(60_000, length=3, seed=1)
    assert drawn.max_length == 3
    assert small.sample(50, seed=2).to_lists() == small.sample(50, seed=2).to_lists()
    seconds = drawn.offsets[:-1][drawn.lengths == 3] + 1
    expected = small.next_probabilities(drawn, seconds)
    came = np.eye(8)[drawn.codes[seconds + 1]]
    for back in (0, 1):
        for item in range(8):
            rows = drawn.codes[seconds - back] == item
            assert came[rows].mean(axis=0) == pytest.approx(expected[rows].mean(axis=0), abs=0.03)
    assert small.sample(3).max_length == 8  # The fitted sequences fill a fixed window.


def test_a_sample_has_the_environments_again(model):
    again = fit(model.sample(150, seed=0), 3, sweeps=60).environments
    assert np.sort(again.median_waits) == pytest.approx(
        np.sort(model.environments.median_waits), rel=0.4
    )


def test_it_saves_pickles_and_repeats(planted, model, tmp_path):
    expected = model.log_probabilities(planted.data)
    model.save(tmp_path / "model.json")
    copies = sm.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))
    for other in (*copies, fit(planted.data, sweeps=80)):
        assert (other.log_probabilities(planted.data) == expected).all()
        assert other.table().equals(model.table())
    parts = sm.data.partition(planted.data, 3)
    assert model.log_likelihood(parts) == pytest.approx(expected.sum())


def test_a_damaged_file_is_refused(small, tmp_path):
    small.save(path := tmp_path / "model.json")
    taken = accepted(path, tmp_path / "damaged.json", sm.load)
    assert [name for name, wrong, _ in taken if not is_valid(name, wrong, ())] == []
    with pytest.raises(sm.InputError, match="don't agree"):
        replace(small, repeats=small.repeats[:3])
    with pytest.raises(sm.InputError, match="don't agree"):
        replace(small.habits, pairs=small.habits.pairs + 1)


def test_scored_data_is_not_kept_alive(small):
    small.log_probabilities(data := sm.Sequences.from_lists(["abc"]))
    alive = weakref.ref(data)
    del data
    gc.collect()
    assert alive() is None


@given(st.lists(st.text("abc", max_size=5), max_size=4), st.sampled_from([None, 1, 4]))
def test_tiny_data_gives_a_model_that_works(words, n):
    data = sm.Sequences.from_lists([*words, "ab"])
    found = fit(data, n, sweeps=2)
    assert n in (None, len(found.environments))
    assert np.isfinite(found.log_probabilities(data)).all()
    assert found.predict_next(data).height
    assert found.table()["share"].sum() == pytest.approx(1)
    assert Counter(found.sample(2, 5).lengths <= 5) == {True: 2}


def test_data_without_events_gives_empty_results(small):
    data = sm.Sequences.from_lists(["ab"]).take([])
    assert small.log_probabilities(data).shape == small.ranks(data).shape == (0,)
    assert small.next_probabilities(data, []).shape == (0, 8)
    for table in (small.predict_next(data), small.recommend(data), small.profiles(data)):
        assert table.is_empty()


def test_bad_input_is_named(small):
    data = sm.Sequences.from_lists(["ab"])
    calls = {
        "itemsets": lambda: fit(sm.Sequences.from_lists([[{"a", "b"}, "c"]])),
        "no sequence changes": lambda: fit(sm.Sequences.from_lists(["aa", "b"])),
        "limit is 1,000": lambda: fit(data, 1001),
        "weight": lambda: fit(data.with_weights([2])),
        "positions from 0 to 1": lambda: small.next_probabilities(data, [2]),
        "plain numbers": lambda: small.recommend(data, after="3d"),
        "knows no waits": lambda: fit(data).recommend(data, after=3),
        "no waits": lambda: fit(data).environments.plot_waits(),
        "between 0 and 1": lambda: listeners(stay=2),
    }
    for words, call in calls.items():
        with pytest.raises(sm.InputError, match=words):
            call()


def test_the_learner_applies_to_the_next_of_many_states(planted):
    data = listeners(300, 10, n_items=1500).data
    training, test = data.split(0.8)
    found = TribeFlowPredictor(sweeps=40).fit(training.with_weights([2] * 240), None, seed=0)
    chain = sm.compare(training, []).model("baseline")
    assert found.log_probabilities(test).mean() > chain.log_probabilities(test).mean() + 0.5
    for some, target in ((data, sm.targets.stop()), (planted.data, None)):
        with pytest.raises(sm.NotApplicable):
            TribeFlowPredictor().fit(some, target, seed=0)


def test_predict_mixes_it_in_where_it_wins(tmp_path):
    training, test = listeners(300, 10, n_items=1500).data.split(0.8)
    alone, mixed = (
        sm.predict.fit(training, sm.targets.next_state(), miners=[], learners=learners)
        for learners in ([], ["tribeflow"])
    )
    assert "“tribeflow”" in mixed.summary()
    expected = mixed.log_probabilities(test)
    assert expected.mean() > alone.log_probabilities(test).mean() + 0.3
    mixed.save(tmp_path / "model.json")
    loaded = sm.load(tmp_path / "model.json")
    assert (loaded.log_probabilities(test) == expected).all()
    assert loaded.predict(test).equals(mixed.predict(test))


def test_real_baskets_as_events(real_data):
    data = sm.read(real_data / "retail.csv.gz", layout="events")
    training, test = data[:500].split(0.8)
    found = fit(training, sweeps=30)
    assert np.nanmean(1 / found.ranks(test)) > 0.1
    event, _, target = (column[::3] for column in test.transitions)
    p = found.next_probabilities(test, event)
    is_right = p.argmax(axis=1) == found.states.encode(test.alphabet.labels)[target]
    assert p.max(axis=1).mean() == pytest.approx(is_right.mean(), abs=0.02)


def test_short_sequences_are_not_judged_by_their_last_moves_alone():
    rng = np.random.default_rng(0)
    cases = ["ab" * rng.integers(2, 5) + "cd" * rng.integers(3, 5) + "z" for _ in range(300)]
    found = fit(sm.Sequences.from_lists(cases), sweeps=40)
    assert found.check.gain_bits > 0.5
    assert {"a, b", "b, a"} & set(found.table()["items"])


def test_users_who_take_each_item_once_are_not_recommended_their_own(tmp_path):
    plays = listeners(200, 3, n_items=300).data
    assert fit(plays, sweeps=20).habits.again == 1
    known, new = sm.Sequences.from_lists([list(dict.fromkeys(s)) for s in plays.to_lists()]).split()
    fit(known, sweeps=40).save(tmp_path / "model.json")
    model = sm.load(tmp_path / "model.json")
    had = {
        (user, item) for user, items in zip(new.ids, new.to_lists(), strict=True) for item in items
    }
    assert had.isdisjoint(model.recommend(new, top=5).select("user", "item").rows())

    event, _, target = new.transitions
    rows, codes = model.next_probabilities(new, event), model.states.encode(new.states)[target]
    assert rows.sum(axis=1) == pytest.approx(1, abs=0.01)  # but for new items
    assert rows.sum(axis=1).max() < 1 + 1e-5
    told = np.exp(model.log_probabilities(new))
    assert told[codes >= 0] == pytest.approx(rows[np.arange(len(rows)), codes][codes >= 0], 1e-4)
    plain = replace(model, habits=replace(model.habits, again=1.0))
    assert np.log2(told).mean() > plain.log_probabilities(new).mean() / np.log(2) + 0.2
    assert np.mean([len(set(s)) for s in model.sample(50, 20).to_lists()]) > 0.95 * np.mean(
        model.sample(50, 20).lengths
    )
