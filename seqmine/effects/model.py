"""The model that effects make together.

    p(y | past) ∝ p(y | source) · exp(offset(source, y) + Σ w · [it holds] · [y is its outcome])

The offsets keep each source's mean row what the chain has, so an effect says only who differs.
"""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import repeat
from typing import ClassVar

import numpy as np

from seqmine.data import Alphabet, Label, Sequences, pack, starts_of_runs, tally, text
from seqmine.data.hashing import mix, seeded
from seqmine.effects import _kernels
from seqmine.effects.options import Layout, Options, Placed
from seqmine.effects.quoting import masked
from seqmine.effects.spread import Spread
from seqmine.errors import InputError
from seqmine.evidence import Assignment, Grouping, register
from seqmine.evidence.beliefs.stepwise import StepBelief, renewal
from seqmine.evidence.estimator import ancestors
from seqmine.evidence.groups.base import Encoded
from seqmine.evidence.overlap import Fitted
from seqmine.evidence.steps import Steps
from seqmine.mining.features import FIRST_NAMED, OTHER, Binned, Feature, Term, Timeline
from seqmine.mining.phrases import one_of
from seqmine.runtime import parallel_map

_BLOCK = 2**17  # steps at a time
_PER_NAME = 0.97  # Of two groups that gain nearly alike, the one with fewer names wins.
# The chain keeps this share of every prediction, so that a step which the mining part never showed
# under some effects costs a few bits and not dozens.
_CHAIN_SHARE = 0.01


@register("effects.source")
@dataclass(frozen=True, eq=False)
class Source(Feature):
    """The state that a step starts from."""

    labels: tuple[str, ...]
    name: ClassVar[str] = "the current state"

    def values(self, timeline: Timeline) -> np.ndarray:
        return timeline.bins_of_states(self.labels)

    def phrase(self, term: Term) -> str:
        return f"{self.name} is {one_of(term)}"


def source_of(terms: Sequence[Term]) -> Term | None:
    """The term that says after which states an effect applies, if it doesn't after all."""
    return next((term for term in terms if isinstance(term.feature, Source)), None)


@register("effects.groups")
@dataclass(frozen=True, eq=False)
class Groups(Feature):
    """The largest groups of a miner's hypothesis, with their `labels` in words.

    Where groups nest, each includes those within it, as its words do. None lies within another.
    """

    grouping: Grouping
    groups: tuple[int | str, ...]
    hypothesis: str
    owner: str
    labels: tuple[str, ...] = ()
    has_sets = False

    @cached_property
    def plainness(self) -> float:  # type: ignore[override]
        """It falls with each state or attribute that the words name, but for a split's rest."""
        named = (masked(words).partition(" is none of ")[0] for words in self.labels)
        return _PER_NAME ** (1 + max(words.count("“") for words in named))

    @property
    def miner(self) -> str:
        return self.owner

    @property
    def name(self) -> str:
        return self.hypothesis

    def _places(self, found: Assignment) -> np.ndarray:
        if isinstance(found.labels, range):
            return np.array([g if g in found.labels else -1 for g in self.groups])
        return Alphabet(found.labels).encode(self.groups)

    def values(self, timeline: Timeline) -> np.ndarray:
        found = timeline.groups(self.grouping)
        bins = np.full(len(found.labels) + 1, OTHER, np.uint8)
        bins[self._places(found)] = FIRST_NAMED + np.arange(len(self.groups))
        if (parents := getattr(self.grouping, "parents", None)) is not None:
            for above in ancestors(np.arange(len(parents)), parents).values():
                inside = np.flatnonzero((above >= 0) & (bins[above] != OTHER))
                bins[inside] = bins[above[inside]]
        return bins[found.values if found.is_certain else found.values.argmax(axis=1)]

    def degrees(self, timeline: Timeline, term: Term) -> np.ndarray | None:
        found = timeline.groups(self.grouping)
        if found.is_certain:
            return None
        return found.values[:, self._places(found)[term.bins[0] - FIRST_NAMED]]

    def phrase(self, term: Term) -> str:
        return term.labels[0]


@register("effects.drawn")
@dataclass(frozen=True, eq=False)
class Drawn(Feature):
    """A random number, in place of a term that generated sequences can't have.

    It is drawn at a sequence's start, and again at each event with the chance `renewal`.
    """

    seed: int
    renewal: float = 0.0
    name: ClassVar[str] = "chance"

    def values(self, timeline: Timeline) -> np.ndarray:
        own = seeded(timeline.data.id_hashes, self.seed)[timeline.sequence]
        keys = mix(own + timeline.positions.astype(np.uint64))
        anew = (mix(keys) / 2.0**64 < self.renewal) | (timeline.positions == 0)
        return keys[np.maximum.accumulate(np.arange(len(keys)) * anew)] / 2.0**64

    def phrase(self, term: Term) -> str:
        return "chance has it"


