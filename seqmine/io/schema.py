"""Decide how a table is read, once, for memory and scans alike.

`guess_plan` takes the layout and the roles from names and the first rows. `decide` checks that plan
against all rows, and settles the rest. It learns of rows in two ways: from the `Survey`, which
costs nothing more, and by mapping a question over the tables, in which sequences are whole.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, Self

import polars as pl
import polars.selectors as cs

from seqmine.data.labels import Label
from seqmine.errors import InputError, flag, listing
from seqmine.io import names
from seqmine.io.attribute_types import ColumnType, Fit, Trial, find_types, first_trials, total_fits
from seqmine.io.batches import Batch
from seqmine.io.checks import refutation
from seqmine.io.columns import Columns
from seqmine.io.formats.xes import CASE
from seqmine.io.layouts import LAYOUTS
from seqmine.io.layouts.ids import has_recurring_ids, may_recur, with_several_units
from seqmine.io.lifecycle import check_lifecycle
from seqmine.io.options import EITHER_MARK, ROLES, Options
from seqmine.io.plans import Layout, Plan
from seqmine.io.roles import marks_of_guests, other_times
from seqmine.io.spelling import Spelling
from seqmine.io.tables import Counts, Survey, Table, is_nested
from seqmine.io.ties import find_sorting
from seqmine.io.times import TimeFormat
from seqmine.io.values import has_decimal_commas
from seqmine.runtime.parts import Parts

_FIRST_ROWS = 20_000  # Guesses rest on no more, so that they take the same time for any table.

# Collects all rows by a plan: as one table in memory, and in a scan as one per partition.
Collector = Callable[[Plan], tuple[Parts[Table], Survey]]


class Schema(NamedTuple):
    """All that a layout needs to know of the rows beyond its own partition."""

    plan: Plan
    columns: list[str]  # those that are kept
    types: list[ColumnType]
    times: dict[str, TimeFormat]  # by role
    notes: list[str]

    def applied(self, table: Table) -> Table:
        cells = table.cells()
        frame = pl.DataFrame([table.frame[name] for name in self.columns])
        frame = frame.with_columns(cs.float().fill_nan(None))
        return replace(
            table,
            frame=frame.with_columns(cells.typed(chosen) for chosen in self.types),
            plan=self.plan,
            readings={},
            times={role: form.times(table.readings[role]) for role, form in self.times.items()},
            counts=Counts(),
        )


class _Answers(NamedTuple):
    """What only whole sequences tell. It is asked at once, since a scan unpacks them each time."""

    fits: dict[Trial, Fit]
    clash: tuple[str, Label] | None = None  # where a sequence has several units, and its id
    ids_recur: bool = False  # among rows that are each a sequence

    @classmethod
    def asked(cls, tables: Parts[Table], trials: list[Trial], plan: Plan) -> _Answers:
        role = "unit" if plan.layout.groups_rows else "sequence"
        of_ids = role in plan.roles and not plan.ids_recur
        if not trials and not of_ids:
            return cls({})
        return tables.map(_answers, trials, plan if of_ids else None).total(cls.total)

    @classmethod
    def total(cls, several: list[Self]) -> Self:
        fits, clashes, recurring = zip(*several, strict=True)
        return cls(total_fits(list(fits)), next(filter(None, clashes), None), any(recurring))


def _answers(table: Table, trials: list[Trial], plan: Plan | None) -> _Answers:
    fits = table.cells().fits(trials)
    if plan is None:
        return _Answers(fits)
    if plan.layout.groups_rows:
        return _Answers(fits, clash=with_several_units(table, plan))
    return _Answers(fits, ids_recur=has_recurring_ids(table))


def guess_plan(first: Batch, options: Options) -> tuple[Plan, Options]:
    """What the first batch tells: the plan, and the options with the decimal mark."""
    head = replace(first, frame=first.frame.head(_FIRST_ROWS), rows=first.rows[:_FIRST_ROWS])
    plan = _guessed(head, options, {})
    if not options.decimal and plan.is_text:
        numbers = first.frame.head(1000).drop(set(plan.taken) - {plan.roles.get("time")})
        options = replace(options, decimal=EITHER_MARK if has_decimal_commas(numbers) else None)
    return plan, options


def _guessed(first: Batch, options: Options, refuted: dict[tuple[str, str], str]) -> Plan:
    sample = Spelling.before_roles(first, options).without_marks(first.frame)
    columns = Columns(sample, options, first.source, refuted)
    layout = _layout(columns)
    plan = Plan(layout, first.source, first.kind == "text", tuple(sample.columns), columns.roles)
    plan.unit_is_named = "unit" in columns.roles
    plan.first, plan.columns, plan.refuted = first, columns, refuted
    layout.find_roles(columns, plan)
    columns.find("unit", names.units_of(plan.roles.get("sequence", "")))
    plan.roles = {role: plan.roles[role] for role in ROLES if role in plan.roles} | plan.roles
    plan.spelling = Spelling.of(first, options, plan.roles, plan.steps)
    if options.missing is None:
        for name, marks in marks_of_guests(columns).items():
            plan.spelling.marks[name] = (*plan.spelling.marks.get(name, ()), *marks)
    return plan


def _layout(columns: Columns) -> Layout:
    """The one that was named, else one whose own option was given, else the first that fits."""
    options, layouts = columns.options, LAYOUTS.values()
    if options.layout is not None and options.layout not in LAYOUTS:
        raise InputError(f"{columns.source} is a table. Choose a layout from {listing(LAYOUTS)}.")
    particular = dict.fromkeys(name for each in layouts for name in each.options + each.own_options)
    given = [name for name in particular if getattr(options, name) not in (None, False, "none")]
    layout = (
        LAYOUTS.get(options.layout or "")
        or next((each for each in layouts if set(each.own_options).intersection(given)), None)
        or next((each for each in layouts if each.fits and each.fits(columns)), LAYOUTS["events"])
    )
    for name in given:
        if name not in layout.options + layout.own_options:
            raise InputError(f"{flag(name)} doesn't apply to the {layout.name} layout.")
    return layout


def decide(collect: Collector, plan: Plan, options: Options) -> tuple[Parts[Table], Schema]:
    """The rows, and the schema that fits all of them."""
    tables, survey = collect(plan)
    while (better := _better_plan(tables, survey)) is not None:
        del tables  # so that the rows are not held twice
        tables, survey = collect(better)
    plan, notes = survey.plan, [*survey.plan.refuted.values(), *survey.left_out.notes]
    times = {
        role: TimeFormat.of(
            plan.roles[role], found, options.time_format, from_1904=plan.spelling.days_from_1904
        )
        for role, found in survey.times.items()
    }
    notes += [form.note for form in times.values() if form.note]
    columns = _usable_columns(survey, notes)
    texts = [name for name, dtype in survey.dtypes if dtype == pl.String and name in survey.samples]
    samples = {name: survey.samples[name] for name in texts}
    n_ids = survey.n_given[plan.roles["sequence"]] if "sequence" in plan.roles else survey.n_rows
    plan = replace(plan, anonymous=plan.anonymous and n_ids < survey.n_rows)
    answers = _Answers.asked(tables, first_trials(samples, options), plan)
    types = find_types(samples, tables.map(Table.cells), options, notes, answers.fits)
    plan = check_lifecycle(plan, survey.phases, notes)
    if plan.layout.groups_rows:
        plan = _with_order(plan, survey, times.get("time"), notes)
    check_ids = _check_units if plan.layout.groups_rows else _check_row_ids
    plan = check_ids(answers, plan, notes)
    plan = replace(plan, has_units="unit" in plan.roles and survey.n_given[plan.roles["unit"]] > 0)
    empty = (name for name, _ in survey.dtypes if not survey.n_given.get(name))
    plan = replace(plan, empty_columns=tuple(name for name in empty if name not in columns))
    return tables, Schema(plan, columns, types, times, notes)


def _better_plan(tables: Parts[Table], survey: Survey) -> Plan | None:
    """Another plan, if the rows refute the one by which they were collected.

    The roles say which rows are left out, how times are parsed and which rows share a partition,
    so a change there means reading the files again. Each change must rule itself out for good.
    """
    plan = survey.plan
    if plan.first and plan.columns and (found := refutation(tables, survey)):
        refuted = plan.refuted | {(found.role, plan.roles[found.role]): found.note}
        try:
            return _guessed(plan.first, plan.columns.options, refuted)
        except InputError as error:
            raise InputError(f"{error} {found.note}") from None
    if not survey.n_rows:
        raise InputError(" ".join([f"{plan.source} has no events.", *survey.left_out.notes]))
    if any(len(found.styles) > 1 for found in survey.times.values()):
        # The first batch had no time, so each chunk went by its own first one.
        return replace(plan, examples={role: found.example for role, found in survey.times.items()})
    is_counted = {"count", "sequence"} <= plan.roles.keys() and "unit" not in plan.roles
    if is_counted and len(tables) > 1 and not (plan.layout.groups_rows or plan.ids_recur):
        # If ids prove to be units, the copies are numbered, for which rows must stay in order.
        return replace(plan, ids_recur=True) if tables.map(has_recurring_ids).total(any) else None
    return None


def _with_order(plan: Plan, survey: Survey, form: TimeFormat | None, notes: list[str]) -> Plan:
    """Settle what breaks ties, and tell of times that order nothing."""
    headers = list(survey.sources.values())
    unshared = frozenset.union(*headers) - frozenset.intersection(*headers)
    plan = replace(plan, n_files=len(headers), unshared=unshared)
    if (columns := plan.columns) is None:
        return plan
    others = [] if columns.is_canonical or columns.declined("time") else other_times(columns)
    if form is None:
        if "sorting" in plan.roles:
            raise InputError(f"With no times there are no ties. Give {flag('time')} for the order.")
        if others:
            notes.append(
                f"Events keep the order of the rows, though there may be times in "
                f"{listing(others)}. To sort by them, give {flag('time')}."
            )
        return plan
    # These formats have each sequence's events in order, whatever the order of the sequences.
    is_in_order = columns.is_canonical or plan.roles.get("sequence") == CASE
    backwards = frozenset(
        source
        for (source, reading), direction in survey.directions.items()
        if reading == form.reading
        and direction.is_backwards
        and (direction.own_falls or not is_in_order)
    )
    if backwards:
        some = f"{len(backwards):,} of the files {'runs' if len(backwards) == 1 else 'run'}"
        which = "The file runs" if plan.n_files == 1 else some
        notes.append(f"{which} backwards in time, so ties are read backwards too.")
    sorting = find_sorting(columns, plan, form, survey.times["time"].example)
    roles = plan.roles | ({"sorting": sorting} if sorting else {})
    return replace(plan, roles=roles, backwards=backwards, other_times=tuple(others))


def _usable_columns(survey: Survey, notes: list[str]) -> list[str]:
    """All but those that can't be attributes: empty ones, and those of lists or objects."""
    taken = survey.plan.taken
    nested = [name for name, dtype in survey.dtypes if is_nested(dtype) and name not in taken]
    if nested:
        notes.append(f"Left out the columns {listing(nested)}, which hold lists or objects.")
    usable = {name for name, n in survey.n_given.items() if n}.union(taken).difference(nested)
    return [name for name, _ in survey.dtypes if name in usable]


