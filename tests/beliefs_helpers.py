"""Beliefs as dense arrays, for checking them against NumPy."""

import json

import numpy as np

from seqmine.data import Alphabet
from seqmine.evidence.kinds import dump, restore


def dense(belief, states):
    """φ as an array, with zeros in a row that states nothing."""
    n = len(states)
    source, target = np.divmod(np.arange(n * n), n)
    phi = belief.weights(Alphabet(tuple(states))).probabilities(source, target)
    return np.nan_to_num(phi, posinf=np.inf).reshape(n, n)


def normalised(weights):
    weights = np.asarray(weights, float)
    totals = weights.sum(axis=1, keepdims=True)
    return weights / np.where(totals > 0, totals, 1)


def saved_and_loaded(value):
    return restore(json.loads(json.dumps(dump(value), allow_nan=False)))


def euclidean(a, b):
    return np.linalg.norm(a[:, None] - b[None], axis=2)


def haversine(a, b):
    (lat, lon), (other_lat, other_lon) = np.radians(a).T[:, :, None], np.radians(b).T[:, None]
    h = np.sin((lat - other_lat) / 2) ** 2
    h = h + np.cos(lat) * np.cos(other_lat) * np.sin((lon - other_lon) / 2) ** 2
    return 2 * 6371.0088 * np.arcsin(np.sqrt(np.minimum(h, 1)))


def cosines(features):
    unit = features / np.linalg.norm(features, axis=1, keepdims=True)
    return np.maximum(unit @ unit.T, 0)
