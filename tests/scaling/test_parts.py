"""The steps that all scaled work is made of, against plain Python."""

import pickle
from operator import add

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

import seqmine as sm
from seqmine.data.thresholds import Keyed, ordered_keys, threshold
from seqmine.runtime import Parts, n_threads
from seqmine.runtime.cluster import _Held, _size
from seqmine.runtime.parts import HERE, place_of


def flattened(lists):
    return [item for some in lists for item in some]


@given(st.lists(st.lists(st.integers(), max_size=3), min_size=1, max_size=300))
def test_a_total_keeps_the_order_of_the_partitions(lists):
    assert Parts.of(lists).total(flattened) == flattened(lists)


def test_a_shared_step_runs_once_per_task_and_a_kept_one_once_in_all():
    calls = []
    doubled = Parts.of([1, 2]).map(lambda x: calls.append(x) or 2 * x)
    assert calls == []
    assert doubled.map(add, doubled).collect() == [4, 8]
    kept = doubled.kept()
    assert kept.total() == kept.total() == 6
    assert sorted(calls) == [1, 1, 2, 2]


@pytest.mark.parametrize(("senders", "n"), [(1, 1), (3, 7), (5, 64), (70, 65), (2, 4200)])
def test_an_exchange_delivers_each_piece_once_and_in_order(senders, n):
    sent = [{to: (by, to) for to in range(n) if (to + by) % 3} for by in range(senders)]
    expected = [[pieces[to] for pieces in sent if to in pieces] for to in range(n)]
    assert Parts.of(sent).exchanged(n, list).collect() == expected


def test_a_large_exchange_needs_far_fewer_tasks_than_pairs(monkeypatch):
    tasks, run = [], HERE.run

    def counting(function, rows, **options):
        tasks.append(len(rows := list(rows)))
        return run(function, rows, **options)

    monkeypatch.setattr(HERE, "run", counting)
    Parts.of([{}] * 400).exchanged(400, list)
    assert sum(tasks) < 400**2 / 8


@given(st.integers(0, 2**32), st.sampled_from([3, 2**20, 2**64]), st.integers(1, 5))
def test_a_threshold_is_the_weighted_quantile(seed, span, n_parts):
    rng = np.random.default_rng(seed)
    n = rng.choice([5, 80_000], p=[0.8, 0.2])
    keys, weights = rng.integers(span, size=n, dtype=np.uint64), rng.integers(1, 4, n)
    wanted = int(rng.integers(weights.sum())) + 1
    parts = Parts.of(
        map(Keyed, np.array_split(keys, n_parts), np.array_split(weights, n_parts), strict=True)
    )
    assert threshold(parts, wanted) == np.sort(np.repeat(keys, weights))[wanted - 1]


@given(st.floats(allow_nan=False), st.floats(allow_nan=False))
def test_keys_are_in_the_order_of_their_numbers(a, b):
    first, second = ordered_keys(np.array([a, b]))
    assert (first < second, first == second) == (a < b, a == b)


def test_the_same_steps_run_on_a_cluster(client):
    place, large = place_of(client), np.arange(100_000)
    parts = Parts.of([{0: "a", 1: "b"}, {1: "c"}] * 10, place)
    assert parts.exchanged(3, "".join).collect() == ["a" * 10, "bc" * 10, ""]
    assert parts.map(len).map(add, large).total().tolist() == (20 * large + 30).tolist()
    assert parts.map(lambda _: n_threads()).total(max) == 1


def test_an_input_error_on_a_worker_reaches_the_caller(client):
    with pytest.raises(sm.InputError, match="Did you mean 'plan'"):
        sm.estimate(sm.datasets.load("shop"), "plam", client=client)


@pytest.mark.parametrize("protocol", [4, 5])
def test_arrays_arrive_as_kernels_need_them_and_sizes_are_known(protocol):
    data = sm.datasets.load("shop")
    back = pickle.loads(pickle.dumps(_Held((b"odd", data.offsets)), protocol)).value[1]
    assert back.flags.writeable
    assert back.flags.aligned
    assert _size(_Held([data, data])) == pytest.approx(_size(_Held(data)))
    assert _size(_Held(data)) > data.items.nbytes + data.times.estimated_size()


def test_what_is_no_running_client_is_refused():
    with pytest.raises(sm.InputError, match="must be a blocking"):
        sm.explore(sm.datasets.load("soccer"), client="tcp://127.0.0.1:1")


def test_a_local_cluster_listens_on_loopback_and_wants_a_certificate(client):
    pids = [*client.run(lambda: psutil.Process().pid).values(), psutil.Process().pid]
    sockets = [found for pid in pids for found in psutil.Process(pid).net_connections()]
    assert {s.laddr.ip for s in sockets if s.status == "LISTEN"} == {"127.0.0.1"}
    assert client.scheduler.address.startswith("tls://127.0.0.1")