def _start_of_share(term: Term, share: float, taken: dict[tuple[int, ...], float]) -> float:
    """Where a term's share lies between 0 and 1: ranges in their order, and labels side by side.

    `taken` has the shares of the feature's labels so far.
    """
    if term.negated or (not term.bins and term.high == np.inf):
        return 1 - share
    if not term.bins:
        return 0.0 if term.low == -np.inf else (1 - share) / 2
    taken.setdefault(term.bins, share)
    return min(sum([*taken.values()][: [*taken].index(term.bins)]), 1 - share)


@register("effects.effect")
@dataclass(frozen=True)
class Effect:
    """Where all `terms` hold, `outcomes` move in the direction `sign`, and `opposite` against it.

    Outcomes are places in `Layout.outcomes`. `shares` says how often each term held, and
    `renewals` how often a sample must draw it anew, to change as often as it did.
    """

    terms: tuple[Term, ...]
    outcomes: tuple[int, ...]
    sign: int
    opposite: tuple[int, ...] = ()
    shares: tuple[float, ...] = ()
    renewals: tuple[float, ...] = field(default=(), metadata={"added": True})

    @property
    def source(self) -> Term | None:
        return source_of(self.terms)

    @property
    def conditions(self) -> list[Term]:
        """The terms but that on the source."""
        return [term for term in self.terms if term is not self.source]


@dataclass(frozen=True, eq=False)
class Covers:
    """Where conditions hold, among the steps that start at `events`."""

    timeline: Timeline
    events: np.ndarray
    _values: dict[Feature, np.ndarray] = field(default_factory=dict)
    _masks: dict[Term, np.ndarray] = field(default_factory=dict)

    def values(self, feature: Feature, *, keep: bool = True) -> np.ndarray:
        if (values := self._values.get(feature)) is None:
            values = feature.values(self.timeline)[self.events]
            if keep:
                self._values[feature] = values
        return values

    def holds(self, term: Term, binned: Binned | None = None) -> np.ndarray:
        """Per step. `binned` saves working out the values again."""
        if term not in self._masks:
            if binned is not None and (term.feature.labels or term.feature.cap is not None):
                values = binned.bins - (not term.feature.labels)
            else:
                values = self.values(term.feature, keep=binned is not None)
            self._masks[term] = term.holds(values)
        return self._masks[term]

    @cached_property
    def _follows(self) -> np.ndarray:
        return ~starts_of_runs(self.timeline.sequence[self.events])

    def renewal(self, term: Term) -> float:
        """The chance per step of a new draw, by which a random term changes as often as this."""
        holds = self.holds(term)
        changes, held = np.count_nonzero(self._follows & starts_of_runs(holds)), holds.sum()
        return renewal(int(changes), self._follows.sum(), np.array([held, len(holds) - held]))

    def mask(self, terms: Sequence[Term]) -> np.ndarray:
        """Whether all these terms hold."""
        return reduce(np.logical_and, map(self.holds, terms), np.ones(len(self.events), bool))

    def graded(
        self, terms: Sequence[Term], among: slice = slice(None)
    ) -> tuple[np.ndarray, np.ndarray]:
        """The steps that an effect touches, counted within `among`, and how fully.

        A probabilistic group takes part with its probability.
        """
        soft = {t: d for t in terms if (d := t.feature.degrees(self.timeline, t)) is not None}
        steps = np.flatnonzero(self.mask([term for term in terms if term not in soft])[among])
        degrees = np.ones(len(steps), np.float32)
        for shares in soft.values():
            degrees *= shares[self.events[among][steps]]
        return steps, degrees


@register("effects.stage")
@dataclass(frozen=True, eq=False)
class Stage:
    """Some effects with their weights, in the order of their outcomes, and the slots' offsets."""

    effects: tuple[Effect, ...]
    weights: np.ndarray
    offsets: np.ndarray

    def predicted(
        self, layout: Layout, options: Options, covers: Covers, among: slice
    ) -> np.ndarray:
        """Steps × columns, for the steps `among` those of `covers`."""
        p = options.base.copy()
        factors = np.ones((len(self.offsets), p.shape[1]), np.float32)
        factors[:, : self.offsets.shape[1]] = np.exp(self.offsets)
        _kernels.scale_rows(p, options.rows, np.arange(len(p)), factors)
        weights = iter(self.weights.tolist())
        for effect in self.effects:
            steps, degrees = covers.graded(effect.terms, among)
            for index in (*effect.outcomes, *effect.opposite):
                _kernels.tilt(
                    p, options.bits, steps, degrees, *layout.outcomes[index], next(weights)
                )
        return p


def of_labels(p: np.ndarray, options: Options) -> np.ndarray:
    """Per step, the probability of the label that came, from those of the columns."""
    cells = np.arange(len(p)), options.hit
    return with_chain(p[cells].astype(np.float64) / options.base[cells], options.own)


def with_chain(factors: np.ndarray, chain: np.ndarray) -> np.ndarray:
    return chain * (_CHAIN_SHARE + (1 - _CHAIN_SHARE) * factors)


