"""The Gibbs sweep, the joint probability, what a user's past says, rankings, and drawing."""

import heapq
from typing import NamedTuple

import numpy as np

from seqmine.runtime import kernel

CHECKPOINT = 512  # events between two saved states of `follow`
# The rows of that state: a user's expected moves per environment that the event may know of, those
# of all events so far, those from before a tie, and the environment of the latest move.
_KNOWN, _ALL, _BEFORE, _LATEST = range(4)
STATE_ROWS = 4
_REMEMBERED = 1000  # A user returns to one of so many last events, which bounds the time per move.
ROUNDING = 1e-3  # A sum over the environments in single precision is off by a smaller share.
_TIE = 1e-5  # This margin lets equal items tie, however their sums round.


class Moves(NamedTuple):
    """The transitions that change the item, by user. Each array has unsigned codes."""

    user: np.ndarray
    source: np.ndarray
    target: np.ndarray
    wait: np.ndarray

    def take(self, chosen: np.ndarray) -> Moves:
        return Moves(*(codes[chosen] for codes in self))


class Priors(NamedTuple):
    """Imagined counts: a user's per environment, and an environment's per item and per wait."""

    environments: np.ndarray
    items: np.ndarray
    waits: np.ndarray


class Laws(NamedTuple):
    """A fitted model. `items` and `waits` have a column per environment, and a last row for a code
    that says nothing. `prior` has a new user's imagined moves."""

    items: np.ndarray
    waits: np.ndarray
    prior: np.ndarray
    stay: float


class Trail(NamedTuple):
    """Per event of some `UnitHistories`, in their order.

    `previous` is the place of its sequence's event before, or -1, and `wait` the class of the time
    since then. Its history begins at the place `first`. It knows the events from there on, except
    those of other sequences at the same time, which lie from `tie` to before `own`.
    """

    item: np.ndarray
    wait: np.ndarray
    previous: np.ndarray
    is_move: np.ndarray
    first: np.ndarray
    tie: np.ndarray
    own: np.ndarray


@kernel(inline="always")
def _pick(weights: np.ndarray, mark: float, fallback: int) -> int:
    """The weight that holds `mark` when they are laid end to end. Only rounding passes the last."""
    left = mark
    for k in range(len(weights)):
        left -= weights[k]
        if left < 0:
            return k
    return fallback


@kernel(fastmath={"reassoc", "contract", "arcp", "nsz"})
def sweep(
    moves: Moves,
    environment: np.ndarray,
    items: np.ndarray,
    waits: np.ndarray,
    priors: Priors,
    uniforms: np.ndarray,
) -> None:
    """Draw each move's environment k, given those of all others, and update the counts.

        P(k) ∝ (n_user,k + α_k) · ψ_k(source) · ψ_k(target) / (1 − ψ_k(source)) · τ_k(wait)

    `moves` has whole users. Each of the `uniforms` is replaced by the probability of its draw.
    """
    n, width = len(environment), items.shape[1]
    item_mass, wait_mass = np.float32(priors.items.sum()), np.float32(priors.waits.sum())
    sizes, own = waits.sum(axis=0), np.empty(width, np.int32)
    rooms, scales = np.empty(width, np.float32), np.empty(width, np.float32)
    weights, alphas = np.empty(width, np.float32), priors.environments
    # A factor common to all weights, which keeps their products within the range of a float32.
    lift = np.float32(sizes.sum()) ** 2

    def resize(k: int, change: int) -> None:
        sizes[k] += change
        rooms[k] = np.float32(2 * sizes[k]) + item_mass
        scales[k] = lift / (rooms[k] * (np.float32(sizes[k]) + wait_mass))

    def count(move: int, k: int, change: int) -> None:
        own[k] += change
        items[moves.source[move], k] += change
        items[moves.target[move], k] += change
        waits[moves.wait[move], k] += change
        resize(k, change)

    for k in range(width):
        resize(k, 0)
    stop = 0
    for move in range(n):
        if move == stop:
            own[:] = 0
            while stop < n and moves.user[stop] == moves.user[move]:
                own[environment[stop]] += 1
                stop += 1
        old = environment[move]
        count(move, old, -1)
        source, target, wait = moves.source[move], moves.target[move], moves.wait[move]
        at_source, at_target = priors.items[source], priors.items[target]
        at_wait, total = priors.waits[wait], np.float32(0)
        for k in range(width):
            leaving = np.float32(items[source, k]) + at_source
            weight = (np.float32(own[k]) + alphas[k]) * scales[k] * leaving / (rooms[k] - leaving)
            weight *= np.float32(items[target, k]) + at_target
            weight *= np.float32(waits[wait, k]) + at_wait
            weights[k] = weight
            total += weight
        # The old environment is tried first, since most moves keep it and then need no search.
        new, kept = int(old), weights[old]
        mark = uniforms[move] * total - kept
        if mark >= 0:
            weights[old] = 0
            new = _pick(weights, mark, new)
            weights[old] = kept
        uniforms[move] = weights[new] / total
        environment[move] = new
        count(move, new, 1)


