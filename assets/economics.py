"""Each series' costs and ordering rules, with defaults for what was not given."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from restock.assets.errors import InputError
from restock.assets.inputs.schemas import TABLES
from restock.assets.keys import KEY, Calendar, describing, per_series
from restock.assets.step import step
from restock.models.arrays import find, mean_observed
from restock.models.inventory.items import FILL_TARGET, Items, make_items, span
from restock.models.panel import Panel
from restock.models.tournament.contest import Reach

LEAD_TIME_DAYS, HOLDING_RATE = 14.0, 0.25
LONGEST_SPAN = 750
"""Periods of lead time plus review. Shelf lives beyond it count as none."""


@step(
    "series",
    {
        "item_terms": "Each series' costs and ordering rules, with every blank that has a default filled in",
        "assumptions": "Every value that restock assumed, and for how many series",
    },
)
def terms(
    series: pl.DataFrame,
    items: pl.DataFrame,
    deliveries: pl.DataFrame,
    panel: Panel,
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

    took = (pl.col("received_date") - pl.col("order_date")).dt.total_days().median()
    by_item = per_series(describing(series, deliveries), series.height, took, None)
    by_supplier = deliveries.drop_nulls("supplier").group_by("supplier").agg(days=took)
    assume("lead_time_days", by_item, "the median of the item's deliveries")
    usual = table.join(by_supplier, on="supplier", how="left", maintain_order="left")["days"]
    assume("lead_time_days", usual, "the median of the supplier's deliveries")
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
        "item_terms": table,
        "assumptions": pl.DataFrame(
            [row for row in assumed if row[2]],
            {"column": pl.String, "value": pl.String, "series": pl.Int64},
            orient="row",
        ),
    }


@step("series")
def sale_prices(
    series: pl.DataFrame, demand: pl.LazyFrame, history: Panel, timeline: pl.DataFrame
) -> pl.DataFrame:
    """The mean price at which each series sold in the year before the cut-off, where demand gives one."""
    end = Calendar.of(timeline).period.start(history.first + history.periods)
    recent = pl.col("date").is_between((end - np.timedelta64(365, "D")).item(), end.item(), "left")
    paid = demand.filter(recent & (pl.col("price") > 0) & (pl.col("quantity") > 0)).group_by(KEY)
    mean = ((pl.col("price") * pl.col("quantity")).sum() / pl.col("quantity").sum()).round_sig_figs(8)
    return series.select(KEY).join(
        paid.agg(price=mean).collect(), on=KEY, how="left", nulls_equal=True, maintain_order="left"
    )


def items_of(panel: Panel, item_terms: pl.DataFrame, sale_prices: pl.DataFrame) -> Items:
    """The simulator's records for a panel's series, in that panel's periods."""
    rows, days = find(item_terms["series_id"].to_numpy(), panel.ids), panel.period.days
    table = item_terms[rows]

    def column(name: str, otherwise: Any = np.nan) -> Any:
        return table[name].fill_null(otherwise).to_numpy()

    lead = column("lead_time_days") / days
    if panel.period.name == "month":  # 30 days and 31 are both a month
        lead = np.where(np.abs(lead - lead.round()) <= 0.025 * lead.round(), lead.round(), lead)
    review = np.rint(column("review_days") / days).clip(1)
    if (far := lead + review > LONGEST_SPAN).any():
        raise InputError(
            f"Item {table['item'][int(far.argmax())]!r} has lead_time_days plus review_days of over "
            f"{LONGEST_SPAN} {panel.period.name}s. Correct them, or plan by a longer period."
        )
    life = np.floor(column("shelf_life_days", 0) / days + 0.025).clip(column("shelf_life_days", 0) > 0)
    listed = mean_observed(
        panel.price[:, max(panel.periods - panel.period.per_year // 4, 0) : panel.periods + 1]
    )
    price = pl.select(
        pl.coalesce(table["price"], pl.Series(listed).fill_nan(None), sale_prices["price"][rows])
    )
    blank_is_none = ("order_cost", "min_order", "waste_cost")
    return make_items(
        len(panel),
        id=panel.ids,
        lead=lead,
        review=review,
        holding=column("holding_cost") * days / 365,
        shortage=column("shortage_cost", 0),
        price=price.to_series().to_numpy(),
        pack=column("pack_size", 0),
        capacity=column("max_stock", np.inf),
        life=life * (life <= LONGEST_SPAN),
        decay=(column("decay_rate", 0) * days / 365).clip(max=0.99),
        **{name: column(name, 0) for name in blank_is_none},
        **{name: column(name, False) for name in ("backorders", "newest_first")},
        **{name: column(name) for name in ("service_level", "unit_cost", "current_min", "current_max")},
    )


@step("series")
def planning_reach(
    history: Panel, panel: Panel, item_terms: pl.DataFrame, sale_prices: pl.DataFrame
) -> Reach:
    """How many periods the typical and the longest order have to cover."""
    spans = [np.ceil(span(items_of(each, item_terms, sale_prices))) for each in (history, panel)]
    return Reach(int(np.median(spans[0])), int(spans[1].max()))
