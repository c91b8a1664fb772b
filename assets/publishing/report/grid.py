"""A frame as the page's script reads it: one table that can be searched, sorted and paged."""

from typing import Any

import polars as pl

from restock.assets.common.keys import KEY

Tables = dict[str, pl.DataFrame]
Grid = dict[str, Any]


def grid(frame: pl.DataFrame, columns: dict[str, str], most: int | None = None, lean: bool = False) -> Grid:
    """`columns` gives each one's "Heading" or "Heading|kind", where report.js knows the kinds.

    Only the first `most` rows are kept. Blank columns are left out, and with `lean` those of zeros too.
    """
    shown = frame.head(frame.height if most is None else most).select(*columns)
    shown = shown.with_columns(pl.selectors.float().cast(pl.Float64).fill_nan(None).round(4))
    shown = shown.with_columns(pl.selectors.date().cast(pl.String))
    kept = [
        column
        for column in shown
        if column.null_count() < len(column)
        and not (lean and column.dtype.is_numeric() and not column.abs().sum())
    ]
    heads = []
    for column in kept:
        label, _, kind = columns[column.name].partition("|")
        heads.append({"key": column.name, "label": label, "kind": kind or "text"})
    return {"columns": heads, "rows": pl.DataFrame(kept).rows(), "total": frame.height}


def beside(left: pl.DataFrame, right: pl.DataFrame, *columns: str) -> pl.DataFrame:
    """`left` with these columns of each row's series."""
    return left.join(
        right.select(*KEY, *columns), on=KEY, how="left", nulls_equal=True, maintain_order="left"
    )
