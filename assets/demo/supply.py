"""The demo's kits and branches."""

import polars as pl


def extend(tables: dict[str, pl.DataFrame], seed: int) -> dict[str, pl.DataFrame]:
    return tables
