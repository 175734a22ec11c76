"""On large data, random starts race on a sample, and only the winners see all the events."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from seqmine.data import Sequences
from seqmine.data.counting import ranges
from seqmine.data.hashing import seeded
from seqmine.data.partitions import joined
from seqmine.errors import InputError
from seqmine.hmm.em import Point
from seqmine.hmm.emissions import Parameters
from seqmine.hmm.models import KINDS
from seqmine.hmm.observations import Observations
from seqmine.hmm.training import Training
from seqmine.runtime import progress
lazy from seqmine.hmm.grouping import embedded, grouped

# The sample has so many events, or so many for each emission. It must be a small share to pay.
_EVENTS, _EVENTS_PER_EMISSION, _LARGEST_SHARE = 50_000, 8, 1 / 6
_MOST_STATES = 1_000  # More are put into groups, for which that sample is enough.
_PIECE = 500  # events; long sequences are sampled in pieces, so that their whole course is seen
_HEATS = 3  # A sample can misjudge close optima, so the winners of several races meet on all data.
_DECIDING_UPDATES = 5
# EM tends to split a common phase rather than find a rare one. So a plain HMM's heats start with
# so many hidden states to spare, and merge them. That tries all pairs, which limits their number.
_SPARES, _MOST_HIDDEN_WITH_SPARES = (4, 2, 0), 12
_SETTLING_UPDATES = 30  # after a merger
_TOLERANCE = 0.01  # nats; the sample's own optimum is further than this from that of all the data
_RANDOM_SHARE = 1e-3  # of a winner, since EM is slow to raise what the sample has driven to 0


@dataclass(frozen=True)
class Heat:
    """A training on a sample. Each cell of all the data has the `share` of one of its `cells`."""

    small: Training
    cells: np.ndarray
    share: np.ndarray | float = 1.0


def has_many_states(training: Training) -> bool:
    """Whether a rehearsal takes the states in groups."""
    is_plain = training.kind == "hmm" and "emission" not in training.allowed
    return is_plain and int(np.count_nonzero(training.counts)) > _MOST_STATES


def rehearsal(training: Training, n_hidden: int, seed: int) -> list[Heat]:
    """The heats, or none if the data is too small for them to pay."""
    n_cells = _MOST_STATES if has_many_states(training) else len(training.counts)
    size = max(_EVENTS, _EVENTS_PER_EMISSION * n_cells * n_hidden)
    if (share := size / training.observations.data.n_events) > _LARGEST_SHARE:
        return []
    if has_many_states(training):
        return _grouped_heats(training, share, seed)
    if (small := _on_a_sample(training, share, seed)) is None:
        return []
    # A chain's sample has more cells, since its pieces can begin with any state.
    return [Heat(small, small.layout.cells(training.layout.keys))] * _HEATS


def _grouped_heats(training: Training, share: float, seed: int) -> list[Heat]:
    """Each has its own sample and groups, since these limit the optima that it can reach.

    Their numbers of groups double: few blur the states, and with many, noise hides a rare phase.
    """
    rng, counts, heats = np.random.default_rng(seed), training.counts, []
    with progress("Grouping the states"):
        points = embedded(training.observations, rng)
        for n_groups in (_MOST_STATES >> heat for heat in reversed(range(_HEATS))):
            if (small := _on_a_sample(training, share, int(rng.integers(2**63)))) is not None:
                group = grouped(points, counts, n_groups, rng)
                sizes = np.bincount(group, counts)[group]
                shares = np.divide(counts, sizes, out=np.zeros(len(counts)), where=sizes > 0)
                small = replace(small, observations=small.observations.in_groups(group))
                heats.append(Heat(small, group, shares[:, None]))
    return heats


def _on_a_sample(training: Training, share: float, seed: int) -> Training | None:
    whole = training.observations
    pieces = whole.data.parts.map(_pieces, share, seed)
    drawn = pieces.grouped([range(len(pieces))], joined).only()
    is_chain = KINDS[training.kind].is_chain
    try:
        observed = Observations.of(
            drawn, whole.states, whole.missing, is_chain=is_chain, known=whole.layout
        )
    except InputError:  # All its events are missing or weigh nothing.
        return None
    return replace(training, observations=observed, smoothing=max(training.smoothing, 1))


def _pieces(part: Sequences, share: float, seed: int) -> Sequences:
    firsts = np.flatnonzero(part.positions % _PIECE == 0)
    owners, positions = part.sequence_index[firsts], part.positions[firsts]
    keys = seeded(part.id_hashes[owners] + positions.view(np.uint64), seed)
    kept = keys / 2**64 < share
    lengths = np.minimum(part.lengths[owners] - positions, _PIECE)
    return part.rearranged(owners[kept], *ranges(firsts[kept], lengths[kept]))


def rehearsed_start(
    training: Training, heats: list[Heat], n_hidden: int, restarts: int, max_iter: int, seed: int
) -> Parameters:
    """The best of the heats' winners, of `restarts` starts each."""
    rng = np.random.default_rng(seed)

    def winner(heat: Heat, starts: list[Parameters]) -> Parameters:
        [run] = heat.small.best([starts], max_iter, _TOLERANCE, accelerated=True)
        while run.point.parameters.hidden.shape[1] > n_hidden:
            [run] = heat.small.best([_mergers(run.point)], 1, 0, accelerated=False)
            merged, n_updates = [[run.point.parameters]], min(_SETTLING_UPDATES, max_iter)
            [run] = heat.small.best(merged, n_updates, _TOLERANCE, accelerated=True)
        return run.point.parameters

    can_merge = training.kind == "hmm" and not training.allowed
    spares = _SPARES if can_merge and n_hidden <= _MOST_HIDDEN_WITH_SPARES else (0,) * _HEATS
    starts = [
        heat.small.random_starts(n_hidden + spare, restarts, rng)
        for heat, spare in zip(heats, spares, strict=False)
    ]
    with progress(f"Trying {n_hidden} hidden states on a sample"):
        found = list(map(winner, heats, starts, strict=True))
    [random], winners = training.random_starts(n_hidden, 1, rng), []
    for heat, (hidden, emission) in zip(heats, found, strict=True):
        emission = _loosened(emission[heat.cells] * heat.share, random.emission)
        emission /= training.layout.row_sums(emission)
        winners.append(Parameters(_loosened(hidden, random.hidden), emission))
    [best] = training.best([winners], _DECIDING_UPDATES, 0, accelerated=False)
    return best.point.parameters


def _mergers(point: Point) -> list[Parameters]:
    """Each way to make one hidden state of two."""
    (hidden, emission), sizes, found = point.parameters, point.expected.emitted.sum(axis=0), []
    for kept, dropped in combinations(range(len(sizes)), 2):
        into = np.delete(np.eye(len(sizes)), dropped, axis=1)
        into[dropped, kept] = 1
        mean = into * (sizes[:, None] + 1)
        mean /= mean.sum(axis=0)
        moves = np.vstack([mean.T @ hidden[:-1], hidden[-1]]) @ into
        found.append(Parameters(moves, emission @ mean))
    return found


def _loosened(found: np.ndarray, random: np.ndarray) -> np.ndarray:
    return found + _RANDOM_SHARE * (random - found)
