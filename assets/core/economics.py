"""Each series' costs and ordering rules, with defaults for what was not given."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from restock.assets.common.errors import InputError
from restock.assets.common.keys import KEY, Calendar, join_attributes, per_series
from restock.assets.common.shards import Catalogue
from restock.assets.common.step import step
from restock.assets.core.panel import as_booked
from restock.assets.core.records import LONGEST_SPAN, items_of
from restock.assets.core.routes import BOUGHT, counted_whole, links_of
from restock.assets.ingest.schema.schemas import TABLES
from restock.models.inventory.items import FILL_TARGET, protection_interval
from restock.models.tournament.split import Reach

LEAD_TIME_DAYS, HOLDING_RATE = 14.0, 0.25
MOVED = pl.col("route") == "transfer"
OF_THE_SUPPLIER = ("lead_time_days", "min_order", "order_cost")
"""In a row for all locations, these are about the purchase and not about the transfers that follow it."""
OF_THE_GOODS = (
    *("description", "supplier", "unit_cost", "price", "holding_cost", "holding_rate", "pack_size"),
    *("shortage_cost", "service_level", "shelf_life_days", "decay_rate", "waste_cost"),
)
"""A location in a network that has no row in `items` takes these from the item's other locations."""


def _given(series: pl.DataFrame, links: pl.DataFrame, items: pl.DataFrame) -> pl.DataFrame:
    rows = join_attributes(series, items).sort("general", maintain_order=True)
    moved = pl.lit(series["route"]).gather(pl.col("row")) == "transfer"
    rows = rows.with_columns(pl.when(~(pl.col("general") & moved)).then(pl.col(OF_THE_SUPPLIER)))
    names = [column.name for column in TABLES["items"].columns if column.name not in KEY]
    table = series.select(*KEY, "replaced_by", "route", "source").with_columns(
        per_series(rows, series.height, pl.col(name).drop_nulls().first(), None).alias(name) for name in names
    )
    row, lane = pl.int_range(pl.len(), dtype=pl.UInt32), pl.lit(series["lane_days"])
    table = table.with_columns(
        component=row.is_in(links.filter(made=True)["used"].implode()),
        supplies=row.is_in(links.filter(made=False)["used"].implode()),
    )
    if links.height:
        unlisted = (MOVED | pl.col("supplies")) & ~row.is_in(rows["row"].implode())
        elsewhere = {name: pl.col(name).drop_nulls().first().over("item") for name in OF_THE_GOODS}
        table = table.with_columns(
            pl.when(unlisted).then(value).otherwise(name).alias(name) for name, value in elsewhere.items()
        ).with_columns(
            lead_time_days=pl.coalesce(
                pl.when(MOVED).then(lane), "lead_time_days", pl.when(BOUGHT).then(lane)
            )
        )
    return table.with_columns(supplier=pl.when(BOUGHT).then("supplier"))


@step(
    {
        "stated_terms": "Each series' costs and ordering rules, with every blank that has a default filled in",
        "assumptions": "Every value that restock assumed, and for how many series",
    },
    publish=("assumptions",),
)
def terms(
    series: pl.DataFrame,
    links: pl.DataFrame,
    items: pl.DataFrame,
    past_lead_days: pl.DataFrame,
    panel: Catalogue,
    sale_prices: pl.DataFrame,
    defaults: Mapping[str, Any],
) -> dict[str, pl.DataFrame]:
    table, assumed = _given(series, links, items).with_columns(series_id=pl.Series(panel.ids)), []

    def assume(name: str, value: Any, rule: str, where: pl.Expr | bool = True) -> None:
        nonlocal table
        filled = table.with_columns(
            pl.when(where).then(pl.col(name).fill_null(value)).otherwise(name).alias(name)
        )
        assumed.append((name, rule, table[name].null_count() - filled[name].null_count()))
        table = filled

    for whose in ("item", "supplier"):
        assume("lead_time_days", past_lead_days[whose], f"the median of the {whose}'s deliveries", BOUGHT)
    for name, value in defaults.items():
        # An item's own holding rate outranks a default holding cost.
        free = (pl.col("holding_rate") * pl.col("unit_cost")).is_null() if name == "holding_cost" else True
        where = {"supplier": BOUGHT, "min_order": ~MOVED, "order_cost": ~MOVED}.get(name, free)
        assume(name, pl.lit(value), f"{value}, from [defaults]", where)
    table = table.with_columns(lead_time_assumed=pl.col("lead_time_days").is_null())
    assume("lead_time_days", LEAD_TIME_DAYS, f"{LEAD_TIME_DAYS:g} days; orders are held")
    assume("review_days", panel.period.days, "every period")
    needs_rate = pl.col("holding_cost").is_null() & pl.col("unit_cost").is_not_null()
    assume("holding_rate", HOLDING_RATE, f"{HOLDING_RATE:.0%} of unit cost a year", needs_rate)
    table = table.with_columns(pl.col("holding_cost").fill_null(pl.col("holding_rate") * pl.col("unit_cost")))
    assume(
        "pack_size", 1.0, "1, as demand is always whole", pl.lit(pl.Series(counted_whole(panel.whole, links)))
    )
    unpriced = pl.Series(~np.isnan(items_of(panel, table, sale_prices)["service_level"]))
    assume(
        "service_level",
        FILL_TARGET,
        f"{FILL_TARGET:.0%}, as holding or shortage has no price",
        pl.lit(unpriced),
    )
    return {
        "stated_terms": table,
        "assumptions": pl.DataFrame(
            [row for row in assumed if row[2]],
            {"column": pl.String, "value": pl.String, "series": pl.Int64},
            orient="row",
        ),
    }


@step()
def sale_prices(
    series: pl.DataFrame,
    demand: pl.LazyFrame,
    restatements: pl.DataFrame,
    history: Catalogue,
    timeline: pl.DataFrame,
) -> pl.DataFrame:
    """The mean price at which each series sold in the year before the cut-off, where demand gives one."""
    end = Calendar.of(timeline).period.start(history.first + history.periods)
    recent = pl.col("date").is_between((end - np.timedelta64(365, "D")).item(), end.item(), "left")
    paid = (
        as_booked(demand, restatements)
        .filter(recent & (pl.col("price") > 0) & (pl.col("quantity") > 0))
        .group_by(KEY)
    )
    mean = ((pl.col("price") * pl.col("quantity")).sum() / pl.col("quantity").sum()).round_sig_figs(8)
    return series.select(KEY).join(
        paid.agg(price=mean).collect(), on=KEY, how="left", nulls_equal=True, maintain_order="left"
    )


@step()
def planning_reach(
    history: Catalogue,
    panel: Catalogue,
    item_terms: pl.DataFrame,
    sale_prices: pl.DataFrame,
    links: pl.DataFrame,
) -> Reach:
    """How many periods the typical order has to cover, and the longest chain of orders down to a purchase."""
    spans = [
        np.ceil(protection_interval(items_of(each, item_terms, sale_prices))) for each in (history, panel)
    ]
    longest = links_of(links).longest(spans[1])
    if longest.max() > LONGEST_SPAN:
        item = item_terms["item"][int(longest.argmax())]
        raise InputError(
            f"The lead times and review periods from the end items down to {item!r} "
            f"add up to over {LONGEST_SPAN} {panel.period.name}s. Correct them, or plan by a longer period."
        )
    return Reach(int(np.median(spans[0])), int(longest.max()))
