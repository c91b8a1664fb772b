"""Production and transfers."""

from typing import Any

import polars as pl

from restock.assets.common.keys import KEY
from restock.assets.publishing.report.desk import LISTED, NAMES
from restock.assets.publishing.report.grid import Grid, Tables, beside, grid

READS = ("requirements", "network_scores")
col = pl.col


def _components(tables: Tables) -> Grid:
    lines = beside(tables["decisions"], tables["item_terms"], "description", "component").filter("component")
    columns = NAMES | {
        "required": "Required|number",
        "required_by": "By|prose",
        "covers_until": "Until|date",
        "on_hand": "On hand|number",
        "on_order": "On order|number",
        "quantity": "Order now|number",
        "route": "Route",
    }
    return grid(lines.sort(-col("quantity"), -col("required"), *KEY), columns, LISTED)


def _policies(scores: pl.DataFrame) -> Grid:
    sources = col("location").is_in(scores["source"].drop_nulls().implode())
    totals = scores.group_by("priced", "policy").agg(
        col("cost", "shortage_cost").sum(),
        chosen=pl.when(col("chosen").any()).then(pl.lit("chosen")),
        series=pl.len(),
        fill_rate=1 - pl.sum("short") / pl.sum("demand"),
        upstream=col("average_inventory").filter(sources).sum(),
        downstream=col("average_inventory").filter(~sources).sum(),
    )
    alone = col("cost").filter(col("policy") == "independent").first().over("priced")
    totals = totals.sort(~col("priced"), "cost", "policy").with_columns(
        saving=1 - col("cost") / alone,
        basis=pl.when("priced").then(pl.lit("profit")).otherwise(pl.lit("a fill rate")),
    )
    columns = {
        "policy": "Policy",
        "chosen": "Plan|mark",
        "basis": "Planned to",
        "series": "Series|whole",
        "cost": "Cost|money",
        "shortage_cost": "Of which shortage|money",
        "saving": "Saving on independent|percent",
        "fill_rate": "Fill rate|percent",
        "upstream": "Stock at sources|whole",
        "downstream": "Stock at stores|whole",
    }
    return grid(totals, columns)


def content(tables: Tables) -> dict[str, Any]:
    routes, scores = set(tables["item_terms"]["route"]), tables["network_scores"]
    titles = {"make": "production", "transfer": "transfers"}
    ready = beside(tables["orders"].filter(col("hold_reason").is_null()), tables["decisions"], "rationed")
    ready = ready.sort(-col("quantity") * col("unit_cost"), *KEY, nulls_last=True)
    line = {"quantity": "Quantity|number", "due_date": "Due|date"}
    moved = NAMES | {"location": "To", "source": "From"} | line | {"rationed": "Short by|number"}
    return {
        "title": " and ".join(title for route, title in titles.items() if route in routes).capitalize(),
        "grids": {
            "production": grid(ready.filter(route="make"), NAMES | line | {"reason": "Why|prose"}, LISTED),
            "components": _components(tables),
            "transfers": grid(
                ready.filter(route="transfer"), moved | {"reason": "Why|prose"}, LISTED, lean=True
            ),
            "network_policies": _policies(scores),
        },
        "data": {},
        "scored": scores.select("first_date", "last_date").row(0) if scores.height else None,
        "notional": not scores["priced"].all(),
    }
