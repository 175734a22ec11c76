"""What the plots of sequences share: the states' legend, the steps shown, and a panel per group."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.colors import is_color_like, to_hex
lazy from matplotlib.patches import Patch

from seqmine.data import AnyData, Label, Sequences, in_memory, pack
from seqmine.data.counting import ranges
from seqmine.data.strata import Strata, strata
from seqmine.errors import InputError, as_list, counted, listing, whole_number
from seqmine.plotting.grids import legend_places
from seqmine.plotting.step_axis import StepAxis
from seqmine.plotting.style import GREY, axes, captions, legend, new_figure, state_colours

_MOST_PANELS = 30  # More don't fit a page.
_MOST_STEPS, _SHOWN_WHOLE = 200, 0.98  # so that a few long sequences don't squeeze all others


class Key(NamedTuple):
    """The legend of the states, and each code's place in it."""

    places: np.ndarray
    names: list[str]
    colours: list[str]

    @classmethod
    def of(cls, data: Sequences, states: Iterable[Label] | None, colours: Any) -> Key:
        """With `states` first and in their order, and `colours` in place of the usual ones."""
        alphabet, usual = data.alphabet, state_colours(data)
        given = [] if states is None else as_list(states)
        first = [alphabet.texts[alphabet.code(state)] for state in given]
        chosen = {name: usual.get(name, GREY) for name in first} | usual
        if colours is not None and not isinstance(colours, Mapping):
            if len(colours := as_list(colours)) < len(names := first or alphabet.texts):
                raise InputError(
                    f"colours has {counted(len(colours), 'colour')} for "
                    f"{counted(len(names), 'state')}. Give one for each, or a dict by state."
                )
            colours = dict(zip(names, colours, strict=False))
        for state, colour in (colours or {}).items():
            if not is_color_like(colour):
                raise InputError(f"{colour!r} is no colour. Give a name, or a code like '#0072B2'.")
            chosen[alphabet.texts[alphabet.code(state)]] = to_hex(colour)
        used = np.flatnonzero(np.bincount(data.codes))
        shown, names, shades = legend_places(used, alphabet, chosen)
        places = np.zeros(len(alphabet), int)
        places[used] = shown
        return cls(places, names, shades)

    def draw(self, panels: Sequence[Axes], *, upward: bool = False) -> None:
        """One legend for all panels. `upward` lists the states as they are stacked."""
        order = slice(None, None, -1 if upward else 1)
        marks = [Patch(color=colour) for colour in self.colours]
        top_right = max(panels, key=lambda ax: tuple(np.round(ax.get_position().max, 6)[::-1]))
        legend(top_right, marks[order], self.names[order])


class Events(NamedTuple):
    """The events that are shown of some sequences."""

    code: np.ndarray
    step: np.ndarray
    row: np.ndarray  # the place of its sequence among those
    weight: np.ndarray


@dataclass(frozen=True)
class Sheet:
    """Sequences with all that was chosen about their picture."""

    data: Sequences
    key: Key
    groups: Strata | None
    entries: np.ndarray  # per sequence, its first step; in a panel, a late entrant's is above 0
    lengths: np.ndarray  # per sequence, the events that are shown
    n_steps: int
    axis: StepAxis

    @classmethod
    def of(
        cls, data: AnyData, by: Any, steps: int | None, states: Any, colours: Any, axis: Any
    ) -> Sheet:
        data = in_memory(data, "A plot of sequences")
        if not data.n_events:
            raise InputError("There are no events to draw.")
        filled = data.lengths > 0
        entries = data.steps[np.minimum(data.offsets[:-1], data.n_events - 1)]
        delays = entries - entries[filled].min()
        if steps is None and data.origin.step_names:
            steps = int((delays + data.lengths).max())
        elif steps is None:
            steps = min(int(np.quantile(delays + data.lengths, _SHOWN_WHOLE)) or 1, _MOST_STEPS)
        lengths = np.clip(whole_number("steps", steps, 1) - delays, 0, data.lengths)
        n_steps = int((entries + lengths)[lengths > 0].max())
        groups = None if by is None else strata(data, by)
        axis = StepAxis.of(axis, data.origin.step_names, n_steps)
        return cls(data, Key.of(data, states, colours), groups, entries, lengths, n_steps, axis)

    @property
    def weights(self) -> np.ndarray:
        return self.data.weights

    @property
    def is_weighted(self) -> bool:
        return self.data.weight is not None

    def events(self, rows: np.ndarray) -> Events:
        lengths = self.lengths[rows]
        index, _ = ranges(self.data.offsets[rows], lengths)
        row = np.repeat(np.arange(len(rows)), lengths)
        step = index + (self.entries - self.data.offsets[:-1])[rows][row]
        return Events(self.data.codes[index], step, row, self.weights[rows][row])

    def totals(self, events: Events, column: np.ndarray, n: int) -> np.ndarray:
        """The events' weights, as places in the legend × the `n` values of `column`."""
        keys = pack(self.key.places[events.code], column, n)
        return np.bincount(keys, events.weight, len(self.key.names) * n).reshape(-1, n)

    def grid(self, rows: np.ndarray) -> np.ndarray:
        """These sequences × steps of places in the legend, with NaN where there is no event."""
        events, grid = self.events(rows), np.full((len(rows), self.n_steps), np.nan)
        grid[events.row, events.step] = self.key.places[events.code]
        return grid

    def panels(self, ax: Any, size: tuple[float, float] = (7.5, 4.5)) -> list[Panel]:
        return titled_panels(self.data, self.groups, ax, size)

    def finished(self, panels: list[Panel], *, upward: bool = False) -> Axes:
        """The first panel, after drawing the legend."""
        self.key.draw([panel.ax for panel in panels], upward=upward)
        return panels[0].ax


