"""The data model: immutable, columnar sequences."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import polars as pl

from seqmine.data import deferred
from seqmine.data.collection import Collection
from seqmine.data.columns import LATEST, carried_forward
from seqmine.data.counting import starts_of_runs, take_segments
from seqmine.data.hashing import hash_letters
from seqmine.data.itemsets import code_itemsets
from seqmine.data.labels import Alphabet, Label, main_states
from seqmine.data.methods import Methods
from seqmine.data.sizes import Sized
from seqmine.errors import InputError, as_list, unknown
from seqmine.runtime.parts import Parts


class Transitions(NamedTuple):
    """All pairs of consecutive events, by sequence and then by position."""

    event: np.ndarray  # the index of the source event; the target is the next one
    source: np.ndarray  # codes in `Sequences.alphabet`
    target: np.ndarray


@dataclass(frozen=True)
class Origin:
    """Where data came from, and what was done to it on the way."""

    name: str = ""
    columns: Mapping[str, str] = field(default_factory=dict)  # role → the column taken for it
    notes: tuple[str, ...] = ()
    # Of the data that this was taken from, so that its subsets share the colours of their plots.
    main_states: tuple[str, ...] = field(default=(), compare=False, repr=False)
    step_names: tuple[str, ...] = ()  # of a panel: the column that each time stands for
    has_stops: bool | None = None  # None until it is stated, or fixed by preparing or splitting
    is_finished: bool = False  # whether the user has said that no sequence is still open
    # A path or a trip states the order of its events, even where their times agree.
    has_stated_order: bool = False
    has_copies: bool = False  # A unit's sequences are copies, by counts that look like weights.
    latest: Mapping[str, str] = field(default_factory=dict)  # "latest CRP" → "CRP"
    channels: tuple[str, ...] = ()  # attributes of events that distances count beside the state
    has_spells: bool = False  # whether each event stands for a run of one state
    has_split_rows: bool = False  # whether rows of a panel were cut into sequences at their gaps
    empty_columns: tuple[str, ...] = ()  # They are no attributes, but a model finds them missing.
    session_gap: str = ""  # the longest pause within a sequence, if they were cut into sessions
    has_grouped_states: bool = False  # whether states were renamed, rolled up or pooled

    def with_latest(self, attributes: Iterable[str]) -> list[str]:
        """These names, and those under which their values are carried forward."""
        names = list(attributes)
        return names + [name for name, own in self.latest.items() if own in names]


@dataclass(frozen=True, eq=False, repr=False)
class Sequences(Collection, Methods, Sized):
    """Sequences of events. Make them with `seqmine.read`, `from_frame` or `from_lists`.

    They are immutable, and work like a list of lists of labels. A number is a position, and text
    is an id. A slice or a list gives `Sequences` again.

    Examples
    --------
    >>> data = Sequences.from_lists({"case 7": ["a", "b"], "case 9": ["b"]})
    >>> data[0], data["case 9"], "case 7" in data, [len(events) for events in data]
    (['a', 'b'], ['b'], True, [2, 1])
    >>> data[1:]
    <Sequences: 1 sequence, 1 event, 2 states>

    Notes
    -----
    Sequence `i` has the events `offsets[i]:offsets[i + 1]`. `items` holds codes into `states`:
    one per event, or, with itemsets, `items[item_offsets[e]:item_offsets[e + 1]]` for event `e`,
    rising and distinct. The arrays are shared between copies, so never write to them.

    `id_column`, `units`, `weight_column` and `sequence_attributes` have a row per sequence;
    `times`, `ends`, `local_times` and `event_attributes` one per event; `item_attributes` one per
    entry of `items`.
    Times are dates with times or plain numbers, never missing, and they never fall within a
    sequence. `local_times` is the wall clock, kept where times came with offsets from UTC.

    Two fields are for the writers, with a row per event. `given` marks where each attribute that
    had blanks was given, and `phases` has the lifecycle transitions that were read.
    """

    offsets: np.ndarray
    items: np.ndarray
    states: tuple[Label, ...]
    id_column: pl.Series
    item_offsets: np.ndarray | None = None
    units: pl.Series | None = None
    times: pl.Series | None = None
    ends: pl.Series | None = None
    local_times: pl.Series | None = None
    sequence_attributes: pl.DataFrame = field(default_factory=pl.DataFrame)
    event_attributes: pl.DataFrame = field(default_factory=pl.DataFrame)
    item_attributes: pl.DataFrame = field(default_factory=pl.DataFrame)
    origin: Origin = Origin()
    # The alphabet of the data that this is a part of, so that all parts count the same states.
    inherited: Alphabet | None = None
    # In a partition, a number per sequence, by which a stable sort restores the whole's order.
    order_keys: np.ndarray | None = None
    given: pl.DataFrame = field(default_factory=pl.DataFrame)
    phases: pl.Series | None = None
    weight_column: pl.Series | None = None

    def __post_init__(self) -> None:
        # One memory layout and type per array, so that each kernel compiles once.
        for name, dtype in (("offsets", np.int64), ("items", np.int32), ("item_offsets", np.int64)):
            if (array := getattr(self, name)) is not None:
                object.__setattr__(self, name, np.require(array, dtype, ["C", "W"]))

    @classmethod
    def from_lists(
        cls,
        sequences: Iterable[Iterable[Any]] | Mapping[Any, Iterable[Any]],
        *,
        attributes: Any = None,
        states: Iterable[Label] | None = None,
        ids: Iterable[Label] | None = None,
        units: Iterable[Label] | None = None,
        times: Iterable[Iterable[Any]] | None = None,
        weights: Iterable[float] | str | None = None,
    ) -> Sequences:
        """Sequences from lists of labels.

        Parameters
        ----------
        sequences : list of lists, or dict of lists
            The events of each sequence, in which a set is an itemset. A string is a sequence of
            letters. A dict's keys are the ids.
        attributes : dict or data frame, optional
            For each attribute a value per sequence, or a list per sequence with a value per event.
        states : list of labels, optional
            All states in their order, which may include some that never occur.
        ids : list of labels, optional
            A different id for each sequence. By default 0, 1, 2, …
        units : list of labels, optional
            For each sequence its customer or patient. A split keeps a unit's sequences together.
        times : list of lists, optional
            For each event a date with a time, or a number.
        weights : list of float, or str, optional
            For each sequence its survey weight, or the attribute that has it.

        Returns
        -------
        Sequences

        Examples
        --------
        >>> Sequences.from_lists([["a", "b"], ["b"]], attributes={"plan": ["free", "pro"]})
        <Sequences: 2 sequences, 3 events, 2 states; attributes: plan>
        """
        data = deferred.lists.from_lists(sequences, attributes, states, ids, units, times)
        return data if weights is None else data.with_weights(weights)

    @classmethod
    def from_frame(
        cls,
        frame: Any,
        *,
        sequence: str | None = None,
        state: str | None = None,
        time: str | None = None,
        unit: str | None = None,
        **options: Any,
    ) -> Sequences:
        """Sequences from a table.

        Parameters
        ----------
        frame : pandas, Polars or Arrow table
            In any layout that `seqmine.read` knows, most often with a row per event.
        sequence, state, time, unit : str, optional
            The columns that say which sequence a row belongs to, what happened, when, and to which
            customer or patient. By default they are found by their names and values.
        **options
            The other options of `seqmine.read`.

        Returns
        -------
        Sequences
            The other columns are its attributes.

        Examples
        --------
        >>> frame = pl.DataFrame({"case": ["x", "y", "x"], "step": ["a", "b", "c"]})
        >>> Sequences.from_frame(frame, sequence="case", state="step")["x"]
        ['a', 'c']
        """
        return deferred.io.from_frame(
            frame, sequence=sequence, state=state, time=time, unit=unit, **options
        )

    @classmethod
    def from_codes(
        cls, codes: np.ndarray, offsets: np.ndarray, states: Iterable[Label]
    ) -> Sequences:
        """Sequences from arrays, which is the fastest way to make them.

        Parameters
        ----------
        codes : array of int
            For each event, the index of its label in `states`.
        offsets : array of int
            The index of each sequence's first event, and then the number of events.
        states : list of labels
            The label of each code.

        Returns
        -------
        Sequences

        Examples
        --------
        >>> Sequences.from_codes([0, 1, 1], [0, 2, 3], ["a", "b"]).to_lists()
        [['a', 'b'], ['b']]
        """
        return deferred.lists.from_codes(np.array(codes), np.array(offsets), states)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def parts(self) -> Parts[Sequences]:
        """Data in memory is one partition."""
        return Parts.of([self])

    @property
    def n_events(self) -> int:
        return int(self.offsets[-1])

    @cached_property
    def n_transitions(self) -> int:
        return self.n_events - int(np.count_nonzero(self.lengths))

    @property
    def has_itemsets(self) -> bool:
        return self.item_offsets is not None

    @cached_property
    def ids(self) -> tuple[Label, ...]:
        return tuple(self.id_column.to_list())

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def sequence_index(self) -> np.ndarray:
        """Per event, the index of its sequence."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.lengths)

    @property
    def positions(self) -> np.ndarray:
        """Per event, the number of events before it in its sequence."""
        return np.arange(self.n_events) - np.repeat(self.offsets[:-1], self.lengths)

    @property
    def steps(self) -> np.ndarray:
        """Per event, its position. In a panel, that counts from the first column for everyone."""
        if "columns" not in self.origin.columns or self.times is None or not self.n_events:
            return self.positions
        return self.positions + self.times.to_numpy()[np.repeat(self.offsets[:-1], self.lengths)]

    @property
    def item_events(self) -> np.ndarray:
        """Per entry of `items`, the index of its event."""
        events = np.arange(self.n_events)
        return events if self.item_offsets is None else events.repeat(np.diff(self.item_offsets))

    @property
    def seconds(self) -> np.ndarray:
        """Per event, its time as a float: seconds since 1970, or the plain number given."""
        return as_seconds(self.require_times("This"))

    @property
    def clock(self) -> pl.Series | None:
        """Per event, its local date and time, or None where times are absent or plain numbers."""
        if self.local_times is not None:
            return self.local_times
        return self.times if self.times is not None and self.times.dtype.is_temporal() else None

    @property
    def unit_column(self) -> pl.Series:
        """Per sequence, the id of its unit: the customer or patient where given, else its own."""
        return self.id_column if self.units is None else self.units

    @property
    def weight(self) -> str | None:
        """The name of the sequences' weights, or None if they have none."""
        return None if self.weight_column is None else self.weight_column.name

    @cached_property
    def weights(self) -> np.ndarray:
        """Per sequence, its weight as it was given, or 1 if there are no weights."""
        if self.weight_column is None:
            return np.ones(len(self))
        return self.weight_column.to_numpy(writable=True)

    @cached_property
    def unit_index(self) -> np.ndarray:
        """Per sequence, the number of its unit, from 0 to `n_units - 1`."""
        if self.units is None:
            return np.arange(len(self), dtype=np.int32)
        return self.units.rank("dense").cast(pl.Int32).to_numpy() - 1

    @cached_property
    def id_hashes(self) -> np.ndarray:
        """Per sequence, a stable hash of its id's text."""
        return hash_letters(self.id_column)

    @cached_property
    def unit_hashes(self) -> np.ndarray:
        return self.id_hashes if self.units is None else hash_letters(self.units)

    @property
    def n_units(self) -> int:
        return int(self.unit_index.max(initial=-1)) + 1

    @property
    def active_units(self) -> np.ndarray:
        """Per unit, whether it has a transition."""
        return np.bincount(self.unit_index, self.lengths > 1) > 0

    @property
    def n_active_units(self) -> int:
        return int(np.count_nonzero(self.active_units))

    @property
    def max_length(self) -> int:
        return int(self.lengths.max(initial=0))

    @property
    def has_times(self) -> bool:
        return self.times is not None

    @property
    def has_clock(self) -> bool:
        return self.clock is not None

    @property
    def alphabet(self) -> Alphabet:
        """The states of transition models: `states`, or with itemsets each distinct itemset."""
        return self._coded[1]

    @property
    def codes(self) -> np.ndarray:
        """Per event, its code in `alphabet`."""
        return self._coded[0]

    @cached_property
    def _coded(self) -> tuple[np.ndarray, Alphabet]:
        if self.item_offsets is None:
            codes, alphabet = self.items, Alphabet(self.states)
        else:
            codes, alphabet = code_itemsets(
                self.items, self.item_offsets, self.states, self.inherited
            )
        if self.inherited is None:
            return codes, alphabet
        if self.inherited.labels is alphabet.labels:
            return codes, self.inherited
        used = np.flatnonzero(np.bincount(codes, minlength=len(alphabet)))
        shared = self.inherited.extended(alphabet.labels[code] for code in used.tolist())
        return shared.encode(alphabet.labels)[codes], shared

    @cached_property
    def transitions(self) -> Transitions:
        has_next = np.ones(self.n_events + 1, bool)
        has_next[self.offsets - 1] = False
        event = np.flatnonzero(has_next)
        return Transitions(event, self.codes.take(event), self.codes[1:].take(event))

    def require_times(self, purpose: str) -> pl.Series:
        """The times, or an `InputError` if there are none."""
        if self.times is None:
            raise InputError(
                f"{purpose} needs times, but these sequences have no times. "
                "Name a time column when reading."
            )
        return self.times

    @property
    def attributes(self) -> tuple[str, ...]:
        """The names of the attributes of sequences and of events."""
        return (*self.sequence_attributes.columns, *self.event_attributes.columns)

    def event_table(
        self, columns: str | Iterable[str], events: np.ndarray | None = None
    ) -> pl.DataFrame:
        """What is known at each event (or at `events`, such as `transitions.event`).

        A column is an attribute, or one of `sequence`, `unit`, `position`, `state` and `time`.
        """
        index = np.arange(self.n_events) if events is None else events
        return pl.DataFrame([self._column(name, index).alias(name) for name in as_list(columns)])

    def _column(self, name: str, events: np.ndarray) -> pl.Series:
        # Without its name, since Polars would take one such as ^a.*$ for a pattern.
        if name in self.event_attributes.columns:
            return self.event_attributes[name].alias("").gather(events)
        per_sequence = {"sequence": self.id_column, "unit": self.unit_column}
        per_sequence |= self.sequence_attributes.to_dict()
        if name in per_sequence:
            return per_sequence[name].alias("").gather(self.sequence_index[events])
        if name == "position":
            return pl.Series(self.steps[events])
        if name == "state":
            return self.alphabet.column(name, self.codes[events])
        if name == "time" and self.times is not None:
            return (self.times if self.local_times is None else self.local_times).gather(events)
        for role in ("sequence", "unit", "state", "time"):
            if name != role and self.origin.columns.get(role) == name:
                return self._column(role, events)
        # What was found on data with blanks also applies to data that has none.
        if name.startswith(LATEST) and (own := name.removeprefix(LATEST)) in self.attributes:
            values = self._column(own, np.arange(self.n_events))
            return carried_forward(values, pl.Series(self.positions == 0)).gather(events)
        raise unknown("attribute", name, self.attributes)

    def take_events(self, events: np.ndarray, *, inherit: bool = True) -> Self:
        """The events at these indices. A sequence that keeps none of its events is dropped."""
        owners = self.sequence_index[events]
        starts = np.flatnonzero(starts_of_runs(owners))
        offsets = np.append(starts, len(events))
        return self.rearranged(owners[starts], events, offsets, inherit=inherit)

    def rearranged(
        self,
        sequences: np.ndarray,
        events: np.ndarray,
        offsets: np.ndarray,
        *,
        inherit: bool = True,
    ) -> Self:
        """New sequences, cut from `events` at `offsets`, with the ids of `sequences`.

        Unless they `inherit` this alphabet, they need not wait for its itemsets to be numbered.
        """
        items, item_offsets = events, None
        if self.item_offsets is not None:
            items, item_offsets = take_segments(self.item_offsets, events)
        return replace(
            self,
            offsets=offsets,
            items=self.items[items],
            item_offsets=item_offsets,
            id_column=self.id_column.gather(sequences),
            units=_gather(self.units, sequences),
            weight_column=_gather(self.weight_column, sequences),
            times=_gather(self.times, events),
            ends=_gather(self.ends, events),
            local_times=_gather(self.local_times, events),
            sequence_attributes=rows(self.sequence_attributes, sequences),
            event_attributes=rows(self.event_attributes, events),
            item_attributes=rows(self.item_attributes, items),
            given=rows(self.given, events),
            phases=_gather(self.phases, events),
            inherited=self.alphabet if inherit else self.inherited,
            origin=replace(self.origin, main_states=self.origin.main_states or self._main_states),
            order_keys=None if self.order_keys is None else self.order_keys[sequences],
        )

    @cached_property
    def _main_states(self) -> tuple[str, ...]:
        """A partition has none, since it doesn't know the counts of the whole."""
        return () if self.order_keys is not None else main_states(self.codes, self.alphabet.labels)

    def without_attributes(self, names: str | Iterable[str]) -> Self:
        """The same sequences, less some attributes, which no miner can then use.

        Parameters
        ----------
        names : str or list of str
            Attributes of sequences or of events. With "CRP" goes "latest CRP".

        Returns
        -------
        Sequences

        Examples
        --------
        >>> data = Sequences.from_lists(["ab"], attributes={"plan": ["pro"], "age": [41]})
        >>> data.without_attributes("plan").attributes
        ('age',)
        """
        names = as_list(names)
        for name in set(names).difference(self.attributes):
            raise unknown("attribute", name, self.attributes)
        names = self.origin.with_latest(names)
        latest = {name: own for name, own in self.origin.latest.items() if name not in names}
        return replace(
            self,
            sequence_attributes=_without(self.sequence_attributes, names),
            event_attributes=_without(self.event_attributes, names),
            given=_without(self.given, names),
            origin=replace(self.origin, latest=latest),
        )

    def split(
        self, fraction: float = 0.5, *, by: Literal["unit", "time"] = "unit", seed: int = 0
    ) -> tuple[Sequences, Sequences]:
        """Two parts, such as one to mine and one to test on.

        Parameters
        ----------
        fraction : float
            The first part's share of the units or, by time, of the events.
        by : {"unit", "time"}
            Units are chosen by a hash of the seed and their id, so the order of rows changes
            nothing. A split by time cuts the sequences that span it.
        seed : int
            Chooses the units.

        Returns
        -------
        tuple of Sequences
            Both parts keep all states.

        Examples
        --------
        >>> first, second = Sequences.from_lists(["ab"] * 10).split(0.8)
        >>> len(first), len(second)
        (8, 2)
        """
        return deferred.splits.split(self, fraction, by, seed)


def as_seconds(times: pl.Series) -> np.ndarray:
    if times.dtype.is_temporal():
        return times.dt.epoch("us").to_numpy() / 1e6
    return times.cast(pl.Float64).to_numpy(writable=True)


def _without(table: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """Unlike `drop`, this takes no name for a pattern."""
    return pl.DataFrame([column for column in table if column.name not in names])


def _gather(column: pl.Series | None, rows: np.ndarray) -> pl.Series | None:
    return None if column is None else column.gather(rows)


def rows(table: pl.DataFrame, chosen: np.ndarray) -> pl.DataFrame:
    """The chosen rows of a table of attributes, which has no rows if it has no columns."""
    return table[chosen] if table.width else table


def attribute_tables(data: Sequences) -> dict[str, pl.DataFrame]:
    return {
        "sequence": data.sequence_attributes,
        "event": data.event_attributes,
        "item": data.item_attributes,
    }
