"""Jobs of `seqmine.patterns`, for `growth.py`."""

from functools import partial

import numpy as np

import seqmine as sm
from seqmine.patterns.miner import ClosedMiner, OrdersMiner


def _options(data):
    """Keeps the answer about as large at any size. One long sequence holds every pattern."""
    if len(data) == 1:
        return {"max_length": 3}
    if data.has_itemsets:
        return {"max_length": 2, "excluded": data.states[40:]}
    return {"max_length": 4}


def _support(data):
    """A tenth of the sequences, or 20 where no pattern would reach that."""
    has_common_states = data.has_itemsets or np.bincount(data.items).max() > 0.01 * data.n_events
    return max(int(0.1 * len(data)) if has_common_states and data.max_length > 2 else 20, 1)


def _search(mine, partitions=None, **options):
    def job(data):
        given = sm.data.partition(data, partitions) if partitions else data
        return lambda: mine(given, _support(data), **_options(data), **options).table()

    return job


def _on_patterns(use):
    return lambda data: partial(use, sm.patterns.top_k(data, 100, **_options(data)))


def _miner(miner):
    def job(data):
        return lambda: list(miner.mine(data, rng=np.random.default_rng(0), budget=sm.Budget()))

    return job


JOBS = {
    "frequent": _search(sm.patterns.frequent),
    "closed": _search(sm.patterns.closed),
    "maximal": _search(sm.patterns.maximal),
    "closed within a gap": _search(sm.patterns.closed, max_gap=2),
    "closed within a time": _search(sm.patterns.closed, max_time_span="3m"),
    "closed on partitions": _search(sm.patterns.closed, partitions=5),
    "rules": _search(sm.patterns.rules),
    "top_k": lambda data: lambda: sm.patterns.top_k(data, 1000, kind="closed", **_options(data)),
    "top_orders": lambda data: lambda: sm.patterns.top_orders(data, **_options(data)).table(),
    "by_surprise": _on_patterns(sm.patterns.Patterns.by_surprise),
    "features": _on_patterns(sm.patterns.Patterns.features),
    "matches": _on_patterns(lambda patterns: patterns[:10].matches()),
    "supports_in": _on_patterns(lambda patterns: patterns.supports_in(patterns.data)),
    "closed miner": _miner(ClosedMiner()),
    "orders miner": _miner(OrdersMiner()),
}
