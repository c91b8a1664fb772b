"""What the last plan proposed, and how much of that was really ordered."""

from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Any

import polars as pl

from restock.assets.common import issued
from restock.assets.common.keys import KEY, Calendar, join_attributes, per_series
from restock.assets.common.step import Options, step

DECISIONS: dict[str, Any] = {
    "item": pl.String,
    "location": pl.String,
    "order_date": pl.Date,
    "due_date": pl.Date,
    "quantity": pl.Float64,
    "placed": pl.Float64,
    "held": pl.Boolean,
    "order_override": pl.Float64,
}
"""One row for each series that was reviewed, with quantity 0 where nothing was ordered."""
PLACED = 0.5
"""The share of a proposal that must have been ordered for its review to count."""


def _latest(project: Path, timeline: pl.DataFrame) -> list[issued.Issue]:
    """From format 2 on, a plan carries what it needs of all before it."""
    found = []
    for issue in issued.before(project, Calendar.of(timeline).plan_date):
        found.append(issue)
        if issue.number:
            break
    return found


def _fingerprint(project: Path, options: Options, read: Callable[[str], Any]) -> dict[str, str]:
    return issued.fingerprint(_latest(project, read("timeline")))


def _supply(series: pl.DataFrame, stock: pl.DataFrame, orders: pl.DataFrame) -> pl.Series:
    """Each series' stock plus open orders."""
    rows = pl.concat([stock.select(*KEY, quantity="on_hand"), orders.select(*KEY, "quantity")])
    return per_series(join_attributes(series, rows), series.height, pl.sum("quantity"))


def _ordered_since(
    last: issued.Issue, series: pl.DataFrame, stock: pl.DataFrame, orders: pl.DataFrame, demand: pl.LazyFrame
) -> pl.DataFrame:
    """The units that were really ordered after a plan: the rise in stock plus open orders, plus what has sold.

    That holds whether or not they have arrived, and whatever their dates say.
    """
    stock_then, orders_then = last.read("stock"), last.read("open_orders")
    if stock_then is None or orders_then is None:
        return series.select(*KEY, ordered=0.0)
    sales = demand.filter(pl.col("date") >= last.plan_date).group_by(KEY).agg(pl.sum("quantity")).collect()
    sold = per_series(join_attributes(series, sales), series.height, pl.sum("quantity"))
    rise = _supply(series, stock, orders) - _supply(series, stock_then, orders_then)
    return series.select(*KEY, ordered=rise + sold)


def _unexplained(last: issued.Issue, ordered: pl.DataFrame, plan_date: date) -> pl.DataFrame:
    """The units a day that left stock since a plan with no recorded sale, if its orders were sent.

    Stock with an expiry date is left out, as it may have been thrown away.
    """
    decided, stock = last.read("decisions"), last.read("stock")
    if decided is None or stock is None:
        return ordered.select(*KEY, per_day=0.0)
    sent = per_series(
        join_attributes(ordered, decided.filter(~pl.col("held"))), ordered.height, pl.sum("quantity")
    )
    dated = per_series(join_attributes(ordered, stock), ordered.height, pl.count("expiry_date")) > 0
    gone = pl.when(~dated).then((sent - pl.col("ordered")).clip(0)).otherwise(0.0)
    return ordered.select(*KEY, per_day=gone / (plan_date - last.plan_date).days)


@step(
    {
        "earlier_plans": "When each series was last reviewed and ordered, any override then, and when the last "
        "order proposed for it is due",
        "earlier_orders": "The open orders that the last plan of an earlier date knew of",
        "unexplained_usage": "The units a day that have left stock since then with no recorded sale",
    },
    watch=_fingerprint,
)
def earlier(
    project: Path,
    timeline: pl.DataFrame,
    series: pl.DataFrame,
    stock_as_of: pl.DataFrame,
    open_orders_as_of: pl.DataFrame,
    demand: pl.LazyFrame,
) -> dict[str, pl.DataFrame]:
    issues, plan_date = _latest(project, timeline), Calendar.of(timeline).plan_date
    decided = [pl.DataFrame(schema=DECISIONS), *(issue.read("decisions") for issue in issues)]
    rows = pl.concat([each for each in decided if each is not None], how="diagonal").filter(~pl.col("held"))
    ordered, then = series.select(*KEY, ordered=0.0), open_orders_as_of.clear()
    unexplained = series.select(*KEY, per_day=0.0)
    if issues:
        before_today = open_orders_as_of.filter((pl.col("order_date") < plan_date).fill_null(True))
        ordered = _ordered_since(issues[0], series, stock_as_of, before_today, demand)
        unexplained = _unexplained(issues[0], ordered, plan_date)
        then = then if (stored := issues[0].read("open_orders")) is None else stored
    # A proposal is not an order: its review counts only if it needed nothing, or most of it was ordered.
    proposed, placed = pl.col("quantity") > 0, pl.col("ordered") >= PLACED * pl.col("quantity")
    rows = rows.join(ordered, on=KEY, how="left", nulls_equal=True, maintain_order="left").select(
        *KEY,
        decided="order_date",
        last_review=pl.when(~proposed | placed).then("order_date"),
        last_placed=pl.when((proposed & placed) | (pl.col("placed") > 0)).then("order_date"),
        last_due=pl.when(proposed).then("due_date"),
        last_override="order_override",
    )
    if issues and (carried := issues[-1].read("earlier_plans")) is not None:
        rows = pl.concat([rows, carried], how="diagonal")
    plans = (
        rows.sort("decided", descending=True, nulls_last=True, maintain_order=True)
        .group_by(KEY)
        .agg(pl.max("last_review", "last_placed", "last_due"), pl.first("last_override"))
    )
    return {"earlier_plans": plans.sort(KEY), "earlier_orders": then, "unexplained_usage": unexplained}
