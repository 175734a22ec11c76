"""Tell which of some test data a belief was fitted on, so that only the rest judges it."""

import hashlib
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import bdtrc, pdtrc

from seqmine.data import Data, Sequences, find, starts_of_runs
from seqmine.data.hashing import hash_lists, mix, seeded
from seqmine.data.labels import hash_labels
from seqmine.evidence.kinds import register
from seqmine.runtime import Parts

# A sketch lists up to this many sequences, in 2 MB. Of larger data it is a random sample.
_MOST_SEQUENCES = 2**17
# A sample of this many events notices an overlap from about a thousandth on.
_MOST_EVENTS = 2**13
_OLD_SIZE = 128  # the sequences that a sketch listed in saved runs of version 1 and 2
# Data sets may number their sequences alike, so some match by chance. A false alarm would drop
# common sequences from the test, so it must be very rare.
_CHANCE = 1e-6
_NEARLY_ALL = 0.9  # From this share on, matches count even where chance could explain them.
_COMMON = 0.25  # Paths with a larger share match whenever two files are sorted alike.
_HIGHEST = 2**64 - 1
_AT_ONCE = 2**22


@register("sketch")
@dataclass(frozen=True, eq=False)
class Sketch:
    """Hashes by which some sequences are recognised. It holds no id, label or attribute.

    `keys` rise, and are of a sequence's id and labels. Every key up to `highest` is listed.
    `contents` are of the same sequences' labels and times. `events` are the lowest hashes of an
    id with a label and a time, and `span` is the first and the last time, in seconds.
    """

    keys: np.ndarray
    contents: np.ndarray
    highest: int
    events: np.ndarray
    span: tuple[float, float] | None


type Fitted = Sketch | np.ndarray  # the second from older files


class _Hashes(NamedTuple):
    keys: np.ndarray
    contents: np.ndarray


def _hashes(part: Sequences, labels: np.ndarray) -> _Hashes:
    """Per sequence."""
    contents = mix(hash_lists(labels[part.codes], part.offsets))
    keys = contents + seeded(part.id_hashes, 0)
    if part.has_times and part.n_events:
        starts = part.seconds[np.minimum(part.offsets[:-1], part.n_events - 1)]
        contents = contents + mix(starts.view(np.uint64))
    return _Hashes(keys, contents)


def _event_hashes(part: Sequences, labels: np.ndarray) -> np.ndarray:
    return mix(part.seconds.view(np.uint64)) + labels[part.codes]


def _lowest(keys: np.ndarray, n: int) -> np.ndarray:
    chosen = np.argpartition(keys, n)[:n] if len(keys) > n else np.arange(len(keys))
    return chosen[np.argsort(keys[chosen])]


def _sketch_of_part(part: Sequences, labels: np.ndarray) -> Sketch:
    keys, contents = (column[part.lengths > 1] for column in _hashes(part, labels))
    events, span = np.empty(0, np.uint64), None
    if part.has_times and part.n_events:
        seconds = part.seconds
        events = mix(_event_hashes(part, labels) + np.repeat(part.id_hashes, part.lengths))
        span = float(seconds.min()), float(seconds.max())
    return _merged([Sketch(keys, contents, _HIGHEST, events, span)])


def _merged(several: list[Sketch]) -> Sketch:
    keys, contents, events = (
        np.concatenate([getattr(one, name) for one in several])
        for name in ("keys", "contents", "events")
    )
    chosen = _lowest(keys, _MOST_SEQUENCES)
    highest = int(keys[chosen[-1]]) if len(chosen) == _MOST_SEQUENCES else _HIGHEST
    times = [time for one in several for time in one.span or ()]
    span = (min(times), max(times)) if times else None
    events = events[_lowest(events, _MOST_EVENTS)]
    return Sketch(keys[chosen], contents[chosen], highest, events, span)


_sketches: WeakKeyDictionary[Data, Sketch] = WeakKeyDictionary()


def sketch(data: Data) -> Sketch:
    """The same on any partitioning, and whatever the order of the rows."""
    if data not in _sketches:
        labels = hash_labels(data.alphabet.texts)
        _sketches[data] = data.parts.map(_sketch_of_part, labels).total(_merged)
    return _sketches[data]


def _upgraded(fitted: Fitted) -> Sketch:
    """Older files hold only the lowest keys."""
    if isinstance(fitted, Sketch):
        return fitted
    highest = int(fitted[-1]) if len(fitted) == _OLD_SIZE else _HIGHEST
    return Sketch(fitted, np.empty(0, np.uint64), highest, np.empty(0, np.uint64), None)


