"""Which series may be ordered today: review days, overrides, and the guesses that hold a line."""

from typing import Literal

import polars as pl

from restock.assets.common.keys import KEY, Calendar, of_row, per_series, with_rows
from restock.assets.common.step import step
from restock.assets.core.overrides import overlaps
from restock.assets.core.routes import source_rows
from restock.assets.planning import holds
from restock.models.inventory.items import Items

MAY_ORDER = pl.col("reviewed") & ~pl.col("stopped") & pl.col("replaced_by").is_null()


@step()
def todays_overrides(
    series_overrides: pl.DataFrame, order_dates: pl.DataFrame, timeline: pl.DataFrame
) -> pl.DataFrame:
    """For each series, the overrides that bear on today's order."""
    (period, _, today), kind = Calendar.of(timeline), pl.col("kind")
    # A forecast override names calendar periods, and a plan's period may lie across two of those.
    start = period.first_day(period.index(today))
    reach = of_row(order_dates["covers_until"]) + pl.duration(days=round(period.days) * (start < today))
    first = pl.when(kind == "forecast").then(start).otherwise(today)
    last = pl.when(kind == "forecast").then(reach).otherwise(of_row(order_dates["order_date"]))
    rows, count = series_overrides.filter(overlaps(first, last)), order_dates.height
    fixed = rows.filter(kind == "order")
    return pl.DataFrame(
        {
            "override": per_series(rows, count, kind.unique().sort().str.join(", "), None),
            "override_note": per_series(
                rows, count, pl.col("note").drop_nulls().unique(maintain_order=True).str.join("; "), None
            ).replace("", None),
            "stopped": per_series(rows, count, (kind == "stop").any(), False),
            "order_override": per_series(fixed, count, pl.last("value"), None),
            "open_ended": per_series(fixed, count, pl.last("to_date").is_null(), False),
        }
    )


@step()
def reviews(
    plan_terms: pl.DataFrame,
    plan_items: Items,
    order_dates: pl.DataFrame,
    cover: pl.DataFrame,
    todays_overrides: pl.DataFrame,
    doubts: pl.DataFrame,
    incoming: pl.DataFrame,
    earlier_plans: pl.DataFrame,
    timeline: pl.DataFrame,
    missing_stock: Literal["hold", "zero"],
    budget: float | None,
    stock_known: bool,
) -> pl.DataFrame:
    """Whether each series may be ordered today, when it is next reviewed, and what guess would hold its line."""
    period, _, plan_date = Calendar.of(timeline)
    open_orders = with_rows(
        incoming.filter(~pl.col("placed_today") & (pl.col("order_date") < plan_date)), plan_terms
    )
    rows = (
        plan_terms.join(earlier_plans, on=KEY, how="left", nulls_equal=True, maintain_order="left")
        .hstack([*todays_overrides, *doubts, *cover.select("counted", "expected_demand", "required_held")])
        .hstack(order_dates.select("order_day", "order_date"))
        .with_columns(last_order=per_series(open_orders, len(plan_items), pl.max("order_date"), None))
    )
    review, fixed = pl.Series(plan_items["review"]), pl.col("order_override").is_not_null()
    wait = pl.duration(days=pl.lit((review - 0.5) * period.days).ceil().cast(pl.Int64))
    # An item that is reviewed every period waits only after an order, so a nightly run adds no day's worth to it.
    last = pl.when(review > 1).then(pl.max_horizontal("last_review", "last_order")).otherwise("last_placed")
    uncounted = pl.col("counted").is_null() & (missing_stock == "hold")
    source = pl.Series(source_rows(plan_terms))
    rows = rows.with_columns(
        due=last + wait, uncounted=uncounted, source_uncounted=uncounted.gather(source) & (source >= 0)
    )
    is_due = (pl.col("due") <= pl.col("order_date")).fill_null(True)
    return rows.select(
        stock_known=pl.lit(stock_known),
        projected=~pl.col("uncounted") & stock_known,
        reviewed=pl.col("order_day") & (is_due | fixed) & stock_known,
        next_review=pl.max_horizontal("due", "order_date"),
        hold_reason=holds.of_the_data(timeline, budget),
    )
