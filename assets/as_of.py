"""What was known on the plan date of the stock, the orders and the planner's overrides."""

import polars as pl

from restock.assets.step import step


@step(
    "stock",
    {
        "backdated": "Whether this plan is for a past date",
        "stock_known": "Whether the stock on the plan date is known",
        "known_stock": "The stock table on the plan date",
        "known_orders": "The open orders on the plan date",
        "known_bookings": "The customer orders on the plan date",
        "known_overrides": "The overrides on the plan date",
    },
)
def known(
    timeline: pl.DataFrame,
    stock: pl.DataFrame,
    open_orders: pl.DataFrame,
    customer_orders: pl.DataFrame,
    overrides: pl.DataFrame,
) -> dict[str, object]:
    backdated = timeline["backdated"].item()
    tables = {"stock": stock, "orders": open_orders, "bookings": customer_orders, "overrides": overrides}
    found = {f"known_{name}": table.clear() if backdated else table for name, table in tables.items()}
    return found | {"backdated": backdated, "stock_known": timeline["stock_given"].item() and not backdated}
