"""Interval patterns against Z-Miner, and how the events plugin scales.

Peer: a checkout of github.com/zedshape/zminer, whose folder is the argument.

    python benchmarks/events_plugin.py FOLDER
"""

import contextlib
import io
import json
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
import seqmine_events as events
from harness import compared, real_data, run_process, timed

import seqmine as sm

LETTERS = dict(zip(events.RELATIONS, "bmofcse", strict=True))
CASES = [("blocks.csv", 2), ("blocks.csv", 1), ("sign_language.csv.gz", 44)]
CASES += [("sign_language.csv.gz", 9)]


def z_miner(data, min_count):
    """Z-Miner's seconds of CPU, without reading, and its supports."""
    from utils import Database, makeConstraints
    from ZMiner import ZMiner

    rows = [[] for _ in range(len(data))]
    for sequence, item, *span in zip(
        data.sequence_index, data.items, data.times, data.ends, strict=True
    ):
        rows[sequence].append((str(data.states[item]), *span))
    with contextlib.redirect_stdout(io.StringIO()):
        miner = ZMiner(Database(rows), makeConstraints([], rows) | {"minSup": min_count})
        _, _, seconds, _, levels = miner.ZMiner()
    return seconds, {
        (labels, relations): len(sequences)
        for level in levels.values()
        for labels, found in level.items()
        for relations, sequences in found.items()
    }


def supports(table):
    rows = table.select("labels", "relations", "support").iter_rows()
    return {(tuple(labels), "".join(map(LETTERS.get, some))): n for labels, some, n in rows}


def cpu(job):
    """The least CPU time of all threads together, which other work on the machine sways little."""
    job()
    seconds = []
    for _ in range(3):
        start = time.process_time()
        answer = job()
        seconds.append(time.process_time() - start)
    return min(seconds), answer


def whole_commands(folder):
    """Both programs from start to end. Z-Miner only counts, while ours also writes every row."""
    ours = [sys.executable, "-m", "seqmine", "intervals", "--json"]
    ours.append(real_data() / "intervals/sign_language.csv.gz")
    run_process(*ours, "--min-count", 400)
    seconds, megabytes, printed = run_process(*ours, "--min-count", 4)
    theirs = run_process(sys.executable, folder / "ZMiner.py", folder / "data/ASL_BU_1.txt", 0.004)
    assert f"ARRANGEMENTS: {len(json.loads(printed)['table'])}\n" in theirs[2]
    compared("command, sign language, support 4", "Z-Miner", theirs[0], seconds, 10)
    print(f"| peak memory | Z-Miner {theirs[1]:.0f} MB | {megabytes:.0f} MB | | |")


def searches():
    for name, min_count in CASES:
        data = sm.read(real_data() / "intervals" / name)
        theirs, expected = z_miner(data, min_count)
        ours, found = cpu(lambda data=data, n=min_count: events.arrangements(data, n))
        assert supports(found.table()) == expected
        job = f"{name}, support {min_count}, {len(found):,} arrangements, CPU time"
        compared(job, "Z-Miner", theirs, ours, 10)


def scaling():
    rng = np.random.default_rng(0)
    for n in (100_000, 1_000_000):
        starts = rng.uniform(0, 100, n)
        columns = {"sequence": np.arange(n) // 10, "event": rng.integers(20, size=n)}
        frame = pl.DataFrame(columns | {"start": starts, "end": starts + rng.exponential(15, n)})
        data = sm.Sequences.from_frame(frame)
        jobs = {
            "arrangements": lambda data=data: events.arrangements(data, min_fraction=0.01),
            "periodic": lambda data=data: events.periodic(data),
        }
        for name, job in jobs.items():
            seconds = timed(job, 1, warm_up=False)[0]
            print(f"| {name}, {n:,} random intervals | | {seconds:.3g} s | | |")


if __name__ == "__main__":
    if len(sys.argv) == 2:
        sys.path.append(sys.argv[1])
        whole_commands(Path(sys.argv[1]))
        searches()
    else:
        print("Without the folder of Z-Miner, there are no ratios.")
    scaling()
