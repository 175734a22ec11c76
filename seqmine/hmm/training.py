"""From sequences to runs of EM, and from a run to a model."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from seqmine.data import Alphabet, Data, Label
from seqmine.errors import InputError
from seqmine.evidence.overlap import sketch
from seqmine.hmm import checks
from seqmine.hmm.base import Model
from seqmine.hmm.em import Problem, Run, race
from seqmine.hmm.emissions import Emissions, Layout, Parameters
from seqmine.hmm.models import KINDS, assemble
from seqmine.hmm.observations import Observations
from seqmine.hmm.report import Report

PARTS = ("start", "transition", "emission")
# Restarts take turns with these chances of staying put, on top of random moves.
_STICKINESS = (0.8, 0.0, 0.5)


@dataclass(frozen=True, eq=False)
class Training:
    """Data made ready for fitting one kind of model, with any number of hidden states."""

    observations: Observations
    kind: str
    init: Parameters | None = None
    smoothing: float = 0.0
    fixed: Collection[str] = ()
    allowed: Mapping[str, Any] = field(default_factory=dict)
    tilted: bool = False

    @classmethod
    def of(
        cls, data: Data, kind: str, missing: tuple[Label, ...] = (), **settings: Any
    ) -> Training:
        """For random starts: the states are those of the data, and the cells those observed."""
        states = data.alphabet
        if missing:
            kept = np.flatnonzero(Alphabet(missing).encode(states.labels) < 0)
            states = Alphabet(tuple(states.labels[code] for code in kept.tolist()))
        observations = Observations.of(data, states, missing, is_chain=KINDS[kind].is_chain)
        return cls(observations, kind, **settings)

    @classmethod
    def after(cls, observations: Observations, init: Model, **settings: Any) -> Training:
        """For a warm start. The observations have the states of `init`, and list its cells."""
        start = Parameters(init.hidden, init.cells.over(observations.layout))
        return cls(observations, init.kind, start, **settings)

    @property
    def layout(self) -> Layout:
        return self.observations.layout

    @property
    def counts(self) -> np.ndarray:
        """Per cell."""
        return self.observations.counts

    @cached_property
    def pooled(self) -> np.ndarray:
        return self.layout.pooled(self.counts)

    def _masks(self, n: int) -> Parameters:
        """Where a parameter may be above 0."""
        if self.init is not None:
            return Parameters(self.init.hidden > 0, self.init.emission > 0)
        shapes = {"start": (n,), "transition": (n, n), "emission": (n, len(self.counts))}
        masks = {name: np.ones(shape) for name, shape in shapes.items()}
        for name, given in self.allowed.items():
            masks[name] = checks.shaped(f"allowed[{name!r}]", given, shapes[name], "true or false")
            if not masks[name].any(axis=-1).all():
                raise InputError(f"allowed[{name!r}] must allow something in each row.")
        moves = np.eye(n) if self.kind == "mixture" else masks["transition"]
        return Parameters(np.vstack([moves, masks["start"]]) > 0, masks["emission"].T > 0)

    def _problem(self, masks: Parameters) -> Problem:
        prior = None
        if self.smoothing:
            # Moves between hidden states are few and well observed, so they need little.
            moves = masks.hidden * min(self.smoothing, 1) / masks.hidden.sum(axis=1, keepdims=True)
            prior = Parameters(moves, masks.emission * self.smoothing * self.pooled)
        return Problem(self.layout, prior, self.fixed, self.tilted)

    def _random_start(self, masks: Parameters, stay: float, rng: np.random.Generator) -> Parameters:
        n = masks.hidden.shape[1]
        moves = (1 - stay) * rng.dirichlet(np.full(n, 2.0), n) + stay * np.eye(n)
        hidden = np.vstack([moves, np.ones(n)]) * masks.hidden
        # A factor for each target, shared by a chain's rows, and noise of each cell's own.
        noise = rng.gamma(2, size=(self.layout.n_states + 1, n))[self.layout.target]
        if not self.tilted:
            noise *= rng.gamma(2, size=noise.shape)
        emission = self.pooled * noise * masks.emission
        return Parameters(
            hidden / hidden.sum(axis=1, keepdims=True), emission / self.layout.row_sums(emission)
        )

    def random_starts(
        self, n_hidden: int, restarts: int, rng: np.random.Generator
    ) -> list[Parameters]:
        masks = self._masks(n_hidden)
        return [
            self._random_start(masks, _STICKINESS[i % len(_STICKINESS)], own)
            for i, own in enumerate(rng.spawn(restarts if n_hidden > 1 else 1))
        ]

    def best(
        self,
        starts: list[list[Parameters]],
        max_iter: int,
        tol: float,
        *,
        accelerated: bool,
        tick: Callable[[], None] = lambda: None,
    ) -> list[Run]:
        """The best run from each list of starts. A list has one number of hidden states."""
        sizes = [some[0].hidden.shape[1] for some in starts]
        problems = [self._problem(self._masks(n)) for n in sizes]
        pairs = list(zip(problems, starts, strict=True))
        jobs = [problem.evaluate(start) for problem, some in pairs for start in some]
        points = self.observations.finish(jobs, max(sizes))
        for point in points:
            if np.isneginf(point.expected.log_likelihood):
                self.observations.refuse_impossible(point.parameters)
        heats = [
            [Run(problem, points.pop(0), tol, accelerated) for _ in some] for problem, some in pairs
        ]
        return race(self.observations, heats, max_iter, tick)

    def n_parameters(self, n_hidden: int) -> int:
        """Emissions that the data never shows don't count: their estimate is 0 in every model."""
        masks = self._masks(n_hidden)
        seen = (masks.emission & (self.counts > 0)[:, None]).astype(np.int64)
        sizes = {
            "start": masks.hidden[-1].sum(),
            "transition": masks.hidden[:-1].sum(axis=1),
            "emission": np.add.reduceat(seen, self.layout.offsets[:-1]),
        }
        if self.tilted:
            n_targets = np.count_nonzero(np.bincount(self.layout.target, self.counts))
            factors = np.full(seen.shape[1] - 1, n_targets)
            sizes["emission"] = np.append(sizes["emission"][:, 0], factors)
        free = (np.maximum(sizes[name] - 1, 0).sum() for name in PARTS if name not in self.fixed)
        return int(sum(free))

    def order(self, run: Run) -> np.ndarray:
        """The hidden states, commonest first, unless a given structure tells them apart."""
        (_, emission), expected, _ = run.point
        if self.init is not None or self.allowed:
            return np.arange(emission.shape[1])
        return np.lexsort((emission.argmax(axis=0), -expected.emitted.sum(axis=0).round(6)))

    def report(self, run: Run) -> Report:
        _, expected, objective = run.point
        shares = expected.emitted.sum(axis=0) / expected.emitted.sum()
        return Report(
            float(expected.log_likelihood),
            self.n_parameters(len(shares)),
            max(round(self.counts.sum()), 1),
            run.converged,
            np.array([*run.history, objective]),
            shares[self.order(run)],
            sketch(self.observations.data),
            self.observations.lengths,
            self.observations.data.weight or "",
        )

    def model(self, run: Run) -> Model:
        (hidden, emission), order = run.point.parameters, self.order(run)
        visits = np.add.reduceat(self.counts, self.layout.offsets[:-1])
        cells = Emissions(self.layout, emission[:, order], visits)
        hidden = hidden[np.append(order, -1)][:, order]
        return assemble(
            self.kind,
            hidden,
            cells,
            states=self.observations.states,
            missing=self.observations.missing,
            report=self.report(run),
        )
