"""From files to partitions: collect the rows, deal them out by sequence, and build."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, chain
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from seqmine.data import partitions
from seqmine.data.alignment import aligned, some
from seqmine.data.columns import plain
from seqmine.data.hashing import hash_texts
from seqmine.data.partitions import Partitioned, groups_ending, joined
from seqmine.data.sequences import Sequences
from seqmine.errors import InputError
from seqmine.io.building import built, finished
from seqmine.io.layouts.ids import ids_with_users, may_recur, with_anonymous
from seqmine.io.options import Options
from seqmine.io.plans import Plan
from seqmine.io.readers import Files
from seqmine.io.tables import Dtypes, Survey, Table, collect, plain_dtypes, widest
from seqmine.io.times import refuse_mixed_times
from seqmine.io.values import is_diverse, number_values
from seqmine.runtime.parts import Parts, Place
from seqmine.runtime.threads import one_thread
from seqmine.scanning.chunks import Chunk, tasks
from seqmine.scanning.pieces import Piece, as_table, cells, flattened, groups

Pairs = list[tuple[str, str]]  # of a session and its user

_CELLS_PER_EVENT = 16  # In a wider table, a row weighs more than one event.
_PAIRS = 1000
# No user's seed, so that a split takes about as much of each partition.
_SEED = -0x5CA9


def read_in_partitions(
    files: Files, plan: Plan, options: Options, n: int | None, place: Place
) -> Partitioned:
    notes = list(files.notes)
    shuffle = _Shuffle(files, plan, options, n or 0, place, notes)
    # Each step takes the name of the one before, so that its values are freed as they are used.
    parts, plan = built(shuffle.collect, plan, options, notes)
    parts = finished(parts, plan, files.name, files.sides, files.options, notes).kept()
    parts, blank = aligned(parts)
    dealt_by = None if shuffle.plan.ids_recur else shuffle.plan.roles.get("sequence")
    if "unit" in plan.roles and plan.roles["unit"] != dealt_by:
        parts = parts.map(_by_unit, shuffle.n).exchanged(shuffle.n, partial(_gathered, blank))
    return Partitioned.of(parts)


class _Report(NamedTuple):
    """What the tasks that collect tell of their rows."""

    survey: Survey
    notes: list[str]  # on the files
    sizes: list[int]  # the rows of each task
    dtypes: Dtypes  # of the pieces
    weight: int  # in events
    pairs: Pairs


@dataclass
class _Shuffle:
    files: Files
    plan: Plan  # by which the rows were last dealt out
    options: Options
    n: int  # of partitions; 0 until the size of the data is known
    place: Place
    notes: list[str]

    def collect(self, plan: Plan) -> tuple[Parts[Table], Survey]:
        """A table of whole sequences per partition. Each use unpacks its pieces anew."""
        form, place = self.files.container_options, self.place
        parts: Parts[Any] = Parts.of(
            tasks(self.files.sources, form, len(plan.header), place), place
        )
        parts = parts.map(_collected, form, plan, self.options).kept()
        report = parts.map(itemgetter(1)).kept(urgent=True).total(_total)
        if isinstance(report, InputError):
            raise report
        self.notes += report.notes
        self.n = n = self.n or partitions.n_partitions(report.weight, place)
        self.plan = plan = replace(plan, ids_recur=True) if _clash(report.pairs) else plan
        if "unit" in plan.roles:
            plan = replace(
                plan,
                has_blank_units=report.survey.n_given[plan.roles["unit"]] < report.survey.n_rows,
            )
        *firsts, n_rows = accumulate(report.sizes, initial=0)
        parts = parts.map(itemgetter(0)).map(_dealt, Parts.of(firsts, place), n_rows, n, plan)
        parts = parts.exchanged(n, list)
        if not all(filled := parts.map(bool).kept(urgent=True).collect()):
            parts = parts.grouped(groups_ending(filled), _chained)
        return parts.map(as_table, report.dtypes, plan), report.survey._replace(plan=plan)


def _is_dealt_by_id(plan: Plan) -> bool:
    return "sequence" in plan.roles and (plan.layout.groups_rows or not plan.ids_recur)


def _collected(
    chunks: list[Chunk], form: Options, plan: Plan, options: Options
) -> tuple[Piece | None, _Report | InputError]:
    """An error is returned, so that the one raised is the first in the files, as in `read`."""
    notes: list[str] = []
    batches = (*chunk.batches(form, notes) for chunk in chunks)
    try:
        with one_thread():  # Other tasks use the other cores.
            table, survey = collect(batches, plan, options)
    except InputError as error:
        return None, InputError(str(error))  # without its traceback, which holds the rows
    frame, places = flattened(table)
    n_events = plan.layout.n_events(table) if plan.layout.n_events else frame.height
    weight = max(n_events, frame.height * frame.width // _CELLS_PER_EVENT)
    report = _Report(
        survey, notes, [frame.height], plain_dtypes(frame), weight, _first_pairs(table)
    )
    return Piece.of(frame, places), report


def _total(reports: list[Any]) -> _Report | InputError:
    if errors := [report for report in reports if isinstance(report, InputError)]:
        return errors[0]
    surveys, notes, sizes, dtypes, weights, pairs = map(list, zip(*reports, strict=True))
    survey = Survey.total(surveys)
    for role, times in survey.times.items():  # before their types must go into one column
        refuse_mixed_times(survey.plan.roles[role], times.kinds)
    return _Report(
        survey,
        list(dict.fromkeys(chain(*notes))),
        _chained(sizes),
        widest(dtypes),
        sum(weights),
        _clash(_chained(pairs)) or _chained(pairs)[:_PAIRS],
    )


def _chained[T](lists: list[list[T]]) -> list[T]:
    return list(chain(*lists))


def _first_pairs(table: Table) -> Pairs:
    """Some sessions with their users. If each user has a session 1, ids alone deal unevenly."""
    plan = table.plan
    if not plan.layout.groups_rows or "unit" not in plan.roles or not may_recur(plan):
        return []
    both = pl.DataFrame({role: table[role] for role in ("sequence", "unit")}).head(100 * _PAIRS)
    return both.drop_nulls().unique(maintain_order=True).head(_PAIRS).rows()


def _clash(pairs: Pairs) -> Pairs | None:
    users: dict[str, str] = {}
    for session, user in pairs:
        if users.setdefault(session, user) != user:
            return [(session, users[session]), (session, user)]
    return None


def _dealt(rows: Piece, first: int, n_rows: int, n: int, plan: Plan) -> dict[int, Piece]:
    frame = rows.frame
    numbers = np.arange(first, first + frame.height)
    homes = _homes_of(_keys(frame, plan), n) if _is_dealt_by_id(plan) else numbers * n // n_rows
    frame = frame.with_columns(pl.Series("number", numbers))
    return {home: Piece.of(frame[index], rows.places) for home, index in groups(homes).items()}


def _keys(frame: pl.DataFrame, plan: Plan) -> pl.Series:
    """Per row, the id that its sequence will have, or a part of it."""
    ids = plain(cells(frame, plan.roles["sequence"]))
    if plan.anonymous:
        ids = with_anonymous(ids, cells(frame, plan.roles["basket"]))
    if plan.ids_recur:
        ids = ids_with_users(ids, cells(frame, plan.roles["unit"]))
        if plan.has_blank_units:  # Rows before a login must meet those after it.
            ids = ids.str.replace(r"(?s)^.*/", "")
    elif plan.layout.groups_rows and "count" not in plan.roles:
        return ids
    # Equal ids become a#2, a#3, …, so they must meet the rows that have such ids already.
    return ids.fill_null("(none)").str.replace(r"(#\d\d?)+$", "")


def _homes_of(ids: pl.Series, n: int) -> np.ndarray:
    """Per id, one of `n` partitions. Hashing is slow, so ids that recur are hashed once."""
    runs = ids.rle().struct.unnest()
    if is_diverse(values := runs["value"]):
        hashes = hash_texts(values, _SEED)
    else:
        codes, first = number_values(values)
        hashes = hash_texts(values.gather(first), _SEED)[codes]
    return (hashes % np.uint64(n)).repeat(runs["len"].to_numpy())


def _by_unit(part: Sequences, n: int) -> dict[int, Sequences]:
    bare = replace(part, states=(), inherited=None)  # They would travel with each piece.
    return {home: some(bare, rows) for home, rows in groups(_homes_of(part.unit_column, n)).items()}


def _gathered(blank: Sequences, pieces: list[Sequences]) -> Sequences:
    return joined([blank, *pieces])
