"""The rows of the exceptions table. Each step of the family `flags` gives some."""

import polars as pl

from restock.assets.keys import KEY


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
