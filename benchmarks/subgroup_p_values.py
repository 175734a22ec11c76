"""The p-values of subgroups: the errors of the short test for long searches.

    python benchmarks/subgroup_p_values.py noise [RUNS]
    python benchmarks/subgroup_p_values.py power [RUNS]

Both give small data the short test, with 19 exchanges and an extrapolated tail, so that it can
run often. Its first step sees half of the transitions, since a 40th would show nothing: this
raises the errors, as the subgroups were chosen on that half too.
"""

import sys
from dataclasses import replace

import numpy as np
import polars as pl

import seqmine as sm
from seqmine.datasets import generators
from seqmine.subgroups import discover, permutations

LEVELS = (0.05, 0.02, 0.01)


def _habits(seed, n_users=150, n_attributes=3):
    """Each user has a favourite state, and a few users have many of the sequences."""
    rng = np.random.default_rng(seed)
    user = np.arange(n_users).repeat(np.minimum(rng.zipf(2, n_users), 200))
    favourite = rng.integers(8, size=n_users)[user, None]
    shape = (len(user), 12)
    paths = np.where(rng.random(shape) < 0.4, favourite, rng.integers(8, size=shape))
    data = sm.Sequences.from_codes(paths.ravel(), np.arange(len(user) + 1) * 12, range(8))
    values = {f"x{i}": rng.integers(6, size=n_users)[user] for i in range(n_attributes)}
    return replace(data, sequence_attributes=pl.DataFrame(values), units=pl.Series("user", user))


def _bot(seed, n=200):
    """One sequence is unlike all others, and a flag has a 5% chance of marking it.

    The quality by chance is then small or, rarely, huge: the worst case for a fitted tail.
    """
    rng = np.random.default_rng(seed)
    paths = rng.integers(4, size=(n, 50))
    paths[0] = np.arange(50) % 2 + 4
    paths[:, -2] = rng.integers(4, 6, n)
    data = sm.Sequences.from_codes(paths.ravel(), np.arange(n + 1) * 50, range(6))
    return replace(data, sequence_attributes=pl.DataFrame({"flag": rng.permutation(n) < n // 20}))


NOISE = {
    "a chain": (lambda seed: generators.chain(500, seed=seed).data, {}),
    "200 states": (lambda seed: generators.chain(500, n_states=200, seed=seed).data, {}),
    "users with habits": (_habits, {}),
    "the same, by distance": (_habits, {"quality": "distance"}),
    "the same, by BIC": (_habits, {"quality": "bic"}),
    "one bot and one flag": (_bot, {"attributes": ["flag"]}),
}


def _shares(p_values):
    return " | ".join(f"{np.mean(np.array(p_values) <= level):.1%}" for level in LEVELS)


def _lowest(data, seed, **options):
    found = discover(data, top_k=1, seed=seed, **options)
    return found[0].p_value if found else 1


def noise(runs=500):
    """The share of runs with p at or below each of `LEVELS`."""
    permutations._MAX_WORK, permutations._THINNING = 0, 2
    for name, (simulate, options) in NOISE.items():
        p_values = [_lowest(simulate(seed), seed, **options) for seed in range(int(runs))]
        print(f"| {name} | {_shares(p_values)} |", flush=True)


def power(runs=150):
    """The same shares with a planted subgroup, for the short test and for the full one."""
    permutations._MAX_WORK, permutations._THINNING = 0, 2
    for effect in (0.1, 0.15, 0.25):
        sets = [generators.subgroup(1000, effect=effect, seed=i).data for i in range(int(runs))]
        for name, n in (("short", None), ("full", 99)):
            p_values = [_lowest(data, seed, permutations=n) for seed, data in enumerate(sets)]
            print(f"| effect {effect} | {name} | {_shares(p_values)} |", flush=True)


if __name__ == "__main__":
    {"noise": noise, "power": power}[sys.argv[1]](*sys.argv[2:])
