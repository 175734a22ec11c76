"""Find the paths that have the same codes in the same order."""

from typing import NamedTuple

import numpy as np

from seqmine.data._kernels import hash_paths, number_paths


class Variants(NamedTuple):
    """The distinct paths, in the order of their first appearance."""

    firsts: np.ndarray  # per variant, its first path
    hashes: np.ndarray  # per variant, the same in every partition
    numbers: np.ndarray  # per path, its variant

    @classmethod
    def of(cls, codes: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> Variants:
        hashes = hash_paths(codes, starts, stops)
        firsts, numbers = number_paths(codes, starts, stops, hashes)
        return cls(firsts, hashes[firsts], numbers)
