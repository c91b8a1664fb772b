"""The items and locations that are planned."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import polars as pl

from restock.assets.common.errors import InputError
from restock.assets.common.keys import KEY, Calendar, join_attributes, per_series
from restock.assets.common.step import step
from restock.assets.core.routes import Routes
from restock.assets.ingest.schema.schemas import TABLES
from restock.models.planning.links import MOST_LEVELS


def _with_successors(keys: pl.DataFrame, items: pl.DataFrame) -> pl.DataFrame:
    heirs = items.filter(pl.col("replaces").is_not_null()).select("location", heir="item", item="replaces")
    if (split := heirs.filter(pl.struct(KEY).is_duplicated())).height:
        raise InputError(
            f"Several items replace {split['item'][0]!r}. Name it under `replaces` for one only."
        )
    keys = keys.with_columns(replaced_by=pl.lit(None, pl.String), final="item")
    for _ in range(heirs.height + 1):
        latest = keys.select("location", item="final")
        heir = per_series(join_attributes(latest, heirs).sort("general"), keys.height, pl.first("heir"), None)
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
    return pl.concat([keys.drop("final"), successors.unique()], how="diagonal").sort(KEY)


def _with_suppliers(
    keys: pl.DataFrame, items: pl.DataFrame, routes: Routes, more: pl.DataFrame
) -> pl.DataFrame:
    if keys["location"].is_null().all():
        more = more.with_columns(location=pl.lit(None, pl.String))
    else:
        places = (
            pl.concat([keys["location"], routes.lanes["location"], routes.lanes["source"]])
            .drop_nulls()
            .unique()
        )
        sole = places[0] if len(places) == 1 else None
        more = more.with_columns(pl.col("location").fill_null(pl.lit(sole, pl.String)))
        more = more.filter(pl.col("location").is_in(places.implode()))
    # Components and sources are planned whether or not they have demand of their own.
    for _ in range(MOST_LEVELS + 2):
        keys = routes.routed(_with_successors(pl.concat([keys.select(KEY), more]).unique(), items))
        more = routes.draws(keys).select(KEY).join(keys, on=KEY, how="anti", nulls_equal=True)
        if not more.height:
            break
    return keys


def series(
    demand: pl.LazyFrame,
    items: pl.DataFrame,
    completed: Callable[[pl.DataFrame, pl.DataFrame], pl.DataFrame] = _with_successors,
) -> pl.DataFrame:
    """The keys of the demand, `completed` from `items`, with their attributes."""
    keys = demand.select(KEY).unique().collect(engine="streaming")
    if not keys.height:
        raise InputError("There is no demand table. Put your sales in inputs/, for example as demand.csv.")
    keys = completed(keys, items)
    declared = {column.name for column in TABLES["items"].columns}
    rows = join_attributes(keys, items).sort("general", maintain_order=True)
    return keys.with_columns(
        per_series(rows, keys.height, pl.col(name).drop_nulls().first(), None).alias(f"attribute {name}")
        for name in items.columns
        if name not in declared
    )


@step(
    {
        "series": "The items and locations that are planned, with their routes, attributes and what replaces them",
        "links": "Which series' orders draw on which others' stock, from bom and network",
    },
)
def planned_series(
    demand: pl.LazyFrame,
    items: pl.DataFrame,
    bom: pl.DataFrame,
    network: pl.DataFrame,
    open_orders: pl.DataFrame,
    customer_orders: pl.DataFrame,
    timeline: pl.DataFrame,
    defaults: Mapping[str, Any],
) -> dict[str, pl.DataFrame]:
    routes = Routes.of(bom, network, items, defaults.get("make_or_buy"), Calendar.of(timeline).plan_date)
    # A parent that is on order needs its components, even if it has never sold.
    more = pl.concat(each.select(KEY) for each in (open_orders, customer_orders))
    more = more.filter(pl.col("item").is_in(routes.recipes["parent"].implode()))
    found = series(demand, items, partial(_with_suppliers, routes=routes, more=more))
    return {"series": found, "links": routes.links(found)}
