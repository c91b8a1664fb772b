"""Where each series stands on the morning of the plan date: on hand, on order and promised."""

from datetime import date

import numpy as np
import polars as pl

from restock.assets.keys import KEY, Calendar, counting, numbered, per_series
from restock.assets.step import step
from restock.models.arrays import Floats, Ints
from restock.models.inventory.items import Items
from restock.models.inventory.simulator import State


def days_from(day: date, column: str) -> pl.Expr:
    return (pl.col(column) - day).dt.total_days()


@step("plan")
def backdated(data_quality: pl.DataFrame, as_of: date | None) -> bool:
    """Whether this plan is for a past date, of which today's stock and open orders say nothing."""
    return bool(as_of and data_quality["reason"].str.contains("as-of date").any())


@step("plan")
def stock_lots(
    item_terms: pl.DataFrame,
    stock: pl.DataFrame,
    demand: pl.LazyFrame,
    receipts: pl.DataFrame,
    deliveries: pl.DataFrame,
    timeline: pl.DataFrame,
    backdated: bool,
) -> pl.DataFrame:
    """Stock on the plan date by expiry date, with earlier counts rolled forward through sales and receipts."""
    period, _, plan_date = Calendar.of(timeline)
    lots = counting(item_terms, stock.clear() if backdated else stock, "stock")
    arrivals = (
        receipts if receipts.height else deliveries.rename({"received_date": "date"}).drop_nulls("date")
    )
    arrivals = counting(item_terms, arrivals.select(*KEY, "date", "quantity"), "receipts").filter(
        pl.col("date") < plan_date
    )
    counts = lots.group_by("row").agg(pl.col("as_of").max()).filter(pl.col("as_of") < plan_date)
    lots = lots.select("row", "on_hand", "expiry_date")
    if counts.height:
        earliest = period.start(period.index(counts["as_of"].min())).item()
        sales = (
            demand.filter(pl.col("date") >= earliest)
            .collect()
            .join(numbered(item_terms), on=KEY, nulls_equal=True)
        )
        ends = pl.Series(period.start(period.index(sales["date"].to_numpy()) + 1)).clip(upper_bound=plan_date)
        # A count inside a period has that period's sales shared out evenly by day.
        share = ((pl.col("end") - pl.col("as_of")) / (pl.col("end") - pl.col("date"))).clip(0, 1)
        sold = (
            sales.with_columns(end=ends)
            .join(counts, on="row")
            .group_by("row")
            .agg(sold=(pl.col("quantity") * share).sum())
        )
        since = arrivals.join(counts, on="row").filter(pl.col("date") >= pl.col("as_of"))
        lots = pl.concat([lots, since.select("row", on_hand="quantity")], how="diagonal")
        lots = lots.join(sold, on="row", how="left", maintain_order="left").sort(
            "row", "expiry_date", nulls_last=True, maintain_order=True
        )
        left = (pl.col("on_hand").cum_sum().over("row") - pl.col("sold").fill_null(0)).round(6)
        left = pl.when(pl.col("row").is_last_distinct()).then(left).otherwise(left.clip(0))
        lots = lots.with_columns(left=left).select(
            "row", "expiry_date", on_hand=pl.col("left") - pl.col("left").shift(fill_value=0).over("row")
        )
    lots = _dated_by_receipts(lots, arrivals, item_terms["shelf_life_days"])
    return (
        lots.join(numbered(item_terms), on="row")
        .select(*KEY, "on_hand", "expiry_date")
        .sort(*KEY, "expiry_date", "on_hand")
    )


