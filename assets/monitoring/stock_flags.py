"""The exceptions about a series itself: its stock, its ordering rules and its data."""

import polars as pl

from restock.assets.common.keys import KEY, join_attributes
from restock.assets.common.step import step
from restock.assets.monitoring.exceptions import flag
from restock.assets.planning.reasons import DEMAND, money, units

EXCESS_DAYS = 183
col = pl.col


def _stock(facts: pl.DataFrame) -> list[pl.DataFrame]:
    dead = ((col("pattern") == "dead") | col("replaced_by").is_not_null()) & (
        col("booked") + col("backlog") + col("required") + col("sends") == 0
    )
    keep = pl.max_horizontal("order_up_to", col("daily") * EXCESS_DAYS) + col("booked") + col("backlog")
    keep += col("required")
    facts = facts.with_columns(
        excess=(col("on_hand") - col("expiring") - keep).floor(), lasts=col("on_hand") / col("daily")
    )
    facts = facts.with_columns(
        kept=pl.min_horizontal(col("holding_cost") * (col("lasts") + EXCESS_DAYS) / 730, "worth")
    )
    return [
        flag(
            facts,
            "dead_stock",
            dead & (col("on_hand") > 0),
            col("on_hand"),
            "worth",
            pl.format(
                "{} in stock, and it no longer sells. Sell it off, return it or write it off.",
                units("on_hand"),
            ),
        ),
        flag(
            facts,
            "excess",
            ~dead & (col("excess") > 0) & (col("daily") > 0),
            col("excess"),
            "kept",
            pl.format(
                "{} in stock last about {} months: {} more than half a year needs. Move, return or promote those.",
                units("on_hand"),
                units(col("lasts") * 12 / 365, 0),
                units("excess"),
            ),
        ),
        flag(
            facts,
            "expiring",
            col("expiring") >= 0.5,
            col("expiring"),
            "spoil",
            pl.format(
                "About {} of the {} in stock expire before they sell. Move or mark them down.",
                units("expiring"),
                units("counted"),
            ),
        ),
        flag(
            facts,
            "negative_stock",
            col("counted") < 0,
            -col("counted"),
            "worth",
            pl.format(
                "The stock count is {}. It is planned as {}. Count it again.",
                units("counted"),
                pl.when(col("on_hand") < 0).then(pl.lit("owed to customers")).otherwise(pl.lit("zero")),
            ),
        ),
    ]


def _rules(facts: pl.DataFrame) -> list[pl.DataFrame]:
    quantity, selling = col("quantity"), DEMAND > 0
    blocked = (col("need") - col("proposed") - col("netted")) * col("reviewed") * ~col("stopped")
    return [
        flag(
            facts,
            "pack_waste",
            (col("expected_waste") > 0) & selling,
            col("expected_waste"),
            "spoil",
            pl.format(
                "The smallest order is more than sells before expiry: expect to waste {} of each. "
                "Ask for a smaller one, or stop the item.",
                units("expected_waste"),
            ),
        ),
        flag(
            facts,
            "max_stock",
            blocked > 0.01,
            blocked,
            "loss",
            pl.format(
                "The need is {}, and max_stock lets {} be ordered. Raise max_stock, or order more often.",
                units("need"),
                units("proposed", 4),
            ),
        ),
        flag(
            facts,
            "supplier_minimum",
            col("waiting"),
            col("proposed"),
            "loss",
            pl.format(
                "An order of {} waits for the supplier's minimum of {}. Ask for a lower one, or give order overrides.",
                units("proposed", 4),
                money("min_order_value"),
            ),
        ),
        flag(
            facts,
            "budget",
            col("cut") > 0,
            col("cut"),
            "loss",
            pl.format(
                "The budget cuts {} from the order. Raise budget, or accept the risk.", units("cut", 4)
            ),
        ),
        flag(
            facts,
            "missing_cost",
            col("stock_known") & col("unit_cost").is_null() & selling,
            quantity,
            "unit_cost",
            pl.lit("No unit_cost in items, so its orders have no value. Give it there."),
        ),
        flag(
            facts,
            "missing_lead_time",
            col("lead_time_assumed") & selling,
            quantity,
            "loss",
            pl.format(
                "No lead_time_days in items, so {} days are assumed and orders are held. Give it there.",
                units("lead_time_days"),
            ),
        ),
        flag(
            facts,
            "missing_stock",
            col("stock_known") & ~col("projected") & selling,
            quantity,
            "loss",
            pl.lit("No row in stock, so its orders are held. Add one."),
        ),
    ]


@step(family="flags", member="stock")
def stock_flags(decision_values: pl.DataFrame) -> pl.DataFrame:
    """Dead, excess and expiring stock, orders that a rule cuts, and missing data."""
    return pl.concat([*_stock(decision_values), *_rules(decision_values)])


@step(family="flags", member="unplanned")
def unplanned(
    series: pl.DataFrame, stock_as_of: pl.DataFrame, customer_orders_as_of: pl.DataFrame, items: pl.DataFrame
) -> pl.DataFrame:
    """Rows about items that have no demand history, which no series takes up."""
    costs = items.group_by("item").agg(pl.max("unit_cost"))

    def strays(table: pl.DataFrame, name: str) -> pl.DataFrame:
        totals = table.group_by(KEY).agg(pl.sum(name)).with_row_index("line")
        return totals.join(join_attributes(series, totals), on="line", how="anti").join(
            costs, on="item", how="left"
        )

    found = [
        flag(
            strays(stock_as_of, "on_hand"),
            "dead_stock",
            col("on_hand") > 0,
            col("on_hand"),
            "unit_cost",
            pl.format(
                "{} in stock, and no demand under this code. Check the code, or sell it off.",
                units("on_hand"),
            ),
        ),
        flag(
            strays(customer_orders_as_of, "quantity"),
            "unplanned",
            col("quantity") > 0,
            col("quantity"),
            "unit_cost",
            pl.format(
                "Customers have booked {}, but it has no demand history and is not planned. "
                "Check the code, or order it yourself.",
                units("quantity"),
            ),
        ),
    ]
    return pl.concat(found)
