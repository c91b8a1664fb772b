"""From the input tables to the panel that models see."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from restock.assets.common.keys import (
    KEY,
    Calendar,
    hashes,
    join_attributes,
    numbered,
    per_series,
    series_ids,
    stated,
)
from restock.assets.common.shards import Shard, Writer
from restock.assets.common.step import ParallelMap, step
from restock.models.demand.cleaning import closures
from restock.models.demand.panel import Panel
from restock.models.numerics.arrays import Array, Flags, Ints
from restock.models.numerics.periods import Period
from restock.models.tournament.split import cut_off

SHORTEST = 12
"""A shorter history is padded with periods before launch, so that every backtest window exists."""
FURTHEST = 400
"""Periods of future prices and events that are kept."""
SLICE = 1 << 21
CELL = np.dtype([("row", np.int32), ("column", np.int32), ("units", np.float32)])


@dataclass(frozen=True)
class Grid:
    """The panel's columns."""

    period: Period
    first: int
    periods: int
    padding: int
    observed: int
    """The periods up to the end of the sales. Any after that are unobserved."""
    width: int
    """With the future prices and events."""

    @classmethod
    def of(cls, calendar: Calendar, observed_until: date, *dated: pl.DataFrame) -> "Grid":
        period, first_date, plan_date = calendar
        start, observed, end = (int(period.index(day)) for day in (first_date, observed_until, plan_date))
        first = min(start, observed - SHORTEST)
        last = int(period.index(max([plan_date, *(rows["date"].max() for rows in dated if rows.height)])))  # type: ignore[type-var]
        return cls(
            period, first, *(at - first for at in (end, start, observed, min(last + 2, end + FURTHEST)))
        )

    def within(self, periods: int) -> pl.Expr:
        """Whether a date lies in a whole period among the first `periods`."""
        first, end = self.period.start(self.first + np.array([self.padding, periods])).tolist()
        return pl.col("date").is_between(first, end, "left")

    def columns(self, rows: pl.DataFrame) -> Ints:
        return self.period.index(rows["date"].to_numpy()) - self.first

    def first_column(self, dates: pl.Series) -> Ints:
        """The column of each date, or the one after the last for a blank."""
        return self.period.index(dates.fill_null(date.max).to_numpy()) - self.first


@dataclass(frozen=True)
class Records:
    """What the input tables say of one shard's series."""

    grid: Grid
    series: pl.DataFrame
    cells: Array
    closed: Flags
    stockouts: pl.DataFrame
    prices: pl.DataFrame
    events: pl.DataFrame

    def panel(self) -> Panel:
        grid, series, rows = self.grid, self.series, numbered(self.series)
        sales, shape = np.zeros((series.height, grid.periods), np.float32), (series.height, grid.width)
        sales[self.cells["row"], self.cells["column"]] = self.cells["units"]
        sales[:, : grid.padding] = sales[:, grid.observed :] = np.nan
        out = _count(join_attributes(series, self.stockouts), grid, sales.shape) > 0
        heirs = rows.with_columns(item=series["replaced_by"]).join(rows, on=KEY, nulls_equal=True).sort("row")
        old, new = heirs["row"].to_numpy(), heirs["row_right"].to_numpy()
        np.add.at(sales, new, np.nan_to_num(sales[old]))
        # Until it is launched, a successor is out of stock when the item that it replaces is.
        np.logical_or.at(out, new, out[old] & (sales[new] == 0))
        sales[old, : grid.observed] = 0
        attributes = [series[name] for name in series.columns if name.startswith("attribute ")]
        return Panel.of(
            sales,
            grid.period,
            grid.first,
            out,
            self.closed,
            *(grid.first_column(series[name]) for name in ("stocked_since", "recorded_since")),
            ids=series["id"].to_numpy(),
            labels=np.stack(
                [hashes(column) for column in (series["item"], series["location"], *attributes)], 1
            ),
            price=_prices(join_attributes(series, self.prices), grid, shape),
            **_events(series, self.events, grid, shape),
        )


