"""What the Dagster UI shows of an asset: its size, columns, first rows and a plot."""

from base64 import b64encode
from collections.abc import Callable
from typing import Any

import dagster as dg
import numpy as np
import polars as pl

from restock.assets.publishing.columns import columns_of
from restock.pipelines.cache.builder import Builder

PLOTS = {
    "demand": "quantity",
    "forecasts": "mean",
    "projection": "expected_stock",
    "planned_orders": "value",
    "live_accuracy": "wape",
}
"""The column that is summed by date."""
MOST_PLOTTED = 5_000_000
WIDTH, HEIGHT, MARGIN = 480, 150, 18


def verbatim(text: str) -> str:
    """Indented as code, so that users' text is not taken for Markdown."""
    return "".join(f"    {line}\n" for line in text.splitlines())


def describe(builder: Builder, name: str, key: Callable[[str], dg.AssetKey]) -> dict[str, Any]:
    if not builder.is_table(name):
        return {}
    table = builder.load(name, lazily=True)
    head, count = pl.collect_all([table.head(5), table.select(pl.len())])
    declared = {column: about for column, about in columns_of(name).items() if column in head.columns}
    with pl.Config(
        tbl_formatting="ASCII_MARKDOWN",
        tbl_hide_dataframe_shape=True,
        tbl_hide_column_data_types=True,
        tbl_cols=-1,
        tbl_width_chars=-1,
    ):
        preview = verbatim(str(head))
    found = {
        "dagster/row_count": count.item(),
        "dagster/column_schema": dg.TableSchema(
            [
                dg.TableColumn(
                    column, str(kind), declared[column].description if column in declared else None
                )
                for column, kind in head.schema.items()
            ]
        ),
        "preview": dg.MetadataValue.md(preview),
    }
    lineage = {
        column: [dg.TableColumnDep(key(asset), source) for asset, source in about.sources]
        for column, about in declared.items()
        if about.sources
    }
    if lineage:
        found["dagster/column_lineage"] = dg.TableColumnLineage(lineage)
    if name in PLOTS and 0 < count.item() <= MOST_PLOTTED:
        table = table.filter(ahead=1) if "ahead" in head.columns else table
        when = "date" if "date" in head.columns else "due_date"
        totals = table.group_by(when).agg(pl.sum(PLOTS[name])).drop_nulls().sort(when).collect()
        if totals.height > 1:
            found["plot"] = dg.MetadataValue.md(_plot(totals))
    return found


def _plot(totals: pl.DataFrame) -> str:
    """A line as an inline image."""
    dates, values = totals.get_columns()
    days, heights = dates.to_physical().to_numpy(), np.nan_to_num(values.to_numpy())
    top = max(heights.max(), 1e-9)
    across = np.interp(days, days[[0, -1]], [0, WIDTH])
    up = np.interp(heights, [0, top], [HEIGHT - MARGIN, MARGIN])
    points = " ".join(f"{x:.0f},{y:.0f}" for x, y in zip(across, up, strict=True))
    picture = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" font-size="11" '
        f'font-family="sans-serif" fill="#8d97a2"><text y="11">{values.name} by {dates.name}, 0 to {top:,.6g}</text>'
        f'<path d="M0 {HEIGHT - MARGIN}H{WIDTH}" stroke="#8d97a2"/>'
        f'<polyline points="{points}" fill="none" stroke="#3b82d0" stroke-width="1.5"/>'
        f'<text y="{HEIGHT - 3}">{dates[0]}</text>'
        f'<text x="{WIDTH}" y="{HEIGHT - 3}" text-anchor="end">{dates[-1]}</text></svg>'
    )
    return (
        f"![{values.name} by {dates.name}](data:image/svg+xml;base64,{b64encode(picture.encode()).decode()})"
    )
