"""What a series' history and terms leave open: silences, and facts that had to be guessed."""

import numpy as np
import polars as pl

from restock.assets.keys import Calendar, counting, per_series
from restock.assets.shards import Catalogue
from restock.assets.step import step
from restock.assets.timeline import LEEWAY
from restock.assets.transfers import tree_of
from restock.models.arrays import Flags, Floats, Ints, ratio

SILENT_DAYS = 14
"""A location that reports no sale for this long may have shut."""
SILENT_SHARE = 0.2
"""A source's order is in doubt when this share of the demand that it serves is at such locations."""


@step("plan")
def doubts(
    panel: Catalogue,
    plan_terms: pl.DataFrame,
    flows: pl.DataFrame,
    empty_shelves: Ints,
    known_stock: pl.DataFrame,
    manual: pl.DataFrame,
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

    silent: Flags = (traits.closed * period.days >= SILENT_DAYS) & ~manual["stopped"].to_numpy()
    served = np.nan_to_num(traits.mean) * (traits.pattern != "dead")
    counts = counting(plan_terms, known_stock, "stock")
    return pl.DataFrame(
        {
            "postdated": per_series(counts, len(panel), pl.max("as_of") > plan_date + LEEWAY, False),
            "lead_assumed_below": below(plan_terms["lead_time_assumed"].to_numpy()) > 0,
            "location_silent": silent,
            "silent_below": ratio(below(served * silent), served + below(served), 0) > SILENT_SHARE,
            "long_out_of_stock": empty_shelves > period.per_year // 4,
            "unclear_source": flows["unclear"],
        }
    )
