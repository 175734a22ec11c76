"""How time and memory grow with the input, for each job in `jobs/` on each shape in `shapes.py`.

    python benchmarks/growth.py [AREA ...] [--shape NAME] [--job REGEX] [--events 10000000]
                                [--limit 300]

A module in `jobs/` has `JOBS`, a dict from a name to a function of the data. The function does any
work that is not to be timed, and returns the call that is, or None if the shape doesn't suit it.
Each job runs on a little data, which loads its kernels, then on a tenth of `--events`, and then on
all of them. The target is at most 12 times the CPU time, and 12 times the memory that it adds.
An area's jobs on a shape share a process, so memory that Polars kept from before goes uncounted.
A job is stopped after `--limit` seconds at one size.
"""

import argparse
import ctypes
import gc
import importlib
import multiprocessing
import re
import signal
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import psutil
from shapes import SHAPES, make

from seqmine import InputError, NotApplicable

TARGET = 12
# Below these, a ratio shows noise.
LEAST_SECONDS, LEAST_MEGABYTES = 0.05, 20


def _measure(call):
    """Wall seconds, CPU seconds, and the most megabytes added to this process."""
    gc.collect()
    if sys.platform == "linux":  # Or only the large run would have to ask for new memory.
        ctypes.CDLL(None).malloc_trim(0)
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch():
        while not done.wait(0.005):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    wall, cpu = time.perf_counter(), time.process_time()
    try:
        call()
    finally:
        done.set()
    return time.perf_counter() - wall, time.process_time() - cpu, (max(sizes) - sizes[0]) / 2**20


def _row(job, inputs, limit):
    runs = []
    for data in inputs:
        signal.alarm(limit)
        try:
            # A copy has none of the caches that earlier jobs filled.
            if (call := job(replace(data))) is None:
                return None
            runs.append(_measure(call))
        except (InputError, NotApplicable) as refusal:
            if data is not inputs[0]:  # The little data may be too little.
                return f"refused: {str(refusal)[:80]}"
        except KeyboardInterrupt:
            if signal.alarm(0):  # Time was left, so it was the user.
                raise
            return f"STOPPED at {data.n_events:,} events"
        finally:
            signal.alarm(0)
    *_, (_, small_cpu, small_mb), (wall, cpu, mb) = runs
    time_ratio = cpu / max(small_cpu, LEAST_SECONDS)
    memory_ratio = mb / max(small_mb, LEAST_MEGABYTES)
    verdict = "met" if max(time_ratio, memory_ratio) <= TARGET else "MISSED"
    times = f"{wall:.2f} s | CPU {cpu:.2f} s, {time_ratio:.1f}×"
    return f"{times} | {mb:,.0f} MB, {memory_ratio:.1f}× | {verdict}"


def _run(area, shape, wanted, n_events, limit):
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    jobs = importlib.import_module(f"jobs.{area}").JOBS
    inputs = [make(shape, size) for size in (5_000, n_events // 10, n_events)]
    for name, job in jobs.items():
        if re.search(wanted, name) and (row := _row(job, inputs, limit)):
            print(f"| {area} | {name} | {shape} | {row} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("areas", nargs="*")
    parser.add_argument("--shape", action="append", choices=SHAPES)
    parser.add_argument("--job", default="")
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--limit", type=int, default=300)
    given = parser.parse_args()
    modules = sorted(Path(__file__).with_name("jobs").glob("*.py"))
    for area in given.areas or [module.stem for module in modules]:
        for shape in given.shape or SHAPES:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                pool.submit(_run, area, shape, given.job, given.events, given.limit).result()
