"""The terms of today's plan, which a what-if may change."""

import polars as pl

from restock.assets.common.step import step
from restock.assets.common.what_if import WhatIf


@step()
def plan_terms(item_terms: pl.DataFrame, what_if: WhatIf) -> pl.DataFrame:
    """The costs and ordering rules that today's plan uses: `item_terms`, with any what-if applied."""
    by_rate = (pl.col("holding_cost") == pl.col("holding_rate") * pl.col("unit_cost")).fill_null(False)
    follows = pl.when(by_rate).then(what_if.unit_cost_factor).otherwise(1)
    return item_terms.with_columns(
        pl.col("unit_cost") * what_if.unit_cost_factor,
        pl.col("holding_cost") * what_if.holding_cost_factor * follows,
        pl.col("order_cost") * what_if.order_cost_factor,
        pl.col("shortage_cost") * what_if.shortage_cost_factor,
        (pl.col("lead_time_days") + what_if.extra_lead_days).clip(0),
        service_level=pl.coalesce(pl.lit(what_if.service_level, pl.Float64), "service_level"),
    )
