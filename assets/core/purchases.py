"""Past deliveries and open orders as one table, and what was known of them on a given day."""

from collections.abc import Mapping
from datetime import date
from typing import Any

import polars as pl

from restock.assets.common.keys import KEY, Calendar, stated
from restock.assets.common.step import step
from restock.assets.core.routes import BOUGHT, Routes
from restock.assets.ingest.detection.glossary import plain
from restock.assets.ingest.schema.schemas import TABLES

col = pl.col
OTHER = "other "
"""Starts the name of every column that the user's files brought along."""
TOOK = (col("received_date") - col("order_date")).dt.total_days()


def days(number: pl.Expr) -> pl.Expr:
    return pl.duration(days=number.ceil().cast(pl.Int64))


@step()
def purchases(
    deliveries: pl.DataFrame,
    open_orders_as_of: pl.DataFrame,
    items: pl.DataFrame,
    bom: pl.DataFrame,
    network: pl.DataFrame,
    timeline: pl.DataFrame,
    defaults: Mapping[str, Any],
) -> pl.DataFrame:
    """Every delivery, then every open order, each with its supplier and the lead time that `items` states."""
    others = {plain(name): name for name in deliveries.columns if name not in TABLES["deliveries"].fields}
    shared = {
        name: OTHER + others[plain(name)]
        for name in open_orders_as_of.columns
        if plain(name) in others and name not in TABLES["open_orders"].fields
    }
    opened = open_orders_as_of.select(
        *KEY,
        "quantity",
        "order_id",
        "order_date",
        "supplier",
        *(col(name).alias(kept) for name, kept in shared.items()),
        promised_date="due_date",
    )
    past = deliveries.rename({name: OTHER + name for name in others.values()})
    lines = pl.concat([past.with_columns(open=False), opened.with_columns(open=True)], how="diagonal")
    keys = lines.select(KEY).unique(maintain_order=True)
    routes = Routes.of(bom, network, items, defaults.get("make_or_buy"), Calendar.of(timeline).plan_date)
    keys = routes.routed(keys).select(
        *KEY,
        bought=BOUGHT,
        usual=stated(keys, items, "supplier").fill_null(pl.lit(defaults.get("supplier"), pl.String)),
        lead_time_days=stated(keys, items, "lead_time_days"),
    )
    latest = col("supplier").sort_by("received_date", "supplier").drop_nulls().last().over("item")
    # Production orders and transfers are open orders too, but say nothing of any supplier.
    bought = col("bought") | ~col("open") | col("supplier").is_not_null()
    return (
        lines.join(keys, on=KEY, how="left", nulls_equal=True, maintain_order="left")
        .with_columns(bought=bought, supplier=pl.when(bought).then(pl.coalesce("supplier", "usual", latest)))
        .with_columns(
            # What names no order is one order with the supplier's other lines of that day, or else alone.
            order=pl.coalesce(
                "order_id",
                pl.format("{} {}", col("supplier").fill_null(""), "order_date"),
                pl.int_range(pl.len()).cast(pl.String),
            ),
            line=pl.when(col("order_id").is_null()).then(pl.int_range(pl.len())),
        )
        # A part delivery's size is known only afterwards, and the size of its order line beforehand.
        .with_columns(ordered=col("quantity").sum().over("order_id", "line", *KEY).round(6))
        .drop("usual", "line")
    )


def with_due_dates(purchases: pl.DataFrame, known_by: date) -> pl.DataFrame:
    """`due` is the promised date, or else a lead time after the order: the stated one, or the item's median."""
    usual = TOOK.filter(col("received_date") < known_by).median().over("supplier", "item")
    lead = pl.coalesce("lead_time_days", usual)
    return purchases.with_columns(due=pl.coalesce("promised_date", col("order_date") + days(lead)))
