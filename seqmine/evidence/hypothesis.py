"""A hypothesis: groups of transitions, and a belief for each group."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np
import polars as pl

from seqmine.data import Alphabet, AnyData, Data, Label, Sequences, in_memory, text
from seqmine.data.counting import members
from seqmine.errors import InputError, listing
from seqmine.evidence.assigning import Assigned
from seqmine.evidence.beliefs.belief import Belief
from seqmine.evidence.estimator import Estimate
from seqmine.evidence.groups.base import Assignment
from seqmine.evidence.groups.basic import as_grouping
from seqmine.evidence.kinds import register
from seqmine.evidence.quotes import Quote, Record
from seqmine.evidence.steps import Question


@register("hypothesis")
@dataclass(frozen=True, eq=False, repr=False)
class Hypothesis:
    """An explanation of how sequences move from state to state.

    Parameters
    ----------
    name : str
        Its name in tables and plots.
    beliefs : Belief, dict or list
        One belief for all groups, a dict with a belief per group, a list with a belief per column
        of probabilities, or the result of `seqmine.estimate`.
    groups : optional
        An attribute's name, a row-wise Polars expression, a `Grouping`, or an array with a row per
        transition. It is kept as a `Grouping`.
    description : str
        What it says, in a few words.
    miner, record, wording
        Filled in by `explore`: who found it, and the steps that its sentence rests on.

    Examples
    --------
    >>> import seqmine as sm
    >>> Hypothesis("funnel", sm.beliefs.links([("cart", "pay")]), description="on to paying")
    <Hypothesis 'funnel': on to paying>
    """

    name: str
    beliefs: Belief | Mapping[Any, Belief] | Sequence[Belief]
    groups: Any = None
    _: KW_ONLY
    description: str = ""
    miner: str | None = None
    record: Record | None = None
    # Set by `propose`, whose description has figures of the mining part. `explore` words it anew.
    wording: Callable[[Quote], str] | None = field(default=None, metadata={"saved": False})

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip():
            raise InputError("A hypothesis needs a name, as text, for its first argument.")
        with self.named_in_errors():
            if self.groups is not None:
                object.__setattr__(self, "groups", as_grouping(self.groups))
            if not self.parts or not all(isinstance(part, Belief) for part in self.parts):
                raise InputError(
                    "Its beliefs must come from seqmine.beliefs or seqmine.estimate. "
                    "For an array of weights, use seqmine.beliefs.matrix(weights)."
                )
            if self.groups is None and len(self.parts) > 1:
                raise InputError("It has several beliefs, so say with groups= where each applies.")

    def __repr__(self) -> str:
        return f"<Hypothesis {self.name!r}{': ' if self.description else ''}{self.description}>"

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"Hypothesis {self.name!r}: {error}") from None

    @property
    def parts(self) -> list[Belief]:
        """The beliefs, in the order given."""
        if isinstance(self.beliefs, Mapping):
            return list(self.beliefs.values())
        return list(self.beliefs) if isinstance(self.beliefs, Sequence) else [self.beliefs]

    def assign(self, data: Sequences) -> Assignment:
        """The groups of `data.transitions`. Probabilities of only 0 and 1 become fixed groups."""
        return self.assigned(data).parts.only()

    def assigned(self, data: Data | Question) -> Assigned:
        """The same for each partition."""
        with self.named_in_errors():
            found = Assigned.of(self.groups, data)
            by_name = isinstance(self.beliefs, Mapping) and not isinstance(found.labels, range)
            if not (found.is_certain or by_name or isinstance(self.beliefs, Belief)):
                found = found.named(self._labels_of_columns(len(found.labels)))
        return found.hardened()

    def _labels_of_columns(self, n_columns: int) -> Sequence[Label]:
        if n_columns != len(self.parts):
            raise InputError(
                f"It has {len(self.parts)} beliefs, but probabilities for {n_columns} groups. "
                "Give one belief for each column."
            )
        if isinstance(self.beliefs, Mapping) and set(self.beliefs) != set(range(n_columns)):
            return tuple(self.beliefs)
        return range(n_columns)

    def assignments(self, data: AnyData) -> pl.DataFrame:
        """A row per transition, with its `group` (null if it has none) and its `probability`.

        With probabilistic groups, there is a row for each group that a transition may be in.
        """
        data = in_memory(data, "A table of assignments")
        found = self.assign(data)
        index, group, share = np.arange(len(found.values)), found.values, np.ones(len(found.values))
        if not found.is_certain:
            index, group = np.nonzero(found.values)
            share = found.values[index, group]
        used, group = np.unique(group, return_inverse=True)
        numbered = isinstance(found.labels, range)
        name = getattr(self.groups, "describe", text) if numbered else text
        labels = (found.labels[g] for g in used.tolist())
        names = pl.Series("group", [None if g is None else name(g) for g in labels], pl.String)
        names = names.gather(group)
        if found.pooled is not None:
            names = names.scatter(np.flatnonzero(found.pooled[index]), None)
        event, source, target = (part[index] for part in data.transitions)
        return pl.DataFrame(
            [
                data.id_column.gather(data.sequence_index[event]).alias("sequence"),
                pl.Series("position", data.positions[event]),
                data.alphabet.column("source", source),
                data.alphabet.column("target", target),
                names,
                pl.Series("probability", share),
            ]
        )

    def probabilities(
        self,
        alphabet: Alphabet,
        labels: Sequence[Label],
        group: np.ndarray,
        source: np.ndarray,
        target: np.ndarray,
    ) -> np.ndarray:
        """φ at cells whose groups index `labels`, and NaN where a row states nothing."""
        with self.named_in_errors():
            if isinstance(self.beliefs, Estimate):
                labels = [object()] if self.groups is None else labels
                return self.beliefs.probabilities(alphabet, labels, group, source, target)
            weights = [belief.weights(alphabet) for belief in self.parts]
            if isinstance(self.beliefs, Belief) or self.groups is None:
                return weights[0].probabilities(source, target)
            phi = np.empty(len(group))
            for index, cells in enumerate(members(self._part_of_groups(labels, group)[group])):
                if len(cells):
                    phi[cells] = weights[index].probabilities(source[cells], target[cells])
            return phi

    def _part_of_groups(self, labels: Sequence[Label], used: np.ndarray) -> np.ndarray:
        """For each label, the index of its belief in `parts`."""
        if isinstance(self.beliefs, Mapping):
            keys = Alphabet(tuple(self.beliefs))
            part = keys.encode(labels)
            fix = f"It has beliefs for {listing(keys.labels)}. Add one for each group."
        else:
            numbers = (int(label) if isinstance(label, bool) else label for label in labels)
            part = Alphabet(range(len(self.parts))).encode(numbers)
            fix = f"Its list covers the groups 0 to {len(self.parts) - 1}. Give a dict by group."
        if (lacking := part[used] < 0).any():
            groups = [labels[code] for code in np.unique(used[lacking]).tolist()]
            missing = " None is the group of missing values." if None in groups else ""
            raise InputError(f"There is no belief for the group {listing(groups)}. {fix}{missing}")
        return part
