"""Reading: a CSV of 10M events against pandas, and XES against rustxes and PM4Py.

Peers: pandas (with pyarrow), rustxes and pm4py. If one has an environment of its own, set
RUSTXES_PYTHON or PM4PY_PYTHON to its interpreter. Each reader runs in a fresh process, which times
it without its imports, and the best of three counts. Our first XES file loads Numba, so a second
is timed too.

    python benchmarks/reading.py                       # both formats
    python benchmarks/reading.py csv 1000000           # another size
    python benchmarks/reading.py xes bpic2012.xes      # other logs, against rustxes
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


def clocks():
    """The wall time and the CPU time."""
    import numpy as np

    return np.array([time.perf_counter(), time.process_time()])


def report(seconds, owners, codes, labels) -> None:
    """Print the times, and how often each transition occurs."""
    import numpy as np

    counts = np.zeros((len(labels), len(labels)), int)
    for start in range(0, len(codes), 2**16):  # in parts, so as not to raise the peak of memory
        who, what = owners[start : start + 2**16 + 1], codes[start : start + 2**16 + 1]
        within = who[1:] == who[:-1]
        np.add.at(counts, (what[:-1][within], what[1:][within]), 1)
    order = np.argsort(list(labels))
    print(json.dumps([list(seconds), sorted(labels), counts[order][:, order].tolist()]))


def has_phases(path: str) -> bool:
    from xopen import xopen

    if ".xes" not in Path(path).suffixes:
        return False
    with xopen(path, "rb") as lines:
        return any(b"lifecycle:transition" in line for line in lines)


def with_seqmine(path: str, again: str = "") -> None:
    from seqmine import read

    options = {"lifecycle": "all"} if has_phases(path) else {}  # The peers keep every phase.
    if again:
        read(path)
    start = clocks()
    data = read(path, **options)
    report(clocks() - start, data.sequence_index, data.items, data.states)


def with_pandas(path: str) -> None:
    import pandas as pd

    start = clocks()
    frame = pd.read_csv(path)
    frame["timestamp"] = pd.to_datetime(frame["timestamp"])
    frame = frame.sort_values(["case", "timestamp"], kind="stable")
    owners, states = pd.factorize(frame["case"])[0], pd.factorize(frame["activity"])
    report(clocks() - start, owners, *states)


def with_pm4py(path: str) -> None:
    os.environ["PM4PY_SHOW_PROGRESS_BAR"] = "False"
    import pandas as pd
    import pm4py

    start = clocks()
    frame = pm4py.read_xes(path, variant="chunk_regex")  # its own reader, and not rustxes
    seconds = clocks() - start
    report(
        seconds, pd.factorize(frame["case:concept:name"])[0], *pd.factorize(frame["concept:name"])
    )


def with_rustxes(path: str, again: str = "") -> None:
    import pandas as pd
    import rustxes

    if again:
        rustxes.import_xes(path)
    start = clocks()
    frame, _ = rustxes.import_xes(path)
    seconds = clocks() - start
    frame = frame.sort("case:concept:name", "time:timestamp", maintain_order=True).to_pandas()
    states, phases = frame["concept:name"], frame.get("lifecycle:transition")
    if phases is not None and phases.nunique() > 1:
        states += "+" + phases
    report(seconds, pd.factorize(frame["case:concept:name"])[0], *pd.factorize(states))


def measured(python: str, reader: str, *arguments: object) -> tuple[list[float], float, list]:
    _, megabytes, printed = run_process(python, __file__, f"with_{reader}", *arguments)
    seconds, *answer = json.loads(printed.splitlines()[-1])
    return seconds, megabytes, answer


def race(job: str, peer: str, target: float, *arguments: object) -> None:
    python = os.environ.get(f"{peer.upper()}_PYTHON", sys.executable)
    sides = (python, peer.lower()), (sys.executable, "seqmine")
    runs = [[measured(*side, *arguments) for side in sides] for _ in range(3)]
    theirs, ours = runs[-1]
    assert theirs[2] == ours[2], "The readers disagree."
    for clock, name in enumerate(("wall", "CPU")):
        best = (min(run[side][0][clock] for run in runs) for side in (0, 1))
        compared(f"{job}, {name}", peer, *best, target)
    share = f"{ours[1] / theirs[1]:.0%} of the peer's"
    print(f"| its peak memory | {peer} {theirs[1]:.0f} MB | {ours[1]:.0f} MB | {share} | |")


def csv(n_events: str = "10000000") -> None:
    with TemporaryDirectory() as folder:
        path, job = Path(folder, "log.csv"), f"CSV, {int(n_events):,} events"
        run_process(sys.executable, __file__, "write_csv", path, n_events)
        race(f"{job} in order of time", "pandas", 4, path)
        run_process(sys.executable, __file__, "shuffle_csv", path)
        race(f"{job} in random order", "pandas", 4, path)


def xes(*paths: str) -> None:
    with TemporaryDirectory() as folder:
        if not paths:
            write_xes(made := Path(folder, f"helpdesk_{XES_COPIES}_times.xes"))
            race(made.name, "PM4Py", 2, made)
        for path in map(Path, paths or [made]):
            race(f"{path.name}, a process's first file", "rustxes", 1, path)
            race(f"{path.name}, a later file", "rustxes", 1, path, "again")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        globals()[sys.argv[1]](*sys.argv[2:])
    else:
        csv()
        xes()
