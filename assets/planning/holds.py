"""Why a line is held, and what releases it. Each text reads "cause: remedy"."""

from collections.abc import Mapping

import polars as pl

from restock.assets.core.routes import BOUGHT
from restock.assets.planning.reasons import units
from restock.assets.planning.second_opinion import is_unusual

UNOBSERVED_DAYS = 183
col = pl.col
FREE = col("order_override").is_null()
"""An order override is the planner's own word, and settles most doubts."""
MAYBE_ENTERED = "an open order with no order_date may be today's: give it its order_date"
MAYBE_SPENT = "open orders with no order_date may have used today's budget: give them their order_date"
BELOW_MINIMUM = pl.format(
    "the known value is below the supplier's minimum of {}: give each line a unit_cost, or raise the order",
    units("min_order_value", 2),
)


def listed(tests: Mapping[str, pl.Expr], *more: pl.Expr) -> pl.Expr:
    """The texts whose tests hold, and any of `more` that are not blank."""
    texts = [pl.when(test).then(pl.lit(why)) for why, test in tests.items()]
    return pl.concat_str([*more, *texts], separator="; ", ignore_nulls=True).replace("", None)


def of_the_data(timeline: pl.DataFrame, budget: float | None) -> pl.Expr:
    """The holds that do not depend on the quantity, for the columns that `reviews` gathers."""
    given = timeline.row(0, named=True)
    unobserved = (given["plan_date"] - given["observed_until"]).days
    tests = {
        "the sales and the stock count are old: export newer ones, give the stock an as_of date, or set today": (
            pl.lit(given["stale"])
        ),
        "the sales end over half a year ago: export newer ones": FREE & (unobserved > UNOBSERVED_DAYS),
        'no row in stock: add one, or set missing_stock = "zero"': FREE & col("uncounted"),
        "its stock count is dated in the future: correct as_of, or the setting today": FREE
        & col("postdated"),
        "goods have come in since its stock was counted: export newer stock, or add a receipts table": FREE
        & col("outdated_count"),
        "its source has no row in stock: add one": col("source_uncounted"),
        "most of its demand comes from parents whose lines are held: settle those": FREE
        & (col("required_held") > col("expected_demand") / 2),
        "no lead time given: give lead_time_days in items": FREE & col("lead_time_assumed"),
        "no lead time given for a location that it supplies: give it in network": FREE
        & col("lead_assumed_below"),
        "no unit cost to count against the budget: give unit_cost in items": FREE
        & BOUGHT
        & col("unit_cost").is_null()
        & (budget is not None),
        "an earlier plan's order may still be on its way: add an open_orders table": FREE
        & (col("last_due") > given["plan_date"])
        & (not given["open_orders_given"]),
        "this order override has no to_date, and the last plan already followed it: give it dates, or remove it": (
            col("open_ended") & (col("last_override") == col("order_override"))
        ),
        "its location has stopped reporting sales: export them or, if it has shut, add stop overrides": FREE
        & col("location_silent"),
        "a location that it supplies has stopped reporting sales: settle that one": FREE
        & col("silent_below"),
        "it has been out of stock for over a quarter: give an order override if it still sells, or else a stop": (
            FREE & col("long_out_of_stock")
        ),
        "its recorded demand may be what it ships on: set includes_usage in items, to false if it has own sales": (
            FREE & col("unclear_source")
        ),
    }
    return listed(tests)


def of_the_order() -> pl.Expr:
    """`hold_reason` with the holds that the proposed quantity gives rise to, for the columns of `decisions`."""
    unusual = pl.format(
        "the order is far beyond the item's usage, past orders and min/max: its usage alone calls for {}. "
        "Correct its sales or terms, or give an order override",
        units("plain_order", 4),
    )
    tests = {
        "a lot is already on order, due a little later: expedite that or, failing that, give an order override": (
            FREE & col("second_lot")
        ),
        MAYBE_ENTERED: FREE & col("repeats_undated"),
    }
    return listed(tests, col("hold_reason"), pl.when("unusual").then(unusual))


UNUSUAL = FREE & ~col("adjusted") & is_unusual(col("wanted"))
"""A forecast that the planner has set is not second-guessed."""
