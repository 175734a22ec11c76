"""Gibbs sweeps of the communities plugin against tomotopy's LDA, on all cores.

Peer: tomotopy, with the same priors and sweeps, under the faster of its two parallel schemes. Our
time is that of a whole `fit`; theirs leaves out loading and initialising. Both sets of topics get
their perplexity from the same held-out travellers. `--bikes` runs on the bike trips instead.
"""

import sys
import time
import warnings
from dataclasses import replace

import numpy as np
import seqmine_communities as communities
import tomotopy
from harness import compared, real_data

import seqmine as sm
from seqmine.data import Alphabet

ALPHA, BETA, SWEEPS = 0.1, 0.01, 100
SCHEMES = (tomotopy.ParallelScheme.PARTITION, tomotopy.ParallelScheme.COPY_MERGE)
WORKERS = sm.runtime.n_threads()


def clocked(job):
    wall, cpu = time.perf_counter(), time.process_time()
    answer = job()
    return time.perf_counter() - wall, time.process_time() - cpu, answer


def documents(data):
    visits = {}
    for unit, places in zip(data.unit_column, data.to_lists(), strict=True):
        visits.setdefault(unit, []).extend(map(str, places))
    return list(visits.values())


def theirs(corpus, n_topics, scheme, sweeps):
    model = tomotopy.LDAModel(k=n_topics, alpha=ALPHA, eta=BETA, seed=0)
    model.optim_interval = 0
    for document in corpus:
        model.add_doc(document)
    model.train(0, WORKERS, scheme)
    return *clocked(lambda: model.train(sweeps, WORKERS, scheme))[:2], model


def topics_of(model, states):
    counts = np.zeros((len(states), model.k))
    codes = states.encode(model.used_vocabs)
    words = np.concatenate([document.words for document in model.docs])
    np.add.at(counts, (codes[words], np.concatenate([d.topics for d in model.docs])), 1)
    return communities.Topics("slda", Alphabet(states.texts), counts, None, ALPHA, BETA)


def race(name, data, test, n_topics):
    corpus = documents(data)
    scheme = min(SCHEMES, key=lambda scheme: theirs(corpus, n_topics, scheme, 8)[0])
    wall, cpu, model = theirs(corpus, n_topics, scheme, SWEEPS)
    options = {"alpha": ALPHA, "beta": BETA, "restarts": 1}
    communities.fit(test, n_topics, "slda", sweeps=1, **options)
    own_wall, own_cpu, found = clocked(
        lambda: communities.fit(data, n_topics, "slda", sweeps=SWEEPS, **options)
    )
    own, peer = found.perplexity(test), topics_of(model, data.alphabet).perplexity(test)
    job = f"{name}, {data.n_events:,} visits, {n_topics} topics, a sweep"
    compared(job, "tomotopy", wall / SWEEPS, own_wall / SWEEPS, 2)
    print(f"  CPU time {cpu / own_cpu:.1f}×; perplexity {peer:.2f} (tomotopy) and {own:.2f}")
    assert own <= 1.03 * peer, "Our topics predict worse than tomotopy's."


def main():
    warnings.filterwarnings("ignore", "The training result may differ")
    if "--bikes" in sys.argv:
        name = "bike trips"
        data, test = sm.read(real_data() / "bikeshare" / "trips.csv.gz").split(0.9)
    else:
        name = "commuters"
        planted = communities.commuters(32_000, 10, n_places=5000, overlap=0.2).data
        data, test = replace(planted, times=None).split(30 / 32)
    for n_topics in (10, 50):
        race(name, data, test, n_topics)


if __name__ == "__main__":
    main()
