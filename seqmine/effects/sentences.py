"""An effect and its counts as a sentence for people."""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import groupby

from seqmine.data.labels import listed, quoted, text
from seqmine.data.wording import are_nearly_always, percent, two_rates
from seqmine.effects._kernels import BACK, FIRST, RECENT, SEEN, STAY
from seqmine.effects.clauses import SUBJECT, condition
from seqmine.effects.model import Effect
from seqmine.effects.options import Layout
from seqmine.effects.quoting import masked
from seqmine.effects.spread import Spread
from seqmine.effects.testing import Measured, Medians, Rates
from seqmine.errors import capitalised, counted
from seqmine.evidence import Hypothesis
from seqmine.evidence.quotes import MOSTLY, TIED
from seqmine.evidence.steps import Target, often
from seqmine.evidence.verdicts import ALPHA
from seqmine.mining.features import OTHER
from seqmine.mining.phrases import either, span

_RELATIONS = {
    STAY: "the current one again",
    SEEN: "one that the sequence has already had",
    BACK: "a change back to the previous one",
    RECENT: "one of the last three",
    FIRST: "the one that the sequence began with",
}
ALIKE = 0.15  # Medians that differ by less than this share look alike.


def _labels(effect: Effect, outcomes: Sequence[int], layout: Layout) -> list[str]:
    slots = layout.slots[effect.source.bins[0] if effect.source else OTHER]
    return [text(layout.labels.labels[slots[index]]) for index in outcomes]


def _names(effect: Effect, outcomes: Sequence[int], layout: Layout) -> str:
    return either(map(quoted, _labels(effect, outcomes, layout)))


def claim(effect: Effect, layout: Layout, target: Target | None) -> str:
    """Such as "after “cart”, when it is Monday, the next state is more often “help”"."""
    clauses = [f"after {either(map(quoted, effect.source.labels))}"] if effect.source else []
    clauses += [f"when {condition(effect.conditions)}"] if effect.conditions else []
    if target is not None:
        words = target.claim(_labels(effect, effect.outcomes, layout), effect.sign)
        if any(SUBJECT in masked(clause) for clause in clauses) and words.startswith(SUBJECT):
            words = f"it {words.removeprefix(SUBJECT)}"
        return ", ".join([*clauses, words])
    bit = layout.outcomes[effect.outcomes[0]].bit
    what = _RELATIONS[bit] if bit else _names(effect, effect.outcomes, layout)
    if effect.source and [what] == list(map(quoted, effect.source.labels)):
        what += " again"
    return ", ".join([*clauses, f"the next state is {often(effect.sign)} {what}"])


def _subject(hypothesis: Hypothesis) -> str:
    grouping = getattr(hypothesis.groups, "grouping", hypothesis.groups)  # without its limit
    return getattr(grouping, "subject", f"the finding {quoted(hypothesis.name)}")


def spread_claim(spread: Spread, is_first: bool) -> str:
    subject = " and on ".join(dict.fromkeys(map(_subject, spread.hypotheses)))
    opening = "" if is_first else "beyond that, "
    return f"{opening}the next state depends on {subject} in many small ways"


def are_nearly_all(rates: Rates) -> bool:
    return are_nearly_always(rates.observed, rates.expected)


def _nearly_all(share: float) -> str:
    """With two digits of what is missing, as in 99.62%."""
    missing = round(1 - share, 12)
    if not 1e-5 <= missing < 0.0995:
        return percent(share)
    return f"{100 - float(f'{100 * missing:.2g}'):.6g}%"


def rates_in_words(rates: Rates) -> tuple[str, str]:
    words = _nearly_all(rates.observed), _nearly_all(rates.expected)
    if are_nearly_all(rates) and words[0] != words[1]:
        return words
    return two_rates(rates.observed, rates.expected)


def basis(measured: Measured, noun: str) -> str:
    return f"{counted(measured.steps, 'step')} in {counted(measured.units, noun)}"


def _weighted(share: str, measured: Measured) -> str:
    """Such as "a weighted 31%", or "over a weighted 99%"."""
    return re.sub(r"(?=\d)", "a weighted " * measured.is_weighted, share, count=1)


def _of_steps(effect: Effect, measured: Measured, noun: str, *, of_states: bool) -> str:
    """Where a state nearly always comes, as in a monthly panel, by how often another does."""
    rates, opening = measured.rates, ""
    (observed, expected), rest = rates_in_words(rates), percent(measured.otherwise or 0)
    if are_nearly_all(rates) and of_states:
        observed, expected = two_rates(1 - rates.observed, 1 - rates.expected)
        opening, rest = "another state follows in ", percent(1 - (measured.otherwise or 0))
    elif are_nearly_all(rates):
        rest = _nearly_all(measured.otherwise or 0)
    words = f"{opening}{_weighted(observed, measured)} of {basis(measured, noun)}"
    words += f", where {expected} would be expected"
    otherwise = measured.otherwise
    if effect.source and otherwise is not None and (rates.observed - otherwise) * effect.sign > 0:
        words += f" (otherwise it is {rest})"
    return words


