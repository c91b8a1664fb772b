"""Importing this registers `restock/Inventory-v0` with Gymnasium, for `make` and `make_vec`."""

from pathlib import Path
from typing import Any

import gymnasium

from restock.models.inventory.items import make_items

__all__ = ["from_project", "make_items"]

gymnasium.register(
    "restock/Inventory-v0",
    entry_point="restock.models.inventory.environment:InventoryEnv",
    vector_entry_point="restock.models.inventory.environment:InventoryVectorEnv",
)


def from_project(project: str | Path, item: str | None = None, location: str | None = None) -> dict[str, Any]:
    """Arguments for `make` or `make_vec`: a project's own costs and forecasts, in order of item and location.

    It builds the forecasts first if they are out of date.
    """
    from restock.assets.errors import InputError
    from restock.pipelines.project import open_project

    builder = open_project(Path(project))
    with builder.locked(print):
        series, now = builder.load("series").with_row_index(), builder.load("situation")
    for column, code in {"item": item, "location": location}.items():
        series = series if code is None else series.filter(**{column: code})
        if not series.height:
            raise InputError(f"{project} has no demand for {column} {code!r}.")
    now = now.take(series["index"].to_numpy())
    mean, variance = now.steady_demand()
    return {"items": now.items, "mean": mean, "variance": variance}
