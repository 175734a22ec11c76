"""Pattern mining by its definitions, on lists of sets."""

from collections import defaultdict
from itertools import combinations, pairwise, product

import seqmine as sm

INFINITY = float("inf")


def as_sets(events):
    return tuple(frozenset(e) if isinstance(e, set | frozenset) else frozenset([e]) for e in events)


def found(patterns):
    """A search's result as a dict from pattern to support."""
    result = {as_sets(pattern.items): pattern.support for pattern in patterns}
    assert len(result) == len(patterns)
    return result


def subsets(items):
    return [frozenset(s) for n in range(1, len(items) + 1) for s in combinations(items, n)]


def allowed(positions, times, options):
    def within(pairs, steps, time):
        return all(
            b - a <= options.get(steps, INFINITY)
            and times[b] - times[a] <= options.get(time, INFINITY)
            for a, b in pairs
        )

    return within(pairwise(positions), "max_gap", "max_time_gap") and within(
        [(positions[0], positions[-1])], "max_span", "max_time_span"
    )


def all_matches(sequences, times=None, **options):
    """For every pattern that occurs, each of its sequences with the positions of every match."""
    matches = defaultdict(lambda: defaultdict(list))
    for number, events in enumerate(map(as_sets, sequences)):
        clock = times[number] if times else range(len(events))
        for size in range(1, len(events) + 1):
            for positions in combinations(range(len(events)), size):
                if allowed(positions, clock, options):
                    for pattern in product(*(subsets(events[at]) for at in positions)):
                        matches[pattern][number].append(positions)
    return matches


def contains(outer, inner, contiguous=False):
    if contiguous:
        starts = range(len(outer) - len(inner) + 1)
        return any(all(a <= b for a, b in zip(inner, outer[s:], strict=False)) for s in starts)
    rest = iter(outer)
    return all(any(event <= other for other in rest) for event in inner)


def length(pattern):
    return sum(map(len, pattern))


def brute_force(sequences, kind, min_count, times=None, **options):
    """The right answer as a dict from pattern to support."""
    valid = {
        pattern: frozenset(where)
        for pattern, where in all_matches(sequences, times, **options).items()
        if len(where) >= min_count
        and options.get("min_length", 1) <= length(pattern) <= options.get("max_length", INFINITY)
        and set(options.get("required", ())) <= frozenset().union(*pattern)
        and frozenset().union(*pattern).isdisjoint(options.get("excluded", ()))
    }
    if kind == "frequent":
        return {pattern: len(where) for pattern, where in valid.items()}
    rivals, result = defaultdict(list), {}
    for pattern in sorted(valid, key=length, reverse=True):
        others = rivals[valid[pattern] if kind == "closed" else None]
        if not any(contains(other, pattern, options.get("max_gap") == 1) for other in others):
            others.append(pattern)
            result[pattern] = len(valid[pattern])
    return result


def random_case(rng, itemsets):
    """A few sequences that resemble each other, their times, a support and some constraints."""
    labels = "abcde"[: rng.randint(2, 5)]

    def event():
        return set(
            rng.sample(labels, rng.choice([1, 1, 2, min(3, len(labels))]) if itemsets else 1)
        )

    longest = 5 if itemsets else 8
    model = [event() for _ in range(longest)]
    noise = rng.choice([0.1, 0.3, 1])
    sequences = [
        [event() if rng.random() < noise else e for e in model if rng.random() > noise / 3]
        for _ in range(rng.randint(1, 5))
    ]
    sequences.append(model)
    times = [sorted(rng.randint(0, 9) for _ in events) for events in sequences]
    choices = {
        "min_length": 2,
        "max_length": rng.randint(2, 6),
        "required": rng.sample(labels[1:], rng.randint(1, min(2, len(labels) - 1))),
        "excluded": ["a"],
        "max_gap": rng.randint(1, 3),
        "max_span": rng.randint(0, 5),
        "max_time_gap": rng.randint(0, 4),
        "max_time_span": rng.randint(0, 7),
    }
    options = dict(rng.sample(sorted(choices.items()), rng.choice([0, 0, 1, 1, 2, 3])))
    data = sm.Sequences.from_lists(sequences, times=times, states=labels)
    return data, sequences, times, rng.randint(1, 3), options
