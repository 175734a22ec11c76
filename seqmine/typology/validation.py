"""Whether types hold up: under resampling, and beside those of a chain per step."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from seqmine.data import Sequences, offsets_of, pack
from seqmine.distances import Measure
from seqmine.distances.channels import channel_codes
from seqmine.evidence.verdicts import ALPHA
from seqmine.runtime import progress
from seqmine.typology.clustering import partitions
from seqmine.typology.measures import Grouped
from seqmine.typology.points import Points, affordable, drawn, normalised, one_per_unit

# Hennig's (2008) marks for the mean Jaccard index: a cluster is valid from 0.75, and is not to be
# trusted below 0.6.
STABLE, UNSTABLE = 0.75, 0.6
# Samples of sequences and of events that keep each check to a few seconds. The chain's is smaller,
# since each draw needs a matrix of its own.
_RESAMPLED, _COMPARED = (2000, 200_000), (1000, 60_000)
_MOST_COMPARED = 200_000  # events, of the fewest sequences that are ever drawn
_FEWEST_DRAWS = 19  # even if the verdict is settled sooner, since their median is told
# Costs in 64ths of an indel let matching add in 16 bits and not in 32, which halves its time.
_COST_STEPS = 64


def stability_word(jaccard: float) -> str:
    return "stable" if jaccard >= STABLE else "doubtful" if jaccard >= UNSTABLE else "unstable"


@dataclass(frozen=True)
class Sharpness:
    """The silhouette of the types, beside those of sequences drawn from a chain per step.

    Attributes
    ----------
    silhouette : float
        Of the `n_sequences` that were compared, which are a sample of large data.
    drawn : tuple of float
        The silhouette of each draw, until no further draws could confirm the types. It is empty
        if the sequences are too long for the test.
    is_sample : bool
        Whether sequences were left out, so that `silhouette` is not that of the typology.
    """

    silhouette: float
    drawn: tuple[float, ...]
    n_sequences: int
    is_sample: bool = False

    @property
    def _n_as_sharp(self) -> int:
        return sum(one >= self.silhouette - 1e-9 for one in self.drawn)

    @property
    def p_value(self) -> float:
        return (1 + self._n_as_sharp) / (1 + len(self.drawn))

    @property
    def verdict(self) -> str:
        return "confirmed" if self.p_value <= ALPHA else "inconclusive"

    def summary(self) -> str:
        if not self.drawn:
            return "The sequences are too long to compare their types with those of a chain."
        n, own = f"{self.n_sequences:,} sequences", f"{self.silhouette:.2f}"
        draws = f"{self._n_as_sharp} of {len(self.drawn)} draws"
        if self.is_sample:
            figures = f"in a sample of {n} their silhouette is {own}, which {draws} reach"
        else:
            figures = f"{draws} of {n} reach their silhouette of {own}"
        figures += f", and the median is {np.median(self.drawn):.2f} (p = {self.p_value:.2g})."
        if self.verdict == "confirmed":
            return f"The types are sharper than a chain per step gives: {figures}"
        return (
            f"The types are not clearly sharper than a chain per step gives: {figures} They "
            "summarise the sequences, but are no evidence of distinct kinds."
        )

    __repr__ = summary


@dataclass(frozen=True, eq=False)
class Procedure:
    """How types were found, so that the same can be done to other sequences."""

    measure: Measure
    algorithm: str
    numbers: Sequence[int]  # of types, among which the silhouette chose
    seed: int

    def _drawn(self, data: Sequences, n: int, n_events: int) -> np.ndarray:
        return drawn(data, n, self.seed, affordable(n_events, self.measure))

    def stability(self, data: Sequences, labels: np.ndarray, n_resamples: int) -> np.ndarray:
        """Per type, its mean Jaccard index with the most similar type of a resample of units.

        It is NaN for a type that is too rare for the sample.
        """
        chosen, n_types = self._drawn(data, *_RESAMPLED), labels.max() + 1
        data, labels = data.take(chosen), labels[chosen]
        points, rng = Points.of(self.measure.pairwise(data)), np.random.default_rng(self.seed)
        sums = np.zeros(n_types)
        with progress("Resampling", n_resamples) as advance:
            for number in range(n_resamples):
                copies = rng.multinomial(data.n_units, np.full(data.n_units, 1 / data.n_units))
                again = replace(points, weights=points.weights * copies[data.unit_index])
                (found,) = partitions(again, [again.n_different(n_types)], self.algorithm, number)
                # As in Hennig's method, a sequence that was drawn twice is compared once.
                weights = points.weights * (again.weights > 0)
                both = np.bincount(labels * n_types + found.labels, weights, n_types**2)
                both = both.reshape(n_types, n_types)
                either = both.sum(axis=1, keepdims=True) + both.sum(axis=0) - both
                sums += (both / np.maximum(either, 1e-300)).max(axis=1)
                advance()
        return np.where(np.bincount(labels, minlength=n_types) > 0, sums / n_resamples, np.nan)

    def sharpness(self, data: Sequences, n_draws: int) -> Sharpness:
        """Studer's (2021) parametric bootstrap, with a first-order chain for each step.

        It takes one sequence of each unit, since a unit's likeness to itself would look like types.
        """
        n_all, data = np.count_nonzero(data.weights), one_per_unit(data, self.seed + 1)
        data = data.take(self._drawn(data, *_COMPARED))
        if data.n_events > _MOST_COMPARED:
            return Sharpness(np.nan, (), len(data))
        chain, rng = StepChain(data, self.measure), np.random.default_rng(self.seed)
        is_sample = bool(len(data) < n_all)
        same = replace(self, measure=_coarser(self.measure)) if is_sample else self
        found = Sharpness(same._silhouette(data), (), len(data), is_sample)
        with progress("Drawing from a chain per step", n_draws) as advance:
            for n in range(1, n_draws + 1):
                found = replace(found, drawn=(*found.drawn, same._silhouette(chain.draw(rng))))
                advance()
                # As in Besag and Clifford (1991): the rest could not change the verdict.
                if n >= _FEWEST_DRAWS and (1 + found._n_as_sharp) / (1 + n_draws) > ALPHA:
                    break
        return found

    def _silhouette(self, data: Sequences) -> float:
        points = Points.of(self.measure.pairwise(data))
        most = points.n_different(max(self.numbers))
        numbers = sorted({min(n, most) for n in self.numbers} - {1})
        found = partitions(points, numbers, self.algorithm, self.seed)
        return max((Grouped(points, one.labels).silhouette() for one in found), default=0.0)


def _coarser(measure: Measure) -> Measure:
    """With matching's costs rounded, where that changes none by as much as 1%."""
    first, *others = measure.channels
    if measure.method != "om" or others or first.costs is None:
        return measure
    if first.costs.min(initial=first.default, where=first.costs > 0) < first.indel:
        return measure
    step = first.indel / _COST_STEPS
    costs, default = np.rint(first.costs / step) * step, round(first.default / step) * step
    return replace(measure, channels=(replace(first, costs=costs, default=default),))


