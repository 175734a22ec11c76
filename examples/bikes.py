"""Bike trips are short. Who comes back to the station where they started?

python examples/bikes.py DATA FIGURES

DATA is a folder with Bay Area Bike Share's trips.csv.gz and stations.csv.
"""

import argparse
from pathlib import Path

import polars as pl

import seqmine as sm
from seqmine.evidence import paper


def hypotheses(folder: Path) -> list[sm.Hypothesis]:
    # Six stations have two rows, at most a few blocks apart.
    stations = pl.read_csv(folder / "stations.csv")
    short = sm.beliefs.distance(stations, scale=2, repeats="mean")
    back = 0.85 * short + 0.15 * sm.beliefs.self_transitions()
    rider = "subscription_type"
    return [
        sm.Hypothesis("distance", short),
        sm.Hypothesis("customers make round trips", {"Customer": back, "Subscriber": short}, rider),
        sm.Hypothesis("subscribers do", {"Customer": short, "Subscriber": back}, rider),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with the trips and the stations")
    parser.add_argument("figures", type=Path, help="the folder to write figures to")
    arguments = parser.parse_args()
    arguments.figures.mkdir(parents=True, exist_ok=True)

    trips = sm.read(arguments.data / "trips.csv.gz")
    result = sm.compare(trips, hypotheses(arguments.data), baseline="distance")
    print(result)
    name = "customers make round trips"
    controls = {name: paper.shuffled_curve(trips, result.hypotheses[name])}
    ax = paper.plot_with_controls(result.evidence, controls)
    sm.plotting.save(ax, arguments.figures / "bikes.png")
