"""Each series' costs and ordering rules, with defaults for what was not given."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from restock.assets.inputs.schemas import TABLES
from restock.assets.keys import KEY, Calendar, describing, per_series
from restock.assets.records import items_of
from restock.assets.shards import Catalogue
from restock.assets.step import step
from restock.models.inventory.items import FILL_TARGET, span
from restock.models.tournament.contest import Reach

LEAD_TIME_DAYS, HOLDING_RATE = 14.0, 0.25


@step(
    "series",
    {
        "stated_terms": "Each series' costs and ordering rules, with every blank that has a default filled in",
        "assumptions": "Every value that restock assumed, and for how many series",
    },
    publish=("assumptions",),
)
def terms(
    series: pl.DataFrame,
    items: pl.DataFrame,
    past_lead_days: pl.DataFrame,
    panel: Catalogue,
    sale_prices: pl.DataFrame,
    defaults: Mapping[str, Any],
) -> dict[str, pl.DataFrame]:
    rows = describing(series, items).sort("general", maintain_order=True)
    names = [column.name for column in TABLES["items"].columns if column.name not in KEY]
    table = series.select(*KEY, "replaced_by", series_id=pl.Series(panel.ids)).with_columns(
        per_series(rows, series.height, pl.col(name).drop_nulls().first(), None).alias(name) for name in names
    )
    assumed = []

    def assume(name: str, value: Any, rule: str, where: pl.Expr | bool = True) -> None:
        nonlocal table
        filled = table.with_columns(
            pl.when(where).then(pl.col(name).fill_null(value)).otherwise(name).alias(name)
        )
        assumed.append((name, rule, table[name].null_count() - filled[name].null_count()))
        table = filled

    for whose in ("item", "supplier"):
        assume("lead_time_days", past_lead_days[whose], f"the median of the {whose}'s deliveries")
    for name, value in defaults.items():
        # An item's own holding rate outranks a default holding cost.
        free = (pl.col("holding_rate") * pl.col("unit_cost")).is_null() if name == "holding_cost" else True
        assume(name, pl.lit(value), f"{value}, from [defaults]", free)
    table = table.with_columns(lead_time_assumed=pl.col("lead_time_days").is_null())
    assume("lead_time_days", LEAD_TIME_DAYS, f"{LEAD_TIME_DAYS:g} days; orders are held")
    assume("review_days", panel.period.days, "every period")
    needs_rate = pl.col("holding_cost").is_null() & pl.col("unit_cost").is_not_null()
    assume("holding_rate", HOLDING_RATE, f"{HOLDING_RATE:.0%} of unit cost a year", needs_rate)
    table = table.with_columns(pl.col("holding_cost").fill_null(pl.col("holding_rate") * pl.col("unit_cost")))
    assume("pack_size", 1.0, "1, as demand is always whole", pl.lit(pl.Series(panel.whole)))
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


@step("series")
def sale_prices(
    series: pl.DataFrame, demand: pl.LazyFrame, history: Catalogue, timeline: pl.DataFrame
) -> pl.DataFrame:
    """The mean price at which each series sold in the year before the cut-off, where demand gives one."""
    end = Calendar.of(timeline).period.start(history.first + history.periods)
    recent = pl.col("date").is_between((end - np.timedelta64(365, "D")).item(), end.item(), "left")
    paid = demand.filter(recent & (pl.col("price") > 0) & (pl.col("quantity") > 0)).group_by(KEY)
    mean = ((pl.col("price") * pl.col("quantity")).sum() / pl.col("quantity").sum()).round_sig_figs(8)
    return series.select(KEY).join(
        paid.agg(price=mean).collect(), on=KEY, how="left", nulls_equal=True, maintain_order="left"
    )


@step("series")
def planning_reach(
    history: Catalogue, panel: Catalogue, item_terms: pl.DataFrame, sale_prices: pl.DataFrame
) -> Reach:
    """How many periods the typical and the longest order have to cover."""
    spans = [np.ceil(span(items_of(each, item_terms, sale_prices))) for each in (history, panel)]
    return Reach(int(np.median(spans[0])), int(spans[1].max()))
