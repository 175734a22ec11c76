"""From counts to predictions, with settings that are chosen on held-out moves."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

import seqmine as sm
from seqmine.data import UnitHistories
from seqmine_tribeflow._kernels import Laws, Trail
from seqmine_tribeflow.following import Follower
from seqmine_tribeflow.habits import Habits

_HELD_SHARE = 0.1  # of the users, or of a user's moves
_LEAST_TAIL = 20  # moves; a shorter tail would show only how sequences end
# Four or five numbers are chosen at a time, for which a few thousand moves are plenty.
_MOST_HELD, _MOST_FOLLOWED = 4000, 40_000
_TRIALS = 20  # for each of those
_FARTHEST = 9.0  # No share is then so near 0 or 1 that a float32 would lose it.
# Where the search starts, in the logits and logarithms of `Settings.at` and `Habits.at`.
_FIRST_SETTINGS = np.array([-1.0, 2.0, -2.0, 0.0])
_FIRST_HABITS = np.array([-1.0, 1.5, -1.0, 2.0, 3.0])
_SPREAD = 3.0  # of a normal prior around that start, which decides where few moves are held out


@sm.register("tribeflow.settings")
@dataclass(frozen=True)
class Settings:
    """How counts become predictions.

    A move keeps the environment of the one before with the chance `stay`. A new user is given
    `concentration` imagined moves. An environment gives the share `smoothing` to all items by their
    popularity, for which each item, and one that is new, counts `novelty` visits more.
    """

    stay: float
    concentration: float
    smoothing: float
    novelty: float

    def __post_init__(self) -> None:
        are_shares = 0 <= self.stay < 1 and 0 < self.smoothing <= 1
        if not (are_shares and self.concentration > 0 and self.novelty > 0):
            raise sm.InputError(f"A model can't have {self}.")

    @classmethod
    def at(cls, point: np.ndarray) -> Settings:
        stay, concentration, smoothing, novelty = point.tolist()
        shares, counts = (
            expit([stay, smoothing]).tolist(),
            np.exp([concentration, novelty]).tolist(),
        )
        return cls(shares[0], counts[0], shares[1], counts[1])

    def laws(self, item_counts: np.ndarray, wait_counts: np.ndarray) -> Laws:
        visits = np.append(item_counts.sum(axis=1, dtype=np.float64), 0) + self.novelty
        popularity, sizes = visits / visits.sum(), wait_counts.sum(axis=0, dtype=np.float64)
        own = (1 - self.smoothing) * (sizes > 0)
        items = np.outer(popularity.astype(np.float32), (1 - own).astype(np.float32))
        items[:-1] += item_counts * (own / np.maximum(2 * sizes, 1e-9)).astype(np.float32)
        waits = (wait_counts + 1) / (sizes + len(wait_counts))
        waits = np.vstack([waits, np.ones(len(sizes))]).astype(np.float32)
        prior = self.concentration * (sizes + 1) / (sizes + 1).sum()
        return Laws(items, waits, prior.astype(np.float32), float(self.stay))


def held_out(histories: UnitHistories, trail: Trail, rng: np.random.Generator) -> np.ndarray:
    """The places of a tenth of the moves, or fewer: whole short histories, and tails of long ones.

    A single move can't be held out, since its target is the source of the next.
    """
    owners, places = histories.owners, np.flatnonzero(trail.is_move)
    n_moves = np.bincount(owners[places], minlength=len(histories.lengths))
    wanted = np.minimum(_HELD_SHARE * n_moves, _MOST_HELD)
    is_whole = rng.random(len(n_moves)) < _HELD_SHARE
    held = np.where(wanted >= _LEAST_TAIL, wanted.round(), n_moves * is_whole).astype(np.int64)
    order = rng.permutation(np.flatnonzero(held))
    # The limits count the users before one, so that the first is always taken.
    before = [np.cumsum(sizes[order]) - sizes[order] for sizes in (held, histories.lengths)]
    held[order[(before[0] >= _MOST_HELD) | (before[1] >= _MOST_FOLLOWED)]] = 0
    is_held = np.arange(len(places)) >= (np.cumsum(n_moves) - held)[owners[places]]
    return places[is_held] if not is_held.all() else places[:0]


class Trial(NamedTuple):
    """The best settings for some counts, and under them the chance of each held-out move."""

    settings: Settings
    of_targets: np.ndarray
    with_waits: np.ndarray

    @classmethod
    def of(cls, items: np.ndarray, waits: np.ndarray, trail: Trail, places: np.ndarray) -> Trial:
        def follower(point: np.ndarray) -> Follower:
            return Follower(Settings.at(point).laws(items, waits), trail)

        best = _likeliest(lambda point: follower(point).chances(places), _FIRST_SETTINGS)
        chances = follower(best).chances
        return cls(Settings.at(best), chances(places), chances(places, with_waits=True))


def tuned_habits(
    habits: Habits, trail: Trail, places: np.ndarray, by_environments: np.ndarray
) -> Habits:
    """The same routes, with the settings that best predict the moves to `places`."""

    def chances(point: np.ndarray) -> np.ndarray:
        return habits.at(point).chances(trail, places, by_environments)

    return habits.at(_likeliest(chances, _FIRST_HABITS))


def _likeliest(chances: Callable[[np.ndarray], np.ndarray], start: np.ndarray) -> np.ndarray:
    def loss(point: np.ndarray) -> float:
        return float((((point - start) / _SPREAD) ** 2).sum() / 2 - np.log(chances(point)).sum())

    simplex = start + np.vstack([np.zeros(len(start)), 1.5 * np.eye(len(start))])
    options = {
        "initial_simplex": simplex,
        "maxfev": _TRIALS * len(start),
        "xatol": 0.2,
        "fatol": 0.5,
    }
    bounds = [(-_FARTHEST, _FARTHEST)] * len(start)
    return minimize(loss, start, method="Nelder-Mead", bounds=bounds, options=options).x
