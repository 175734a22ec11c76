"""The CPU time and the peak memory of every command that reads sequences, with its defaults.

    python benchmarks/commands.py [INPUT ...] [--events 1000000] [--command REGEX] [--limit 300]
                                  [--plugins]

An input is a shape of `shapes.py`, which is written as Parquet, or a file in the real data.
`--plugins` runs the commands of the installed plugins, in place of the core's. A command is stopped
after `--limit` seconds of CPU.
"""

import argparse
import os
import re
import resource
import subprocess
import sys
from importlib.metadata import entry_points
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from harness import real_data, run_process

SHAPES = ("shop", "states", "long", "pairs", "attributes", "itemsets", "skewed")
REAL = ("sepsis.csv.gz", "mvad.csv.gz", "bikeshare/trips.csv.gz", "retail.csv.gz")
WRITE = "import sys, shapes; shapes.make(sys.argv[1], int(sys.argv[2])).write(sys.argv[3])"
CORE = (
    *("describe", "convert out.csv", "explore --report out.html", "explain", "predict"),
    *("markov", "hmm", "patterns", "orders", "subgroups", "journeys", "drift", "spells"),
    *("distances", "typology"),
)
OF_PLUGINS = (
    *("anomalies", "communities", "hits", "intervals", "next-interval", "next-occurrence"),
    *("periods", "places", "rules", "rule-changes", "rule-topics", "tribeflow"),
    "paying-rules --min-utility 1500",
)


def measured(command, path, folder, limit):
    name, *options = command.split()
    with TemporaryFile("w+") as errors:
        process = subprocess.Popen(
            [sys.executable, "-m", "seqmine", name, path, *options],
            cwd=folder,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (limit, limit)),
        )
        _, status, usage = os.wait4(process.pid, 0)
        errors.seek(0)
        last = errors.read().strip().rpartition("\n")[2][:100]
    ending = "STOPPED" if os.WIFSIGNALED(status) else f"refused: {last}" if status else ""
    return f"{usage.ru_utime + usage.ru_stime:.1f} s | {usage.ru_maxrss >> 10:,} MB | {ending}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("inputs", nargs="*", default=[*REAL, *SHAPES])
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--command", default="")
    parser.add_argument("--limit", type=int, default=300)
    parser.add_argument("--plugins", action="store_true")
    given = parser.parse_args()
    installed = entry_points(group="seqmine.commands").names
    commands = [one for one in OF_PLUGINS if one.split()[0] in installed] if given.plugins else CORE
    commands = list(filter(re.compile(given.command).search, commands))
    os.chdir(Path(__file__).parent)  # for WRITE
    with TemporaryDirectory() as folder:  # The first run of a command compiles.
        run_process(sys.executable, "-c", WRITE, "shop", 50_000, path := Path(folder, "in.parquet"))
        for command in commands:
            measured(command, path, folder, given.limit)
    for name in given.inputs:
        with TemporaryDirectory() as folder:
            path = Path(folder, "in.parquet") if name in SHAPES else real_data().resolve() / name
            if name in SHAPES:
                run_process(sys.executable, "-c", WRITE, name, given.events, path)
            for command in commands:
                row = measured(command, path, folder, given.limit)
                print(f"| {command.split()[0]} | {name} | {row} |", flush=True)
