"""Jobs of Markov chains, for `growth.py`."""

from functools import partial

import numpy as np
from matplotlib import pyplot

import seqmine as sm
from seqmine.markov import MarkovMiner, context_tree, fit, select_order


def _on_data(function, *arguments, **options):
    return lambda data: lambda: function(data, *arguments, **options).table()


def _on_partitions(function, *arguments, **options):
    job = _on_data(function, *arguments, **options)
    return lambda data: job(sm.data.partition(data, 5))


def _on_chain(use, order=2, **options):
    return lambda data: partial(use, fit(data, order, **options), data)


def _drawn(ax):
    ax.figure.canvas.draw()
    pyplot.close(ax.figure)


def _mine(data):
    return lambda: MarkovMiner().mine(data, rng=np.random.default_rng(0), budget=sm.Budget())


JOBS = {
    "select_order": _on_data(select_order),
    "select_order, 5 folds": _on_data(select_order, folds=5),
    "select_order on partitions": _on_partitions(select_order),
    "select_order on partitions, 5 folds": _on_partitions(select_order, folds=5),
    "fit": _on_data(fit, 3, smoothing="backoff"),
    "fit on partitions": _on_partitions(fit, 3),
    "context_tree": _on_data(context_tree),
    "context_tree on partitions": _on_partitions(context_tree),
    "log_likelihood": _on_chain(sm.markov.Chain.log_likelihood, 3, smoothing="backoff"),
    "predict": _on_chain(lambda chain, _: chain.predict(steps=10)),
    "stationary": _on_chain(lambda chain, _: chain.stationary()),
    "absorption": _on_chain(lambda chain, _: chain.absorption(chain.states[:1])),
    "sample": _on_chain(lambda chain, data: chain.sample(len(data), data.max_length)),
    "matrix and belief": _on_chain(lambda chain, _: (chain.matrix(), chain.belief()), 1),
    "to_networkx": _on_chain(lambda chain, _: chain.to_networkx(), 1),
    "plots": _on_chain(lambda chain, _: [_drawn(chain.plot(k)) for k in ("heatmap", "graph")]),
    "miner": _mine,
}