@kernel
def log_joint(moves: Moves, environment: np.ndarray, priors: Priors) -> float:
    """ln P(moves, their environments), as the product of each move's chance given those before."""
    width = len(priors.environments)
    items = np.zeros((len(priors.items), width), np.int32)
    waits = np.zeros((len(priors.waits), width), np.int32)
    sizes, own = np.zeros(width), np.zeros(width)
    user_mass, item_mass = priors.environments.sum(), priors.items.sum()
    wait_mass, total, start = priors.waits.sum(), 0.0, 0
    for move in range(len(environment)):
        if moves.user[move] != moves.user[start]:
            own[:], start = 0, move
        k, source, target = environment[move], moves.source[move], moves.target[move]
        wait, room = moves.wait[move], 2 * sizes[k] + item_mass
        leaving = items[source, k] + priors.items[source]
        chance = (own[k] + priors.environments[k]) / (move - start + user_mass)
        chance *= leaving / room * (items[target, k] + priors.items[target]) / (room - leaving)
        total += np.log(chance * (waits[wait, k] + priors.waits[wait]) / (sizes[k] + wait_mass))
        own[k] += 1
        sizes[k] += 1
        items[source, k] += 1
        items[target, k] += 1
        waits[wait, k] += 1
    return total


@kernel(inline="always")
def _expect(laws: Laws, state: np.ndarray, item: int, belief: np.ndarray) -> None:
    """The environment of a move from `item`: the latest again, or one of the user's that has it."""
    total = latest = np.float32(0)  # The latter is 1 after a move, and 0 before the first.
    for k in range(len(belief)):
        belief[k] = (np.float32(state[_KNOWN, k]) + laws.prior[k]) * laws.items[item, k]
        total += belief[k]
        latest += np.float32(state[_LATEST, k])
    stay = np.float32(laws.stay)
    anew = (np.float32(1) - stay * latest) / total
    for k in range(len(belief)):
        belief[k] = anew * belief[k] + stay * np.float32(state[_LATEST, k])


@kernel(inline="always")
def _learn(
    laws: Laws, state: np.ndarray, source: int, target: int, wait: int, belief: np.ndarray
) -> None:
    """Weigh the `belief` before a move by where it led and how long it took, and count it."""
    total = np.float32(0)
    for k in range(len(belief)):
        belief[k] *= laws.items[target, k] * laws.waits[wait, k]
        belief[k] /= np.float32(1) - laws.items[source, k]
        total += belief[k]
    scale = np.float32(1) / total
    for k in range(len(belief)):
        state[_LATEST, k] = belief[k] * scale
        state[_KNOWN, k] += belief[k] * scale
        state[_ALL, k] += belief[k] * scale


