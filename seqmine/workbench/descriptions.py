"""Describe a mined hypothesis by what the test data says of it, and never by the mining part."""

from collections.abc import Iterable
from dataclasses import replace

from seqmine.evidence import Hypothesis
from seqmine.evidence.overlap import Sketch
from seqmine.evidence.quotes import Quote, Record
from seqmine.workbench.details import Change
from seqmine.workbench.weighing import Weighed

_KEPT = 3  # quotes of one hypothesis, for a retest to follow up
_CLEAR = 4.0  # standard errors, for a further quote: a chance one would later be called gone
_NO_STEP = "it predicts better as a whole, but no single step is clear enough to quote"
_NONE = "none of the differences that it predicts is confirmed"


def described(weighed: Weighed, verdict: str, tested_on: Sketch) -> tuple[Hypothesis, list[Change]]:
    """The hypothesis with this run's sentence and record, and what became of earlier quotes."""
    hypothesis, is_confirmed = weighed.hypothesis, verdict == "confirmed"
    if hypothesis.miner is None or hypothesis.groups is None:
        return hypothesis, []
    holding = [quote for quote in weighed.quotes if quote.holds and is_confirmed]
    words, changes = [], []
    if record := hypothesis.record:
        about, pairs = record.about, zip(weighed.repeated, record.quotes, strict=True)
        changes = [Change(hypothesis.name, now, before) for now, before in pairs]
        # Of the steps that are as they were, one is enough.
        same = [change for change in changes if change.fate == "holds"]
        words = [change.sentence() for change in changes if change not in same[1:]]
        holding = [quote for quote in weighed.repeated if quote.holds] or holding
        if holding and not any(quote.holds for quote in weighed.repeated):
            words.append(holding[0].sentence())
    else:
        about = "" if hypothesis.wording else hypothesis.description
    if not words:
        words = [(hypothesis.wording or Quote.sentence)(quote) for quote in holding[:1]]
        words = words or ([_NO_STEP] if is_confirmed else [] if about else [_NONE])
    kept = [*holding[:1], *(quote for quote in holding[1:] if quote.clarity >= _CLEAR)]
    if record is None and not weighed.is_new:
        about, words = "", _beside_saved_words(weighed, words)
    return (
        replace(
            hypothesis,
            description=_joined([about, *words]),
            record=Record(about, tuple(kept[:_KEPT]), tested_on),
            wording=None,
        ),
        changes,
    )


def _beside_saved_words(weighed: Weighed, words: list[str]) -> list[str]:
    """A run of an older format has no quotes, and its sentence has figures of its mining part."""
    first, said = weighed.quotes[:1], weighed.hypothesis.description
    faded = [f"now, {q.step} in {q.rates} otherwise, which could be chance" for q in first]
    faded = [] if not first or first[0].holds else faded
    return [*faded, *words, f"the saved run said: {said}" if said else ""]


def _joined(clauses: Iterable[str]) -> str:
    return "; ".join(clause.rstrip(".") for clause in clauses if clause)
