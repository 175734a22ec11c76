"""Score every possible path of two steps in Wikispeedia, against SciPy and the authors' code.

    python benchmarks/anomalies_plugin.py [PYTHON FOLDER]

FOLDER is a checkout of tlarock/hypa, and PYTHON an interpreter with its needs: pathpy2, NetworkX,
SciPy below 1.11 and NumPy below 1.24. Both peers call SciPy's hypergeom.cdf for each of 3.3 million
paths, which takes too long, so they get the first games only. Their time on that part is a lower
bound for the whole, on which a sample of the scores is checked.
"""

import json
import subprocess
import sys
import time
from collections import Counter, defaultdict

import numpy as np
import polars as pl
from harness import compared, real_data, timed
from scipy.stats import hypergeom
from seqmine_anomalies import find

import seqmine as sm

GAMES = 2000
AUTHORS = """
import json, sys, time
sys.path.insert(0, sys.argv[1])
from hypa import HypaNX
games = json.load(sys.stdin)
start = time.perf_counter()
graph = HypaNX(2, paths=games, verbose=False).hypa_net
seconds = time.perf_counter() - start
scores = {u + "," + v.split(",")[-1]: score for u, v, score in graph.edges(data="pval")}
json.dump([seconds, scores], sys.stdout)
"""


def ours(data: sm.Sequences) -> pl.DataFrame:
    return find(data).table("possible")


def with_scipy(games: list[list[str]]) -> dict[str, float]:
    counts = Counter(path for g in games for path in zip(g, g[1:], g[2:], strict=False))
    heads, tails = defaultdict(Counter), defaultdict(Counter)
    for (a, b, c), n in counts.items():
        heads[b][a] += n
        tails[b][c] += n
    totals, m = {b: heads[b].total() for b in heads}, counts.total()
    paths = [(a, b, c) for b in heads for a in heads[b] for c in tails[b]]
    balls = [round(m * heads[b][a] * tails[b][c] / totals[b]) for a, b, c in paths]
    scores = hypergeom.cdf([counts[path] for path in paths], m * m, balls, m)
    return dict(zip(map(",".join, paths), scores, strict=True))


def with_authors(games: list[list[str]], python: str, folder: str) -> tuple[float, dict]:
    command = [python, "-W", "ignore", "-c", AUTHORS, folder]
    return json.loads(subprocess.check_output(command, input=json.dumps(games), text=True))


def check(table: pl.DataFrame, theirs: dict[str, float], peer: str, within: float) -> None:
    paths = table["path"].list.join(",")
    assert set(paths) == set(theirs)
    gap = np.abs(table["score"].to_numpy() - [theirs[path] for path in paths]).max()
    print(f"{len(paths):,} scores are within {gap:.2g} of those from {peer}.")
    assert gap < within


def main() -> None:
    data = sm.read(real_data() / "wikispeedia/paths_finished.ngram.gz")
    part = data.take(range(GAMES))
    whole_seconds, table = timed(lambda: ours(data))
    m, some = table["observed"].sum(), table.sample(1000, seed=0).vstack(table.head(200))
    balls = np.rint(m * some["expected"].to_numpy()).astype(int)
    assert np.allclose(some["score"], hypergeom.cdf(some["observed"], m * m, balls, m), atol=1e-4)
    cpu = time.process_time()
    ours(data)
    print(
        f"All {table.height:,} paths: {whole_seconds:.3g} s, {time.process_time() - cpu:.3g} CPU."
    )
    print(f"The anomalous ones alone: {timed(lambda: find(data).table())[0]:.3g} s.")

    part_seconds, table = timed(lambda: ours(part))
    games = part.to_lists()
    seconds, scores = timed(lambda: with_scipy(games), 1, warm_up=False)
    check(table, scores, "SciPy", 1e-4)
    compared(f"first {GAMES:,} games", "SciPy", seconds, part_seconds, 10)
    if len(sys.argv) == 3:
        seconds, scores = with_authors(games, *sys.argv[1:])
        # Rounding in each pass of their fit moves Ξ by up to 0.5% from the exact one.
        check(table, scores, "hypa", 2e-3)
        compared(f"first {GAMES:,} games", "hypa", seconds, part_seconds, 10)
        compared(f"ours on all games, theirs on {GAMES:,}", "hypa", seconds, whole_seconds, 10)


if __name__ == "__main__":
    main()