def records(
    grid: Grid,
    series: pl.DataFrame,
    demand: pl.LazyFrame,
    items: pl.DataFrame,
    stockouts: pl.DataFrame,
    prices: pl.DataFrame,
    events: pl.DataFrame,
) -> Iterator[Records]:
    """`series` has each one's `id` and `shard`. Demand is read once, and waits on disk for its shard's turn."""
    series = _with_start_dates(series, demand, items, prices)
    place = series["location"].rank("dense").fill_null(0).cast(pl.Int64).to_numpy()
    rows = series.select(*KEY, "shard", place=place, row=pl.int_range(pl.len()).over("shard"))
    wanted = grid.within(grid.observed) & pl.col("quantity").ne_missing(0)
    sales = demand.filter(wanted).join(rows.lazy(), on=KEY, nulls_equal=True)
    selling = np.zeros((place.max() + 1, grid.periods), np.float32)
    with TemporaryDirectory(prefix="restock-") as folder:
        for batch in sales.select("shard", "place", "row", "date", "quantity").collect_batches(
            chunk_size=SLICE
        ):
            for (number,), part in batch.partition_by("shard", as_dict=True).items():
                cells = np.rec.fromarrays(
                    [part["row"], grid.columns(part), part["quantity"].to_numpy()], dtype=CELL
                )
                np.add.at(selling, (part["place"].to_numpy(), cells["column"]), cells["units"] > 0)
                with Path(folder, str(number)).open("ab") as file:
                    cells.tofile(file)
        closed = closures(selling, grid.period)
        closed[:, grid.observed :] = False
        for number in series["shard"].unique().sort():
            own, path = series["shard"] == number, Path(folder, str(number))
            about = pl.col("item").is_in(series["item"].filter(own).implode()).fill_null(True)
            yield Records(
                grid,
                series.filter(own),
                np.fromfile(path, CELL) if path.exists() else np.empty(0, CELL),
                closed[place[own.to_numpy()]],
                *(table.filter(about) for table in (stockouts, prices, events)),
            )


def _with_start_dates(
    series: pl.DataFrame, demand: pl.LazyFrame, items: pl.DataFrame, prices: pl.DataFrame
) -> pl.DataFrame:
    """Adds `stocked_since`, from items, and `recorded_since`: from when zeros before a first sale were written down."""
    day = pl.col("date")
    firsts = demand.group_by(KEY).agg(
        zero=day.filter(quantity=0).min(), sale=day.filter(pl.col("quantity") > 0).min()
    )
    found = series.join(
        firsts.collect(engine="streaming"), on=KEY, how="left", nulls_equal=True, maintain_order="left"
    )
    priced = pl.lit(per_series(join_attributes(series, prices), series.height, day.min(), None))
    stocked = pl.lit(stated(series, items, "stocked_since"))
    # An item that got its first price just before its first sale was not on sale until then.
    on_sale = pl.when(pl.col("sale").is_null() | (priced <= pl.col("sale"))).then(priced)
    recorded = pl.when(stocked.is_null() & pl.col("zero").is_not_null()).then(
        pl.max_horizontal("zero", on_sale)
    )
    return found.with_columns(stocked_since=stocked, recorded_since=recorded).drop("zero", "sale")


def as_booked(demand: pl.LazyFrame, restatements: pl.DataFrame) -> pl.LazyFrame:
    """Each period's demand as it was known when the period ended, which no later return changes."""
    if not restatements.height:
        return demand
    joined = demand.join(
        restatements.lazy(), on=[*KEY, "date"], how="left", nulls_equal=True, maintain_order="left"
    )
    return joined.with_columns(quantity=pl.coalesce("as_booked", "quantity")).drop("as_booked")


def _shards(
    cut: int, any_launched: bool, given: Records, booked: Records | None
) -> tuple[Shard, Shard | None]:
    panel = given.panel()
    history = (booked.panel() if booked else panel).until(cut)
    if any_launched:
        history = history.take((history.demand > 0).any(1))
    return Shard.of(panel), Shard.of(history) if len(history) else None


