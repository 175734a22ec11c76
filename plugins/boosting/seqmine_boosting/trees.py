"""LightGBM's trees, which start from the first-order chain and learn what it leaves."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
lazy import lightgbm

import seqmine as sm
from seqmine.data import Alphabet, Sequences
from seqmine.evidence import Estimate, StepBelief, Steps, Target
from seqmine.predict import Terms
from seqmine.runtime import n_threads

# Each class has a tree in every round. Rarer labels share one, and the chain divides it.
_MOST_CLASSES = 32
_LEAST_COVERED = 0.5  # of the steps, by the labels that have a class of their own
_FEWEST_STEPS = 100
_HELD_SHARE, _RATE, _PATIENCE, _MOST_ROUNDS = 0.2, 0.05, 20, 1000
# Beyond so many steps × classes, the rate rises up to threefold, and the rounds fall alike. On the
# bike trips that takes a quarter of the time, and loses 0.015 bits a step.
_LEISURELY_CELLS, _FASTEST = 500_000, 3
_NEW = "⟨new⟩"
_CELLS = 2**21  # probabilities at a time
_SETTINGS = {
    "objective": "multiclass",
    "num_leaves": 15,
    "lambda_l2": 1,
    "feature_fraction": 0.5,
    # So that the number of threads changes nothing.
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}


@sm.register("boosting.trees")
@dataclass(frozen=True, eq=False, repr=False)
class BoostedTrees(StepBelief):
    """`trees` is LightGBM's model as text. `classes` has one for each of the chain's labels."""

    terms: Terms
    chain: Estimate
    classes: np.ndarray
    trees: str
    is_yardstick: ClassVar[bool] = True

    def __repr__(self) -> str:
        return f"<Belief: {self.n_rounds} rounds of boosted trees>"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_booster"}

    @property
    def fitted_on(self) -> Any:
        return self.chain.fitted_on

    @property
    def targets(self) -> Alphabet | None:
        return self.chain.targets

    @property
    def states(self) -> Alphabet:
        """What it predicts: the states, or a target's labels."""
        return self.chain.targets or self.chain.states

    @cached_property
    def _booster(self) -> Any:
        try:
            return lightgbm.Booster(model_str=self.trees)
        except lightgbm.basic.LightGBMError as error:
            raise sm.InputError(f"The saved trees are damaged: {error}") from None

    @property
    def n_rounds(self) -> int:
        return int(self._booster.current_iteration())

    @cached_property
    def _closed(self) -> Alphabet:
        """The last state stands for any new one, so that no row depends on which there are."""
        return self.chain.states.extended([_NEW])

    def chain_rows(self, sources: np.ndarray) -> np.ndarray:
        """Sources × labels. Without a target, the last column is for a new state."""
        distinct, row = np.unique(sources, return_inverse=True)
        n = len(self.targets or self._closed)
        cells = np.repeat(distinct, n), np.tile(np.arange(n), len(distinct))
        pooled = np.zeros(len(cells[0]), np.int32)
        return self.chain.probabilities(self._closed, [None], pooled, *cells).reshape(-1, n)[row]

    def _codes(self, data: Sequences) -> np.ndarray:
        return self._closed.encode(data.alphabet.labels) % len(self._closed)

    def _blocks(
        self, data: Sequences, events: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        features, sources = self.terms.array(data, events), self._codes(data)[data.codes[events]]
        classes = self.classes if self.targets else np.append(self.classes, self.classes.max())
        height = max(_CELLS // len(classes), 1)
        for start in range(0, len(events), height):
            places = np.arange(start, min(start + height, len(events)))
            scores = self._booster.predict(
                features[places], raw_score=True, num_threads=n_threads()
            )
            p = self.chain_rows(sources[places]) * np.exp(scores)[:, classes]
            yield places, p / p.sum(axis=1, keepdims=True)

    def rows(self, data: Sequences, events: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        columns = slice(None) if self.targets else self._codes(data)
        return ((places, p[:, columns]) for places, p in self._blocks(data, events))

    def at_steps(self, steps: Steps) -> np.ndarray:
        phi = np.empty(len(steps))
        for places, p in self.rows(steps.data, steps.event):
            phi[places] = p[np.arange(len(p)), steps.label[places]]
        return phi

    def next_probabilities(self, data: Sequences, events: np.ndarray) -> np.ndarray:
        """These events × `states`."""
        return np.concatenate([p[:, : len(self.states)] for _, p in self._blocks(data, events)])

    def log_probabilities(self, data: Sequences) -> np.ndarray:
        """Of each transition."""
        return np.log(self.at_steps(Steps.of(data)))


def fit(
    data: Sequences, target: Target | None = None, *, seed: int = 0, is_screened: bool = False
) -> BoostedTrees:
    """Boost trees until a fifth of the units no longer gains.

    Parameters
    ----------
    data : Sequences
        What to learn from. Attributes that are hindsight are left out.
    target : seqmine.evidence.Target, optional
        What to predict, if not the next state.
    seed : int
        Chooses the units that are held out, and the features of each tree.
    is_screened : bool
        Whether hindsight has been left out already, so that all attributes are used.

    Returns
    -------
    BoostedTrees
        A belief, for `seqmine.Hypothesis`.

    Examples
    --------
    >>> train, test = sm.Sequences.from_lists(["abx", "cby"] * 200).split()
    >>> result = sm.compare(test, [sm.Hypothesis("trees", fit(train))], baseline=sm.estimate(train))
    >>> result.findings["trees"].verdict
    'confirmed'
    """
    if target is not None:
        target = target.watching(data).fitted(data)
    steps = Steps.labelled(data, target)
    is_held = sm.predict.held_out(data, _HELD_SHARE, seed)[steps.event]
    if len(steps) < _FEWEST_STEPS or is_held.all() or not is_held.any():
        raise sm.NotApplicable(f"trees need {_FEWEST_STEPS} steps, in units of which some can test")
    chain, weights = sm.estimate(data, target=target), steps.weighted(np.ones(len(steps)))
    classes = _classes(np.bincount(steps.label, weights, len(chain.targets or chain.states)))
    forbidden = list(target.forbidden(data)) if target else []
    known = data.without_attributes(forbidden).attributes if is_screened else ()
    terms = sm.predict.terms(data, without=forbidden, known=known)
    untrained = BoostedTrees(terms, chain, classes, "")
    sources, row = np.unique(steps.source, return_inverse=True)
    members = np.eye(classes.max() + 1)[classes]
    rows = (untrained.chain_rows(some) for some in np.array_split(sources, len(sources) // 256 + 1))
    start = np.log(np.concatenate([p[:, : len(classes)] @ members for p in rows]))[row]
    features, nominal = terms.array(data, steps.event), np.flatnonzero(terms.is_nominal).tolist()
    learned, checked = (
        lightgbm.Dataset(
            features[part],
            classes[steps.label[part]],
            weight=weights[part],
            init_score=start[part],
            categorical_feature=nominal,
        )
        for part in (~is_held, is_held)
    )
    pace = float(np.clip(start.size / _LEISURELY_CELLS, 1, _FASTEST))
    settings = {
        "num_class": start.shape[1],
        "learning_rate": _RATE * pace,
        "seed": seed % 2**31,
        "num_threads": n_threads(),
    }
    stop = lightgbm.early_stopping(round(_PATIENCE / pace), verbose=False)
    booster = lightgbm.train(
        _SETTINGS | settings, learned, round(_MOST_ROUNDS / pace), [checked], callbacks=[stop]
    )
    return replace(untrained, trees=booster.model_to_string())


def _classes(counts: np.ndarray) -> np.ndarray:
    """Per label: its rank by frequency, or the last class if it is rare."""
    order, n = np.argsort(-counts, kind="stable"), min(int(np.count_nonzero(counts)), _MOST_CLASSES)
    if n < 2:
        raise sm.NotApplicable("all steps have the same label")
    if counts[order[:n]].sum() < _LEAST_COVERED * counts.sum():
        raise sm.NotApplicable(
            f"trees tell {_MOST_CLASSES} states apart, and most steps lead to other ones"
        )
    return np.minimum(np.argsort(order), n - 1)
