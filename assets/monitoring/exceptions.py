"""What needs a planner's attention, ranked by the money at risk. Each step of the family `flags` gives some rows."""

from collections.abc import Mapping

import polars as pl

from restock.assets.common.keys import KEY, Calendar
from restock.assets.common.step import step
from restock.assets.planning.snapshot import PlanningSnapshot
from restock.models.inventory.items import Items, margin

col = pl.col


def flag(
    rows: pl.DataFrame, kind: str, test: pl.Expr, at_risk: pl.Expr, each: str, message: pl.Expr
) -> pl.DataFrame:
    """`at_risk` is in units, and `each` names the column with one unit's money."""
    return rows.filter(test).select(
        *KEY,
        kind=pl.lit(kind),
        money_at_risk=(at_risk * pl.col(each)).cast(pl.Float64).round(2),
        units=at_risk.cast(pl.Float64).round(2),
        message=message,
    )


def loss(items: Items) -> pl.Series:
    """The money at risk in a unit short: its penalty and margin, or else its price or cost."""
    missed = pl.Series(items["shortage"] + margin(items, items["price"])).replace(0, None)
    return pl.select(
        pl.coalesce(missed, *(pl.Series(items[n]).fill_nan(None) for n in ("price", "unit_cost")))
    ).to_series()


@step()
def decision_values(
    decisions: pl.DataFrame,
    plan_terms: pl.DataFrame,
    sku_classes: pl.DataFrame,
    snapshot: PlanningSnapshot,
    timeline: pl.DataFrame,
) -> pl.DataFrame:
    """Each series' decision, with what a unit is worth, loses when short and costs when spoiled."""
    items, days = snapshot.now.items, Calendar.of(timeline).period.days
    price = pl.Series(items["price"]).fill_nan(None)
    terms = (
        "unit_cost",
        "holding_cost",
        "waste_cost",
        "lead_time_days",
        "lead_time_assumed",
        "replaced_by",
        "supplies",
    )
    return (
        decisions.drop("reason")
        .hstack([*plan_terms.select(terms), sku_classes["pattern"]])
        .with_columns(
            worth=pl.coalesce("unit_cost", price),
            loss=loss(items),
            spoil=pl.coalesce("unit_cost", price) + col("waste_cost").fill_null(0),
            # Stock that waits for its season is not excess, so the usual rate counts where it is higher.
            daily=pl.max_horizontal(pl.Series(snapshot.now.distribution.rate), sku_classes["mean_demand"])
            / days,
        )
    )


@step(publish=True)
def exceptions(flags: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """What needs attention, the most money first. Where no cost or price is known, the money is blank."""
    return pl.concat(flags.values()).sort(
        -col("money_at_risk"), -col("units"), *KEY, "kind", "message", nulls_last=True
    )
