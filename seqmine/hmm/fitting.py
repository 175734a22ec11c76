"""Fit a model to sequences."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from seqmine.data import Alphabet, Label, Sequences
from seqmine.errors import InputError, unknown, whole_number
from seqmine.evidence.overlap import sketch
from seqmine.hmm import checks
from seqmine.hmm.base import Model, as_labels, encode, refuse_impossible
from seqmine.hmm.em import Parameters, Problem, Run, most_updates, race
from seqmine.hmm.emissions import Emissions, Layout, Observed
from seqmine.hmm.models import KINDS, assemble
from seqmine.hmm.report import Report
from seqmine.runtime import progress

_PARTS = ("start", "transition", "emission")
_DEFAULT_HIDDEN = 4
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
    smoothing: float = 0.0
    fixed: Collection[str] = ()
    allowed: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(
        cls, data: Sequences, kind: str, missing: tuple[Label, ...] = (), **settings: Any
    ) -> Training:
        """For random starts: the states are those of the data, and the cells those observed."""
        states, chain = data.alphabet, KINDS[kind].is_chain
        if missing:
            kept = np.flatnonzero(Alphabet(missing).encode(states.labels) < 0)
            states = Alphabet(tuple(states.labels[code] for code in kept))
        n = len(states)
        observed = Observed.of(encode(data, states, missing), data.offsets, n, chain=chain)
        layout = Layout.listing(n, n + 1 if chain else 1, observed.keys)
        return cls(data, kind, states, missing, layout, observed.over(layout), **settings)

    @cached_property
    def counts(self) -> np.ndarray:
        """Per cell."""
        counts = self.observed.counts()
        if not counts.any():
            raise InputError("No event is left to fit: all are missing, or follow a missing one.")
        return counts

    @cached_property
    def _pooled(self) -> np.ndarray:
        """Each cell's probability without hidden states, with one event spread over each row."""
        weights = self.counts + self.layout.widths / self.layout.n_states
        return (weights / self.layout.row_sums(weights))[:, None]

    def _masks(self, n: int) -> Parameters:
        """1 where a parameter may be above 0."""
        shapes = {"start": (n,), "transition": (n, n), "emission": (n, len(self.counts))}
        masks = {name: np.ones(shape) for name, shape in shapes.items()}
        for name, given in self.allowed.items():
            masks[name] = checks.shaped(f"allowed[{name!r}]", given, shapes[name], "true or false")
            if not masks[name].any(axis=-1).all():
                raise InputError(f"allowed[{name!r}] must allow something in each row.")
        moves = np.eye(n) if self.kind == "mixture" else masks["transition"]
        return Parameters(np.vstack([moves, masks["start"]]) > 0, masks["emission"].T > 0)

    def problem(self, masks: Parameters) -> Problem:
        prior = None
        if self.smoothing:
            # Moves between hidden states are few and well observed, so they need little.
            moves = masks.hidden * min(self.smoothing, 1) / masks.hidden.sum(axis=1, keepdims=True)
            prior = Parameters(moves, masks.emission * self.smoothing * self._pooled)
        return Problem(self.layout, self.observed, prior, self.fixed)

    def _random_start(self, masks: Parameters, stay: float, rng: np.random.Generator) -> Parameters:
        n = masks.hidden.shape[1]
        moves = (1 - stay) * rng.dirichlet(np.full(n, 2.0), n) + stay * np.eye(n)
        hidden = np.vstack([moves, np.ones(n)]) * masks.hidden
        # A taste for each target, shared by a chain's rows, and noise of each cell's own.
        noise = rng.gamma(2, size=(self.layout.n_states + 1, n))[self.layout.target]
        noise *= rng.gamma(2, size=noise.shape)
        emission = self._pooled * noise * masks.emission
        return Parameters(
            hidden / hidden.sum(axis=1, keepdims=True), emission / self.layout.row_sums(emission)
        )

    def random_runs(
        self, n_hidden: int, restarts: int, tol: float, rng: np.random.Generator
    ) -> list[Run]:
        masks = self._masks(n_hidden)
        problem = self.problem(masks)
        starts = (
            self._random_start(masks, _STICKINESS[i % len(_STICKINESS)], own)
            for i, own in enumerate(rng.spawn(restarts if n_hidden > 1 else 1))
        )
        return [self.run(problem, start, tol, accelerated=tol > 0) for start in starts]

    def run(self, problem: Problem, start: Parameters, tol: float, *, accelerated: bool) -> Run:
        point = problem.evaluate(start)
        refuse_impossible(self.data, problem.trellis(start), point.expected.log_likelihoods)
        return Run(problem, point, tol, accelerated)

    def _free_parameters(self, masks: Parameters) -> int:
        """Emissions that the data never shows don't count: their estimate is 0 in every model."""
        seen = (masks.emission & (self.counts > 0)[:, None]).astype(np.int64)
        sizes = {
            "start": masks.hidden[-1].sum(),
            "transition": masks.hidden[:-1].sum(axis=1),
            "emission": np.add.reduceat(seen, self.layout.offsets[:-1]),
        }
        free = (np.maximum(sizes[name] - 1, 0).sum() for name in _PARTS if name not in self.fixed)
        return int(sum(free))

    def model(self, run: Run, masks: Parameters | None = None) -> Model:
        """The result of a run. Unless `masks` tell them apart, the commonest hidden state is 0."""
        (hidden, emission), expected, objective = run.point
        shares = expected.emitted.sum(axis=0) / self.data.n_events
        order = np.arange(len(shares))
        if masks is None and not self.allowed:
            order = np.lexsort((emission.argmax(axis=0), -shares.round(9)))
        report = Report(
            float(expected.log_likelihoods.sum()),
            self._free_parameters(masks or self._masks(len(shares))),
            int(self.counts.sum()),
            run.converged,
            np.array([*run.history, objective]),
            shares[order],
            sketch(self.data),
        )
        visits = np.add.reduceat(self.counts, self.layout.offsets[:-1])
        cells = Emissions(self.layout, emission[:, order], visits)
        hidden = hidden[np.append(order, -1)][:, order]
        return assemble(
            self.kind, hidden, cells, self.states.labels, missing=self.missing, report=report
        )