@kernel(fastmath={"reassoc", "nsz"})
def follow(
    laws: Laws,
    trail: Trail,
    wanted: np.ndarray,
    saved: np.ndarray,
    is_saved: np.ndarray,
    profiles: bool,
    out: np.ndarray,
) -> None:
    """For each of the rising places `wanted`, the chance of each environment for the next move.

    With `profiles`, it is the user's expected moves in each so far. The state at each checkpoint
    is `saved`, so that a later call need not begin a long history again.
    """
    width = out.shape[1]
    state, belief = np.zeros((STATE_ROWS, width)), np.empty(width, np.float32)
    at = 0  # the state holds the events before this place
    for row in range(len(wanted)):
        place = wanted[row]
        at, block = max(at, trail.first[place]), place // CHECKPOINT
        while block * CHECKPOINT > at and not is_saved[block]:
            block -= 1
        if block * CHECKPOINT > at:
            state[:], at = saved[block], block * CHECKPOINT
        while at <= place:
            if at % CHECKPOINT == 0:
                saved[at // CHECKPOINT] = state
                is_saved[at // CHECKPOINT] = True
            if at == trail.first[at]:
                state[:] = 0
            if at == trail.tie[at]:
                for k in range(width):
                    state[_BEFORE, k] = state[_ALL, k]
            if at == trail.own[at]:
                for k in range(width):
                    state[_KNOWN, k] = state[_BEFORE, k]
            previous = trail.previous[at]
            if previous < 0 or previous != at - 1:  # The latest move was another sequence's.
                state[_LATEST] = 0
            if trail.is_move[at]:
                source = trail.item[previous]
                _expect(laws, state, source, belief)
                _learn(laws, state, source, trail.item[at], trail.wait[at], belief)
            at += 1
        _expect(laws, state, trail.item[place], belief)
        for k in range(width):
            out[row, k] = state[_ALL, k] if profiles else belief[k]


@kernel(inline="always")
def _remembered(trail: Trail, place: int) -> tuple[np.ndarray, np.ndarray]:
    """The items of the last events that are known at a place, in two parts."""
    own, tie = max(trail.own[place], place + 1 - _REMEMBERED), trail.tie[place]
    first = max(trail.first[place], tie - (_REMEMBERED - (place + 1 - own)))
    return trail.item[first:tie], trail.item[own : place + 1]


@kernel
def count_returns(
    trail: Trail, places: np.ndarray, targets: np.ndarray, n_items: int
) -> tuple[np.ndarray, np.ndarray]:
    """Per place, the remembered visits to items other than its own, and those to its target."""
    earlier, hits = np.zeros(len(places), np.int64), np.zeros(len(places), np.int64)
    for row in range(len(places)):
        source, target, others, found = trail.item[places[row]], targets[row], 0, 0
        for items in _remembered(trail, places[row]):
            for visit in range(len(items)):
                others += (items[visit] != source) & (items[visit] < n_items)
                found += items[visit] == target
        earlier[row], hits[row] = others, found * (target < n_items)
    return earlier, hits


@kernel
def add_returns(trail: Trail, places: np.ndarray, each: np.ndarray, rows: np.ndarray) -> None:
    """Add `each` to a row for every remembered visit. The last column is for new items."""
    for row in range(len(places)):
        for items in _remembered(trail, places[row]):
            for item in items:
                if item < rows.shape[1] - 1:
                    rows[row, item] += each[row]


@kernel(fastmath=True)
def chances_of_remembered(
    trail: Trail,
    places: np.ndarray,
    weights: np.ndarray,
    items: np.ndarray,
    routes: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> np.ndarray:
    """Two rows: the chance of a remembered item by the environments' `weights`, and by a route."""
    found, marks = np.zeros((2, len(places))), np.full(len(items), -1)
    offsets, targets, chances = routes
    for row in range(len(places)):
        source, total = trail.item[places[row]], 0.0
        for part in _remembered(trail, places[row]):
            for item in part:
                if marks[item] != row and item != source and item < len(items) - 1:
                    marks[item], chance = row, np.float32(0)
                    for k in range(items.shape[1]):
                        chance += weights[row, k] * items[item, k]
                    total += float(chance)
        found[0, row] = total
        for route in range(offsets[source], offsets[source + 1]):
            found[1, row] += chances[route] * (marks[targets[route]] == row)
    return found


class Catalogue(NamedTuple):
    """The known `items` × environments, in an `order` in which each item has its `position`.

    The routes are compressed rows, and `again` is that of `Habits`.
    """

    items: np.ndarray
    order: np.ndarray
    position: np.ndarray
    route_offsets: np.ndarray
    route_targets: np.ndarray
    route_chances: np.ndarray
    again: float


class Queries(NamedTuple):
    """Moves from some `places`, each with the row of its `answer`.

    An item has the chance `rest` · Σ_k `weights`_k · ψ_k, and `each` more for each visit to it.
    """

    answer: np.ndarray
    places: np.ndarray
    weights: np.ndarray
    rest: np.ndarray
    each: np.ndarray


class _Habitual(NamedTuple):
    """One move's `listed` items, which have its row as their `mark`, and per item what its habits
    have `added` to the chance and the `factor` of the sum."""

    listed: np.ndarray
    mark: np.ndarray
    added: np.ndarray
    factor: np.ndarray


@kernel(inline="always")
def _no_habits(n_items: int) -> _Habitual:
    listed, mark = np.empty(n_items, np.int64), np.full(n_items, -1)
    return _Habitual(listed, mark, np.empty(n_items), np.empty(n_items))


@kernel
def _list_habits(
    catalogue: Catalogue, trail: Trail, place: int, each: float, row: int, found: _Habitual
) -> int:
    """List the remembered items, the source among them, and the routes' targets. Count them."""
    (listed, mark, added, factor), n, source = found, 0, trail.item[place]
    for part in _remembered(trail, place):
        for item in part:
            if item < len(mark):
                if mark[item] != row:
                    listed[n], mark[item], added[item], factor[item] = item, row, 0, catalogue.again
                    n += 1
                added[item] += each
    for route in range(catalogue.route_offsets[source], catalogue.route_offsets[source + 1]):
        target = catalogue.route_targets[route]
        if mark[target] != row:
            listed[n], mark[target], added[target], factor[target] = target, row, 0, 1
            n += 1
        added[target] += catalogue.route_chances[route]
    return n


@kernel(fastmath={"contract"})
def _by_environments(weights: np.ndarray, row: int, items: np.ndarray, position: int) -> float:
    """In a fixed order, so that equal items get equal chances."""
    total = np.float32(0)
    for k in range(items.shape[1]):
        total += weights[row, k] * items[position, k]
    return np.float64(total)


@kernel
def find_best(
    catalogue: Catalogue,
    trail: Trail,
    queries: Queries,
    rows: np.ndarray,
    sums: np.ndarray,
    bounds: np.ndarray,
    items: np.ndarray,
    chances: np.ndarray,
) -> np.ndarray:
    """Write the likeliest `items` of these `rows` of the queries, and return the least chance.

    It looks at the items of habits, and at the first ones, whose Σ_k w_k · ψ_k is in `sums`. The
    others have at most the chance in `bounds`. Ties go by code.
    """
    habits, floors = _no_habits(len(catalogue.order)), np.empty(len(rows))
    (listed, mark, added, factor), (laws, order, positions) = habits, catalogue[:3]
    weights, n_summed = queries.weights, sums.shape[1]
    for i, row in enumerate(rows):
        place, rest = queries.places[row], queries.rest[row]
        n = _list_habits(catalogue, trail, place, queries.each[row], row, habits)
        heap, floor, margin = [(0.0, 1)] * items.shape[1], 0.0, rest * (1 + ROUNDING)
        for item in listed[:n]:
            position = positions[item]
            most = sums[i, position] * margin if position < n_summed else bounds[i]
            if item != trail.item[place] and (most + added[item]) * factor[item] >= floor:
                own = _by_environments(weights, row, laws, position) * rest
                heapq.heappushpop(heap, ((own + added[item]) * factor[item], -item))
                floor = heap[0][0]
        for position in range(n_summed):
            if sums[i, position] * margin >= floor and mark[order[position]] != row:
                own = _by_environments(weights, row, laws, position) * rest
                heapq.heappushpop(heap, (own, -order[position]))
                floor = heap[0][0]
        floors[i] = floor
        for j, (chance, negated) in enumerate(heap):
            items[queries.answer[row], j], chances[queries.answer[row], j] = -negated, chance
    return floors


@kernel
def count_ahead(
    catalogue: Catalogue,
    trail: Trail,
    queries: Queries,
    rows: np.ndarray,
    sums: np.ndarray,
    bounds: np.ndarray,
    targets: np.ndarray,
    counts: np.ndarray,
) -> np.ndarray:
    """As `find_best`, but it returns the chance that ties with each of the `targets`.

    If that is above the bound, it `counts` the items that have as much.
    """
    habits, floors = _no_habits(len(catalogue.order)), np.empty(len(rows))
    (listed, mark, added, factor), (laws, _, positions) = habits, catalogue[:3]
    weights, n_summed = queries.weights, sums.shape[1]
    for i, row in enumerate(rows):
        place, rest, target = queries.places[row], queries.rest[row], targets[queries.answer[row]]
        n = _list_habits(catalogue, trail, place, queries.each[row], row, habits)
        floor = _by_environments(weights, row, laws, positions[target]) * rest
        if mark[target] == row:
            floor = (floor + added[target]) * factor[target]
        floors[i] = floor = floor * (1 - _TIE)
        if bounds[i] >= floor:
            continue
        count = 0
        for position in range(n_summed):
            count += sums[i, position] * rest >= floor
        for item in listed[:n]:
            position, own = positions[item], 0.0
            if position < n_summed:
                own = sums[i, position] * rest
                count -= own >= floor
            elif added[item] * factor[item] < floor <= (bounds[i] + added[item]) * factor[item]:
                own = _by_environments(weights, row, laws, position) * rest
            count += item != trail.item[place] and (own + added[item]) * factor[item] >= floor
        counts[queries.answer[row]] = count
    return floors


class Ways(NamedTuple):
    """What `walk` draws from, beside the laws.

    `running` has each environment's cumulative item probabilities. `stops` and `repeats` are per
    item. The next three are the routes as compressed rows, and the last three are of `Habits`.
    """

    running: np.ndarray
    stops: np.ndarray
    repeats: np.ndarray
    route_offsets: np.ndarray
    route_targets: np.ndarray
    route_chances: np.ndarray
    returning: float
    return_prior: float
    again: float


@kernel
def _next_item(ways: Ways, belief: np.ndarray, past: np.ndarray, rng: np.random.Generator) -> int:
    """Where a move leads from the last of the items `past`."""
    item, others = past[-1], past[past != past[-1]]
    first, stop = ways.route_offsets[item], ways.route_offsets[item + 1]
    route = _pick(ways.route_chances[first:stop], rng.random(), -1)
    if route >= 0:
        return ways.route_targets[first + route]
    if rng.random() < ways.returning * len(others) / (len(others) + ways.return_prior):
        return others[int(rng.random() * len(others))]
    # A mark on the line of all other items, which then jumps over the source's stretch.
    running = ways.running[_pick(belief, rng.random(), 0)]
    below = running[item - 1] if item else 0.0
    mark = rng.random() * (running[-1] - running[item] + below)
    mark += (running[item] - below) * (mark >= below)
    return int(np.searchsorted(running[:-1], mark, "right"))


@kernel
def walk(laws: Laws, ways: Ways, first: int, longest: int, rng: np.random.Generator) -> np.ndarray:
    """A new user's sequence: a row of items, and one with the class of each move's wait, or -1."""
    width = len(laws.prior)
    state, belief = np.zeros((STATE_ROWS, width)), np.empty(width, np.float32)
    events, n, item = np.full((2, 16), -1), 1, first
    events[0, 0] = item
    while n < longest and rng.random() >= ways.stops[item]:
        if n == events.shape[1]:
            events = np.hstack((events, np.full(events.shape, -1)))
        if rng.random() >= ways.repeats[item]:
            _expect(laws, state, item, belief)
            past = events[0, max(n - _REMEMBERED, 0) : n]
            target = _next_item(ways, belief, past, rng)
            while ways.again < 1 and (past == target).any() and rng.random() >= ways.again:
                target = _next_item(ways, belief, past, rng)
            weights = belief * laws.items[target] / (1 - laws.items[item])
            k = _pick(weights, rng.random() * weights.sum(), 0)
            events[1, n] = _pick(laws.waits[:-1, k], rng.random(), 0)
            _learn(laws, state, item, target, events[1, n], belief)
            item = target
        events[0, n] = item
        n += 1
    return events[:, :n]
