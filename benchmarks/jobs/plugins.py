"""Jobs of the plugins that are installed, for `growth.py`."""

import tempfile
from dataclasses import replace
from datetime import timedelta
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import polars as pl

import seqmine as sm


def _miner(kind):
    def mine(data):
        return list(kind().mine(data, rng=np.random.default_rng(0), budget=sm.Budget()))

    return lambda data: lambda: mine(data)


def _scratch(name):
    """A path in a folder that is removed when the process ends."""
    _scratch.folder = folder = tempfile.TemporaryDirectory()
    return Path(folder.name, name)


def anomalies(plugin):
    return {
        "find": lambda data: lambda: plugin.find(data).table(),
        "find, k=5": lambda data: lambda: plugin.find(data, 5).table("observed"),
        "miner": _miner(plugin.AnomaliesMiner),
    }


def communities(plugin):
    def fit(data):
        return plugin.fit(data, 5, sweeps=10, restarts=2)

    def apply(data):
        topics = fit(data)
        return lambda: (topics.memberships(data), topics.perplexity(data), topics.table())

    def save(data):
        topics, path = fit(data), _scratch("topics.json")
        return lambda: (topics.save(path), plugin.load(path))

    return {
        "fit": lambda data: lambda: fit(data).memberships(),
        "select": lambda data: lambda: plugin.select(data, (2, 4), sweeps=10, restarts=1),
        "new travellers": apply,
        "save and load": save,
        # Of as many travellers as have a pair for each event.
        "louvain": lambda data: lambda: plugin.louvain(data[: int(data.n_events**0.5)]),
        "miner": _miner(plugin.CommunitiesMiner),
    }


def events(plugin):
    def lasting(data):
        return replace(data, ends=data.times + timedelta(seconds=90))

    def arrangements(data):
        data, limits = lasting(data), {"max_time_gap": "2m", "max_length": 3}
        return lambda: plugin.arrangements(data, min_fraction=0.05, **limits).table()

    def clusters(data):
        places = plugin.annotate(data)
        return lambda: (places.clusters().table(), places.search("night"))

    return {
        "arrangements": arrangements,
        "arrangements, defaults": lambda data: lambda: plugin.arrangements(data).table(),
        "periodic": lambda data: lambda: plugin.periodic(data).table(),
        "next intervals": lambda data: lambda: plugin.next_intervals(lasting(data)),
        "next occurrences": lambda data: lambda: plugin.next_occurrences(data),
        "annotate": lambda data: lambda: plugin.annotate(data).table(),
        "clusters and search": clusters,
        "miner": lambda data: _miner(plugin.EventsMiner)(lasting(data)),
    }


def incremental(plugin):
    def filled(data, **limits):
        share = 0.9 if data.has_itemsets else 0.05
        store = plugin.PatternStore(min_fraction=share, max_length=3, **limits)
        store.add(data)
        store.patterns()
        return store

    def update(data):
        store, more = filled(data), data.take(range(len(data) // 100 + 1))
        ids = [f"new {number}" for number in range(len(more))]
        return lambda: (store.add(more, ids=ids), store.drop_oldest(len(ids)), store.patterns())

    def save(data):
        store, path = filled(data, max_gap=1), _scratch("store.json")
        return lambda: (store.save(path), plugin.PatternStore.load(path))

    def hits(data):
        store = filled(data, max_gap=1)
        return lambda: plugin.hit_rates(store, data)

    def profiles(data):
        visitors = pl.Series(np.arange(len(data)) // 5)
        data = replace(data, units=visitors)
        return lambda: plugin.hit_rates(filled(data, max_gap=1), data)

    def follow(data):
        if data.has_itemsets:
            return None
        log, who, page = _scratch("access.log"), data.sequence_index, data.items
        rows = pl.DataFrame({"who": who, "page": page, "at": data.times}).sort("at")
        form = 'host{} - - [{} +0000] "GET /{} HTTP/1.1" 200 1'
        line = pl.format(form, "who", pl.col("at").dt.strftime("%d/%b/%Y:%H:%M:%S"), "page")
        rows.select(line).write_csv(log, include_header=False, quote_style="never")
        return lambda: plugin.Follower(log, log.with_name("state.json")).poll()

    return {
        "fill": lambda data: lambda: filled(data),
        "update": update,
        "save and load": save,
        "hit rates": hits,
        "hit rates with profiles": profiles,
        "follow": follow,
        "miner": _miner(plugin.IncrementalMiner),
    }


def prefixspan(plugin):
    return {
        "top_k": lambda data: lambda: plugin.top_k(data, max_length=2),
        "miner": _miner(plugin.PrefixSpanMiner),
    }


def rules(plugin):
    def paying(data):
        prices = dict.fromkeys(data.states, 1.0)
        return lambda: plugin.paying(plugin.baskets(data, price=prices), 100, max_length=3).table()

    def hashtags(data):
        tags = pl.Series(data.items).cast(pl.String)
        posts = pl.DataFrame({"text": "#a" + tags + " and #b" + tags.shuffle(0)})
        return lambda: plugin.hashtags(posts, "text")

    limits = {"min_fraction": 0.2, "max_length": 3}
    return {
        "rules": lambda data: lambda: plugin.rules(data).table(),
        "paying": paying,
        "changes": lambda data: lambda: plugin.changes(data, **limits).table(),
        "topics": lambda data: lambda: plugin.topics(data).table(),
        "hashtags": hashtags,
        "miner": _miner(plugin.RulesMiner),
    }


def tribeflow(plugin):
    def fit(data):
        return plugin.fit(data, max_environments=20, sweeps=20)

    def applying(work):
        def job(data):
            if data.has_itemsets:
                return None
            model = fit(data)
            return lambda: work(model, replace(data))  # A copy has not been followed yet.

        return job

    def save(model, _):
        model.save(path := _scratch("model.json"))
        return sm.load(path)

    return {
        "fit": lambda data: lambda: fit(data).table(),
        "log_probabilities": applying(lambda model, data: model.log_probabilities(data)),
        "predict_next": applying(lambda model, data: model.predict_next(data)),
        "recommend": applying(lambda model, data: (model.recommend(data), model.profiles(data))),
        "ranks": applying(lambda model, data: model.ranks(data)),
        "sample": applying(lambda model, data: model.sample(len(data), data.max_length)),
        "save and load": applying(save),
        "miner": _miner(plugin.TribeFlowMiner),
        "learner": lambda data: lambda: plugin.TribeFlowPredictor(20).fit(data, None, seed=0),
    }


JOBS = {
    f"{jobs.__name__}: {name}": job
    for jobs in (anomalies, communities, events, incremental, prefixspan, rules, tribeflow)
    if find_spec(package := f"seqmine_{jobs.__name__}")
    for name, job in jobs(import_module(package)).items()
}
