"""Reading: a CSV of 10M events against pandas, and XES against PM4Py's default reader.

Peers: pandas (with pyarrow) and pm4py. If PM4Py has an environment of its own, set PM4PY_PYTHON
to its interpreter. Each reader runs in a fresh process, which times it without its imports.
Give a number of events to use another size.
"""

import gzip
import json
import os
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import compared, real_data, run_process

XES_COPIES = 3


def write_csv(path: str, n_events: str) -> None:
    """A log in order of time, with about 20 events a case and 100 cases open at once."""
    import numpy as np
    import polars as pl

    rng, n = np.random.default_rng(0), int(n_events)
    columns = {
        "case": np.arange(n) // 20 + rng.integers(0, 100, n),
        "activity": rng.integers(0, 50, n),
        "timestamp": np.sort(rng.integers(1_700_000_000, 1_730_000_000, n)),
    }
    pl.DataFrame(columns).select(
        pl.format("c{}", "case").alias("case"),
        pl.format("activity_{}", "activity").alias("activity"),
        pl.from_epoch("timestamp").dt.to_string("%Y-%m-%d %H:%M:%S"),
    ).write_csv(path)


def shuffle_csv(path: str) -> None:
    import polars as pl

    pl.read_csv(path, infer_schema=False).sample(fraction=1, shuffle=True, seed=0).write_csv(path)


def write_xes(path: Path) -> None:
    """The help desk log, several times over."""
    text = gzip.decompress((real_data() / "helpdesk.xes.gz").read_bytes()).decode()
    start, stop = text.index("<trace>"), text.rindex("</log>")
    copies = (text[start:stop].replace('"Case ', f'"Case {i}.') for i in range(XES_COPIES))
    path.write_text(text[:start] + "".join(copies) + text[stop:], encoding="utf-8")


def report(seconds: float, owners, codes, labels) -> None:
    """Print the time, and how often each transition occurs."""
    import numpy as np

    counts = np.zeros((len(labels), len(labels)), int)
    for start in range(0, len(codes), 2**16):  # in parts, so as not to raise the peak of memory
        who, what = owners[start : start + 2**16 + 1], codes[start : start + 2**16 + 1]
        within = who[1:] == who[:-1]
        np.add.at(counts, (what[:-1][within], what[1:][within]), 1)
    order = np.argsort(list(labels))
    print(json.dumps([seconds, sorted(labels), counts[order][:, order].tolist()]))


def with_seqmine(path: str) -> None:
    from seqmine import read

    start = time.perf_counter()
    data = read(path)
    report(time.perf_counter() - start, data.sequence_index, data.items, data.states)


def with_pandas(path: str) -> None:
    import pandas as pd

    start = time.perf_counter()
    frame = pd.read_csv(path)
    frame["timestamp"] = pd.to_datetime(frame["timestamp"])
    frame = frame.sort_values(["case", "timestamp"], kind="stable")
    owners, states = pd.factorize(frame["case"])[0], pd.factorize(frame["activity"])
    report(time.perf_counter() - start, owners, *states)


def with_pm4py(path: str) -> None:
    os.environ["PM4PY_SHOW_PROGRESS_BAR"] = "False"
    import pandas as pd
    import pm4py

    start = time.perf_counter()
    frame = pm4py.read_xes(path)
    seconds = time.perf_counter() - start
    report(
        seconds, pd.factorize(frame["case:concept:name"])[0], *pd.factorize(frame["concept:name"])
    )


def measured(reader: str, path: Path, python: str = sys.executable) -> tuple[float, float, list]:
    _, megabytes, printed = run_process(python, __file__, f"with_{reader}", path)
    seconds, *answer = json.loads(printed.splitlines()[-1])
    return seconds, megabytes, answer


def race(job: str, peer: str, path: Path, target: float, python: str = sys.executable) -> None:
    theirs, ours = measured(peer.lower(), path, python), measured("seqmine", path)
    assert theirs[2] == ours[2], "The readers disagree."
    compared(job, peer, theirs[0], ours[0], target)
    share = f"{ours[1] / theirs[1]:.0%} of the peer's"
    print(f"| its peak memory | {peer} {theirs[1]:.0f} MB | {ours[1]:.0f} MB | {share} | |")


def main(n_events: int = 10_000_000) -> None:
    with TemporaryDirectory() as folder:
        csv, xes = Path(folder, "log.csv"), Path(folder, "log.xes")
        run_process(sys.executable, __file__, "write_csv", csv, n_events)
        race(f"CSV, {n_events:,} events in order of time", "pandas", csv, 4)
        run_process(sys.executable, __file__, "shuffle_csv", csv)
        race(f"CSV, {n_events:,} events in random order", "pandas", csv, 4)
        write_xes(xes)
        python = os.environ.get("PM4PY_PYTHON", sys.executable)
        race(f"XES, the help desk log {XES_COPIES} times", "PM4Py", xes, 2, python)


if __name__ == "__main__":
    if len(sys.argv) > 2:
        globals()[sys.argv[1]](*sys.argv[2:])
    else:
        main(*map(int, sys.argv[1:]))
