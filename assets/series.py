"""The items and locations that are planned."""

import polars as pl

from restock.assets.errors import InputError
from restock.assets.inputs.schemas import TABLES
from restock.assets.keys import KEY, describing, per_series
from restock.assets.step import step


@step("series")
def series(demand: pl.LazyFrame, items: pl.DataFrame) -> pl.DataFrame:
    """The items and locations that are planned, with their attributes and what replaces them."""
    keys = demand.select(KEY).unique().collect(engine="streaming")
    if not keys.height:
        raise InputError("There is no demand table. Put your sales in inputs/, for example as demand.csv.")
    heirs = items.filter(pl.col("replaces").is_not_null()).select("location", heir="item", item="replaces")
    if (split := heirs.filter(pl.struct(KEY).is_duplicated())).height:
        raise InputError(
            f"Several items replace {split['item'][0]!r}. Name it under `replaces` for one only."
        )
    keys = keys.with_columns(replaced_by=pl.lit(None, pl.String), final="item")
    for _ in range(heirs.height + 1):
        latest = keys.select("location", item="final")
        heir = per_series(describing(latest, heirs).sort("general"), keys.height, pl.first("heir"), None)
        if heir.is_null().all():
            break
        keys = keys.with_columns(
            replaced_by=pl.coalesce(heir, "replaced_by"), final=pl.coalesce(heir, "final")
        )
    else:
        names = ", ".join(sorted(set(heir.drop_nulls())))
        raise InputError(
            f"The `replaces` column of items goes round in a circle, through {names}. Clear one."
        )
    successors = keys.select(item="final", location="location").join(
        keys, on=KEY, how="anti", nulls_equal=True
    )
    keys = pl.concat([keys.drop("final"), successors.unique()], how="diagonal").sort(KEY)
    declared = {column.name for column in TABLES["items"].columns}
    rows = describing(keys, items).sort("general", maintain_order=True)
    return keys.with_columns(
        per_series(rows, keys.height, pl.col(name).drop_nulls().first(), None).alias(f"attribute {name}")
        for name in items.columns
        if name not in declared
    )
