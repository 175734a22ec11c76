"""Two workers against one, and 100M events on two workers of 4 GB.

    python benchmarks/scaling.py [speedups] [large] [--events 100000000] [--folder FOLDER]

Workers have one thread each. `speedups` checks every answer against that of one process. `large`
writes a shop as Parquet files, with every session spread over two of them, and reports each step's
time, the bytes that the workers sent, and their memory. `--folder` keeps the files for a next run.
"""

import argparse
import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from harness import compared, real_data, timed
from polars.testing import assert_frame_equal

import seqmine as sm
from seqmine.runtime.cluster import local_client

TARGET = 1.6
CUSTOMERS, EVENTS = 73_000, 2_000_000  # in a file


def write_shop(folder, n_files):
    """File i has the even rows of shop i, and the odd rows of the shop before it."""
    odd = []
    for index in range(n_files):
        rows = sm.datasets.shop(CUSTOMERS, seed=index).data.to_frame()
        rows = rows.with_columns(pl.col("sequence", "unit") + f"-{index}")
        own = [rows.gather_every(2)] if index < n_files - 1 else [rows]
        pl.concat(odd + own).write_parquet(folder / f"part-{index:04}.parquet")
        odd = [rows.gather_every(2, 1)]


def shop_files(parent, n_events):
    """Written by another process, so that this one's peak of memory is the client's."""
    folder = Path(parent, f"shop-{n_events}")
    if not folder.exists():
        folder.mkdir(parents=True)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            pool.submit(write_shop, folder, max(round(n_events / EVENTS), 1)).result()
    return folder


def hmm_table(data, client):
    model = sm.hmm.fit(data, 16, max_iter=20, tol=0, restarts=2, client=client)
    return pl.DataFrame(np.asarray(model.emission))


def speedups(parent):
    shop, fifa = sm.scan(shop_files(parent, 8_000_000)), sm.read(real_data() / FIFA)
    jobs = {
        "explore, 8M events": lambda client: sm.explore(shop, client=client).table(),
        "HMM with 16 hidden states, 8M events": lambda client: hmm_table(shop, client),
        "closed patterns, fifa at 1,500": lambda client: sm.patterns.closed(
            fifa, min_count=1500, client=client
        ).table(),
        "closed patterns, 8M events at 5%": lambda client: sm.patterns.closed(
            shop, min_fraction=0.05, client=client
        ).table(),
        "subgroups to depth 3, 8M events": lambda client: sm.subgroups.discover(
            shop, depth=3, search="exhaustive", permutations=0, client=client
        ).table(),
    }
    seconds, answers = {}, {}
    for workers in (1, 2):
        with local_client(workers) as client:
            sm.explore(sm.datasets.load("shop"), client=client)  # loads the kernels
            reading = timed(lambda c=client: sm.data.placed(shop, c), 1, warm_up=False)[0]
            seconds["reading, 8M events", workers] = reading
            for name, job in jobs.items():
                run = timed(lambda job=job, c=client: job(c), 1, warm_up=False)
                seconds[name, workers], answers[name, workers] = run
    shop = shop.load()
    for name, job in jobs.items():
        expected = job(None)
        for workers in (1, 2):
            assert_frame_equal(answers[name, workers], expected, rel_tol=1e-6)
        compared(name, "one worker", seconds[name, 1], seconds[name, 2], TARGET)
    compared(
        "reading, 8M events", "one worker", *(seconds["reading, 8M events", n] for n in (1, 2))
    )


def of_worker(dask_worker):
    usage = resource.getrusage(resource.RUSAGE_SELF)
    seconds, sent = usage.ru_utime + usage.ru_stime, dask_worker.transfer_outgoing_bytes_total
    return [seconds, sent / 1e6, dask_worker.state.executed_count, usage.ru_maxrss / 2**10]


def large(parent, n_events):
    scan = sm.scan(shop_files(parent, n_events))
    steps = {
        "reading": lambda c: sm.data.placed(scan, c),
        "compare": lambda c: sm.compare(scan, STATED, client=c).summary(),
        "order selection": lambda c: sm.markov.select_order(scan, 5, client=c).best("bic"),
        "HMM, 4 hidden states": lambda c: sm.hmm.fit(scan, 4, max_iter=20, client=c).heading,
        "closed patterns at 5%": lambda c: len(
            sm.patterns.closed(scan, min_fraction=0.05, client=c)
        ),
        "subgroups": lambda c: sm.subgroups.discover(scan, client=c)[0].description,
        "explore": lambda c: sm.explore(scan, client=c).summary(),
    }
    print("| Step | Time | Workers' CPU | Client's CPU | Sent | Tasks | Peak of a worker |")
    with local_client(2, memory_limit="4GB") as client:
        workers = set(client.nthreads())
        for name, step in steps.items():
            before, own = np.array(list(client.run(of_worker).values())), time.process_time()
            seconds, answer = timed(lambda step=step: step(client), 1, warm_up=False)
            assert set(client.nthreads()) == workers, "A worker ran out of memory."
            after, own = np.array(list(client.run(of_worker).values())), time.process_time() - own
            cpu, sent, tasks, _ = (after - before).sum(axis=0)
            figures = f"{seconds:.0f} s | {cpu:.0f} s | {own:.0f} s | {sent:,.1f} MB | {tasks:,.0f}"
            print(f"| {name} | {figures} | {after[:, -1].max():,.0f} MB |\n  {answer}", flush=True)
    print(f"Peak of the client: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10:,} MB")


FIFA = "spmf/fifa.spmf.gz"
STATED = [
    sm.Hypothesis("stay", sm.beliefs.self_transitions()),
    sm.Hypothesis("by plan", sm.beliefs.uniform(), groups="plan"),
]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("parts", nargs="*", default=["speedups", "large"])
    parser.add_argument("--events", type=int, default=100_000_000)
    parser.add_argument("--folder")
    given = parser.parse_args()
    with TemporaryDirectory() as scratch:
        if "large" in given.parts:  # First, while this process is small.
            large(given.folder or scratch, given.events)
        if "speedups" in given.parts:
            speedups(given.folder or scratch)