@step(
    {
        "panel": "Every series on one calendar, cleaned, with its prices and events",
        "history": "The panel up to the cut-off, without later returns. While it stays the same, nothing is retrained",
    },
)
def panels(
    out: Path,
    series: pl.DataFrame,
    demand: pl.LazyFrame,
    restatements: pl.DataFrame,
    items: pl.DataFrame,
    stockouts: pl.DataFrame,
    prices: pl.DataFrame,
    events: pl.DataFrame,
    timeline: pl.DataFrame,
    retrain_days: int,
    shard_series: int,
    parallel_map: ParallelMap,
) -> None:
    grid = Grid.of(Calendar.of(timeline), timeline["observed_until"].item(), prices, events)
    ids = series_ids(series)
    cut = cut_off(grid.period, grid.first, grid.observed, retrain_days)
    booked = as_booked(demand, restatements)
    sold = booked.filter(grid.within(cut), pl.col("quantity") > 0)
    work = partial(_shards, cut, bool(sold.head(1).collect().height))
    # A power of two, so that series keep their shards as the catalogue grows.
    count = 1 << ((series.height - 1) // shard_series).bit_length()
    series = series.with_columns(
        id=ids, shard=hashes(series["replaced_by"].fill_null(series["item"])) % count
    )
    panel, history = Writer(out / "panel.shards"), Writer(out / "history.shards")
    now, then = (records(grid, series, each, items, stockouts, prices, events) for each in (demand, booked))
    made = parallel_map(work, now, then if restatements.height else [None] * series["shard"].n_unique())
    for number, (whole, early) in zip(series["shard"].unique().sort(), made, strict=True):
        panel.add(number, whole)
        if early:
            history.add(number, early)
    panel.finish(grid.period, grid.first, grid.periods, ids)
    history.finish(grid.period, grid.first, cut, ids)


def _count(rows: pl.DataFrame, grid: Grid, shape: tuple[int, ...]) -> Array:
    counts, at = np.zeros(shape, np.uint8), grid.columns(rows)
    inside = (at >= 0) & (at < shape[1])
    np.add.at(counts, (rows["row"].to_numpy()[inside], at[inside]), 1)
    return counts


def _prices(rows: pl.DataFrame, grid: Grid, shape: tuple[int, int]) -> Array:
    """Each price holds until the next. A location's own prices outrank the item's general ones."""
    rows = rows.filter(pl.col("general") == pl.col("general").min().over("row")).sort("date", "row", "price")
    price, at = np.full(shape, np.nan, np.float32), grid.columns(rows).clip(0)
    inside = at < shape[1]
    price[rows["row"].to_numpy()[inside], at[inside]] = rows["price"].to_numpy()[inside]
    latest = np.where(np.isnan(price), 0, np.arange(shape[1], dtype=np.int32))
    return np.take_along_axis(price, np.maximum.accumulate(latest, 1), 1)


def _events(
    series: pl.DataFrame, events: pl.DataFrame, grid: Grid, shape: tuple[int, int]
) -> dict[str, Array]:
    for_item, for_place = pl.col("item").is_not_null(), pl.col("location").is_not_null()
    general = events.filter(~for_item & ~for_place)
    holiday, at = np.zeros(shape[1], np.int64), grid.columns(general)
    inside = (at >= 0) & (at < shape[1])
    np.maximum.at(holiday, at[inside], hashes(general["name"])[inside])
    places = series["location"].unique().sort().to_frame().with_row_index("row")
    local = events.filter(~for_item & for_place).join(places, on="location").unique(["row", "date"])
    located = series.select("location").join(places, on="location", nulls_equal=True, maintain_order="left")
    place = located["row"]
    return {
        "holiday": holiday,
        "local_event": _count(local, grid, (places.height, shape[1]))[place.to_numpy()],
        "promotion": _count(
            join_attributes(series, events.filter(for_item)).unique(["row", "date"]), grid, shape
        ),
    }
