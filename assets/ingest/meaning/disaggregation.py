"""Splits long totals into weeks or months that add up to them, and vary as much as the totals imply.

An even split would hide most of the variation, and safety stock would be too low. Demand is taken to be a gamma
process, whose periods, given their total, have Dirichlet shares. The draws depend on item, location and date alone.
"""

from datetime import date

import numpy as np
import polars as pl

from restock.assets.ingest.parsing.parts import SERIES, Part
from restock.assets.ingest.parsing.sql import millionths, stacked
from restock.models.numerics.arrays import Floats, Ints, ratio
from restock.models.numerics.periods import Period

_LEAST_SHAPE = 0.02
"""Below this, gamma draws underflow. At it, one period has nearly all of its total anyway."""


def disaggregate(group: list[Part], bounds: list[date], period: Period) -> None:
    """Replaces the rows of files of totals, each of which runs from one of `bounds` to the next."""
    db, indices = group[0].db, period.index(bounds)
    lengths = np.diff(indices)
    calendar = pl.DataFrame({"first": bounds[:-1], "next": bounds[1:], "length": lengths}).with_row_index(
        "total"
    )
    db.register("long_totals", calendar)
    # A total that could not be read is unknown throughout.
    lines = [f"SELECT item, location, date, quantity, price, origin FROM {part.rows}" for part in group]
    lines += [
        f"SELECT item, location, date, NULL, NULL, origin FROM {part.rejects} WHERE item NOTNULL AND quantity IS NULL"
        for part in group
    ]
    step = "INTERVAL 1 MONTH" if period.name == "month" else "INTERVAL 7 DAY"
    rows = db.sql(
        f"""SELECT *, md5_number_lower(concat_ws('/', item, location, date)) / 2 ** 64 AS draw FROM (
            SELECT * EXCLUDE (first), (first + {step} * unnest(range(length)))::DATE AS date FROM (
                SELECT item, location, total, first, length, min(origin) AS origin,
                    dense_rank() OVER (ORDER BY item, location) - 1 AS series,
                    sum({millionths("quantity")}) / 1e6 AS quantity,
                    sum(quantity * price) / nullif(sum(quantity) FILTER (price NOTNULL), 0) AS price
                FROM {stacked(db, lines)} JOIN long_totals ON date >= first AND date < next
                GROUP BY item, location, total, first, length))
        ORDER BY series, date"""
    ).pl()
    if rows.height:
        rows = rows.with_columns(quantity=_split(rows, lengths, period))
    db.register("split_totals", rows.select(*SERIES, "date", "quantity", "price", "origin"))
    fullest = max(group, key=lambda part: part.used)
    for part in group:
        part.rebuild(f"SELECT 0 AS id, * FROM split_totals WHERE {part is fullest}")
        part.spacing, part.totals = period.name, tuple(bounds)


def _split(rows: pl.DataFrame, lengths: Ints, period: Period) -> pl.Series:
    """Each period's part of its total. Where a series' totals are whole numbers, so are the parts."""
    from scipy.special import gammaincinv  # slow to import, and most firms have no long totals

    series, total, quantity = (rows[name].to_numpy() for name in ("series", "total", "quantity"))
    totals = np.zeros((series.max() + 1, len(lengths)))
    totals[series, total] = quantity
    shape = ratio(quantity / lengths[total], dispersion(totals, lengths, period)[series], 0)
    weight, varied = np.ones(rows.height), (shape > 0) & (shape < 1e6)
    weight[varied] = gammaincinv(
        shape[varied].clip(_LEAST_SHAPE), rows["draw"].to_numpy()[varied].clip(1e-4, 1 - 1e-4)
    )
    within = ("series", "total")
    so_far = pl.col("quantity") * (pl.col("weight").cum_sum() / pl.col("weight").sum()).over(within)
    whole = (pl.col("quantity") % 1 == 0).all().over("series")
    rounded = rows.with_columns(weight=weight).with_columns(
        so_far=pl.when(whole).then(so_far.round()).otherwise(so_far.round(6))
    )
    return (
        rounded.select(pl.col("so_far") - pl.col("so_far").shift(fill_value=0).over(within))
        .to_series()
        .round(6)
    )


def dispersion(totals: Floats, lengths: Ints, period: Period) -> Floats:
    """Each series' variance over mean in one period, from the changes between its totals (series, total).

    Changes from a year before are used where they are far smaller, as the season is then not mistaken for noise.
    """
    # The last total may not have ended, and zeros before the first sale are no demand.
    rates = np.where(np.nancumsum(totals, 1) > 0, totals / lengths, np.nan)[:, :-1]
    lengths = lengths[:-1]

    def at_lag(lag: int) -> tuple[Floats, Ints]:
        now, before = rates[:, lag:], rates[:, :-lag]
        variance = (now - before) ** 2 / (1 / lengths[lag:] + 1 / lengths[:-lag])
        return ratio(np.nansum(variance, 1), np.nansum(now + before, 1) / 2, 0), np.isfinite(variance).sum(1)

    if len(lengths) < 2:
        return np.zeros(len(totals))
    (successive, _), (yearly, pairs) = at_lag(1), at_lag(max(1, round(period.per_year / lengths.mean())))
    return np.where((pairs >= 3) & (2 * yearly < successive), yearly, successive)