def _check_units(answers: _Answers, plan: Plan, notes: list[str]) -> Plan:
    """A sequence has one unit. Else its id is numbered per user, or that column is no unit."""
    if (unit := plan.roles.get("unit")) is None:
        return plan
    clash = answers.clash
    if clash is None and not plan.ids_recur:
        return plan
    if may_recur(plan):
        notes.append(f"Ids recur for different values of {unit!r}: each has its own sequence.")
        return replace(plan, ids_recur=True)
    if clash and plan.unit_is_named:
        raise InputError(
            f"{clash[0]}: {unit!r} can't be the unit, as case {clash[1]!r} has several. Choose a "
            f"column that is the same throughout a case, or leave {flag('unit')} out."
        )
    notes.append(f"{unit!r} varies within sequences: an attribute, not the unit.")
    return replace(plan, roles={role: name for role, name in plan.roles.items() if role != "unit"})


def _check_row_ids(answers: _Answers, plan: Plan, notes: list[str]) -> Plan:
    """Where a row is a sequence, its id is its own. Else the id is a unit, or gets a number."""
    roles = dict(plan.roles)
    if "sequence" not in roles or not (plan.ids_recur or answers.ids_recur):
        return plan
    note = f"Each row is a sequence, and {roles['sequence']!r} recurs: "
    if "unit" in roles:
        notes.append(note + "repeats end in #2, …")
        return replace(plan, ids_recur=True)
    notes.append(note + "it is the unit.")  # Rows with one id belong together, also in a split.
    roles["unit"] = roles.pop("sequence")
    return replace(plan, roles=roles)
