"""The commands `seqmine rules`, `paying-rules` and `rule-changes`."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

import seqmine as sm
import seqmine_rules
from seqmine.cli import (
    Json,
    Output,
    Plot,
    Top,
    draw,
    emit,
    option_group,
    read_mapping,
    reads_data,
    say,
    show_table,
    tabulate,
)
from seqmine.errors import InputError
from seqmine_rules.settings import CANDIDATES, MAX_RULES, MAX_RULES_PER_WINDOW
lazy from seqmine_rules.posts import reading_options, tags_of

MOST_DRAWN = 50


def _of_baskets(text: str, metavar: str | None = None) -> Any:
    return Option(help=text, metavar=metavar, rich_help_panel="Baskets")


MinCount = Annotated[int | None, Option(min=1, help="The least support, as a number of baskets.")]
MinFraction = Annotated[float | None, Option(help="The least support, as a share from 0 to 1.")]
MinConfidence = Annotated[float, Option(help="The least confidence, from 0 to 1.")]
MaxRules = Annotated[int, Option(min=1, help="Stop with an error past this many rules.")]
Window = Annotated[
    str | None,
    Option(metavar="LENGTH", help="month, week, day, 2w, 6h, '500 baskets', or a number."),
]
Similarity = Annotated[float, Option(help="The share of items that similar sides have in common.")]
Per = Annotated[
    Literal["id", "time", "event"] | None,
    _of_baskets("A basket is all items of an id, those of an id at one time, or an event."),
]
Quantity = Annotated[str | None, _of_baskets("Says how many were bought, or none.", "COLUMN")]
Returns = Annotated[
    Literal["drop", "net"],
    _of_baskets("Leave negative quantities out, or also set them against earlier purchases."),
]
Hashtags = Annotated[
    str | None, _of_baskets("Make a basket of the hashtags in each row of this text.", "COLUMN")
]


def _limits(
    min_count: MinCount = None,
    min_fraction: MinFraction = None,
    min_confidence: MinConfidence = 0.5,
    max_length: Annotated[
        int | None, Option(min=2, help="The most items on both sides together.")
    ] = None,
) -> dict[str, Any]:
    return dict(locals())


def reads_baskets(command: Callable[..., None]) -> Callable[..., None]:
    """As `reads_data`, but it keeps baskets without a customer, and reads posts for --hashtags."""
    reading = reads_data(command, anonymous=True)

    @wraps(reading)
    def run(data: str, **given: Any) -> None:
        if given.get("hashtags") is not None:
            usual = reading_options(given["hashtags"])
            given |= {name: given[name] or value for name, value in usual.items()}
        reading(data, **given)

    return run


def baskets_of(data: sm.Sequences, hashtags: str | None, **options: Any) -> seqmine_rules.Baskets:
    return seqmine_rules.baskets(data, **options) if hashtags is None else tags_of(data)


@reads_baskets
@option_group("limits", _limits)
def rules(
    data: sm.Sequences,
    *,
    limits: dict[str, Any],
    max_rules: MaxRules = MAX_RULES,
    per: Per = None,
    quantity: Quantity = None,
    returns: Returns = "drop",
    hashtags: Hashtags = None,
    top: Top = 20,
    plot: Plot = None,
    output: Output = None,
    json: Json = False,
) -> None:
    """List association rules: baskets that hold these items also hold those."""
    baskets = baskets_of(data, hashtags, per=per, quantity=quantity, returns=returns)
    found = seqmine_rules.rules(baskets, max_rules=max_rules, **limits)
    draw(plot, lambda: found.plot(min(top, MOST_DRAWN)))
    extra = {"n_baskets": len(baskets), "min_count": found.min_count}
    _emit(found, found.notes, json=json, extra=extra, top=top, output=output)


def _emit(result: sm.runtime.Tabular, notes: tuple[str, ...], **options: Any) -> None:
    emit(result.table(), summary=result.summary(), notes=notes, **options)


@reads_baskets
@option_group("limits", _limits)
def paying_rules(
    data: sm.Sequences,
    *,
    min_utility: Annotated[float, Option(help="What a rule should bring in a window.")],
    min_probability: Annotated[float, Option(help="How surely it must do so, from 0.5.")] = 0.8,
    window: Window = None,
    horizon: Annotated[int | None, Option(min=2, help="Use only this many last windows.")] = None,
    keep_partial: Annotated[
        bool, Option("--keep-partial", help="Use a first or last window that is barely covered.")
    ] = False,
    limits: dict[str, Any],
    candidates: Annotated[int, Option(min=1, help="How many itemsets to try.")] = CANDIDATES,
    max_rules: MaxRules = MAX_RULES,
    price: Annotated[
        str | None, _of_baskets("Has the price or the profit of one item.", "COLUMN")
    ] = None,
    price_list: Annotated[
        Path | None, _of_baskets("A table with the columns item and price.", "FILE")
    ] = None,
    per: Per = None,
    quantity: Quantity = None,
    returns: Returns = "net",
    top: Top = 10,
    plot: Plot = None,
    output: Output = None,
    json: Json = False,
) -> None:
    """List the rules that pay in window after window, beside those that are just frequent."""
    if price and price_list:
        raise InputError("Give either --price or --price-list.")
    prices: Any = read_mapping(price_list, "item", "price") if price_list else price or True
    with sm.runtime.protecting([price_list] if price_list else []):
        found = seqmine_rules.paying(
            seqmine_rules.baskets(data, per=per, price=prices, quantity=quantity, returns=returns),
            min_utility,
            window=window,
            horizon=horizon,
            keep_partial=keep_partial,
            min_probability=min_probability,
            candidates=candidates,
            max_rules=max_rules,
            **limits,
        )
        draw(plot, lambda: found.plot(min(2 * top, MOST_DRAWN)))
        tabulate(output, found.table)
    if json:
        extra = {name: getattr(found, name) for name in ("windows", "min_count", "searched_count")}
        _emit(found, found.notes, json=True, extra=extra)
    else:
        _show_beside(found, top)


def _show_beside(found: seqmine_rules.PayingRules, top: int) -> None:
    say(found.summary(), style="bold")
    leading = found.leading().drop("consistent", "frequent", "sd_utility")
    for title, table in (
        ("Consistent rules, without those that repeat them", leading),
        ("What plain frequency returns", found.table("frequent", distinct=True).drop("frequent")),
    ):
        if table.height:
            say(f"\n{title}", style="bold")
            show_table(table.drop("lift", "windows_cleared"), top=top)
    say("\n" + "\n".join(found.notes))


@reads_baskets
@option_group("limits", _limits)
def rule_changes(
    data: sm.Sequences,
    *,
    window: Window = None,
    limits: dict[str, Any],
    antecedent_similarity: Similarity = 0.5,
    consequent_similarity: Similarity = 0.5,
    max_rules: MaxRules = MAX_RULES_PER_WINDOW,
    trace: Annotated[
        str | None, Option(metavar="RULE", help="Trace one rule, written as 'a, b => c'.")
    ] = None,
    follow: Annotated[bool, Option(help="Let a trace follow what the rule turns into.")] = True,
    per: Per = None,
    quantity: Quantity = None,
    returns: Returns = "drop",
    hashtags: Hashtags = None,
    picture: Annotated[
        Literal["timeline", "counts"], Option(help="What --plot draws, without --trace.")
    ] = "timeline",
    top: Top = 20,
    plot: Plot = None,
    output: Output = None,
    json: Json = False,
) -> None:
    """Class each window's rules as new, emerging, unexpected or dead (TRCM)."""
    sides = None if trace is None else _sides(trace)
    found = seqmine_rules.changes(
        baskets_of(data, hashtags, per=per, quantity=quantity, returns=returns),
        window=window,
        antecedent_similarity=antecedent_similarity,
        consequent_similarity=consequent_similarity,
        max_rules=max_rules,
        **limits,
    )
    if sides is not None:
        traced = found.trace(*sides, follow=follow)
        draw(plot, traced.plot)
        _emit(traced, found.notes, json=json, output=output)
        return
    drawn = min(top, MOST_DRAWN)
    draw(plot, found.plot_counts if picture == "counts" else lambda: found.plot(drawn))
    if json:
        extra = {"counts": found.counts().to_dicts()}
        _emit(found, found.notes, json=True, extra=extra, output=output)
    else:
        _show_changes(found, top, output)


def _sides(rule: str) -> tuple[list[str], list[str]]:
    sides = rule.replace("⇒", "=>").split("=>")
    items = [[item.strip() for item in side.strip().strip("{}").split(",")] for side in sides]
    if len(items) != 2 or not all(map(all, items)):
        raise InputError(f"Write the rule to trace as 'a, b => c', not {rule!r}.")
    return items[0], items[1]


def _show_changes(found: seqmine_rules.Changes, top: int, output: Path | None) -> None:
    table = found.table()
    emit(found.counts(), json=False, summary=found.summary())
    tabulate(output, lambda: table)
    news = table.filter(table["change"] != "emerging", table["window"] != found.windows[0])
    if news.height:
        say("\nThe latest changes", style="bold")
        shown = news.drop("lift", "antecedent_similarity", "consequent_similarity")
        order = news["window"].rle_id()
        show_table(shown.sort(order, "support", descending=True, nulls_last=True), top=top)
    say("\n" + "\n".join(found.notes))
