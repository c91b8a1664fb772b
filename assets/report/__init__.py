"""report.html."""

import polars as pl

from restock.assets.step import step


@step("outputs")
def report(orders: pl.DataFrame, lineage: pl.DataFrame) -> str:
    """The KPI report."""
    return str(orders.height)
