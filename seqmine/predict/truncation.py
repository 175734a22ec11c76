"""Near a log's end, only the quick steps have been seen. An open case may take the slow ones too.

So a forest is fitted to p(y | past) · P(y comes before the log ends), and predicts with the first
factor alone. Otherwise it would learn that slow steps have become rare, just where open cases are.
"""

import numpy as np

from seqmine.data import pack
from seqmine.effects.options import Options
from seqmine.evidence.steps import Steps

_CLASSES = 64  # of waits, with equally many steps
_PRIOR_STEPS = 2.0  # with the waits of all steps from the source, for a transition that is rare
# A wait that few events had the time for stands for at most 20, and no step is ruled out.
_LEAST_SEEN, _LEAST_CHANCE = 0.05, 1e-3


def as_seen(options: Options, steps: Steps) -> Options:
    """The options of these transitions, given that each came before the log's end.

    The options must have a column for every state.
    """
    data, n = steps.data, options.base.shape[1]
    if not data.has_times or data.origin.step_names:
        return options
    seconds = data.seconds
    waits, left = seconds[steps.event + 1] - seconds[steps.event], seconds.max() - seconds
    edges = np.unique(np.quantile(waits, np.linspace(0, 1, _CLASSES + 1)))
    own, width = edges.searchsorted(waits), len(edges)
    # Per source and class, the share of events that were watched for so long.
    cells = pack(data.codes, edges.searchsorted(left, "right"), width + 1)
    watched = np.bincount(cells, minlength=n * (width + 1)).reshape(n, -1)[:, ::-1].cumsum(axis=1)
    shares = watched[:, -2::-1] / np.maximum(watched[:, -1:], 1)
    stands_for = 1 / np.maximum(shares[steps.source, own], _LEAST_SEEN)
    cells = pack(pack(steps.source, steps.label, n), own, width)
    counts = np.bincount(cells, stands_for, n * n * width).reshape(n, n, width)
    pooled = counts.sum(axis=1, keepdims=True) + 1e-9
    running = (counts + _PRIOR_STEPS * pooled / pooled.sum(axis=2, keepdims=True)).cumsum(axis=2)
    in_time = np.maximum(running / running[..., -1:], _LEAST_CHANCE).astype(np.float32)
    base = options.base * in_time[steps.source, :, edges[:-1].searchsorted(left[steps.event])]
    base /= np.einsum("ij->i", base)[:, None]
    return options._replace(base=base, own=base[np.arange(len(base)), options.hit])
