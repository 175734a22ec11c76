"""What a description says of an attribute, in a form that adds up over partitions."""

from typing import NamedTuple

import polars as pl

from seqmine.data.columns import plain
from seqmine.data.shortening import shortened

# Of an attribute in partitions, no more distinct values than this are brought together.
MOST_VALUES = 10_000


class Profile(NamedTuple):
    """An attribute's values."""

    size: int
    missing: int
    extremes: pl.Series  # the least and the greatest number or time
    values: pl.DataFrame | None  # the distinct ones, with counts for text; None if too many

    @staticmethod
    def of(column: pl.Series, max_values: float) -> Profile:
        given = plain(column.drop_nulls().alias("value"))
        ordered = _is_ordered(given)
        values = (
            given.unique().to_frame() if ordered else given.value_counts().cast({"count": pl.Int64})
        )
        extremes = extremes_of(values["value"] if ordered else given.clear())
        return Profile(len(column), column.null_count(), extremes, _up_to(values, max_values))

    @staticmethod
    def total(several: tuple[Profile, ...]) -> Profile:
        sizes, missing, extremes, tables = zip(*several, strict=True)
        values = None
        if all(table is not None for table in tables):
            summed = pl.concat(tables).group_by("value").agg(pl.all().sum())
            values = _up_to(summed, MOST_VALUES)
        return Profile(sum(sizes), sum(missing), extremes_of(pl.concat(extremes)), values)

    def row(self) -> tuple[str, int | None, float, str]:
        """The type, the number of distinct values, the share of missing ones, and a few values."""
        dtype, values = self.extremes.dtype, self.values
        if _is_ordered(self.extremes):
            kind = "number" if dtype.is_numeric() else "time"
            shown = " to ".join(_short(self.extremes))
        else:
            kind, shown = "flag" if dtype == pl.Boolean else "text", "…"
            if values is not None:
                commonest = values.top_k(3, by=["count", "value"], reverse=[False, True])
                ranked = commonest.sort("count", "value", descending=[True, False])["value"]
                shown = ", ".join(_short(ranked)) + (", …" if values.height > 3 else "")
        distinct = None if values is None else values.height
        return kind, distinct, self.missing / max(self.size, 1), shown


def _is_ordered(column: pl.Series) -> bool:
    return column.dtype.is_numeric() or column.dtype.is_temporal()


def extremes_of(column: pl.Series) -> pl.Series:
    if column.is_empty():
        return column
    return column.gather([column.arg_min() or 0, column.arg_max() or 0])


def _up_to(values: pl.DataFrame, most: float) -> pl.DataFrame | None:
    return values if values.height <= most else None


def _short(values: pl.Series) -> list[str]:
    return shortened((f"{x:.6g}" if isinstance(x, float) else x for x in values), 32)
