"""The terms as a step of a scikit-learn pipeline."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
import polars as pl

from seqmine.data import Sequences
from seqmine.errors import needs_extra
from seqmine.predict.term_tables import terms

try:
    from sklearn.base import BaseEstimator, TransformerMixin
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError:
    raise needs_extra("TermTransformer needs scikit-learn", "sklearn") from None


class TermTransformer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns each sequence into a row of the terms that hold at its last event.

    `X` is `Sequences`, a list or one column of lists of labels, or a table with a column per step,
    in which missing values are no events.

    Parameters
    ----------
    without : list of str
        Attributes to leave out, such as the outcome.
    miners : list of str or Miner, optional
        Whose groups become terms too. By default no miner's, and with None those of all.
    sparse : bool
        Whether to give a sparse matrix, or else an array.
    seed : int
        Fixes the miners' random choices.
    known : list of str
        Attributes that look like hindsight, but that you know from a sequence's start.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn.pipeline import make_pipeline
    >>> pipeline = make_pipeline(TermTransformer(), LogisticRegression())
    >>> pipeline.fit(["abc", "cba"] * 5, [1, 0] * 5).predict(["abc"]).tolist()
    [1]
    """

    def __init__(
        self,
        without: Iterable[str] = (),
        miners: Iterable[Any] | None = (),
        sparse: bool = True,
        seed: int = 0,
        known: Iterable[str] = (),
    ) -> None:
        self.without, self.miners, self.sparse, self.seed = without, miners, sparse, seed
        self.known = known

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def _sequences(self, X: Any, *, reset: bool) -> Sequences:
        if isinstance(X, Sequences):
            return X
        rows = X if isinstance(X, list | tuple) else _column_of_lists(X)
        if rows is None:
            rows = validate_data(self, X, reset=reset, dtype=None, ensure_all_finite=False).tolist()
        return Sequences.from_lists([[_plain(s) for s in row if _is_given(s)] for row in rows])

    def fit(self, X: Any, y: Any = None) -> Self:
        """Take the terms from these sequences. `y` is not used."""
        data = self._sequences(X, reset=True)
        self.terms_ = terms(
            data, without=self.without, known=self.known, miners=self.miners, seed=self.seed
        )
        return self

    def transform(self, X: Any) -> Any:
        """Sequences × terms."""
        check_is_fitted(self, "terms_")
        matrix = self.terms_.matrix(self._sequences(X, reset=False), "sequence")
        return matrix if self.sparse else matrix.toarray()

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The terms in words."""
        check_is_fitted(self, "terms_")
        return np.array(self.terms_.names, object)


def _column_of_lists(X: Any) -> list[Any] | None:
    """The cells of a series or a table's only column, if each is a whole sequence."""
    if getattr(X, "shape", (0, 0))[1:] not in ((), (1,)):
        return None
    X = X.to_series() if isinstance(X, pl.DataFrame) else X
    cells = X.to_list() if isinstance(X, pl.Series) else np.asarray(X).ravel().tolist()
    return cells if cells and all(isinstance(c, list | tuple | np.ndarray) for c in cells) else None


def _is_given(label: Any) -> bool:
    """NaN differs from itself, and pandas' NA can't say whether it does."""
    try:
        return label is not None and bool(label == label)
    except TypeError:
        return False


def _plain(label: Any) -> Any:
    """A cell of a table can hold any object, such as a dict, which then counts by its text."""
    return str(label) if isinstance(label, dict) else label
