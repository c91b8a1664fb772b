"""What an item costs and how it can be bought, as one record that compiled code can read."""

from typing import Any

import numpy as np

from restock.models.numerics.arrays import Array, Floats, ratio

Items = Array
FILL_TARGET = 0.95
DELAY_SHARES = np.array([12, 28, 48, 80, 88, 72, 52, 38, 28, 20, 15, 11, 8, 6, 4, 2]) / 512
"""The chance of each of an item's delays. They are finest in the tail, where safety stock is decided."""

# Each field's default, which also gives its type. Time is in periods, and money is per unit.
GIVEN: dict[str, Any] = {
    "id": 0,
    "lead": 0.0,
    "delays": np.zeros(len(DELAY_SHARES), np.float32),  # added to the lead time, in rising order
    "review": 1,
    "least_lead": np.nan,  # for a series that feeds others, whose lead time counts in whole periods
    "holding": np.nan,  # per period
    "shortage": 0.0,  # on top of the lost margin; for a backorder, per period of waiting
    "service_level": np.nan,
    "unit_cost": np.nan,
    "price": np.nan,
    "order_cost": 0.0,
    "min_order": 0.0,
    "pack": 1.0,  # 0 for goods that can be bought in any amount
    "capacity": np.inf,  # most that may be on hand and on order together
    "life": 0,  # 0 for goods that keep
    "decay": 0.0,  # share lost per period
    "waste_cost": 0.0,
    "backorders": False,
    "newest_first": False,
    # numpy leaves a copy's unnamed bytes random, and equal items must give equal files.
    "padding": np.zeros(6, np.uint8),
    "current_min": np.nan,
    "current_max": np.nan,
}
# What decisions weigh. Where money was not given these are notional, and are never reported as money.
DERIVED: dict[str, Any] = {
    "carrying_cost": 0.0,  # keeping a unit for a period
    "underage": 0.0,  # running a unit short; for an item with a service level, the price that meets it
    "setup": 0.0,  # placing an order
    "spoil": 0.0,  # losing a unit
}
RECORD = np.dtype(
    [(name, np.asarray(value).dtype, np.shape(value)) for name, value in (GIVEN | DERIVED).items()],
    align=True,
)


def make_items(count: int = 1, /, **given: Any) -> Items:
    """Items from any of the `GIVEN` fields, each one value or one per item."""
    items = np.zeros(count, RECORD)
    for name, value in (GIVEN | {"id": np.arange(count)} | given).items():
        items[name] = value
    costed = items["holding"] > 0
    items["underage"] = items["shortage"] + np.where(items["backorders"], 0, margin(items, items["price"]))
    unpriced = ~(costed & (items["underage"] > 0)) & np.isnan(items["service_level"])
    items["service_level"][unpriced] = FILL_TARGET
    items["carrying_cost"] = np.where(costed, items["holding"], 1.0)
    items["setup"] = items["order_cost"] * costed
    # With no unit cost, a spoiled unit counts as one that was kept all its life twice over.
    lost = np.where(
        costed & (items["unit_cost"] >= 0), items["unit_cost"], items["carrying_cost"] * items["life"]
    )
    items["spoil"] = lost + items["waste_cost"] * costed
    return items


def margin(items: Items, price: Floats) -> Floats:
    return np.asarray(np.nan_to_num(price - items["unit_cost"]).clip(0))


def protection_interval(items: Items) -> Floats:
    """Periods that an order has to cover: until the one after it can arrive."""
    return np.asarray(items["lead"] + items["review"])


def overage(items: Items) -> Floats:
    """The cost of one unit too many through a review period."""
    return np.asarray((items["carrying_cost"] + items["decay"] * items["spoil"]) * items["review"])


def economic_quantity(items: Items, rate: Floats) -> Floats:
    """Harris's EOQ, sqrt(2 K D / h), for demand at `rate` a period."""
    return np.asarray(np.sqrt(ratio(2 * items["setup"] * rate * items["review"], overage(items), 0)))


def usual_lot(items: Items, rate: Floats) -> Floats:
    """The EOQ, within what the supplier sells and what keeps."""
    keeps = np.where(items["life"] > 0, rate * items["life"], np.inf)
    smallest = np.maximum(items["min_order"], items["pack"])
    return np.asarray(np.maximum(np.minimum(economic_quantity(items, rate), keeps), smallest))
