"""How much of each series goes into parents or on to other locations, and what is left as its own demand."""

from functools import partial

import numpy as np
import polars as pl

from restock.assets.common.keys import KEY, Calendar
from restock.assets.common.shards import Catalogue
from restock.assets.common.step import step
from restock.assets.core.routes import links_of
from restock.models.demand.panel import Panel
from restock.models.numerics.arrays import Floats, mean_observed
from restock.models.planning.links import SAME

BLOCKS = 13


def last_year(panel: Panel, end: int) -> Floats:
    """(series, block): mean recorded demand in each part of the year before column `end`."""
    recent = panel.actual[:, max(end - panel.period.per_year, 0) : end]
    return np.column_stack(
        [mean_observed(each) for each in np.array_split(recent, min(BLOCKS, recent.shape[1]), 1)]
    )


def stated_usage(terms: pl.DataFrame) -> Floats:
    return terms["includes_usage"].cast(pl.Float64).to_numpy()


@step(publish=True)
def flows(
    panel: Catalogue, links: pl.DataFrame, item_terms: pl.DataFrame, timeline: pl.DataFrame
) -> pl.DataFrame:
    """For each series: what others used of it per period last year, and the share of its demand that is its own."""
    count, today = len(panel), Calendar.of(timeline).plan_date
    each = links_of(links.filter((pl.col("from_date") <= today).fill_null(True)))
    recorded = (
        panel.by_series(partial(last_year, end=panel.periods)) if links.height else np.zeros((count, 1))
    )
    stated, sources = stated_usage(item_terms), (item_terms["supplies"] & ~item_terms["component"]).to_numpy()
    used, share, times = each.usage(recorded, stated, sources)
    rate, own = used.mean(1), share * np.nan_to_num(recorded).mean(1)
    # A series that lives on others' demand is of the kind of the one that takes the most of it.
    like = np.arange(count)
    for batch in each.downwards(count):
        batch = batch[np.argsort(each.quantity[batch, 0] * (rate + own)[each.user[batch]], kind="stable")]
        batch = batch[rate[each.used[batch]] > own[each.used[batch]]]
        like[each.used[batch]] = like[each.user[batch]]
    return item_terms.select(
        *KEY,
        used=pl.Series(rate),
        recorded_to_used=pl.Series(times).fill_nan(None),
        own_share=pl.Series(share),
        # Kept as its own, though it is large enough to be what it ships on.
        unclear=pl.Series(sources & np.isnan(stated) & (times >= 1 - SAME) & (share == 1)),
        like_row=pl.Series(like),
    )