def warm_start(
    data: Sequences, init: Model, missing: tuple[Label, ...], tol: float, **settings: Any
) -> tuple[Training, Run, Parameters]:
    """Plain EM from `init`, and where its parameters are above 0."""
    missing, n = tuple(dict.fromkeys((*init.missing, *missing))), len(init.states)
    codes = encode(data, init.alphabet, missing)
    observed = Observed.of(codes, data.offsets, n, chain=init.is_chain)
    cells = init.cells.including(observed.keys)
    observed = observed.over(cells.layout)
    training = Training(data, init.kind, init.alphabet, missing, cells.layout, observed, **settings)
    start = Parameters(init.hidden, cells.probabilities)
    masks = Parameters(start.hidden > 0, start.emission > 0)
    return training, training.run(training.problem(masks), start, tol, accelerated=False), masks


def _not_negative(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < np.inf:
        raise InputError(f"{name} must be a number of at least 0, not {value!r}.")
    return float(value)


def checked_size(name: str, n_hidden: object) -> int:
    if (n := whole_number(name, n_hidden, 1)) > checks.MOST_HIDDEN:
        raise InputError(f"{name} may be at most {checks.MOST_HIDDEN:,}, not {n:,}.")
    return n


def _check_start(
    init: Any, n_hidden: int | None, kind: str | None, fixed: Any, allowed: Any
) -> None:
    if kind is not None and kind not in KINDS:
        raise unknown("kind of model", kind, KINDS)
    for name in fixed:
        if name not in _PARTS:
            raise unknown("parameter", name, _PARTS, where="fixed")
    maskable = {"regimes": _PARTS[:2], "mixture": _PARTS[:1]}.get(kind or "", _PARTS)
    for name in allowed:
        if name not in maskable:
            raise unknown("parameter", name, maskable, where="allowed")
    if init is None:
        if fixed:
            raise InputError("fixed keeps parameters as they are in init, so give a model as init.")
    elif not isinstance(init, Model):
        raise InputError("init must be a model, such as seqmine.hmm.HMM(start, transition, …).")
    elif n_hidden not in (None, init.n_hidden) or kind not in (None, init.kind):
        raise InputError(
            f"init is a {init.title} with {init.heading}. Leave out n_hidden and kind."
        )
    elif allowed:
        raise InputError("allowed is for random starts. With init, its zeros stay zero.")


def fit(
    data: Sequences,
    n_hidden: int | None = None,
    init: Model | None = None,
    max_iter: int = 200,
    tol: float = 1e-4,
    restarts: int = 5,
    seed: int = 0,
    *,
    kind: str | None = None,
    fixed: Iterable[str] = (),
    allowed: Mapping[str, Any] | None = None,
    missing: Any = (),
    smoothing: float = 0.0,
) -> Model:
    """Fit a model by Baum-Welch, until an update gains less than `tol` nats or `max_iter` are made.

    - `kind` is "hmm" (the default), "regimes" or "mixture", and `n_hidden` is 4 by default.
    - `restarts` random starts race with accelerated updates. The commonest hidden state is 0.
    - `init` is a model to start from instead, with plain updates. Its zeros stay zero, its hidden
      states keep their order, and `fixed` names those of "start", "transition" and "emission"
      that stay as they are.
    - `allowed` maps the same names to masks, false at the structural zeros of random starts.
    - `missing` is a label, or a list of them, that stands for an event that wasn't observed.
    - `smoothing` is a number of imagined events per row of emissions, spread as in the data as a
      whole. Above 0, other data over the same states is never impossible.

    >>> fit(Sequences.from_lists(["ababab", "babab", "aba"]), n_hidden=2).names
    ('0: a', '1: b')
    """
    checks.sequences(data)
    fixed, missing = (fixed,) if isinstance(fixed, str) else tuple(fixed), as_labels(missing)
    _check_start(init, n_hidden, kind, fixed, allowed or {})
    size = checked_size("n_hidden", _DEFAULT_HIDDEN if n_hidden is None else n_hidden)
    max_iter, restarts = whole_number("max_iter", max_iter), whole_number("restarts", restarts, 1)
    tol, smoothing = _not_negative("tol", tol), _not_negative("smoothing", smoothing)
    rng = np.random.default_rng(whole_number("seed", seed))

    if init is None:
        training = Training.of(
            data, kind or "hmm", missing, smoothing=smoothing, allowed=allowed or {}
        )
        runs, masks = training.random_runs(size, restarts, tol, rng), None
    else:
        training, run, masks = warm_start(
            data, init, missing, tol, smoothing=smoothing, fixed=fixed
        )
        runs = [run]
    with progress("Fitting hidden states", most_updates(len(runs), max_iter)) as tick:
        return training.model(race(runs, max_iter, tick), masks)