def _of_sequences(measured: Measured, n_sequences: int, noun: str) -> str:
    observed, comparable = rates_in_words(measured.rates)
    units = f" in {counted(measured.units, noun)}" * (noun != "sequence")
    rest = f" (leaving out {measured.unmatched:,} with no comparable one)" * bool(
        measured.unmatched
    )
    return (
        f"{_weighted(observed, measured)} of {counted(n_sequences, 'sequence')}{units}, "
        f"against {comparable} of comparable ones{rest}"
    )


def medians_show_it(measured: Measured) -> bool:
    """Whether they differ plainly, and as the share of slow waits does, which is what is tested."""
    if (medians := measured.medians) is None or medians.by_source:
        return False
    is_alike = math.isclose(medians.observed, medians.expected, rel_tol=ALIKE)
    gap = measured.rates.observed - measured.rates.expected
    return not is_alike and (medians.observed - medians.expected) * gap > 0


def medians_in_words(medians: Medians) -> tuple[str, str]:
    return span(medians.observed, medians.is_dated), span(medians.expected, medians.is_dated)


def _of_waits(effect: Effect, measured: Measured, medians: Medians, noun: str) -> str:
    """In medians, or in the share of slow waits where those hide the difference."""
    observed, expected = medians_in_words(medians)
    each = [
        "{1} after {0}, where {2} would be expected".format(quoted(state), *medians_in_words(own))
        for state, own in medians.by_source
    ]
    median = f"{'weighted ' * measured.is_weighted}median"
    opening = f"the {median} wait is {', and '.join(each) or observed}"
    if not medians_show_it(measured):
        slow, due = rates_in_words(measured.rates)
        return (
            f"{_weighted(slow, measured)} of {basis(measured, noun)} are slow for their state, "
            f"where {due} would be expected ({opening})"
        )
    words = f"{opening} over {basis(measured, noun)}, where {expected} would be expected"
    otherwise = medians.otherwise
    if effect.source and otherwise is not None and (medians.observed - otherwise) * effect.sign > 0:
        words += f" (otherwise it is {span(otherwise, medians.is_dated)})"
    return words


def figures(effect: Effect, layout: Layout, measured: Measured, noun: str) -> str:
    """What happened and what was expected, and whatever else the reader must know."""
    if not measured.steps:
        return "no step of the test data has this condition"
    if measured.sequences is not None:
        words = _of_sequences(measured, measured.sequences, noun)
    elif measured.medians is not None:
        words = _of_waits(effect, measured, measured.medians, noun)
    else:
        words = _of_steps(effect, measured, noun, of_states=layout.chain.targets is None)
    if measured.opposite and measured.opposite.p_value <= ALPHA / 10:
        names, (seen, due) = (
            _names(effect, effect.opposite, layout),
            rates_in_words(measured.opposite),
        )
        words += f". It is {often(-effect.sign)} {names}: {seen}, where {due} would be expected"
    if measured.tied_share > MOSTLY:
        words += f". {capitalised(TIED)}"
    if measured.better_rival:
        words += f". It predicts better to say that {measured.better_rival}"
    elif measured.rivals:
        words += f". It could as well be that {', or that '.join(measured.rivals)}"
    return words


def spread_figures(measured: Measured, noun: str) -> str:
    observed, expected = rates_in_words(measured.rates)
    return (
        f"knowing it raises the typical chance given to the true next state from {expected} to "
        f"{observed}, {'weighted ' * measured.is_weighted}over {basis(measured, noun)}"
    )


def earlier_figures(measured: Measured) -> str:
    observed, expected = rates_in_words(measured.rates)
    if measured.sequences is not None:
        return f"{observed}, against {expected}"
    if measured.medians and medians_show_it(measured):
        observed, expected = medians_in_words(measured.medians)
    elif measured.medians and measured.medians.by_source:
        observed += " slow"
    elif measured.medians:
        observed = f"{medians_in_words(measured.medians)[0]}, with {observed} slow"
    return f"{observed}, where {expected} would be expected"


def left_out(reasons: Mapping[int, str]) -> list[str]:
    """Why the sentences' numbers skip these rows."""
    runs = [
        f"{listed(map(str, numbers))} ({reason})"
        for reason, numbers in groupby(reasons, reasons.get)
    ]
    return [f"Not shown: row{'s' * (len(reasons) > 1)} {listed(runs)}."] if runs else []


def heading(target: Target | None, *, is_empty: bool, has_slight: bool) -> str:
    if is_empty:
        topic = "what comes next" if target is None else target.topic
        much = "much " * has_slight
        return f"Nothing was found that says {much}more about {topic} than the current state."
    if target is None:
        return "What the next state depends on, besides the current one:"
    return f"{capitalised(target.topic)} depends on more than the current state:"
