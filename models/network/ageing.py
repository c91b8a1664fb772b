"""Perishable goods keep their age when they are transferred.

The simulator shelves every delivery as fresh. So note how old each shipment is when it leaves, and after the
step move what arrived to its real age.
"""

from typing import NamedTuple, Self

import numpy as np

from restock.models.inventory.items import Items
from restock.models.numerics.arrays import Floats, Ints
from restock.models.numerics.jit import kernel


class Transit(NamedTuple):
    source: Ints
    """The lane that each lane's orders come from, or -1."""
    ages: Ints
    """(lane, periods until arrival): the periods of its shelf life that a shipment will have used by then."""
    arriving: Floats
    """(lane, 2): the units that the coming step shelves during the period, and on the next morning."""

    @classmethod
    def of(cls, items: Items, source: Ints, slots: int) -> Self:
        """What is on its way already is taken to have left fresh."""
        ages = np.tile((items["lead"] * (source >= 0)).astype(np.int64)[:, None], max(slots, 2))
        return cls(np.array(source, np.int64), ages, np.zeros((len(items), 2)))


@kernel
def _mean_column(stock: Floats, units: float) -> float:
    """The mean column of the oldest `units`, counting any that are missing as fresh."""
    total, left = 0.0, units
    for column in range(len(stock)):
        taken = min(stock[column], left)
        total, left = total + taken * column, left - taken
    return float((total + left * (len(stock) - 1)) / units)


@kernel
def depart(
    items: Items, transit: Transit, stock: Floats, pipeline: Floats, sent: Floats, leads: Ints
) -> None:
    """Before a step: note the age of today's shipments, which are their sources' oldest stock."""
    leaving = np.bincount(transit.source + 1, sent, len(items) + 1)[1:]
    for i, source in enumerate(transit.source):
        if source < 0 or not (items[i].life and items[source].life):
            continue
        if sent[i] > 0:
            column = round(_mean_column(stock[source, : items[source].life], leaving[source])) - leads[i]
            transit.ages[i, min(leads[i], transit.ages.shape[1] - 1)] = max(items[i].life - 1 - column, 0)
        for slot in range(1 + (items[i].lead % 1 == 0)):
            transit.arriving[i, slot] = pipeline[i, slot] + sent[i] * (leads[i] == slot)


@kernel
def arrive(items: Items, transit: Transit, stock: Floats) -> Floats:
    """After a step: move what it shelved to its real age. Returns the units that have expired by that."""
    expired = np.zeros(len(items))
    for i in range(len(items)):
        for slot in range(2):
            fresh = items[i].life - 2 + slot  # what came during the period has aged once since
            if transit.arriving[i, slot] > 0 and fresh >= 0:
                units, column = min(transit.arriving[i, slot], stock[i, fresh]), fresh - transit.ages[i, slot]
                stock[i, fresh] -= units
                if column < 0:
                    expired[i] += units
                else:
                    stock[i, column] += units
        for slot in range(transit.ages.shape[1] - 1):
            transit.ages[i, slot] = transit.ages[i, slot + 1]
    return expired
