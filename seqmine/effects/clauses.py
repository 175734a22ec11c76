"""The terms of a condition as one clause, which says each thing once."""

import re
from collections.abc import Sequence

from seqmine.effects.model import Groups
from seqmine.effects.quoting import masked
from seqmine.mining.features import Term
from seqmine.mining.phrases import hours

SUBJECT = "the sequence "
_JOINTS = {"has not yet had “": " or ", "has had “": " and "}
# A joint between two whole clauses, as a subgroup's description has, in masked words.
_BETWEEN = r" {} (?=it is |“_*” is )"
_HOURS = re.compile(r"it is (?:before (\d+):00|(\d+):00 or later|between (\d+):00 and (\d+):59)")
_WEEKDAY = re.compile("it is (not a Saturday or Sunday|neither Saturday nor Sunday)")
_NOT_PREVIOUS = re.compile("the previous state was (?:not|neither) (“.*”)")


def condition(terms: Sequence[Term]) -> str:
    """Such as "the sequence has had “a” and “b”, and “plan” is “p”"."""
    clauses = [part for term in terms for part in _parts(term)]
    clauses = _one_denial(_one_time(_one_hour(clauses)))
    if len(clauses) > 1:
        choices = {str(term) for term in terms if _joints(term, "or")}
        clauses = [f"either {clause}" if clause in choices else clause for clause in clauses]
    clauses.sort(key=lambda clause: (clause.startswith("either "), not clause.startswith(SUBJECT)))
    *others, last = _one_subject(clauses) or ["always"]
    # Without the comma, the attribute in: has had “a” and “plan” is “p”, reads as a second state.
    comma = "," * (bool(others) and others[-1].endswith("”") and last.startswith("“"))
    return f"{', '.join(others)}{comma} and {last}" if others else last


def _joints(term: Term, conjunction: str) -> list[int]:
    """Where each joint starts and stops. Only a miner's group can have several clauses."""
    if not isinstance(term.feature, Groups):
        return []
    joints = re.finditer(_BETWEEN.format(conjunction), masked(str(term)))
    return [edge for joint in joints for edge in joint.span()]


def _parts(term: Term) -> list[str]:
    words = str(term)
    edges = [0, *([] if _joints(term, "or") else _joints(term, "and")), len(words)]
    return [words[start:stop] for start, stop in zip(edges[::2], edges[1::2], strict=True)]


def _replaced(clauses: list[str], pattern: re.Pattern[str], words: str) -> list[str]:
    """With `words` in the place of the first clause that matches, and without the others."""
    return list(dict.fromkeys(words if pattern.fullmatch(c) else c for c in clauses))


def _one_hour(clauses: list[str]) -> list[str]:
    bounds = [found.groups() for found in map(_HOURS.fullmatch, clauses) if found]
    low = max((int(since or first or 0) for _, since, first, _ in bounds), default=0)
    high = min((int(stop) if stop else int(last or 23) + 1 for stop, *_, last in bounds), default=0)
    if len(bounds) < 2 or low >= high:
        return clauses
    return _replaced(clauses, _HOURS, f"it is {hours(low, high)}")


def _one_time(clauses: list[str]) -> list[str]:
    hour = next(filter(_HOURS.fullmatch, clauses), None)
    if hour is None or not any(map(_WEEKDAY.fullmatch, clauses)):
        return _replaced(clauses, _WEEKDAY, "it is a weekday")
    others = [clause for clause in clauses if not _WEEKDAY.fullmatch(clause)]
    return [f"{hour} on a weekday" if clause == hour else clause for clause in others]


def _one_denial(clauses: list[str]) -> list[str]:
    denied = list(dict.fromkeys(m[1] for m in map(_NOT_PREVIOUS.fullmatch, clauses) if m))
    if len(denied) < 2:
        return clauses
    words = f"the previous state was neither {' nor '.join(denied)}"
    return _replaced(clauses, _NOT_PREVIOUS, words)


def _one_subject(clauses: list[str]) -> list[str]:
    for index in range(len(clauses) - 1, 0, -1):
        if clauses[index].startswith(SUBJECT):
            clauses[index] = clauses[index].removeprefix(SUBJECT)
            for start, joint in _JOINTS.items():
                before = clauses[index - 1].removeprefix(SUBJECT)
                # A count after the second state, as in “b” at most once, would seem to be of both.
                if all(c.startswith(start) and c.endswith("”") for c in (before, clauses[index])):
                    clauses[index - 1] += joint + clauses.pop(index).removeprefix(start[:-1])
                    break
    return clauses
