"""What a planner acts on today: the orders, the exceptions and the overrides."""

from typing import Any

import polars as pl

from restock.assets.common.keys import KEY
from restock.assets.core.routes import to_buy
from restock.assets.publishing.report.grid import Grid, Tables, beside, grid

LISTED = 5000
"""Rows of a long list that the page holds."""
NAMES = {"item": "Item|item", "location": "Location", "description": "Description"}
KINDS = {
    "stockout": "Will run out",
    "expedite": "Expedite",
    "postpone": "Postpone",
    "overdue": "Overdue order",
    "excess": "Excess stock",
    "pack_waste": "Pack outlasts shelf life",
    "max_stock": "No room",
    "supplier_minimum": "Waits for a minimum",
    "budget": "Cut by the budget",
    "expiring": "Expiring stock",
    "lead_time": "Lead time too short",
    "rationed": "Rationed transfer",
}
"""Any other kind is shown by its name."""


def totals(tables: Tables) -> dict[str, Any]:
    orders, exceptions = tables["orders"], tables["exceptions"]
    released = orders.filter(pl.col("hold_reason").is_null())
    ready = to_buy(orders)
    return {
        "made": released.filter(route="make").height,
        "moved": released.filter(route="transfer").height,
        "lines": ready.height,
        "value": ready["value"].sum(),
        "unpriced": ready["value"].null_count(),
        "units": ready["quantity"].sum(),
        "suppliers": ready["supplier"].drop_nulls().n_unique(),
        "held": orders.height - released.height,
        "waiting": tables["decisions"].filter("waiting")["supplier"].n_unique(),
        "cut": (tables["decisions"]["cut"] > 0).sum(),
        "exceptions": exceptions.height,
        # A stock-out and the expedite that would avoid it are the same money.
        "at_risk": exceptions.group_by(KEY).agg(pl.max("money_at_risk"))["money_at_risk"].sum(),
        "stockouts": (exceptions["kind"] == "stockout").sum(),
    }


def order_lists(tables: Tables) -> dict[str, Grid]:
    orders = tables["orders"].sort("value", "quantity", descending=True, nulls_last=True, maintain_order=True)
    ready, held = to_buy(orders), orders.drop_nulls("hold_reason")
    line = NAMES | {"supplier": "Supplier", "quantity": "Quantity|number", "value": "Value|money"}
    by_supplier = (
        beside(ready.drop_nulls("supplier"), tables["decisions"], "min_order_value", "top_up")
        .group_by("supplier", maintain_order=True)
        .agg(
            *(
                pl.len(),
                pl.sum("value"),
                pl.first("min_order_value"),
                pl.min("order_date"),
                pl.max("due_date"),
            ),
            top_up=(pl.min_horizontal("top_up", "quantity") * pl.col("unit_cost")).sum().replace(0, None),
        )
        .sort("value", descending=True, maintain_order=True)
    )
    suppliers = {
        "supplier": "Supplier|supplier",
        "order_date": "Send on|date",
        "due_date": "All due by|date",
        "len": "Lines|whole",
        "min_order_value": "Minimum|money",
        "top_up": "Topped up by|money",
        "value": "Value|money",
    }
    overrides = NAMES | {
        "kind": "Kind",
        "value": "Value|number",
        "from_date": "From|date",
        "to_date": "To|date",
    }
    return {
        "suppliers": grid(by_supplier, suppliers, lean=True),
        "orders": grid(
            ready, line | {"due_date": "Due|date", "override": "Override|mark", "reason": "Why|prose"}, LISTED
        ),
        "held": grid(held, line | {"hold_reason": "Held because|prose"}, LISTED),
        "overrides": grid(
            beside(tables["series_overrides"], tables["item_terms"], "description"),
            overrides | {"note": "Note|prose"},
            LISTED,
        ),
    }


def exception_lists(tables: Tables) -> dict[str, Grid]:
    label = pl.col("kind").replace(KINDS).str.replace_all("_", " ")
    rows = beside(tables["exceptions"], tables["item_terms"], "description").with_columns(
        kind=label.str.head(1).str.to_uppercase() + label.str.slice(1)
    )
    kinds = rows.group_by("kind", maintain_order=True).agg(pl.len(), pl.sum("money_at_risk").replace(0, None))
    kinds = kinds.sort("money_at_risk", descending=True, nulls_last=True, maintain_order=True)
    # Every kind keeps its largest rows, however many another has.
    ranked = (
        rows.with_row_index("rank")
        .sort(pl.int_range(pl.len()).over("kind"), "rank")
        .head(LISTED)
        .sort("rank")
    )
    money = {"money_at_risk": "At risk|money"}
    return {
        "kinds": grid(kinds, {"kind": "Kind|kind", "len": "Count|whole"} | money),
        "exceptions": grid(ranked, {"kind": "Kind|short"} | NAMES | money | {"message": "What|prose"})
        | {"total": rows.height},
    }
