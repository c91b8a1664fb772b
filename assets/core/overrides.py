"""The planner's own word on a forecast, an order or a stop, and the dates on which each holds."""

from datetime import date

import numpy as np
import polars as pl

from restock.assets.common.errors import InputError
from restock.assets.common.keys import KEY, join_attributes, join_quantities, numbered
from restock.assets.common.step import step
from restock.models.numerics.arrays import Array, Floats


@step(publish=True)
def series_overrides(
    overrides_as_of: pl.DataFrame, items: pl.DataFrame, series: pl.DataFrame
) -> pl.DataFrame:
    """Each override by series, and a stop for each discontinued item. Of two that overlap, the later start holds."""
    faults = {
        "has no value. Give the units": (pl.col("kind") != "stop") & pl.col("value").is_null(),
        "has its to_date before its from_date. Swap them": pl.col("to_date") < pl.col("from_date"),
        "is given twice from the same date, with different values. Keep one": (pl.col("kind") != "stop")
        & (pl.col("value").n_unique().over(*KEY, "kind", "from_date") > 1),
    }
    for fault, test in faults.items():
        for kind, item in overrides_as_of.filter(test).select("kind", "item").head(1).rows():
            raise InputError(f"overrides: the {kind} override of item {item!r} {fault}.")
    given, stop = overrides_as_of, pl.col("kind") == "stop"
    rows = [
        join_attributes(series, given.filter(stop)).drop("general"),
        join_quantities(series, given.filter(~stop), "overrides"),
    ]
    return (
        pl.concat([*rows, _discontinued(items, series)], how="diagonal")
        .drop("item")
        .join(numbered(series), on="row")
        .select("row", *KEY, "kind", "value", "from_date", "to_date", "note")
        .sort("row", "kind", "from_date", "to_date", "value", "note")
    )


def _discontinued(items: pl.DataFrame, series: pl.DataFrame) -> pl.DataFrame:
    """An item that is discontinued everywhere still goes from a warehouse to its stores, so that it sells out."""
    said = items.select(*KEY, "status", "discontinued_on").filter(
        pl.any_horizontal(pl.col("status", "discontinued_on").is_not_null())
    )
    rows = (
        join_attributes(series, said).sort("general", "status", "discontinued_on").unique("row", keep="first")
    )
    moved = pl.lit(series["route"]).gather(pl.col("row")) == "transfer"
    ended = (pl.col("status") == "discontinued") | pl.col("discontinued_on").is_not_null()
    return rows.filter(ended, ~(moved & pl.col("general"))).select(
        "row", kind=pl.lit("stop"), from_date="discontinued_on", note=pl.lit("Discontinued")
    )


def overlaps(first: date | pl.Expr, last: date | pl.Expr) -> pl.Expr:
    """Whether an override holds on any day from `first` to `last`. A blank date leaves that end open."""
    return (pl.col("from_date") <= last).fill_null(True) & (pl.col("to_date") >= first).fill_null(True)


def by_period(series_overrides: pl.DataFrame, kind: str, count: int, starts: Array) -> Floats:
    """(series, period): the value that holds on any day of the periods between `starts`, or NaN."""
    periods = pl.DataFrame({"first": starts[:-1], "last": starts[1:] - 1}).with_row_index("step")
    cells = (
        series_overrides.filter(pl.col("kind") == kind)
        .join(periods, how="cross", maintain_order="left_right")
        .filter(overlaps(pl.col("first"), pl.col("last")))
        .unique(["row", "step"], keep="last")
    )
    values = np.full((count, periods.height), np.nan)
    values[cells["row"].to_numpy(), cells["step"].to_numpy()] = cells["value"].fill_null(0).to_numpy()
    return values
