"""What a series' history and terms leave open: silences, and facts that had to be guessed."""

import numpy as np
import polars as pl

from restock.assets.common.keys import Calendar, join_attributes, join_quantities, per_series, with_rows
from restock.assets.common.shards import Catalogue
from restock.assets.common.step import step
from restock.assets.core.routes import tree_of
from restock.assets.ingest.timeline import LEEWAY
from restock.models.numerics.arrays import Flags, Floats, Ints, ratio

SILENT_DAYS = 14
"""A location that reports no sale for this long may have shut."""
SILENT_SHARE = 0.2
"""A source's order is in doubt when this share of the demand that it serves is at such locations."""


@step()
def unrecorded_receipts(
    item_terms: pl.DataFrame,
    stock_as_of: pl.DataFrame,
    stock_lots: pl.DataFrame,
    open_orders_as_of: pl.DataFrame,
    earlier_orders: pl.DataFrame,
    earlier_plans: pl.DataFrame,
    receipts: pl.DataFrame,
    deliveries: pl.DataFrame,
    timeline: pl.DataFrame,
) -> Flags:
    """Where goods must have come in since the stock was counted, and no table says how many.

    An order that fell due since then is no longer open, or more has sold than was counted.
    """
    plan_date, count = Calendar.of(timeline).plan_date, item_terms.height
    if receipts.height or deliveries.height:
        return np.zeros(count, bool)

    def last_due(orders: pl.DataFrame) -> pl.Series:
        due = orders.filter(pl.col("due_date") <= plan_date)
        return per_series(join_attributes(item_terms, due), count, pl.max("due_date"), None)

    facts = item_terms.select(
        "backorders",
        counted_on=per_series(
            join_quantities(item_terms, stock_as_of, "stock"), count, pl.max("as_of"), None
        ),
        on_hand=per_series(with_rows(stock_lots, item_terms), count, pl.sum("on_hand")),
        was_open=last_due(earlier_orders),
        was_proposed=last_due(earlier_plans.rename({"last_due": "due_date"})),
        still_open=last_due(open_orders_as_of),
    )
    fell_due = pl.max_horizontal("was_open", "was_proposed") > pl.col("counted_on")
    oversold = (
        (pl.col("on_hand") < 0) & ~pl.col("backorders").fill_null(False) & (pl.col("counted_on") < plan_date)
    )
    came = (fell_due & pl.col("still_open").is_null()) | oversold
    return facts.select(came.fill_null(False)).to_series().to_numpy()


@step()
def doubts(
    panel: Catalogue,
    plan_terms: pl.DataFrame,
    flows: pl.DataFrame,
    empty_shelves: Ints,
    unrecorded_receipts: Flags,
    stock_as_of: pl.DataFrame,
    todays_overrides: pl.DataFrame,
    timeline: pl.DataFrame,
) -> pl.DataFrame:
    """For each series, the doubts about its data that hold an order of any size."""
    (period, _, plan_date), traits, (lanes, tree) = Calendar.of(timeline), panel.traits, tree_of(plan_terms)

    def below(values: Floats) -> Floats:
        """The total of all the locations that each series supplies."""
        totals = np.zeros(len(values))
        if len(lanes):
            totals[lanes] = tree.passed_up(tree.total(1.0 * values[lanes]))
        return totals

    silent: Flags = (traits.closed * period.days >= SILENT_DAYS) & ~todays_overrides["stopped"].to_numpy()
    served = np.nan_to_num(traits.mean) * (traits.pattern != "dead")
    counts = join_quantities(plan_terms, stock_as_of, "stock")
    return pl.DataFrame(
        {
            "postdated": per_series(counts, len(panel), pl.max("as_of") > plan_date + LEEWAY, False),
            "outdated_count": unrecorded_receipts,
            "lead_assumed_below": below(plan_terms["lead_time_assumed"].to_numpy()) > 0,
            "location_silent": silent,
            "silent_below": ratio(below(served * silent), served + below(served), 0) > SILENT_SHARE,
            "long_out_of_stock": empty_shelves > period.per_year // 4,
            "unclear_source": flows["unclear"],
        }
    )
