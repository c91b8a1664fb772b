"""Importing this registers `restock/Inventory-v0` with Gymnasium, for `make` and `make_vec`.

`parallel_env` is the PettingZoo environment of a network.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium

from restock.assets.common.errors import InputError
from restock.models.inventory.items import make_items

__all__ = ["from_project", "make_items", "network_from_project", "parallel_env"]

gymnasium.register(
    "restock/Inventory-v0",
    entry_point="restock.models.inventory.environment:InventoryEnv",
    vector_entry_point="restock.models.inventory.environment:InventoryVectorEnv",
)


def parallel_env(**settings: Any) -> Any:
    """A tree of locations with an agent at each. See `NetworkEnv` for the settings."""
    from restock.models.network.environment import NetworkEnv

    return NetworkEnv(**settings)


def _load(project: str | Path, asset: str, **codes: str | None) -> tuple[Any, Any]:
    """The series that have these codes, each with its `index`, and an asset."""
    from restock.pipelines.project import open_project

    builder = open_project(Path(project))
    with builder.locked(print):
        series, loaded = builder.load("series").with_row_index(), builder.load(asset)
    for column, code in codes.items():
        series = series if code is None else series.filter(**{column: code})
        if not series.height:
            raise InputError(f"{project} has no demand for {column} {code!r}.")
    return series, loaded


def network_from_project(project: str | Path, item: str) -> dict[str, Any]:
    """Arguments for `parallel_env`: one item's locations, costs and forecasts."""
    series, snapshot = _load(project, "snapshot", item=item)
    if series["source"].is_null().all():
        raise InputError(
            f"No location of {project} gets item {item!r} from another. Check the network table."
        )
    network = snapshot.network
    series = series.filter(series["index"].is_in(network.lanes.tolist()))
    rows = series["index"].to_numpy()
    now = replace(snapshot.now.take(rows), distribution=network.own.take(network.lanes.searchsorted(rows)))
    mean, variance = now.steady_demand()
    sources = dict(series.select("location", "source").rows())
    return {"sources": sources, "items": now.items, "mean": mean, "variance": variance}


def from_project(project: str | Path, item: str | None = None, location: str | None = None) -> dict[str, Any]:
    """Arguments for `make` or `make_vec`: a project's own costs and forecasts, in order of item and location.

    It builds the forecasts first if they are out of date.
    """
    series, now = _load(project, "decision_context", item=item, location=location)
    now = now.take(series["index"].to_numpy())
    mean, variance = now.steady_demand()
    return {"items": now.items, "mean": mean, "variance": variance}
