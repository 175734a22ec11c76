"""All that predicts one target: the chain, a forest, counted groups, and plugins' models."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from seqmine.data import Alphabet, take_segments
from seqmine.effects.model import of_labels, with_chain
from seqmine.effects.options import Layout, Options, Placed
from seqmine.evidence import Estimate, Grouping, Target, register
from seqmine.evidence.estimator import LevelCounts, ancestors, depths_of
from seqmine.predict.forest import Forest
from seqmine.predict.learners import Learned
from seqmine.predict.scenes import Scene
from seqmine.predict.shortlists import Pairs, RankedChain, by_pair
from seqmine.predict.waits import WaitClasses

NEW = "⟨new⟩"  # stands for any state that the model wasn't fitted on
_CELLS = 2**21  # probabilities at a time
_FEW_LABELS = 200  # Up to so many, weighing all is as fast as choosing which to weigh.
_SHORTLISTED = 400  # cells that a shortlist takes per step, about, besides what was counted


class _Refinement(NamedTuple):
    """A level of counts multiplies each step's probabilities by `kept`, and adds to some."""

    kept: np.ndarray
    step: np.ndarray
    label: np.ndarray
    added: np.ndarray


@register("predict.counted")
@dataclass(frozen=True, eq=False)
class Counted:
    """A finding's counts, which shrink toward the prediction so far in the place of the chain.

    Among many states, that says what no few outcomes can. `firmness` multiplies its strengths.
    """

    name: str
    grouping: Grouping
    fitted: Estimate
    firmness: float = 1.0

    @cached_property
    def _depths(self) -> np.ndarray:
        return depths_of(self.fitted.parents)

    def levels(self, scene: Scene, sources: np.ndarray, labels: np.ndarray) -> list[LevelCounts]:
        """What it has counted of these labels at the scene's events."""
        found, fitted = scene.timeline.groups(self.grouping), self.fitted
        cells = found.values[scene.events], sources, labels
        return list(fitted.counts_at(fitted.states, found.labels, *cells, only_groups=True))

    def groups(self, scene: Scene) -> np.ndarray:
        """Per event, its group's code in the counts, or -1."""
        found = scene.timeline.groups(self.grouping)
        return np.asarray(self.fitted.groups.encode(found.labels)[found.values[scene.events]])

    @cached_property
    def width(self) -> int:
        """The most labels that it adds to at one step."""
        levels = (level for level in self.fitted.levels if level.depth > 0)
        return sum(int(np.diff(level.cells.row_offsets).max(initial=0)) for level in levels)

    def refinements(self, groups: np.ndarray, sources: np.ndarray) -> Iterator[_Refinement]:
        at_depth = ancestors(groups, self.fitted.parents, self._depths)
        for level in self.fitted.levels:
            if level.depth in at_depth:
                cells, strength = level.cells, self.firmness * level.strength
                rows, kept = cells.find_rows(at_depth[level.depth], sources), np.ones(len(groups))
                steps, rows = np.flatnonzero(rows >= 0), rows[rows >= 0]
                totals = cells.row_totals[rows] + strength
                kept[steps] = strength / totals
                own, offsets = take_segments(cells.row_offsets, rows)
                owner = np.repeat(np.arange(len(steps)), np.diff(offsets))
                added = cells.count[own] / totals[owner]
                yield _Refinement(kept, steps[owner], cells.target[own], added)


class _Block(NamedTuple):
    """Some of a scene's events, with the forest's probabilities `p` of their options."""

    among: slice
    placed: Placed
    events: np.ndarray
    options: Options
    p: np.ndarray
    refinements: list[_Refinement]

    def of_all(self, n_labels: int) -> np.ndarray:
        p = with_chain(
            *self.placed.by_label(self.events, self.options, self.p, np.arange(n_labels))
        )
        for kept, step, label, added in self.refinements:
            p *= kept[:, None]
            p[step, label] += added
        return p

    def of_pairs(self, pairs: Pairs) -> np.ndarray:
        p = with_chain(*by_pair(self.placed, self.events, self.options, self.p, pairs))
        for kept, step, label, added in self.refinements:
            p *= kept[pairs.step]
            is_here, places = pairs.find(step, label)
            p[places] += added[is_here]
        return p


@register("predict.guest")
@dataclass(frozen=True, eq=False)
class Guest:
    """A plugin's model, with its share of the prediction."""

    name: str
    model: Learned
    share: float

    def rows(self, scene: Scene, among: slice, labels: Alphabet) -> np.ndarray:
        own = self.model.next_probabilities(scene.data, scene.events[among])
        # One more column takes the labels that only the plugin has.
        p = np.zeros((len(own), len(labels) + 1))
        p[:, labels.encode(self.model.states.labels)] = own
        if labels.labels[-1] == NEW:
            p[:, -2] = np.maximum(1 - p[:, :-2].sum(axis=1), 0)
        return p[:, :-1]

    def at(self, scene: Scene, head: Head, codes: np.ndarray) -> np.ndarray:
        """Its probabilities of the labels that came, which have these codes in `head`."""
        if head.target is None:
            steps = scene.data.transitions.event.searchsorted(scene.events)
            return np.asarray(np.exp(self.model.log_probabilities(scene.data)[steps]))
        return self.rows(scene, slice(None), head.labels)[np.arange(len(codes)), codes]


