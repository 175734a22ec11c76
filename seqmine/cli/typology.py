from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

import seqmine as sm
from seqmine.cli import (
    PICTURE,
    TABLE,
    Json,
    Output,
    Plot,
    Report,
    Seed,
    Writes,
    draw,
    emit,
    publish,
    reads_data,
    tabulate,
    write,
)
from seqmine.cli.covariate_options import Categorical, Covariate, Effects, PlotEffects
from seqmine.cli.distance_options import distance_options
from seqmine.cli.style_options import style_options
lazy from seqmine.typology.plots import PANELS, panels


@reads_data
@distance_options
@style_options
def command(
    data: sm.Sequences,
    distance: dict[str, Any],
    style: dict[str, Any],
    n_types: Annotated[
        list[int] | None,
        Option(
            min=2, help="How many types. Of several, or else of 2 to 8, the silhouette chooses."
        ),
    ] = None,
    algorithm: Annotated[
        Literal["pam", "ward", "ward2"],
        Option(help="Around medoids, or by Ward's method as in R's ward.D or ward.D2."),
    ] = "pam",
    sample_size: Annotated[
        int | None, Option(min=3, help="The most sequences to cluster; 10,000 by default.")
    ] = None,
    covariate: Covariate = None,
    categorical: Categorical = None,
    discrepancy: Annotated[
        bool, Option("--discrepancy", help="Also test each attribute on the distances themselves.")
    ] = False,
    labels: Annotated[
        Path | None, TABLE, Option(help="Write each sequence's type to a table file.")
    ] = None,
    effects: Effects = None,
    save: Annotated[Path | None, Writes(), Option(help="Write the types to a JSON file.")] = None,
    load: Annotated[
        Path | None, Option(help="Assign the sequences to these saved types, and fit none.")
    ] = None,
    report: Report = None,
    plot: Plot = None,
    plot_kind: Annotated[
        Literal["distribution", "frequency", "modal", "medoids", "representatives", "quality"],
        Option(help="What --plot draws."),
    ] = "distribution",
    plot_index: Annotated[
        Path | None, PICTURE, Option(help="Draw each type's sequences to a file.")
    ] = None,
    plot_effects: PlotEffects = None,
    seed: Seed = 0,
    output: Output = None,
    json: Json = False,
) -> None:
    """Sort sequences into types, check them, and say who is in which."""
    if load is not None and plot_kind not in PANELS:
        raise sm.InputError(f"--plot-kind {plot_kind} belongs to a fit, and not to --load.")
    if data.origin.channels and style.keys() & {"states", "colours"}:
        raise sm.InputError("--state-order and --colour are for types of one channel.")
    if categorical:
        data = sm.typology.as_categories(data, categorical)
    if load is None:
        found: Any = sm.typology.fit(
            data,
            n_types or None,
            algorithm=algorithm,
            sample_size=sample_size,
            seed=seed,
            **distance,
        )
    elif n_types or sample_size or algorithm != "pam" or distance != {"method": "om"}:
        raise sm.InputError("Saved types have their number and their distances. Give --load alone.")
    else:
        found = _for_channels(_loaded(load), data)
    assigned = found.assign(data)
    by = assigned["type"]
    if by.n_unique() > 1:
        who = sm.typology.covariates(data, by, covariate or None, seed=seed)
    else:  # New sequences may all be of one type.
        who = sm.typology.Covariates.none()

    with sm.runtime.protecting([load] if load else []):
        write(save, found.save)
        if load is None:
            publish(report, lambda path: found.report(path, covariate or None))
        else:
            publish(report, lambda path: found.counting(data, by.to_numpy()).report(path))
        tabulate(labels, lambda: assigned)
        tabulate(effects, who.table)
        channels = found.channels_of(data)
        if plot_kind in PANELS:
            draw(plot, lambda: panels(plot_kind, channels, by, **style))
        else:
            draw(plot, lambda: found.plot(plot_kind, **({} if plot_kind == "quality" else style)))
        draw(plot_index, lambda: panels("index", channels, by, **style))
        draw(plot_effects, who.plot)
        table, summary, notes, extra = _assigned(found, data, by) if load else _fitted(found)
        extra["covariates"] = who.table().to_dicts()
        if who.attributes:
            notes += ["", who.summary(), *who.sentences()]
        asides = who.notes()
        if discrepancy:
            apart = sm.typology.discrepancy(
                data, covariate or None, measure=found.measure, seed=seed
            )
            notes += ["", apart.summary(), *apart.sentences()[1:]]
            extra["discrepancy"] = apart.table().to_dicts()
            asides += [f"Discrepancy: {note}" for note in apart.notes() if note not in asides]
        notes += ["", *(found.notes() if load is None else []), *asides]
        emit(
            table,
            json=json,
            summary=summary,
            notes=filter(None, notes) if json else "\n".join(notes).strip().splitlines(),
            extra=extra,
            shown=table.drop("sentence", strict=False),
            output=output,
        )


def _loaded(path: Path) -> sm.typology.Medoids:
    found = sm.load(path)
    if not isinstance(found, sm.typology.Medoids):
        raise sm.InputError(f"{path} holds no types. Name a file that typology --save wrote.")
    return found


def _for_channels(found: sm.typology.Medoids, data: sm.Sequences) -> sm.typology.Medoids:
    """A channel is named after its file, and new sequences come in files of other names."""
    first, *further = found.measure.channels
    saved, given = [str(channel.attribute) for channel in further], data.origin.channels
    if set(given) <= set(saved) <= set(data.attributes):
        return found
    if len(given) != len(saved):
        names = ", ".join(map(repr, saved)) or "none"
        raise sm.InputError(
            f"Give --channel once for each further channel of the saved types, in order: {names}."
        )
    renamed = (replace(one, attribute=name) for one, name in zip(further, given, strict=True))
    return replace(found, measure=replace(found.measure, channels=(first, *renamed)))


def _fitted(found: sm.typology.Typology) -> tuple[Any, str, list[str], dict[str, Any]]:
    """The table, the summary, the sentences and the further keys of the JSON object."""
    table, sharpness, quality = found.table(), found.sharpness(), found.quality()
    notes = [*table["sentence"], "", *found.cautions(), sharpness.summary()]
    if quality.height > 1:
        pairs = quality.select("n_types", "silhouette").rows()
        notes.append(
            f"Silhouettes by number of types: {', '.join(f'{n}: {s:.2f}' for n, s in pairs)}."
        )
    figures = ("silhouette", "drawn", "n_sequences", "p_value", "verdict")
    extra: dict[str, Any] = {"n_types": found.n_types, "silhouette": found.silhouette}
    extra |= {"total": found.total, "quality": quality.to_dicts()}
    extra["sharpness"] = {name: getattr(sharpness, name) for name in figures}
    return table, found.summary(), notes, extra


def _assigned(
    found: sm.typology.Medoids, data: sm.Sequences, by: Any
) -> tuple[Any, str, list[str], dict[str, Any]]:
    """The same for saved types, with the counts and shares of these sequences."""
    here = found.counting(data, by.to_numpy())
    return here.table(), f"Assigned to saved types: {here.summary()}", [], {"n_types": here.n_types}
