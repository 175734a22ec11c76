"""What environments blur: the routes between single items, and a user's returns to their own."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

import seqmine as sm
from seqmine.data import pack, tally
from seqmine_tribeflow import _kernels
from seqmine_tribeflow._kernels import Moves, Trail
from seqmine_tribeflow.following import Follower, blocks

_AVOIDED = 0.1  # Higher odds of an earlier item gain too little to pay for the time they take.
_MOST_JUDGED = 4000  # moves, which are plenty for one number


@sm.register("tribeflow.habits")
@dataclass(frozen=True, eq=False)
class Habits:
    """A move follows a known route, or else returns to an earlier item, or else the environments.

    `pairs` has rows of a source, a target and their moves. A move also counts `reverse` for the way
    back. From a source with n such moves, a route with c of them is followed with the chance
    (c − `discount` · min(c, 1)) / (n + `route_prior`). A user with m earlier visits to other items
    returns with the chance `returning` · m / (m + `return_prior`). Where users avoid what they
    have had, the odds of any such item are then multiplied by `again`.
    """

    n_items: int
    pairs: np.ndarray
    reverse: float = 0.0
    discount: float = 0.0
    returning: float = 0.0
    route_prior: float = 1.0
    return_prior: float = 1.0
    again: float = 1.0

    def __post_init__(self) -> None:
        pairs, is_table = self.pairs, self.pairs.ndim == 2 and self.pairs.shape[1] == 3
        if not (is_table and (pairs >= 0).all() and (pairs[:, :2] < self.n_items).all()):
            raise sm.InputError("The model's routes and its items don't agree.")
        are_shares = all(0 <= share <= 1 for share in (self.reverse, self.discount, self.returning))
        if not (
            are_shares and self.route_prior > 0 and self.return_prior > 0 and 0 < self.again <= 1
        ):
            raise sm.InputError("The model's shares and priors of habits are out of range.")

    @classmethod
    def none(cls, n_items: int) -> Habits:
        return cls(n_items, np.empty((0, 3), np.int32))

    def counting(self, moves: Moves) -> Habits:
        """The same settings, with the routes of these moves."""
        n = self.n_items
        keys, counts, _ = tally(pack(moves.source, moves.target, n), n * n, inverse=False)
        return replace(self, pairs=np.column_stack([*np.divmod(keys, n), counts]).astype(np.int32))

    def at(self, point: np.ndarray) -> Habits:
        """The same routes, with settings from their logits and logarithms."""
        shares, priors = expit(point[:3]).tolist(), np.exp(point[3:]).tolist()
        return Habits(self.n_items, self.pairs, *shares, *priors)

    @cached_property
    def routes(self) -> csr_array:
        """Sources × targets, both with the new item: the chance of following that route."""
        (source, target, counts), n = self.pairs.T, self.n_items + 1
        forward = csr_array((counts.astype(float), (source, target)), (n, n))
        both = forward + self.reverse * forward.T
        totals = np.repeat(both.sum(axis=1) + self.route_prior, np.diff(both.indptr))
        # Absolute discounting: a route that was taken once says little, and a busy one much.
        both.data = (both.data - self.discount * np.minimum(both.data, 1)) / totals
        return both

    @cached_property
    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The `routes` as the kernels take them: offsets, targets and chances."""
        routes = self.routes
        return routes.indptr.astype(np.int64), routes.indices.astype(np.int64), routes.data

    @cached_property
    def _off_routes(self) -> np.ndarray:
        return 1 - self.routes.sum(axis=1)

    def _weights(self, sources: np.ndarray, earlier: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The weight of the environments, and that of each of the user's `earlier` visits."""
        each = self.returning / (earlier + self.return_prior)
        return self._off_routes[sources] * (1 - each * earlier), self._off_routes[sources] * each

    def weights_after(self, trail: Trail, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For the move after each place: the environments' weight, and each earlier visit's."""
        sources = trail.item[places]
        return self._weights(
            sources, _kernels.count_returns(trail, places, sources, self.n_items)[0]
        )

    def totals(self, follower: Follower, places: np.ndarray, waits: Any = None) -> np.ndarray:
        """The sum of the chances of the move after each place, once `again` has lowered some."""
        if self.again == 1:
            return np.ones(len(places))
        return 1 - (1 - self.again) * self._of_returns(follower, places, waits)

    def chances(self, trail: Trail, places: np.ndarray, by_environments: np.ndarray) -> np.ndarray:
        """The probability of each move that ends at these places."""
        if not len(places):
            return by_environments
        starts, targets = trail.previous[places], trail.item[places]
        earlier, hits = _kernels.count_returns(trail, starts, targets, self.n_items)
        rest, each = self._weights(trail.item[starts], earlier)
        return rest * by_environments + each * hits + self.routes[trail.item[starts], targets]

    def _of_returns(self, follower: Follower, places: np.ndarray, waits: Any = None) -> np.ndarray:
        """The chance that the move after each place leads to an earlier item, without `again`."""
        trail, found = follower.trail, np.empty((2, len(places)))
        for block in blocks(len(places), follower.width):
            own = None if waits is None else np.broadcast_to(waits, len(places))[block]
            weights = follower.mixture(places[block], own).astype(np.float32)
            found[:, block] = _kernels.chances_of_remembered(
                trail, places[block], weights, follower.laws.items, self.arrays
            )
        earlier, _ = _kernels.count_returns(trail, places, trail.item[places], self.n_items)
        rest, each = self._weights(trail.item[places], earlier)
        return np.asarray(rest * found[0] + each * earlier + found[1])

    def _are_returns(self, trail: Trail, places: np.ndarray) -> np.ndarray:
        starts, targets = trail.previous[places], trail.item[places]
        return _kernels.count_returns(trail, starts, targets, self.n_items)[1] > 0

    def avoiding(self, follower: Follower, places: np.ndarray) -> Habits:
        """With `again` from the moves to these places, by Mantel and Haenszel's odds ratio."""
        places = places[:: 1 + len(places) // _MOST_JUDGED]
        expected = self._of_returns(follower, follower.trail.previous[places])
        came = self._are_returns(follower.trail, places)
        again = float(((1 - expected[came]).sum() + 1) / (expected[~came].sum() + 1))
        return replace(self, again=again) if again < _AVOIDED else self

    def factors(self, follower: Follower, places: np.ndarray) -> np.ndarray:
        """By how much `again` changes the `chances` of the moves to these places."""
        if self.again == 1:
            return np.ones(len(places))
        totals = self.totals(follower, follower.trail.previous[places])
        return np.where(self._are_returns(follower.trail, places), self.again, 1) / totals

    def add_to(self, rows: np.ndarray, follower: Follower, places: np.ndarray, waits: Any) -> None:
        """Turn the environments' chances of each item, after these places, into the model's."""
        trail = follower.trail
        rest, each = self.weights_after(trail, places)
        rows *= rest[:, None]
        _kernels.add_returns(trail, places, each, rows)
        routes = self.routes[trail.item[places]].tocoo()
        rows[routes.row, routes.col] += routes.data
        if self.again < 1:
            visits = np.zeros(rows.shape, np.float32)
            _kernels.add_returns(trail, places, np.ones(len(places)), visits)
            rows[visits > 0] *= self.again
            rows /= self.totals(follower, places, waits)[:, None]
