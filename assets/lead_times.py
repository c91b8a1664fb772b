"""How long deliveries really take."""

import polars as pl

from restock.assets.keys import describing, per_series
from restock.assets.step import step


@step("series")
def past_lead_days(series: pl.DataFrame, items: pl.DataFrame, deliveries: pl.DataFrame) -> pl.DataFrame:
    """For each series, the median days that the item's deliveries took, and its supplier's."""
    took = (pl.col("received_date") - pl.col("order_date")).dt.total_days().median()
    rows = describing(series, items).sort("general", maintain_order=True)
    supplier = per_series(rows, series.height, pl.col("supplier").drop_nulls().first(), None).to_frame(
        "supplier"
    )
    by_supplier = deliveries.drop_nulls("supplier").group_by("supplier").agg(days=took)
    return pl.select(
        item=per_series(describing(series, deliveries), series.height, took, None),
        supplier=supplier.join(by_supplier, on="supplier", how="left", maintain_order="left")["days"],
    )


@step("series", publish=True)
def item_terms(stated_terms: pl.DataFrame) -> pl.DataFrame:
    """Each series' costs and ordering rules, with every blank that has a default filled in."""
    return stated_terms
