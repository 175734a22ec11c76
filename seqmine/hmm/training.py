"""From sequences to runs of EM, and from a run to a model."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from seqmine.data import Alphabet, Label, Sequences
from seqmine.errors import InputError
from seqmine.evidence.overlap import sketch
from seqmine.hmm import checks
from seqmine.hmm.base import Model, encode, refuse_impossible
from seqmine.hmm.em import Parameters, Problem, Run
from seqmine.hmm.emissions import Emissions, Layout, Observed
from seqmine.hmm.models import KINDS, assemble
from seqmine.hmm.report import Report

PARTS = ("start", "transition", "emission")
# Restarts take turns with these chances of staying put, on top of random moves.
_STICKINESS = (0.8, 0.0, 0.5)


@dataclass(frozen=True, eq=False)
class Training:
    """Data made ready for fitting one kind of model, with any number of hidden states."""

    data: Sequences
    kind: str
    states: Alphabet
    missing: tuple[Label, ...]
    layout: Layout
    observed: Observed
    init: Parameters | None = None
    smoothing: float = 0.0
    fixed: Collection[str] = ()
    allowed: Mapping[str, Any] = field(default_factory=dict)
    tilted: bool = False

    @classmethod
    def of(
        cls, data: Sequences, kind: str, missing: tuple[Label, ...] = (), **settings: Any
    ) -> Training:
        """For random starts: the states are those of the data, and the cells those observed."""
        states, chain = data.alphabet, KINDS[kind].is_chain
        if missing:
            kept = np.flatnonzero(Alphabet(missing).encode(states.labels) < 0)
            states = Alphabet(tuple(states.labels[code] for code in kept.tolist()))
        n = len(states)
        observed = Observed.of(encode(data, states, missing), data.offsets, n, chain=chain)
        layout = Layout.listing(n, n + 1 if chain else 1, observed.keys)
        return cls(data, kind, states, missing, layout, observed.over(layout), **settings)

    @classmethod
    def after(
        cls, data: Sequences, init: Model, missing: tuple[Label, ...] = (), **settings: Any
    ) -> Training:
        """For a warm start: the states are those of `init`, whose cells the data's join."""
        missing, n = tuple(dict.fromkeys((*init.missing, *missing))), len(init.states)
        codes = encode(data, init.alphabet, missing)
        observed = Observed.of(codes, data.offsets, n, chain=init.is_chain)
        cells = init.cells.including(observed.keys)
        start, layout = Parameters(init.hidden, cells.probabilities), cells.layout
        return cls(
            data,
            init.kind,
            init.alphabet,
            missing,
            layout,
            observed.over(layout),
            start,
            **settings,
        )

    @cached_property
    def counts(self) -> np.ndarray:
        """Per cell."""
        counts = self.observed.counts()
        if not counts.any():
            raise InputError("No event is left to fit: all are missing, or follow a missing one.")
        return counts

    @cached_property
    def pooled(self) -> np.ndarray:
        """Each cell's probability without hidden states, with one event spread over each row."""
        weights = self.counts + self.layout.widths / self.layout.n_states
        return (weights / self.layout.row_sums(weights))[:, None]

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
        return Problem(self.layout, self.observed, prior, self.fixed, self.tilted)

    def _random_start(self, masks: Parameters, stay: float, rng: np.random.Generator) -> Parameters:
        n = masks.hidden.shape[1]
        moves = (1 - stay) * rng.dirichlet(np.full(n, 2.0), n) + stay * np.eye(n)
        hidden = np.vstack([moves, np.ones(n)]) * masks.hidden
        # A taste for each target, shared by a chain's rows, and noise of each cell's own.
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

    def runs(self, starts: list[Parameters], tol: float, *, accelerated: bool) -> list[Run]:
        problem = self._problem(self._masks(starts[0].hidden.shape[1]))
        points = list(map(problem.evaluate, starts))
        refuse_impossible(self.data, problem.trellis(starts[0]), points[0].expected.log_likelihoods)
        return [Run(problem, point, tol, accelerated) for point in points]

    def _free_parameters(self, masks: Parameters) -> int:
        """Emissions that the data never shows don't count: their estimate is 0 in every model."""
        seen = (masks.emission & (self.counts > 0)[:, None]).astype(np.int64)
        sizes = {
            "start": masks.hidden[-1].sum(),
            "transition": masks.hidden[:-1].sum(axis=1),
            "emission": np.add.reduceat(seen, self.layout.offsets[:-1]),
        }
        if self.tilted:
            n_targets = np.count_nonzero(np.bincount(self.layout.target, self.counts))
            tastes = np.full(seen.shape[1] - 1, n_targets)
            sizes["emission"] = np.append(sizes["emission"][:, 0], tastes)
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
        shares = expected.emitted.sum(axis=0) / self.data.n_events
        return Report(
            float(expected.log_likelihoods.sum()),
            self._free_parameters(self._masks(len(shares))),
            int(self.counts.sum()),
            run.converged,
            np.array([*run.history, objective]),
            shares[self.order(run)],
            sketch(self.data),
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
            self.states.labels,
            missing=self.missing,
            report=self.report(run),
        )
