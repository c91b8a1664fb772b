"""What must hold in a cleaned table, derived from its declaration."""

from pathlib import Path

from restock.assets.common.database import connect
from restock.assets.ingest.parsing import sql
from restock.assets.ingest.parsing.sql import one, quoted
from restock.assets.ingest.schema.schemas import TABLES


def violations(name: str, parquet: Path) -> dict[str, int]:
    """Each rule of the table, with the number of rows that break it."""
    table = TABLES[name]
    broken = {}
    for column in table.columns:
        # A blank quantity in `demand` is a period whose demand is unknown.
        if column.required and (name, column.name) != ("demand", "quantity"):
            broken[f"{column.name} must be given"] = f"{quoted(column.name)} IS NULL"
        if column.type == "number":
            broken[f"{column.name} must be finite"] = f"NOT isfinite({quoted(column.name)})"
        broken |= column.bounds()
    if table.one_of:
        broken[f"{' or '.join(table.one_of)} must be given"] = " AND ".join(
            f"{c} IS NULL" for c in table.one_of
        )
    counts = {rule: f"count(*) FILTER ({condition})" for rule, condition in broken.items()}
    if table.unique:
        key = ", ".join(table.key)
        counts[f"one row per {key}"] = f"count(*) - count(DISTINCT ({key}))"
    with connect() as db:
        found = one(db, f"SELECT {', '.join(counts.values())} FROM {sql.parquet(parquet)}")
    return dict(zip(counts, found, strict=True))
