"""Turn a split of the transitions into the hypotheses that a miner proposes for it."""

from collections.abc import Callable

import numpy as np

from seqmine.data import Data, text
from seqmine.evidence import Grouping, Hypothesis
from seqmine.evidence.assigning import Assigned
from seqmine.evidence.contrasts import Contrast, Contrasts
from seqmine.evidence.estimator import fit
from seqmine.evidence.groups.base import describe
from seqmine.evidence.groups.basic import Limited


def propose(
    data: Data,
    name: str,
    grouping: Grouping,
    *,
    sentence: Callable[[Contrast], str] | None = None,
) -> list[Hypothesis]:
    """The split with beliefs from the shared estimator, then the same split where it matters.

    The second hypothesis is limited to the source states in which some cell differs, and pools
    the other rows. It is left out if that is none of them or all. Both are described by the
    transition that differs most, which `sentence` may put into its own words.
    """
    data.require_transitions("Mining")
    groups = Assigned.of(grouping, data)
    cells, labels = groups.count(data), groups.labels
    parents = getattr(grouping, "parents", None)
    contrasts = Contrasts(cells, data.alphabet, labels)

    def described(allowed: np.ndarray | None) -> str:
        if (found := contrasts.strongest(allowed)) is None:
            return "no transition differs between its groups"
        return sentence(found) if sentence else found.sentence(describe(grouping, found.group))

    whole = fit(data, cells, labels, parents)
    hypotheses = [Hypothesis(name, whole, grouping, description=described(None))]
    sources = contrasts.differing_sources()
    if 0 < len(sources) < np.count_nonzero(np.bincount(cells.source[cells.row_starts]) > 1):
        inside = np.isin(cells.source, sources)
        narrowed = cells.regrouped(np.where(inside, cells.group, 0), len(data.alphabet))[0]
        states = tuple(data.alphabet.labels[code] for code in sources)
        where = " or ".join(map(text, states)) if len(states) <= 2 else f"{len(states):,} states"
        hypotheses.append(
            Hypothesis(
                f"{name}, only after {where}",
                fit(data, narrowed, labels, parents),
                Limited(grouping, states),
                description=described(inside),
            )
        )
    return hypotheses
