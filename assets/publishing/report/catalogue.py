"""The items: their class matrix, the searchable list, and the charts of the most important ones."""

from typing import Any

import numpy as np
import polars as pl

from restock.assets.common.keys import KEY, numbered
from restock.assets.common.shards import Catalogue
from restock.assets.publishing.report.grid import Grid, Tables, grid
from restock.assets.publishing.report.proof import MONEY, SERVICE

DETAILED = 800
"""Series with charts. Each adds about 6 kB to the page."""
SHOWN = {"day": 182, "week": 156, "month": 72}
"""Periods of history in a chart."""
AXES = {
    "abc": ("A", "B", "C"),
    "variability": ("low", "medium", "high"),
    "speed": ("fast", "medium", "slow"),
    "pattern": ("smooth", "erratic", "intermittent", "lumpy", "new", "dead"),
}


def matrix(classes: pl.DataFrame, down: str, across: str) -> dict[str, Any]:
    """The number of series in each cell, and their share of yearly demand value."""
    cells = classes.group_by(down, across).agg(
        pl.len(), pl.sum("yearly_value") / (classes["yearly_value"].sum() or 1)
    )
    found = {(row, column): (count, share) for row, column, count, share in cells.rows()}
    rows, columns = ([*AXES[axis], *([None] if classes[axis].has_nulls() else [])] for axis in (down, across))
    return {
        "down": down,
        "across": across,
        "columns": columns,
        "rows": {row: [found.get((row, column), (0, 0.0)) for column in columns] for row in rows},
    }


def listing(tables: Tables) -> Grid:
    """Every series, those that sell most first."""
    rows = pl.concat(
        [
            tables["decisions"].select(
                *KEY, "supplier", "on_hand", "on_order", "quantity", "reorder_point", "order_up_to"
            ),
            tables["item_terms"].select("description"),
            tables["sku_classes"].select("abc", "pattern", "yearly_value"),
        ],
        how="horizontal",
    )
    if not tables["timeline"]["stock_given"].item():
        rows = rows.with_columns(on_hand=None, on_order=None, quantity=None)
    columns = {
        "item": "Item|item",
        "location": "Location",
        "description": "Description",
        "supplier": "Supplier",
        "abc": "ABC",
        "pattern": "Pattern",
        "on_hand": "On hand|number",
        "on_order": "On order|number",
        "quantity": "Order now|number",
        "reorder_point": "Reorder point|number",
        "order_up_to": "Order up to|number",
    }
    return grid(rows.sort("yearly_value", descending=True, maintain_order=True), columns)


def important(tables: Tables) -> pl.DataFrame:
    """The series that get charts: in turn, those at the top of each list that the page shows."""
    lists = [
        tables["orders"].sort("value", "quantity", descending=True, nulls_last=True, maintain_order=True),
        tables["exceptions"],
        tables["sku_classes"].sort("yearly_value", descending=True, maintain_order=True),
    ]
    ranked = pl.concat(each.select(KEY).with_row_index("rank") for each in lists).sort(
        "rank", maintain_order=True
    )
    ranked = ranked.select(KEY).unique(maintain_order=True)
    return ranked.join(numbered(tables["item_terms"]), on=KEY, nulls_equal=True, maintain_order="left").head(
        DETAILED
    )


def details(tables: Tables, panel: Catalogue) -> dict[str, Any]:
    """What the item view draws. All series of a part share its dates, with gaps as null."""
    chosen = important(tables)
    shown = min(panel.periods, SHOWN[panel.period.name])
    dates = panel.period.start(panel.first + np.arange(panel.periods - shown, panel.periods))
    history = (
        chosen.select(KEY)
        .join(pl.DataFrame({"date": dates}), how="cross", maintain_order="left_right")
        .with_columns(sold=panel.take(chosen["row"].to_numpy()).actual[:, -shown:].ravel())
    )
    parts = {
        "history": (history, ["sold"]),
        "forecast": (tables["forecasts"], ["mean", "q05", "q25", "q75", "q95"]),
        "stock": (tables["projection"], ["expected_stock", "stock_q05", "stock_q95", "stockout_probability"]),
        "parts": (
            tables["decomposition"].filter(pl.col("date") >= dates[0].item()),
            ["trend", "season", "residual"],
        ),
    }
    series, axes = chosen.select(KEY), {}

    def join(rows: pl.DataFrame) -> pl.DataFrame:
        return series.join(rows, on=KEY, how="left", nulls_equal=True, maintain_order="left")

    for name, (table, columns) in parts.items():
        rows = table.join(chosen, on=KEY, how="semi", nulls_equal=True)
        axis = rows.select("date").unique().sort("date")
        cells = rows.select(KEY).unique().join(axis, how="cross", maintain_order="left_right")
        cells = cells.join(rows, on=[*KEY, "date"], how="left", nulls_equal=True, maintain_order="left")
        values = pl.col(columns).cast(pl.Float64).fill_nan(None).round(3).round_sig_figs(4)
        series = join(cells.group_by(KEY).agg(values).select(*KEY, pl.struct(columns).alias(name)))
        axes[name] = axis["date"].cast(pl.String).to_list()
    models = tables["forecasts"].join(chosen, on=KEY, how="semi", nulls_equal=True).group_by(KEY)
    series = join(models.agg(pl.col("model").unique(maintain_order=True).str.join(", ")))
    series = join(tables["decisions"].select(*KEY, "policy", "reason"))
    series = join(tables["diagnostics"].select(*KEY, pl.col("^.*_strength$").round(2), "stationary"))
    scores = tables["policy_scores"].join(chosen, on=KEY, how="semi", nulls_equal=True)
    columns_of_scores = {"item": "", "location": "", "policy": "Policy", "profit": MONEY["profit"], **SERVICE}
    return {
        "dates": axes,
        "series": series.to_dicts(),
        "scores": grid(
            scores.with_columns(pl.col("profit", "average_inventory").round(1)), columns_of_scores
        ),
    }
