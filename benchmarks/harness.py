"""What all benchmarks share: timing, peak memory, and the table that they print."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path


def real_data() -> Path:
    folder = os.environ.get("SEQMINE_DATA_DIR")
    if not folder:
        sys.exit("This benchmark needs the public data sets: set SEQMINE_DATA_DIR.")
    return Path(folder)


def timed[T](job: Callable[[], T], repeats: int = 3, *, warm_up: bool = True) -> tuple[float, T]:
    """The best of some runs in seconds, and the job's answer."""
    if warm_up:
        job()
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        answer = job()
        seconds.append(time.perf_counter() - start)
    return min(seconds), answer


def run_process(*command: object) -> tuple[float, float, str]:
    """Run a program, and return its seconds, its peak memory in MB and its standard output.

    Linux counts this process's own peak toward the child's, so call it before making large data.
    """
    start = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed.")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return time.perf_counter() - start, megabytes, printed


def children_cpu() -> float:
    """The CPU seconds of all the programs that have been run so far."""
    return os.times().children_user + os.times().children_system


def compared(job: str, peer: str, theirs: float, ours: float, target: float | None = None) -> None:
    """Print a row of times. Check first that both answers are equal."""
    ratio = theirs / ours
    goal = "" if target is None else f"target {target:g}×, {'met' if ratio >= target else 'MISSED'}"
    print(f"| {job} | {peer} {theirs:.3g} s | {ours:.3g} s | {ratio:.1f}× | {goal} |", flush=True)