class StepChain:
    """The weighted first-order chain of each step, with its entries and its ends.

    A drawn sequence goes on as a real one does that has the same state at the same step, so no
    table of states × states is needed, and all channels move together.
    """

    def __init__(self, data: Sequences, measure: Measure) -> None:
        self.data, self.weights = data, normalised(data.weights)
        self.cells = step_cells(data, measure)
        self.order = np.argsort(self.cells, kind="stable")
        self.sums = np.cumsum(self.weights[data.sequence_index][self.order])
        self.bounds = np.r_[0, self.sums][offsets_of(np.bincount(self.cells))]
        self.is_last = np.isin(np.arange(data.n_events), data.offsets[1:] - 1)

    def draw(self, rng: np.random.Generator) -> Sequences:
        """As many sequences, with the same weights."""
        data, n = self.data, len(self.data)
        starters = rng.choice(n, n, p=self.weights / n)
        rows = np.flatnonzero(data.lengths[starters])
        events, made = data.offsets[starters[rows]], []
        while True:
            made.append((rows, events))
            if not len(rows):
                break
            cells = self.cells[events]
            low, high = self.bounds[cells], self.bounds[cells + 1]
            places = self.sums.searchsorted(low + (high - low) * rng.random(len(cells)), "right")
            donors = self.order[np.minimum(places, data.n_events - 1)]
            goes_on = ~self.is_last[donors]
            rows, events = rows[goes_on], donors[goes_on] + 1
        rows, events = np.hstack(made)
        offsets = offsets_of(np.bincount(rows, minlength=n))
        return data.rearranged(np.arange(n), events[np.argsort(rows, kind="stable")], offsets)


def step_cells(data: Sequences, measure: Measure) -> np.ndarray:
    """Per event, a number from 0 for its step and its states in all channels."""
    cells = data.steps
    for channel in measure.channels:
        codes, labels = channel_codes(data, channel.attribute)
        cells = np.unique(pack(cells, codes, len(labels)), return_inverse=True)[1]
    return cells
