"""The demo's input tables, all generated."""

from datetime import date

import polars as pl

from restock.pipelines.demo import deliveries, firm, supply


def generate(today: date, seed: int = 0) -> dict[str, pl.DataFrame]:
    """With weekly sales that end on the day before `today`."""
    return supply.extend(deliveries.extend(firm.generate(today, seed), seed), seed)
