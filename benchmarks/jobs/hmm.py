"""Jobs of the hidden Markov models, for `growth.py`."""

import tempfile
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import seqmine as sm

QUICK = {"max_iter": 5, "restarts": 2}


def _fit(kind):
    return lambda data: lambda: sm.hmm.fit(data, 4, kind=kind, **QUICK)


def _with_model(use, kind="regimes"):
    def job(data):
        model = sm.hmm.fit(data, 4, kind=kind, max_iter=1, restarts=1, smoothing=1)
        return lambda: use(model, data)

    return job


def _tables(model, data):
    return repr(model), model.transition_table(), model.emission_table()


def _plots(model, data):
    first, second, third = Figure().subplots(3)
    return model.plot(ax=first), model.plot_emissions(ax=second), model.plot_decoded(data, ax=third)


def _save_and_load(model, data):
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder) / "model.json")
        return sm.hmm.load(Path(folder) / "model.json")


def _on_arrays(function):
    def job(data):
        steps = np.random.default_rng(0).random((data.n_events, 4))
        return lambda: function(np.full(4, 0.25), 0.05 + 0.8 * np.eye(4), steps, data.lengths)

    return job


def _mine(data):
    return lambda: sm.hmm.HMMMiner().mine(data, rng=np.random.default_rng(0), budget=sm.Budget())


JOBS = {
    **{f"fit {kind}": _fit(kind) for kind in ("hmm", "regimes", "mixture")},
    "select": lambda data: lambda: sm.hmm.select(data, 3, "held_out", **QUICK),
    "log_likelihood": _with_model(sm.hmm.Model.log_likelihood),
    "decode": _with_model(sm.hmm.Model.decode),
    "predicted": _with_model(sm.hmm.Model.predicted),
    "predict_next of a chain": _with_model(sm.hmm.Model.predict_next),
    "predict_next of an HMM": _with_model(sm.hmm.Model.predict_next, "hmm"),
    "clusters": _with_model(sm.hmm.ChainMixture.clusters, "mixture"),
    "sample": _with_model(lambda model, data: model.sample(len(data), data.lengths)),
    "tables": _with_model(_tables),
    "plots": _with_model(_plots),
    "save and load": _with_model(_save_and_load),
    **{
        f"arrays: {name}": _on_arrays(getattr(sm.hmm, name))
        for name in ("log_likelihoods", "backward", "posterior", "viterbi")
    },
    "miner": _mine,
    "explore with the miner": lambda data: lambda: sm.explore(data, ["hmm"]),
}
