"""The topic models against Louvain on generated commuters, as communities overlap more.

python compare_methods.py [--travellers 500] [--communities 4] [--plot comparison.png]
"""

import argparse
import time
from functools import partial

import polars as pl
import seqmine_communities as communities

import seqmine as sm

OVERLAPS = (0.0, 0.25, 0.5, 0.75, 0.9, 1.0)


def compare(n_travellers, n_communities):
    """Each method's agreement with the truth and its time, by overlap."""
    methods = {
        model: partial(communities.fit, n_topics=n_communities, model=model)
        for model in ("slda", "tlda", "stlda")
    }
    methods["louvain"] = communities.louvain
    for method in methods.values():  # Keep imports and compilation out of the times.
        method(communities.commuters(20).data)
    for overlap in OVERLAPS:
        data, truth = communities.commuters(n_travellers, n_communities, overlap=overlap)
        for name, method in methods.items():
            start = time.perf_counter()
            labels = method(data).labels
            seconds = time.perf_counter() - start
            nmi = communities.nmi(labels, truth["community"])
            yield {"overlap": overlap, "method": name, "nmi": nmi, "seconds": seconds}


def plot(table):
    ax = sm.plotting.axes()
    methods = table.partition_by("method")
    for rows, colour, marker in zip(methods, sm.plotting.PALETTE, "os^D", strict=False):
        ax.plot(rows["overlap"], rows["nmi"], marker=marker, color=colour, fillstyle="none")
    ax.set(xlabel="share of visits that follow the common ranking", ylabel="NMI with the truth")
    names = [f"{rows['method'][0]}, {rows['seconds'].mean():.2f} s" for rows in methods]
    sm.plotting.legend(ax, ax.lines, names)
    return ax


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--travellers", type=int, default=500)
    parser.add_argument("--communities", type=int, default=4)
    parser.add_argument("--plot", metavar="FILE")
    options = parser.parse_args()
    table = pl.DataFrame(compare(options.travellers, options.communities))
    sm.cli.show_table(table)
    if options.plot:
        sm.plotting.save(plot(table), options.plot)


if __name__ == "__main__":
    main()
