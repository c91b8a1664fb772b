"""Matching the rows of any table to the series that they speak of."""

import hashlib
from collections.abc import Iterable
from datetime import date
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from restock.assets.common.errors import InputError
from restock.models.numerics.arrays import Array, Floats, Ints
from restock.models.numerics.periods import Period

KEY = ["item", "location"]


class Calendar(NamedTuple):
    period: Period
    first_date: date
    plan_date: date

    @classmethod
    def of(cls, timeline: pl.DataFrame) -> "Calendar":
        row = timeline.row(0, named=True)
        return cls(Period(row["period"], row["week_start"]), row["first_date"], row["plan_date"])

    def row(self) -> dict[str, object]:
        period = {"period": self.period.name, "week_start": self.period.week_start}
        return period | {"first_date": self.first_date, "plan_date": self.plan_date}

    @property
    def periods(self) -> int:
        return int(self.period.index(self.plan_date) - self.period.index(self.first_date))


def hashes(texts: Iterable[str | None]) -> Ints:
    """Positive numbers that are the same on every machine, and 0 for a blank."""
    texts = list(texts)
    digests = {t: int.from_bytes(hashlib.sha256(t.encode()).digest()[:7]) + 1 if t else 0 for t in set(texts)}
    return np.array([digests[text] for text in texts], np.int64)


def series_ids(series: pl.DataFrame) -> Ints:
    return hashes(f"{item}\0{location}" for item, location in series.select(KEY).iter_rows())


def numbered(series: pl.DataFrame) -> pl.DataFrame:
    return series.select(KEY).with_row_index("row")


def join_attributes(series: pl.DataFrame, table: pl.DataFrame) -> pl.DataFrame:
    """`table` with each series' `row`. One without a location applies to all, and has `general` set."""
    rows, general = numbered(series), pl.col("location").is_null()
    everywhere = table.filter(general).drop("location").join(rows.drop("location"), on="item")
    if series["location"].is_null().all():
        # Demand that names no location takes whatever is said of the item.
        here = table.filter(~general).drop("location").join(rows.drop("location"), on="item")
    else:
        here = table.join(rows, on=KEY).drop("location")
    return pl.concat([here.with_columns(general=False), everywhere.with_columns(general=True)])


def join_quantities(series: pl.DataFrame, table: pl.DataFrame, name: str) -> pl.DataFrame:
    """The same for quantities, which must not be counted at several locations."""
    found = join_attributes(series, table.with_row_index("line"))
    if (spread := found.filter(pl.col("line").is_duplicated())).height:
        raise InputError(
            f"{name} gives no location for item {spread['item'].min()!r}, which is sold at several. "
            f"Add a location column to {name}."
        )
    return found.sort("line").drop("line", "general")


def per_series(rows: pl.DataFrame, count: int, value: pl.Expr, otherwise: Any = 0.0) -> pl.Series:
    """An aggregate of `rows` for each of `count` series."""
    totals = rows.group_by("row").agg(value.alias("value"))
    every = pl.DataFrame({"row": pl.arange(count, dtype=pl.UInt32, eager=True)})
    found = every.join(totals, on="row", how="left", maintain_order="left")["value"]
    return found if otherwise is None else found.fill_null(otherwise)


def stated(keys: pl.DataFrame, items: pl.DataFrame, name: str) -> pl.Series:
    """What `items` says in one column for each row of `keys`."""
    rows = join_attributes(keys, items.drop_nulls(name).select(*KEY, name)).sort("general", name)
    return per_series(rows, keys.height, pl.first(name), None).alias(name)


def with_rows(table: pl.DataFrame, item_terms: pl.DataFrame) -> pl.DataFrame:
    return table.join(numbered(item_terms), on=KEY, nulls_equal=True, maintain_order="left")


def of_row(by_series: pl.Series | Array) -> pl.Expr:
    """For a table that comes `with_rows`, the value of each row's series."""
    return pl.lit(pl.Series(by_series)).gather(pl.col("row"))


def periods_until(dates: pl.Series, calendar: Calendar) -> Floats:
    position = calendar.period.position
    return np.asarray((position(dates.to_numpy()) - position(calendar.plan_date)).round(9))