class Panel(NamedTuple):
    ax: Axes
    rows: np.ndarray


def group_titles(groups: Strata) -> list[str]:
    if groups.name:
        return [f"{groups.name}: {label}" for label in groups.labels]
    return [f"group {label}" if label.isdecimal() else label for label in groups.labels]


def titled_panels(
    data: Sequences, groups: Strata | None, ax: Any, size: tuple[float, float] = (7.5, 4.5)
) -> list[Panel]:
    """For each group, its axes and its sequences. The title gives their number and their share."""
    if groups is None:
        return [Panel(panel_axes(1, ax, size)[0], np.arange(len(data)))]
    axes_of_groups = panel_axes(len(groups.labels), ax, size)
    panels = list(map(Panel, axes_of_groups, groups.members(), strict=True))
    for (own, rows), title in zip(panels, captions(group_titles(groups), 40), strict=True):
        share = data.weights[rows].sum() / (data.weights.sum() or 1)
        weighted = "" if data.weight is None else " weighted"
        n = np.count_nonzero(data.weights[rows])
        count = f"n = {n:,}" + f" (+{len(rows) - n:,} of weight 0)" * bool(n < len(rows))
        own.set_title(f"{title}\n{count}, {share:.0%}{weighted}", fontsize=10)
    return panels


def side_by_side(
    draw: Callable[..., Axes], channels: Mapping[str, Sequences], by: Any, **options: Any
) -> Axes:
    """A plot by group of several channels: a column with its legend for each, a row per group."""
    if len(channels) == 1:
        return draw(*channels.values(), by=by, **options)
    if given := [name for name in ("ax", "states", "colours") if options.get(name) is not None]:
        raise InputError(f"{given[0]} is for one channel. Name it: {listing(channels)}.")
    n = len(strata(next(iter(channels.values())), by).labels)
    _check_room(n)
    figure = new_figure((5.6 * len(channels), 2.3 * n + 0.6))
    parts, firsts = figure.subfigures(1, len(channels), squeeze=False)[0], []
    for part, name, data in zip(parts, captions(channels, 40), channels.values(), strict=True):
        part.suptitle(name, fontweight="bold")
        column = list(part.subplots(n, squeeze=False)[:, 0])
        firsts.append(draw(data, by=by, **{**options, "ax": column}))
        for own in column:
            own.spines[["top", "right"]].set_visible(False)
    return firsts[0]


def _check_room(n: int) -> None:
    if n > _MOST_PANELS:
        raise InputError(
            f"by makes {n:,} groups, and a plot has room for {_MOST_PANELS}. "
            "Put the values into classes."
        )


def _columns(n: int) -> int:
    return n if n <= 3 else math.ceil(math.sqrt(n))


def panel_axes(n: int, ax: Any, size: tuple[float, float] = (7.5, 4.5)) -> list[Axes]:
    """`n` axes in a grid: the user's own, in the place of their one, or in a new figure."""
    _check_room(n)
    if isinstance(ax, Iterable):
        if len(given := list(np.ravel(np.array(ax, object)))) < n:
            raise InputError(f"ax has {len(given)} axes for {counted(n, 'group')}.")
        return given[:n]
    if n == 1:
        return [axes(ax, size)]
    columns = _columns(n)
    rows = math.ceil(n / columns)
    whole = axes(ax, (4.4 * columns + 1.4, 3.1 * rows + 0.3))
    figure, place = whole.figure, whole.get_subplotspec()
    if place is None:
        raise InputError(f"Give ax as a subplot, or as a list of {n} axes.")
    whole.remove()
    cells = place.subgridspec(rows, columns)
    made = [figure.add_subplot(cells[divmod(number, columns)]) for number in range(n)]
    for own in made:
        own.spines[["top", "right"]].set_visible(False)
    return made