@register("effects.model")
@dataclass(frozen=True, eq=False, repr=False)
class EffectModel(StepBelief):
    """A stage of effects, and perhaps hypotheses that are spread over many small ones."""

    layout: Layout
    stage: Stage
    spread: Spread | None = None
    # The weights and offsets with only the first effect, the first two, and so on.
    earlier: tuple[tuple[np.ndarray, np.ndarray], ...] = ()

    def __repr__(self) -> str:
        return f"<Belief: a chain with {len(self.stage.effects)} effects>"

    @property
    def targets(self) -> Alphabet | None:
        return self.layout.chain.targets

    @property
    def fitted_on(self) -> tuple[Fitted, ...]:
        return self.layout.chain.fitted_on

    @property
    def stages(self) -> list[Stage]:
        """With one effect more each time."""
        effects = self.stage.effects
        earlier = [Stage(effects[:n], *fitted) for n, fitted in enumerate(self.earlier, 1)]
        return [*earlier, self.stage] if effects else []

    def _needed(self) -> Layout:
        """The layout, less the relations that no effect uses."""
        outcomes = self.layout.outcomes
        used = {outcomes[i].bit for e in self.stage.effects for i in (*e.outcomes, *e.opposite)}
        return replace(self.layout, relations=sum(used))

    def _predicted(self, options: Options, covers: Covers, among: slice) -> np.ndarray:
        p = self.stage.predicted(self.layout, options, covers, among)
        if self.spread is None:
            return p
        return self.spread.tilted(p, options.rows, covers.timeline, covers.events[among])

    def at_steps(self, steps: Steps) -> np.ndarray:
        placed, covers = (
            Placed(self._needed(), steps.data),
            Covers(Timeline(steps.data), steps.event),
        )

        def block(start: int) -> np.ndarray:
            among = slice(start, start + _BLOCK)
            options = placed.options(steps.event[among], steps.label[among])
            phi = of_labels(self._predicted(options, covers, among), options)
            if self.spread is None:
                return phi
            return self.spread.refined(phi, covers.timeline, steps.event[among], steps.label[among])

        first = block(0)  # It fills the caches that the threads share.
        return np.concatenate([first, *parallel_map(block, range(_BLOCK, len(steps), _BLOCK))])

    def rows(self, data: Sequences, events: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        order = np.argsort(events, kind="stable")
        placed, covers = Placed(self._needed(), data), Covers(Timeline(data), events[order])
        labels = placed.recoded if self.targets is None else np.arange(len(self.targets))
        height = max(8 * _BLOCK // len(labels), 1)
        for start in range(0, len(order), height):
            among = slice(start, start + height)
            some = covers.events[among]
            p = self._predicted(options := placed.options(some), covers, among)
            phi = with_chain(*placed.by_label(some, options, p, labels))
            if self.spread is not None:
                cells = np.repeat(some, len(labels)), np.tile(np.arange(len(labels)), len(some))
                phi = self.spread.refined(phi.ravel(), covers.timeline, *cells).reshape(phi.shape)
            yield order[among], phi

    def for_generating(self, bare: Sequences, seed: int) -> EffectModel:
        timeline = Timeline(bare)
        draws: dict[str, tuple[Drawn, dict[tuple[int, ...], float]]] = {}

        def known(term: Term, share: float, anew: float) -> Term:
            try:
                term.feature.values(timeline)
            except InputError:
                # The terms of one feature share a draw, so that they can exclude each other.
                name = term.feature.name
                drawn = Drawn(seed + zlib.crc32(name.encode()), anew)
                drawn, taken = draws.setdefault(name, (drawn, {}))
                low = _start_of_share(term, share, taken)
                return Term(drawn, low=low, high=low + share)
            return term

        effects = [
            replace(
                e,
                terms=tuple(map(known, e.terms, e.shares, e.renewals or repeat(0.0), strict=False)),
            )
            for e in self.stage.effects
        ]
        spread = self.spread
        try:
            for hypothesis in spread.hypotheses if spread else ():
                timeline.groups(hypothesis.groups)
        except InputError:
            spread = None
        return EffectModel(self.layout, replace(self.stage, effects=tuple(effects)), spread)


@register("effects.conditions")
@dataclass(frozen=True, eq=False)
class Conditions(Encoded):
    """Groups that say which effects' conditions hold, such as "1 & 3", counting from 1."""

    effects: tuple[Effect, ...]

    def encode(self, data: Sequences) -> Assignment:
        covers = Covers(Timeline(data), data.transitions.event)
        labels: list[tuple[int, ...]] = [()]
        codes = np.zeros(data.n_transitions, np.int32)
        for number, effect in enumerate(self.effects, 1):
            keys, _, codes = tally(pack(codes, covers.mask(effect.terms), 2), 2 * len(labels))
            labels = [labels[key // 2] + (number,) * (key % 2) for key in keys.tolist()]
        return Assignment(tuple(text(label) or "none" for label in labels), codes)

    def describe(self, group: Label) -> str:
        return f"the conditions that hold are {text(group)}"
