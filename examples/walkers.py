"""The synthetic walkers of the MixedTrails paper: does the true habit rank first?

python examples/walkers.py FIGURES
"""

import argparse
from pathlib import Path

import seqmine as sm
from seqmine.evidence import paper


def rank_habits(habit: str, n_walkers: int, figures: Path) -> None:
    data, truth = sm.datasets.walkers(habit, n_walkers)
    result = sm.compare(data, truth["hypotheses"], baseline="links")
    print(f"Walkers with the habit {habit!r}:\n{result}\n")
    ax = result.plot()
    ax.set_title(f"Walkers with the habit “{habit}”")
    sm.plotting.save(ax, figures / f"walkers-{habit}.png")


def compare_methods(n_walkers: int, figures: Path) -> None:
    """Direct sampling needs the mixing step. The particle filter does better without it."""
    data, truth = sm.datasets.walkers("violet", n_walkers)
    links, *_, violet = truth["hypotheses"]
    mixed = paper.mixed(data, violet)
    result = sm.compare(data, [links, violet, mixed])
    curves = {
        "violet, as stated": result.evidence["violet"],
        "violet, mixed": result.evidence["violet, mixed"],
        "violet, naive (direct sampling)": paper.direct_sampling(data, violet),
        "violet, mixed (direct sampling)": paper.direct_sampling(data, mixed),
        "links": result.evidence["links"],
    }
    for name, curve in curves.items():
        print(f"{name:32} best ln evidence {curve.log_evidence.max():12,.0f}")
    ax = paper.plot_curves(curves)
    ax.set_title("Violet walkers, by the particle filter and by the paper's method")
    sm.plotting.save(ax, figures / "walkers-methods.png")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", type=Path, help="the folder to write figures to")
    parser.add_argument("--walkers", type=int, default=10_000)
    arguments = parser.parse_args()
    arguments.figures.mkdir(parents=True, exist_ok=True)
    for habit in ("links", "colour", "memory", "violet"):
        rank_habits(habit, arguments.walkers, arguments.figures)
    compare_methods(arguments.walkers, arguments.figures)
