"""What was known on the plan date of the stock, the orders and the planner's overrides."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from restock.assets.common import issued
from restock.assets.common.step import Options, step

AS_OF = {
    "stock": "stock_as_of",
    "open_orders": "open_orders_as_of",
    "customer_orders": "customer_orders_as_of",
    "overrides": "overrides_as_of",
}
"""The input tables that tell only of today, so that history/ has to keep them, and the asset of each."""


def _issued(project: Path, timeline: pl.DataFrame) -> list[issued.Issue]:
    return issued.of_date(project, timeline["plan_date"].item())[-1:] if timeline["backdated"].item() else []


def _fingerprint(project: Path, options: Options, read: Callable[[str], Any]) -> dict[str, str]:
    return issued.fingerprint(_issued(project, read("timeline")))


@step(
    {
        "backdated": "Whether this plan is for a past date",
        "stock_known": "Whether the stock on the plan date is known",
        "stock_as_of": "The stock table on the plan date",
        "open_orders_as_of": "The open orders on the plan date",
        "customer_orders_as_of": "The customer orders on the plan date",
        "overrides_as_of": "The overrides on the plan date",
    },
    reads=tuple(AS_OF),
    watch=_fingerprint,
)
def inputs_as_of(
    project: Path, timeline: pl.DataFrame, given: Mapping[str, pl.DataFrame]
) -> dict[str, object]:
    backdated = timeline["backdated"].item()
    tables = {name: table.clear() if backdated else table for name, table in given.items()}
    stock_known = timeline["stock_given"].item() and not backdated
    for issue in _issued(project, timeline):
        stock_known = issue.about.get("stock_known", False)
        for name, blank in tables.items():
            if (then := issue.read(name)) is not None:
                tables[name] = pl.concat([blank, then], how="diagonal_relaxed")
    found = {AS_OF[name]: table for name, table in tables.items()}
    return found | {"backdated": backdated, "stock_known": stock_known}
