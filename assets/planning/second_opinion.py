"""A check on each order that shares nothing with the models: the item's recorded sales, and the firm's own habits."""

from datetime import timedelta

import numpy as np
import polars as pl

from restock.assets.common.keys import KEY, Calendar, join_attributes, per_series
from restock.assets.common.shards import Catalogue
from restock.assets.common.step import step
from restock.assets.core.routes import tree_of
from restock.models.demand.panel import Panel
from restock.models.inventory.items import Items, protection_interval, usual_lot
from restock.models.numerics.arrays import Floats, mean_observed
from restock.models.planning.cycles import Cycles

FAR = 2.5
"""An order of this many times the largest plain figure is far beyond it."""
MATERIAL_SHARE, MATERIAL_LINES = 0.0025, 10
"""Money matters from this share of what the catalogue uses in a review period, or from so many average lines."""
YEARS, LONGEST_LOT_YEARS = 2, 5
col = pl.col


def _usage(panel: Panel, periods: Floats) -> tuple[Floats, Floats]:
    """Each series' usual sales in a period, and a margin for a busy one, over its coming `periods`."""
    year, recorded = panel.period.per_year, panel.actual[:, -YEARS * panel.period.per_year :]
    # The two largest sales may be mistyped, so the third stands in for them, or the middle one of a few.
    largest = -np.sort(np.partition(-np.nan_to_num(recorded), 2, 1)[:, :3])
    rank = (np.sum(recorded > 0, 1) // 2).clip(max=2)
    busy = np.take_along_axis(largest, rank[:, None], 1)
    trimmed, steps = np.minimum(recorded, busy), np.arange(year)
    rates = [mean_observed(trimmed[:, -length:]) for length in (YEARS * year, year // 4, max(year // 13, 2))]
    ahead = steps < np.ceil(periods)[:, None]
    if panel.periods >= year:
        rates.append(mean_observed(np.where(ahead, recorded[:, -year:], np.nan)))
    rate = np.nan_to_num(np.fmax.reduce(rates))
    promoted = panel.promotion[:, : panel.periods][:, -recorded.shape[1] :] > 0
    promotions = np.sum(ahead & (panel.promotion[:, panel.columns(panel.periods + steps)] > 0), 1)
    best_promotion = np.max(np.nan_to_num(recorded) * promoted, 1)
    return rate, 1.5 * (busy[:, 0] - rate).clip(0) + promotions * np.maximum(best_promotion - rate, rate)


@step()
def usage(
    panel: Catalogue,
    plan_items: Items,
    cycles: Cycles,
    series: pl.DataFrame,
    flows: pl.DataFrame,
    receipts: pl.DataFrame,
    purchases: pl.DataFrame,
    timeline: pl.DataFrame,
) -> pl.DataFrame:
    """For each series, without any forecast: the stock that its sales call for, and the largest usual order."""
    items, (lanes, tree) = cycles.at(0, plan_items).items, tree_of(series)
    rate, margin = (
        panel.by_series(_usage, panel.split(protection_interval(items))) * flows["own_share"].to_numpy()
    )
    level = rate * protection_interval(items) + margin
    if len(lanes):
        rate[lanes], margin[lanes] = tree.total(rate[lanes]), tree.total(margin[lanes])
        level[lanes] = rate[lanes] * protection_interval(items)[lanes] + margin[lanes]
    moved = np.maximum(rate, flows["used"].to_numpy())
    lot = np.minimum(usual_lot(items, moved), (moved * LONGEST_LOT_YEARS * panel.period.per_year).clip(1))
    since = Calendar.of(timeline).plan_date - timedelta(365 * YEARS)
    past = pl.concat(
        [
            receipts.filter(col("date") >= since).select(*KEY, "quantity"),
            purchases.filter((col("received_date") >= since).fill_null(True)).select(
                *KEY, quantity="ordered"
            ),
        ]
    )
    ordered = per_series(join_attributes(series, past), series.height, pl.max("quantity")).to_numpy()
    worth = np.where(items["unit_cost"] > 0, items["unit_cost"], items["price"])
    worth = np.where(worth > 0, worth, np.median(worth[worth > 0]) if (worth > 0).any() else 1)
    spent = moved * items["review"] * worth
    material = min(
        MATERIAL_SHARE * spent.sum(), MATERIAL_LINES * spent.sum() / max(np.count_nonzero(spent), 1)
    )
    return pl.DataFrame(
        {
            "usual_rate": rate,
            "plain_level": level,
            "lead_usage": rate * items["lead"] * ~items["backorders"],
            "usual_order": np.max([moved * items["review"], margin, lot, ordered], 0),
            "rule_level": np.nan_to_num(np.fmax(items["current_min"], items["current_max"])),
            "material_units": material / worth,
        }
    )


def _below(level: pl.Expr) -> pl.Expr:
    return level - (col("on_hand") - col("short_dated") + col("in_time"))


PLAIN_LEVEL = col("plain_level") + col("booked") + col("backlog") + col("required")


def plain_order() -> pl.Expr:
    """What usage alone would order, for the columns of `usage` and `cover`."""
    # Sales that are lost before the order comes need no stock.
    units = pl.min_horizontal(_below(PLAIN_LEVEL), PLAIN_LEVEL - col("lead_usage"))
    pack = col("pack_size").fill_null(0.01)
    return ((units / pack - 1e-6).ceil().clip(0) * pack).round(6)


def is_unusual(quantity: pl.Expr) -> pl.Expr:
    """Whether an order is far beyond the plain one, the usual one and the firm's rule, and the money matters."""
    plain = pl.max_horizontal("plain_order", "usual_order", _below(col("rule_level")))
    # Filling up to the plain level is never unusual, even for a policy that overlooks the lost sales.
    far = (quantity > FAR * plain) & (quantity > 1.25 * _below(PLAIN_LEVEL) + col("usual_order"))
    return far & (quantity - col("plain_order") > col("material_units"))
