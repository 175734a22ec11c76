"""What a belief is."""

from abc import ABC, abstractmethod

import numpy as np

from seqmine.data import Alphabet


class Weights(ABC):
    """A belief's weights over the codes of one alphabet. No S × S array need exist."""

    @abstractmethod
    def at(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """The weight of each of these cells."""

    @abstractmethod
    def totals(self, source: np.ndarray) -> np.ndarray:
        """The sum of the weights in each of these rows, which may repeat."""

    def probabilities(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """φ(target | source), and NaN in a row that has no weight and so states nothing."""
        with np.errstate(invalid="ignore"):
            return self.at(source, target) / self.totals(source)


class Belief(ABC):
    """A statement, in the user's labels, about how likely each target is after each source."""

    @abstractmethod
    def weights(self, alphabet: Alphabet) -> Weights:
        """This belief over the states of some data."""

    @property
    def fitted_on(self) -> tuple[np.ndarray, ...]:
        """A sketch of each data set that seqmine fitted this belief, or a part of it, on."""
        return ()
