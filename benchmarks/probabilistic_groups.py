"""Evidence under two probabilistic groups, against the paper's direct sampling in NumPy.

The two answers can't be equal: direct sampling is far too low at this size. So both are set beside
the closed form that holds for large κ, and ours must meet it.
"""

import numpy as np
from harness import compared, timed

import seqmine as sm
from seqmine.evidence import paper

KAPPAS = [0, 1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e8, 1e12]


def limit(data, hypothesis):
    """Σ ln Σ_g γ_g·φ_g."""
    _, source, target = data.transitions
    phi = [part.weights(data.alphabet).probabilities(source, target) for part in hypothesis.parts]
    return np.log((hypothesis.assign(data).values * np.column_stack(phi)).sum(axis=1)).sum()


if __name__ == "__main__":
    data, truth = sm.datasets.walkers("violet")
    violet = truth["hypotheses"][-1]
    theirs, direct = timed(lambda: paper.direct_sampling(data, violet, KAPPAS, samples=50), 1)
    ours, found = timed(lambda: sm.compare(data, [violet], KAPPAS).evidence[violet.name])
    exact = limit(data, violet)
    assert abs(found.log_evidence[-1] - exact) < 1
    job = f"Two probabilistic groups, {data.n_transitions:,} transitions, 10 κ"
    compared(job, "direct sampling, 50 draws", theirs, ours)
    errors = [curve.log_evidence[-1] - exact for curve in (direct, found)]
    print("Error at κ = 1e12, in nats: direct sampling {:,.0f}, ours {:.2g}".format(*errors))