def _dated_by_receipts(lots: pl.DataFrame, arrivals: pl.DataFrame, shelf_life: pl.Series) -> pl.DataFrame:
    """Perishable stock with no expiry date is taken to be the latest receipts, as far as those go."""
    life = pl.lit(shelf_life).gather(pl.col("row"))
    undated = (
        lots.filter(pl.col("expiry_date").is_null() & life.is_not_null())
        .group_by("row")
        .agg(pl.col("on_hand").sum())
    )
    newest = (
        arrivals.filter(pl.col("quantity") > 0).join(undated, on="row").sort("row", "date", descending=True)
    )
    newer = (pl.col("quantity").cum_sum() - pl.col("quantity")).over("row")
    dated = newest.select(
        "row",
        on_hand=(pl.col("on_hand") - newer).clip(0, pl.col("quantity")),
        expiry_date=pl.col("date") + pl.duration(days=life.cast(pl.Int64)),
    ).filter(pl.col("on_hand") > 0)
    moved = pl.concat([lots, dated, dated.select("row", on_hand=-pl.col("on_hand"))], how="diagonal")
    return moved.group_by("row", "expiry_date").agg(pl.col("on_hand").sum().round(6))


@step("plan")
def incoming(
    item_terms: pl.DataFrame, open_orders: pl.DataFrame, timeline: pl.DataFrame, backdated: bool
) -> pl.DataFrame:
    """Open orders, each with the date on which it is expected."""
    plan_date = Calendar.of(timeline).plan_date
    columns = ("quantity", "due_date", "order_date", "order_id")
    orders = counting(
        item_terms, (open_orders.clear() if backdated else open_orders).select(*KEY, *columns), "open_orders"
    )
    lead = pl.lit(item_terms["lead_time_days"]).gather(pl.col("row")).ceil().cast(pl.Int64)
    due = pl.coalesce("due_date", pl.col("order_date") + pl.duration(days=lead))
    # What is overdue or undated is not on the shelf, and is taken to need half a lead time more.
    guess = plan_date + pl.duration(days=(lead // 2).clip(1))
    # An order due just when today's would be was placed today, even if it does not say so.
    today = pl.coalesce(
        pl.col("order_date") >= plan_date,
        (pl.col("due_date") == plan_date + pl.duration(days=lead)) & (lead > 0),
        False,
    )
    return (
        orders.with_columns(
            expected_date=pl.when(due >= plan_date).then(due).otherwise(guess),
            overdue=(due < plan_date).fill_null(False),
            placed_today=today,
        )
        .drop("item")
        .join(numbered(item_terms), on="row", maintain_order="left")
        .select(*KEY, *columns, "expected_date", "overdue", "placed_today")
    )


def with_rows(table: pl.DataFrame, item_terms: pl.DataFrame) -> pl.DataFrame:
    return table.join(numbered(item_terms), on=KEY, nulls_equal=True, maintain_order="left")


def opening_state(items: Items, lots: pl.DataFrame, orders: pl.DataFrame, calendar: Calendar) -> State:
    """The simulator's state, in periods that start on the plan date. Tables come `with_rows`."""
    period, _, plan_date = calendar
    lots = lots.filter((days_from(plan_date, "expiry_date") > 0).fill_null(True))
    aged = pl.col("expiry_date").is_not_null() & (pl.lit(pl.Series(items["life"])).gather(pl.col("row")) > 0)
    dated = lots.filter(aged & (pl.col("on_hand") > 0))
    others = per_series(lots.filter(~(aged & (pl.col("on_hand") > 0))), len(items), pl.sum("on_hand"))
    state = State.of(items, others.to_numpy(), int(np.ceil(items["lead"] + items["review"]).max()) + 10)

    def periods_until(table: pl.DataFrame, column: str) -> tuple[Ints, Floats]:
        return table["row"].to_numpy(), period.position(table[column].to_numpy()) - period.position(plan_date)

    rows, left = periods_until(dated, "expiry_date")
    np.add.at(
        state.stock,
        (rows, (np.rint(left).astype(int) - 1).clip(0, items["life"][rows] - 1)),
        dated["on_hand"].to_numpy(),
    )
    orders = orders.filter(~pl.col("placed_today"))
    rows, wait = periods_until(orders, "expected_date")
    # An item's deliveries come at one point of the period, so each order goes to the nearest such moment.
    slots = np.floor(wait - items["lead"][rows] % 1 + 0.5).astype(int).clip(0, state.pipeline.shape[1] - 1)
    np.add.at(state.pipeline, (rows, slots), orders["quantity"].to_numpy())
    state.receive_due(items)
    return state
