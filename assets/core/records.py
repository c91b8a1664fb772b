"""From each series' terms, in days and money, to the simulator's records, in periods."""

from typing import Any

import numpy as np
import polars as pl

from restock.assets.common.errors import InputError
from restock.models.demand.panel import AnyPanel
from restock.models.inventory.items import DELAY_SHARES, Items, make_items
from restock.models.numerics.arrays import Floats, find

LONGEST_SPAN = 750
"""Periods of lead time plus review. Shelf lives beyond it count as none."""


def delay_days(terms: pl.DataFrame) -> Floats:
    """(row, share): the days by which deliveries miss the lead time, and zeros where that is not known."""
    days = np.zeros((terms.height, len(DELAY_SHARES)), np.float32)
    if "delay_days" in terms:
        known = terms["delay_days"].drop_nulls().list.to_array(len(DELAY_SHARES))
        days[terms["delay_days"].is_not_null().to_numpy()] = known.to_numpy()
    return days


def items_of(panel: AnyPanel, item_terms: pl.DataFrame, sale_prices: pl.DataFrame) -> Items:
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
    price = pl.select(
        pl.coalesce(table["price"], pl.Series(panel.listed_price).fill_nan(None), sale_prices["price"][rows])
    )
    blank_is_none = ("order_cost", "min_order", "waste_cost")
    return make_items(
        len(panel),
        id=panel.ids,
        lead=lead,
        delays=(delay_days(table) / days).clip(-lead[:, None]),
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