def _is_among(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    return find(np.sort(others), values) >= 0


def _shares_keys(fitted: Sketch, test: Sketch) -> bool:
    """Whether more sequences have the same id and labels in both than chance explains."""
    highest = np.uint64(min(fitted.highest, test.highest))
    keys, contents = (column[test.keys <= highest] for column in (test.keys, test.contents))
    is_shared = _is_among(keys, fitted.keys)
    if not (n_shared := np.count_nonzero(is_shared)):
        return False
    if n_shared >= _NEARLY_ALL * min(len(keys), int(np.sum(fitted.keys <= highest))):
        return True
    # If the ids were the same, a sequence would match as often as its content occurs.
    known = np.sort(fitted.contents if len(fitted.contents) else test.contents)
    chances = (known.searchsorted(contents, "right") - known.searchsorted(contents)) / len(known)
    telling = chances <= _COMMON
    n_shared = np.count_nonzero(is_shared & telling)
    return bool(n_shared and pdtrc(n_shared - 1, chances[telling].sum()) < _CHANCE)


def _shares_contents(fitted: Sketch, test: Sketch) -> bool:
    """Whether sequences were copied under other ids.

    Take the contents that occur exactly twice in all. In independent samples, the two fall on
    different sides with the probability 2r(1 − r), where r is one side's share of the sequences.
    """
    both = np.concatenate([fitted.contents, test.contents])
    if not len(fitted.contents) or not len(test.contents):
        return False
    order = np.argsort(both)
    starts = np.flatnonzero(starts_of_runs(both[order]))
    twice = starts[np.diff(starts, append=len(both)) == 2]
    is_fitted, share = order < len(fitted.contents), len(fitted.contents) / len(both)
    n_across = np.count_nonzero(is_fitted[twice] != is_fitted[twice + 1])
    return bool(n_across and bdtrc(n_across - 1, len(twice), 2 * share * (1 - share)) < _CHANCE)


def _by_keys(part: Sequences, labels: np.ndarray, fitted: Sketch) -> np.ndarray:
    keys = _hashes(part, labels).keys
    return np.repeat(_is_among(keys, fitted.keys) | (keys > fitted.highest), part.lengths)


def _by_contents(part: Sequences, labels: np.ndarray, fitted: Sketch) -> np.ndarray:
    seen = _is_among(_hashes(part, labels).contents, fitted.contents)
    return np.repeat(seen | (fitted.highest < _HIGHEST), part.lengths)


def _by_time(part: Sequences, labels: np.ndarray, fitted: Sketch) -> np.ndarray:
    assert fitted.span is not None
    return (part.seconds >= fitted.span[0]) & (part.seconds <= fitted.span[1])


def _matching_events(
    part: Sequences, seen: np.ndarray, labels: np.ndarray, fitted: Sketch
) -> np.ndarray:
    """How many more events are in the sketch, and how many would be under their neighbours' ids."""
    hashes, counts = _event_hashes(part, labels), np.zeros(2, np.int64)
    # One sequence has no neighbour to estimate chance matches by. With dates, assume none.
    for shift in (0,) if len(part) == 1 and part.has_clock else (0, 1):
        some = mix(hashes + np.repeat(np.roll(part.id_hashes, shift), part.lengths))[~seen]
        counts[shift] = np.count_nonzero(_is_among(some[some <= fitted.events[-1]], fitted.events))
    return counts


def _nothing(part: Sequences) -> np.ndarray:
    return np.zeros(part.n_events, bool)


def seen_events(fitted_on: Fitted, data: Data) -> Parts[np.ndarray] | None:
    """Per event of `data`, whether it may be among the sketched data; None if none is.

    Whole sequences are recognised by their id and labels or, if they were renumbered, by their
    labels and times. Where exports cut sequences at their edges, the sketched period is seen.
    What a sketch of large data doesn't list counts as seen.
    """
    fitted, test, seen = _upgraded(fitted_on), sketch(data), None
    arguments = hash_labels(data.alphabet.texts), fitted
    if _shares_keys(fitted, test):
        if fitted is not fitted_on:  # An older file doesn't say which they are.
            return data.parts.map(_nothing).map(np.logical_not)
        seen = data.parts.map(_by_keys, *arguments)
    elif _shares_contents(fitted, test):
        seen = data.parts.map(_by_contents, *arguments)
    if (a := fitted.span) and (b := test.span) and a[0] <= b[1] and b[0] <= a[1]:
        so_far = data.parts.map(_nothing) if seen is None else seen
        matches, by_chance = data.parts.map(_matching_events, so_far, *arguments).total()
        if matches and pdtrc(matches - 1, 2 * by_chance + 1) < _CHANCE:
            seen = so_far.map(np.logical_or, data.parts.map(_by_time, *arguments))
    return None if seen is None else seen.kept()


def _sorted_keys(part: Sequences, labels: np.ndarray) -> np.ndarray:
    return np.sort(_hashes(part, labels).keys[part.lengths > 1])


def _between(hashes: np.ndarray, low: int, high: int) -> np.ndarray:
    return hashes[
        hashes.searchsorted(np.uint64(low)) : hashes.searchsorted(np.uint64(high), "right")
    ]


def fingerprint(data: Data) -> str:
    """SHA-256 of the sequences' keys in rising order, which arrive a range at a time."""
    keys = data.parts.map(_sorted_keys, hash_labels(data.alphabet.texts)).kept()
    digest, step = hashlib.sha256(), _HIGHEST // (len(data) // _AT_ONCE + 1) + 1
    for low in range(0, _HIGHEST, step):
        some = keys.map(_between, low, min(low + step - 1, _HIGHEST))
        digest.update(np.sort(some.total(np.concatenate)).astype("<u8").tobytes())
    digest.update(f"{len(data)} {data.n_events}".encode())
    return digest.hexdigest()
