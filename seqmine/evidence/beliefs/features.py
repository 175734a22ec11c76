"""Beliefs that like follows like: shared categories, and similar features."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
lazy from scipy.sparse import csr_array

from seqmine.data import Alphabet, Label
from seqmine.data.counting import pack, tally
from seqmine.errors import InputError
from seqmine.evidence.beliefs.base import Weights
from seqmine.evidence.beliefs.basic import codes_in
from seqmine.evidence.beliefs.belief import Belief, Costly
from seqmine.evidence.beliefs.sums import Inner, Summed
from seqmine.evidence.beliefs.tables import (
    Repeats,
    columns_of,
    merged,
    numbered,
    pairs_of,
    per_state,
)
from seqmine.evidence.beliefs.weights import checked
from seqmine.evidence.kinds import register


@register("belief.features")
@dataclass(frozen=True, eq=False, repr=False)
class Features(Costly):
    """Inner products of rows: states × features, or with `cells` (2 × n) those entries only."""

    states: tuple[Label, ...]
    values: np.ndarray
    cells: np.ndarray | None = None

    def __repr__(self) -> str:
        return f"<Belief: likeness between {len(self.states):,} states>"

    def build(self, alphabet: Alphabet) -> Weights:
        n, codes = len(alphabet), codes_in(alphabet, self.states)
        if self.cells is None:
            features = np.zeros((n, self.values.shape[1]))
            features[codes[codes >= 0]] = self.values[codes >= 0]
            inner = Inner(n, features)
            return inner if features.min() >= 0 else _Clipped(n, inner)
        state, feature = codes[self.cells[0]], self.cells[1]
        entries = self.values[state >= 0], (state[state >= 0], feature[state >= 0])
        return Inner(n, csr_array(entries, shape=(n, feature.max(initial=0) + 1)))


@dataclass(frozen=True, eq=False)
class _Clipped(Summed):
    """Inner products of signed features, with the negative ones taken as 0."""

    signed: Inner
    symmetric, threadsafe = True, True

    @property
    def ceiling(self) -> float:
        return self.signed.ceiling

    def at(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        return np.maximum(self.signed.at(source, target), 0)

    def block(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        products = self.signed.block(sources, targets)
        return np.maximum(products, 0, out=products)


def _unit_rows(state: np.ndarray, values: np.ndarray) -> np.ndarray:
    return values / np.sqrt(np.bincount(state, values**2))[state]


def same_category(categories: Any, *, cosine: bool = False) -> Belief:
    """Steps stay within a category: the weight is the number of categories that two states share.

    Parameters
    ----------
    categories : dict or table
        State and category. A state may have several, in a list or in several rows.
    cosine : bool
        Divide by the geometric mean of the numbers of categories that the two states have.

    Returns
    -------
    Belief

    Examples
    --------
    >>> import seqmine as sm
    >>> belief = sm.beliefs.same_category({"a": "shoes", "b": "shoes", "c": "hats"})
    >>> data = sm.Sequences.from_lists(["abba", "cc"] * 20)
    >>> sm.compare(data, [sm.Hypothesis("alike", belief)]).findings["alike"].verdict
    'confirmed'
    """
    labels, names = pairs_of(categories, "state and category")
    states, state = numbered(labels)
    kinds, kind = numbered(names)
    keys = tally(pack(state, kind, len(kinds)), len(states) * len(kinds), inverse=False).keys
    cells = np.array(np.divmod(keys, max(len(kinds), 1)), np.int32)
    ones = np.ones(cells.shape[1])
    return Features(states, _unit_rows(cells[0], ones) if cosine else ones, cells)


def similarity(
    features: Any, *, states: Iterable[Label] | None = None, repeats: Repeats = "error"
) -> Belief:
    """The weight is the cosine of two states' feature vectors, or 0 where that is negative.

    Parameters
    ----------
    features : dict, table or array
        A vector per state, or a table with the state and then its numbers. An array may be SciPy-
        sparse with no negative entry, such as tf-idf.
    states : list of labels, optional
        The state of each row, which an array needs.
    repeats : {"error", "mean", "first", "last"}
        What to do where a state has several rows.

    Returns
    -------
    Belief

    Examples
    --------
    >>> import seqmine as sm
    >>> belief = sm.beliefs.similarity({"a": [1, 0], "b": [9, 1], "c": [0, 1]})
    >>> data = sm.Sequences.from_lists(["aabba", "ccc"] * 50)
    >>> sm.compare(data, [sm.Hypothesis("alike", belief)]).findings["alike"].verdict
    'confirmed'
    """
    if states is None:
        if hasattr(features, "tocoo") or isinstance(features, np.ndarray):
            raise InputError("An array of features needs states=, with a label for each row.")
        labels, values = per_state(columns_of(features, "a state and its features"), repeats)
    else:
        given = list(states)
        if np.ndim(features) != 2 or np.shape(features)[0] != len(given):
            raise InputError(f"The features need a row for each of the {len(given):,} states.")
        if hasattr(features, "tocoo"):
            return _sparse_similarity(features, given)
        values = np.array(features, np.float64)
        if not np.isfinite(values).all():
            raise InputError("The features must be finite numbers, with none missing.")
        labels, values = merged(given, values, repeats)
    lengths = np.linalg.norm(values, axis=1, keepdims=True)
    return Features(labels, values / np.where(lengths > 0, lengths, 1))


def _sparse_similarity(features: Any, labels: list[Label]) -> Belief:
    if len(numbered(labels)[0]) < len(labels):
        raise InputError("With sparse features, states must name each state once.")
    entries = features.tocoo(copy=True)
    entries.sum_duplicates()
    entries.eliminate_zeros()
    values = checked(entries.data, "The features' list of stored values")
    cells = np.array(entries.coords, np.int32)
    return Features(tuple(labels), _unit_rows(cells[0], values), cells)
