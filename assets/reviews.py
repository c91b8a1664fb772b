"""Which series may be ordered today: review days, overrides, and the guesses that hold a line."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
import polars as pl

from restock.assets.keys import KEY, Calendar, per_series
from restock.assets.overrides import overlaps
from restock.assets.position import of_row, with_rows
from restock.assets.routes import BOUGHT
from restock.assets.step import step
from restock.assets.transfers import source_rows, tree_of
from restock.models.inventory.items import Items

MAY_ORDER = pl.col("reviewed") & ~pl.col("stopped") & pl.col("replaced_by").is_null()


def _listed(tests: Mapping[str, pl.Expr]) -> pl.Expr:
    texts = [pl.when(test).then(pl.lit(why)) for why, test in tests.items()]
    return pl.concat_str(texts, separator="; ", ignore_nulls=True).replace("", None)


@step("plan")
def manual(series_overrides: pl.DataFrame, order_dates: pl.DataFrame, timeline: pl.DataFrame) -> pl.DataFrame:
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


@step("plan")
def reviews(
    plan_terms: pl.DataFrame,
    plan_items: Items,
    order_dates: pl.DataFrame,
    cover: pl.DataFrame,
    manual: pl.DataFrame,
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
        .hstack(
            [
                *manual,
                *cover.select("counted", "expected_demand", "required_held"),
                order_dates["order_day"],
                order_dates["order_date"],
            ]
        )
        .with_columns(last_order=per_series(open_orders, len(plan_items), pl.max("order_date"), None))
    )
    review, fixed = pl.Series(plan_items["review"]), pl.col("order_override").is_not_null()
    wait = pl.duration(days=pl.lit((review - 0.5) * period.days).ceil().cast(pl.Int64))
    due = pl.when(review > 1).then(pl.max_horizontal("last_review", "last_order") + wait)
    uncounted, source = (
        pl.col("counted").is_null() & (missing_stock == "hold"),
        pl.Series(source_rows(plan_terms)),
    )
    (lanes, tree), guessed = tree_of(plan_terms), np.zeros(rows.height, bool)
    if len(lanes):
        guessed[lanes] = tree.passed_up(tree.total(1.0 * rows["lead_time_assumed"].to_numpy()[lanes])) > 0
    guesses = {
        "the sales and the stock count are old: export newer ones, give the stock an as_of date, or set today": (
            pl.lit(timeline["stale"].item())
        ),
        "no row in stock": uncounted & ~fixed,
        "its source has no row in stock": uncounted.gather(source) & (source >= 0),
        "most of its demand comes from parents whose lines are held": (
            (pl.col("required_held") > pl.col("expected_demand") / 2) & ~fixed
        ),
        "no lead time given": pl.col("lead_time_assumed") & ~fixed,
        "no lead time given for a location that it supplies": pl.lit(pl.Series(guessed)) & ~fixed,
        "no unit cost to count against the budget": pl.col("unit_cost").is_null()
        & (budget is not None)
        & BOUGHT
        & ~fixed,
        "an earlier plan's order may still be on its way, and there is no open_orders table": (
            (pl.col("last_due") > plan_date) & (not timeline["open_orders_given"].item()) & ~fixed
        ),
        "this order override has no to_date, and the last plan already followed it": pl.col("open_ended")
        & (pl.col("last_override") == pl.col("order_override")),
    }
    return rows.select(
        stock_known=pl.lit(stock_known),
        projected=(pl.col("counted").is_not_null() | (missing_stock == "zero")) & stock_known,
        reviewed=pl.col("order_day") & ((due <= pl.col("order_date")).fill_null(True) | fixed) & stock_known,
        next_review=pl.max_horizontal(due, "order_date"),
        hold_reason=_listed(guesses),
    )
