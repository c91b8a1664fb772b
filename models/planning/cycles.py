"""When each series can be ordered and delivered, given its supplier's order days and closures."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from restock.models.inventory.items import Items
from restock.models.numerics.arrays import Flags, Ints


def in_whole_periods(items: Items) -> Items:
    """Round up, in place, the lead times of series that feed others.

    Production and transfers draw on stock as a period starts, so a delivery later in it serves the next.
    """
    whole = np.maximum(np.ceil(items["lead"] - 1e-9), items["least_lead"])
    items["lead"] = np.where(np.isnan(whole), items["lead"], whole)
    return items


class Cycle(NamedTuple):
    """One period's chance to order. Days count from the plan date."""

    open: Flags
    """Whether the order day falls within the period."""
    order_day: Ints
    due_day: Ints
    next_due_day: Ints
    """When the order after this one can arrive."""
    items: Items
    """With the lead time and review period that these days amount to."""
    rescheduled: Flags


@dataclass(frozen=True)
class Cycles:
    orders: Ints
    deliveries: Ints
    """(supplier, day): the first day from this one on which it takes orders, and on which it delivers."""
    supplier: Ints
    lead_days: Ints
    starts: Ints
    """The first day of each period."""
    period_days: float

    @classmethod
    def of(
        cls,
        order_days: Flags,
        closed: Flags,
        supplier: Ints,
        lead_days: Ints,
        starts: Ints,
        period_days: float,
    ) -> Self:
        def first(able: Flags) -> Ints:
            days = np.where(able, np.arange(able.shape[1], dtype=np.int32), able.shape[1] - 1)
            return np.minimum.accumulate(days[:, ::-1], 1)[:, ::-1].copy()

        return cls(first(order_days & ~closed), first(~closed), supplier, lead_days, starts, period_days)

    def at(self, step: int, items: Items) -> Cycle:
        def days(start: Ints) -> tuple[Ints, Ints]:
            order = self.orders[self.supplier, start]
            return order, self.deliveries[
                self.supplier, (order + self.lead_days).clip(max=self.orders.shape[1] - 1)
            ]

        start, following = self.starts[step], self.starts[step + items["review"]]
        order, due = days(start)
        now = order < self.starts[step + 1]
        # From a later order day, the one after is a review period on from that day.
        next_due = days(
            np.where(now, following, order + following - start).clip(max=self.orders.shape[1] - 1)
        )[1]
        items, usual = items.copy(), items
        items["lead"] += now * (due - start - self.lead_days) / self.period_days
        # A few days more or less between two monthly orders are not another month.
        longer = np.ceil((next_due - due - (following - start)) / self.period_days - 0.25)
        items["review"] = (items["review"] + longer).clip(1)
        moved = (items["lead"] != usual["lead"]) | (items["review"] != usual["review"])
        return Cycle(now, order, due, next_due, in_whole_periods(items), moved)
