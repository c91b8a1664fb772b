"""The exceptions of production and transfers."""

import polars as pl

from restock.assets.common.keys import KEY
from restock.assets.common.step import step
from restock.assets.monitoring.exceptions import flag, loss
from restock.assets.planning.reasons import units
from restock.models.inventory.items import Items
from restock.models.planning.links import SAME

NAMED = 5
col = pl.col


def _lacking(lines: pl.DataFrame, dependent_demand: pl.DataFrame) -> pl.DataFrame:
    """For each parent that starts in this period: the components whose stock cannot serve all who need them."""
    needs = (
        dependent_demand.filter(col("made"), col("firm"), step=0)
        .group_by(*KEY, "parent")
        .agg(pl.sum("quantity"))
    )
    # A component that takes no time to get is there in time.
    at_once = (col("quantity") + col("placed")) * (col("due_date") <= col("order_date")) * ~col("held")
    stock = lines.filter("projected").select(*KEY, there=(col("on_hand") - col("backlog")).clip(0) + at_once)
    wanted = col("quantity").sum().over(KEY)
    return (
        needs.join(stock, on=KEY, nulls_equal=True)
        .with_columns(wanted=wanted, share=1 - col("there") / wanted)
        .filter(col("share") > 1e-6)
        .sort(-col("share"), "item")
        .group_by(col("parent").alias("made"), "location")
        .agg(
            pl.max("share"),
            count=pl.len(),
            parts=pl.format("{} ({} in stock, {} needed)", "item", units("there"), units("wanted"))
            .head(NAMED)
            .str.join(", "),
        )
        .rename({"made": "item"})
    )


@step(family="flags", member="supply")
def shortfalls(
    decisions: pl.DataFrame,
    dependent_demand: pl.DataFrame,
    flows: pl.DataFrame,
    plan_terms: pl.DataFrame,
    plan_items: Items,
) -> pl.DataFrame:
    """Production that lacks components, rationed transfers, and recorded demand that could be read in two ways."""
    lines = decisions.hstack([*flows.drop(KEY), *plan_terms.select("includes_usage")]).with_columns(
        loss=loss(plan_items)
    )
    starting = pl.max_horizontal(col("quantity") + col("placed"), col("on_order") * (col("quantity") == 0))
    return pl.concat(
        [
            flag(
                lines.join(_lacking(lines, dependent_demand), on=KEY, nulls_equal=True),
                "components_short",
                col("share") > 0,
                starting * col("share"),
                "loss",
                pl.format(
                    "Production that is due to start lacks {}{}. Expedite those, or start fewer.",
                    "parts",
                    pl.when(col("count") > NAMED).then(pl.lit(" and more")).otherwise(pl.lit("")),
                ),
            ),
            flag(
                lines,
                "rationed",
                col("rationed") > 0,
                # Only what would have sold is at risk, not the safety stock.
                (
                    col("expected_demand")
                    + col("sends")
                    - col("on_hand")
                    - col("in_time")
                    - col("placed")
                    - col("quantity")
                ).clip(0, col("rationed")),
                "loss",
                pl.format(
                    "{} Expedite the source's supply, or share its stock with order overrides.", "rationing"
                ),
            ),
            flag(
                lines,
                "unclear_demand",
                col("unclear") | (col("includes_usage").is_null() & (col("recorded_to_used") > 1 + SAME)),
                col("used"),
                "loss",
                pl.format(
                    "Its recorded demand may include the {} a period that go into parents or to other "
                    "locations. Set includes_usage in items: to true if it does, and to false if they come on top.",
                    units("used"),
                ),
            ),
        ]
    )
