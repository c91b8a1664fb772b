"""Lot sizing against the open orders that arrive after today's protection interval.

A policy sees only what arrives in time. That suits an item that is ordered every period, but a lot lasts
much longer, and would be bought a second time because the first is due a little late.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from restock.models.inventory.items import overage, protection_interval, usual_lot
from restock.models.inventory.scenario import DecisionContext
from restock.models.inventory.simulator import round_orders
from restock.models.numerics.arrays import Flags, Floats, ratio
from restock.models.numerics.probability import CHANCES

EXPEDITED = 0.5
"""The share of a shortage that asking for an open order sooner is taken to prevent."""


class Netted(NamedTuple):
    orders: Floats
    second_lot: Flags
    """Where an order pays only if an open lot, due soon after it, cannot be expedited."""


def net_of_later_orders(now: DecisionContext, orders: Floats, where: Flags, firm: Flags) -> Netted:
    """Cut each lot in `where` to what bridges the gap to the later orders, or drop it if the gap costs less.

    A `firm` order, which customers or production wait for, is never cut.
    """
    items, rate = now.items, now.distribution.rate
    later = now.state.pipeline * (
        np.arange(now.state.pipeline.shape[1]) >= np.floor(protection_interval(items))[:, None]
    )
    in_lots = usual_lot(items, rate) > 1.5 * rate * items["review"]
    netted = Netted(orders.copy(), np.zeros(len(orders), bool))
    if not len(lanes := np.flatnonzero(where & in_lots & (orders > 0) & later.any(1))):
        return netted
    now, later, lot, rate = now.take(lanes), later[lanes], orders[lanes], rate[lanes]
    items, least, any_replaces = now.items, lot, np.zeros(len(lanes), bool)
    # Each later order is one more date to bridge to, so that adding one never raises today's order.
    for need, short, coming in _gaps(now, later):
        bridge = round_orders(items, now.state, np.minimum(np.maximum(need, lot - coming), lot))
        # What is bought beyond the need lies in stock for as long as the later orders last.
        extra_cost = items["setup"] + items["carrying_cost"] * (bridge - need).clip(0) * ratio(
            coming, rate, 0
        )
        replaces = (coming >= np.minimum(lot / 2, 2 * rate * items["review"])) & (coming > 0) & (need < lot)
        replaces &= (items["setup"] > 0) | (bridge > 2 * need)
        waits = replaces & ((1 - EXPEDITED) * short * items["underage"] <= extra_cost)
        least, any_replaces = np.minimum(least, bridge * ~waits), any_replaces | replaces
    netted.orders[lanes] = np.where(firm[lanes], lot, least)
    soon = np.argmax(later > 0, 1) <= 2 * protection_interval(items)
    netted.second_lot[lanes] = any_replaces & soon & (netted.orders[lanes] > 0)
    return netted


def _gaps(now: DecisionContext, later: Floats) -> Iterator[tuple[Floats, Floats, Floats]]:
    """For each later arrival: the units needed to last until then, the shortage without them, and all that has come."""
    items, lanes = now.items, np.arange(len(later))
    supply, chances = now.position + now.lost_before_delivery(), CHANCES[4::8]
    critical = (
        (len(chances) * items["underage"] / (items["underage"] + overage(items)))
        .astype(int)
        .clip(max=len(chances) - 1)
    )
    need, short, coming = np.zeros((3, len(later)))
    for slot in np.flatnonzero(later.any(0)):
        lacking = (
            now.distribution.quantiles_over(slot + items["lead"] % 1, chances) - (supply + coming)[:, None]
        )
        arrives = later[:, slot] > 0
        # A backorder costs for each period that it waits.
        periods = np.where(items["backorders"], ((slot - items["lead"]) / 2).clip(1), 1)
        need = np.maximum(need, lacking[lanes, critical] * arrives)
        short = np.maximum(short, lacking.clip(0).mean(1) * periods * arrives)
        coming = coming + later[:, slot]
        yield need, short, coming
