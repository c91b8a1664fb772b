"""Production and transfers."""

from typing import Any

from restock.assets.report.grid import Tables

READS: tuple[str, ...] = ()


def content(tables: Tables) -> dict[str, Any]:
    return {"title": None, "grids": {}, "data": {}}
