"""What a planner acts on today: the orders, by supplier and by line."""

from typing import Any

import polars as pl

from restock.assets.report.grid import Grid, Tables, grid

LISTED = 2500
"""Rows of a long list that the page holds."""
NAMES = {"item": "Item|item", "location": "Location", "description": "Description"}


def totals(tables: Tables) -> dict[str, Any]:
    orders = tables["orders"]
    ready = orders.filter(pl.col("hold_reason").is_null())
    return {
        "lines": ready.height,
        "value": ready["value"].sum(),
        "unpriced": ready["value"].null_count(),
        "units": ready["quantity"].sum(),
        "suppliers": ready["supplier"].drop_nulls().n_unique(),
        "held": orders.height - ready.height,
    }


def lists(tables: Tables) -> dict[str, Grid]:
    orders = tables["orders"].sort("value", "quantity", descending=True, nulls_last=True, maintain_order=True)
    ready, held = orders.filter(pl.col("hold_reason").is_null()), orders.drop_nulls("hold_reason")
    line = NAMES | {"supplier": "Supplier", "quantity": "Quantity|number", "value": "Value|money"}
    by_supplier = (
        ready.drop_nulls("supplier")
        .group_by("supplier", maintain_order=True)
        .agg(pl.len(), pl.sum("value"), pl.min("order_date"), pl.max("due_date"))
        .sort("value", descending=True, maintain_order=True)
    )
    suppliers = {
        "supplier": "Supplier|supplier",
        "len": "Lines|whole",
        "value": "Value|money",
        "order_date": "Send on|date",
        "due_date": "All due by|date",
    }
    return {
        "suppliers": grid(by_supplier, suppliers, lean=True),
        "orders": grid(ready, line | {"due_date": "Due|date", "reason": "Why|prose"}, LISTED),
        "held": grid(held, line | {"hold_reason": "Held because|prose"}, LISTED),
    }
