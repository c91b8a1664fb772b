"""From the input tables to the panel that models see."""

from typing import Any

import numpy as np
import polars as pl

from restock.assets.errors import InputError
from restock.assets.inputs.schemas import TABLES
from restock.assets.keys import KEY, Calendar, describing, hashes, numbered, per_series
from restock.assets.step import step
from restock.models.arrays import Array, Ints
from restock.models.panel import Panel
from restock.models.tournament.contest import cut_off

SHORTEST = 12
"""A shorter history is padded with periods before launch, so that every backtest window exists."""
FURTHEST = 400
"""Periods of future prices and events that are kept."""
SLICE = 1 << 21


@step("series")
def series(demand: pl.LazyFrame, items: pl.DataFrame) -> pl.DataFrame:
    """The items and locations that are planned, with their attributes and what replaces them."""
    keys = demand.select(KEY).unique().collect(engine="streaming")
    heirs = items.filter(pl.col("replaces").is_not_null()).select("location", heir="item", item="replaces")
    if (split := heirs.filter(pl.struct(KEY).is_duplicated())).height:
        raise InputError(
            f"Several items replace {split['item'][0]!r}. Name it under `replaces` for one only."
        )
    keys = keys.with_columns(replaced_by=pl.lit(None, pl.String), final="item")
    for _ in range(heirs.height + 1):
        latest = keys.select("location", item="final")
        heir = per_series(describing(latest, heirs).sort("general"), keys.height, pl.first("heir"), None)
        if heir.is_null().all():
            break
        keys = keys.with_columns(
            replaced_by=pl.coalesce(heir, "replaced_by"), final=pl.coalesce(heir, "final")
        )
    else:
        names = ", ".join(sorted(set(heir.drop_nulls())))
        raise InputError(
            f"The `replaces` column of items goes round in a circle, through {names}. Clear one."
        )
    successors = keys.select(item="final", location="location").join(
        keys, on=KEY, how="anti", nulls_equal=True
    )
    keys = pl.concat([keys.drop("final"), successors.unique()], how="diagonal").sort(KEY)
    declared = {column.name for column in TABLES["items"].columns}
    rows = describing(keys, items).sort("general", maintain_order=True)
    return keys.with_columns(
        per_series(rows, keys.height, pl.col(name).drop_nulls().first(), None).alias(f"attribute {name}")
        for name in items.columns
        if name not in declared
    )


@step("series")
def panel(
    series: pl.DataFrame,
    demand: pl.LazyFrame,
    stockouts: pl.DataFrame,
    prices: pl.DataFrame,
    events: pl.DataFrame,
    timeline: pl.DataFrame,
) -> Panel:
    """Every series on one calendar, cleaned, with its prices and events."""
    period, first_date, plan_date = Calendar.of(timeline)
    start, end = int(period.index(first_date)), int(period.index(plan_date))
    first = min(start, end - SHORTEST)

    def columns(rows: pl.DataFrame) -> Ints:
        return period.index(rows["date"].to_numpy()) - first

    sales, rows = np.zeros((series.height, end - first), np.float32), numbered(series)
    whole_periods = demand.filter(pl.col("date").is_between(first_date, period.start(end).item(), "left"))
    for part in whole_periods.select(*KEY, "date", "quantity").collect_batches(chunk_size=SLICE):
        cells = part.join(rows, on=KEY, nulls_equal=True)
        sales[cells["row"].to_numpy(), columns(cells)] = cells["quantity"].to_numpy()
    sales[:, : start - first] = np.nan
    out = _count(describing(series, stockouts), columns, sales.shape) > 0
    heirs = rows.with_columns(item=series["replaced_by"]).join(rows, on=KEY, nulls_equal=True).sort("row")
    old, new = heirs["row"].to_numpy(), heirs["row_right"].to_numpy()
    np.add.at(sales, new, np.nan_to_num(sales[old]))
    # Until it is launched, a successor is out of stock when the item that it replaces is.
    np.logical_or.at(out, new, out[old] & (sales[new] == 0))
    sales[old] = 0

    dated = np.concatenate([columns(prices), columns(events), [end - first]])
    shape = (series.height, min(dated.max() + 2, end - first + FURTHEST))
    attributes = [series[name] for name in series.columns if name.startswith("attribute ")]
    return Panel.of(
        sales,
        period,
        first,
        out,
        ids=hashes(f"{item}\0{location}" for item, location in series.select(KEY).iter_rows()),
        labels=np.stack([hashes(column) for column in (series["item"], series["location"], *attributes)], 1),
        price=_prices(describing(series, prices), columns, shape),
        **_events(series, events, columns, shape),
    )


def _count(rows: pl.DataFrame, columns: Any, shape: tuple[int, ...]) -> Array:
    counts, at = np.zeros(shape, np.uint8), columns(rows)
    inside = (at >= 0) & (at < shape[1])
    np.add.at(counts, (rows["row"].to_numpy()[inside], at[inside]), 1)
    return counts


def _prices(rows: pl.DataFrame, columns: Any, shape: tuple[int, int]) -> Array:
    """Each price holds until the next. A location's own prices outrank the item's general ones."""
    rows = rows.filter(pl.col("general") == pl.col("general").min().over("row")).sort("date", "row", "price")
    price, at = np.full(shape, np.nan, np.float32), columns(rows).clip(0)
    inside = at < shape[1]
    price[rows["row"].to_numpy()[inside], at[inside]] = rows["price"].to_numpy()[inside]
    latest = np.where(np.isnan(price), 0, np.arange(shape[1], dtype=np.int32))
    return np.take_along_axis(price, np.maximum.accumulate(latest, 1), 1)


def _events(
    series: pl.DataFrame, events: pl.DataFrame, columns: Any, shape: tuple[int, int]
) -> dict[str, Array]:
    for_item, for_place = pl.col("item").is_not_null(), pl.col("location").is_not_null()
    general = events.filter(~for_item & ~for_place)
    holiday, at = np.zeros(shape[1], np.int64), columns(general)
    inside = (at >= 0) & (at < shape[1])
    np.maximum.at(holiday, at[inside], hashes(general["name"])[inside])
    places = series["location"].unique().sort().to_frame().with_row_index("row")
    local = events.filter(~for_item & for_place).join(places, on="location").unique(["row", "date"])
    place = series.select("location").join(places, on="location", nulls_equal=True, maintain_order="left")[
        "row"
    ]
    return {
        "holiday": holiday,
        "local_event": _count(local, columns, (places.height, shape[1]))[place.to_numpy()],
        "promotion": _count(
            describing(series, events.filter(for_item)).unique(["row", "date"]), columns, shape
        ),
    }


@step("series")
def history(panel: Panel, retrain_days: int) -> Panel:
    """The panel up to the retraining cut-off. While it stays the same, nothing is trained again."""
    return cut_off(panel, retrain_days)
