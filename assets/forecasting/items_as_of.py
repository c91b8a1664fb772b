"""The contest's series with only the lead times and delays that were known at the time."""

import polars as pl

from restock.assets.common.keys import stated
from restock.assets.common.step import step
from restock.assets.core.lead_times import delays_by_series, first_day, median_days, usual_days
from restock.assets.core.records import items_of
from restock.models.inventory.items import Items
from restock.models.tournament.split import BacktestSplit

col = pl.col


@step(
    {
        "items_as_of_select": "The contest's series with the lead times and delays known when the select window began",
        "items_as_of_report": "The same as known when it ended",
    },
)
def items_as_of(
    split: BacktestSplit,
    stated_terms: pl.DataFrame,
    items: pl.DataFrame,
    purchases: pl.DataFrame,
    past_lead_days: pl.DataFrame,
    sale_prices: pl.DataFrame,
) -> dict[str, Items]:
    def at(column: int) -> Items:
        terms, day = stated_terms, first_day(split.panel, column)
        if not purchases["open"].all():
            medians = median_days(terms, items, purchases, day)
            measured = col("lead_time_days") == usual_days(past_lead_days)
            measured &= stated(terms, items, "lead_time_days").is_null()
            terms = terms.with_columns(
                lead_time_days=pl.coalesce(pl.when(measured).then(usual_days(medians)), "lead_time_days")
            )
            terms = terms.hstack([delays_by_series(terms, purchases, medians, day)["delay_days"]])
        return items_of(split.panel, terms, sale_prices)

    return {"items_as_of_select": at(split.select), "items_as_of_report": at(split.report)}