@register("predict.head")
@dataclass(frozen=True, eq=False, repr=False)
class Head:
    """`target` is fitted and watches no log, or is None for the next state."""

    target: Target | None
    layout: Layout
    forest: Forest
    counted: tuple[Counted, ...] = ()
    guests: tuple[Guest, ...] = ()

    @property
    def labels(self) -> Alphabet:
        return self.layout.labels

    @property
    def topic(self) -> str:
        return "the next state" if self.target is None else self.target.topic

    @property
    def chain(self) -> Head:
        """The head that knows the current state only."""
        forest = Forest.of([], self.forest.leaves.shape[2], self.forest.relations)
        return Head(self.target, self.layout, forest)

    def codes(self, scene: Scene, came: np.ndarray) -> np.ndarray:
        """The codes among `labels` of labels that have the data's codes."""
        return self.placed(scene).recoded[came] if self.target is None else came

    def placed(self, scene: Scene) -> Placed:
        return Placed(self.layout, scene.data, is_closed=True)

    def options(
        self, placed: Placed, events: np.ndarray, came: np.ndarray | None = None
    ) -> Options:
        options = placed.options(events, came)
        if isinstance(self.target, WaitClasses):
            options.bits[:] = self.target.bits
        return options

    def at(self, scene: Scene, came: np.ndarray) -> np.ndarray:
        """The probability of the label that came after each event, whose codes are the data's."""
        placed, (bins, unknown) = self.placed(scene), scene.bins(self.forest.columns)
        options = self.options(placed, scene.events, came)
        p = of_labels(self.forest.tilted(options, bins, unknown), options)
        codes = self.codes(scene, came)
        for counted in self.counted:
            for level in counted.levels(scene, placed.codes[scene.events], codes):
                p = level.toward(p, counted.firmness)
        return mixed(p, [(guest.share, guest.at(scene, self, codes)) for guest in self.guests])

    def _blocks(self, scene: Scene, width: int) -> Iterator[_Block]:
        placed, (bins, unknown) = self.placed(scene), scene.bins(self.forest.columns)
        groups = [scene.if_known(one.groups, scene) for one in self.counted]
        height = max(_CELLS // width, 1)
        for start in range(0, len(scene.events), height):
            among = slice(start, start + height)
            options = self.options(placed, events := scene.events[among])
            refinements = [
                level
                for counted, own in zip(self.counted, groups, strict=True)
                if own is not None
                for level in counted.refinements(own[among], placed.codes[events])
            ]
            p = self.forest.tilted(options, bins[among], unknown)
            yield _Block(among, placed, events, options, p, refinements)

    def rows(self, scene: Scene) -> Iterator[tuple[slice, np.ndarray]]:
        """Blocks of the events, each with the probability of every label."""
        for block in self._blocks(scene, len(self.labels)):
            among, p = block.among, block.of_all(len(self.labels))
            others = [
                (guest.share, scene.if_known(guest.rows, scene, among, self.labels))
                for guest in self.guests
            ]
            yield among, mixed(p, [(share, q) for share, q in others if q is not None])

    @property
    def is_sparse(self) -> bool:
        """Whether it treats most of many states alike. A plugin's model may tell all apart."""
        return self.target is None and not self.guests and len(self.labels) > _FEW_LABELS

    @cached_property
    def _ranked(self) -> RankedChain:
        return RankedChain.of(self.layout)

    def _sparse_blocks(self, scene: Scene, top: int) -> Iterator[_Block]:
        return self._blocks(scene, _SHORTLISTED + 2 * top + sum(one.width for one in self.counted))

    def shortlists(self, scene: Scene, top: int) -> Iterator[tuple[np.ndarray, ...]]:
        """Places among the events, known states and their probabilities, if it `is_sparse`.

        They are entries of `rows`, and hold the `top` largest of each row.
        """
        for block in self._sparse_blocks(scene, top):
            raised = [(one.step, one.label) for one in block.refinements]
            pairs = self._ranked.shortlist(block.placed, block.events, block.options, raised, top)
            p, is_known = block.of_pairs(pairs), pairs.label < len(self.labels) - 1
            yield block.among.start + pairs.step[is_known], pairs.label[is_known], p[is_known]

    def of_any(self, scene: Scene, labels: np.ndarray) -> np.ndarray:
        """Per event, the probability that one of its row of `labels` comes."""
        found = np.empty(len(labels))
        if not self.is_sparse:
            for among, p in self.rows(scene):
                found[among] = np.take_along_axis(p, labels[among], axis=1).sum(axis=1)
            return found
        for block in self._sparse_blocks(scene, labels.shape[1]):
            own = labels[block.among]
            step = np.repeat(np.arange(len(own)), own.shape[1])
            pairs = Pairs.of([(step, own.ravel())], len(self.labels))
            found[block.among] = np.bincount(pairs.step, block.of_pairs(pairs))
        return found

    def all_rows(self, scene: Scene) -> np.ndarray:
        """For a target with few labels."""
        return np.concatenate([p for _, p in self.rows(scene)])


def mixed(own: np.ndarray, others: list[tuple[float, np.ndarray]]) -> np.ndarray:
    """`own` has the share that the others leave."""
    if not others:
        return own
    return np.asarray(own + sum(share * (p - own) for share, p in others))
