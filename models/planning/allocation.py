"""Fitting the policies' orders to suppliers' minimum order values and to a budget.

Both rank slices of order lines by expected return per unit of money: the shortage that a slice
avoids before the next delivery, less the cost of holding it until it sells.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from restock.models.inventory.items import Items, overage, protection_interval
from restock.models.inventory.scenario import DecisionContext
from restock.models.numerics.arrays import Flags, Floats, Ints, ratio
from restock.models.numerics.jit import kernel
from restock.models.planning.projection import usable

SLICES = 16
CENT = 1e-6
"""Money that is only a rounding error."""
SURELY = 0.1
"""A perishable is topped up to this quantile of the demand before it expires."""


class Terms(NamedTuple):
    supplier: Ints
    """Each lane's place in `minimum` and `spent`."""
    minimum: Floats
    spent: Floats
    """What is already ordered today, which counts towards the minimum and the budget."""
    budget: float
    longest: float
    """Periods of demand that a top-up may buy ahead."""


class Allocation(NamedTuple):
    quantity: Floats
    top_up: Floats
    cut: Floats
    """The units added for a minimum, and those then taken away for the budget."""
    waiting: Flags
    """Where the supplier's minimum is out of reach, or not yet worth reaching."""


def allocate(now: DecisionContext, wanted: Floats, free: Flags, terms: Terms) -> Allocation:
    """Only the `free` lanes, which have a unit cost, may change."""
    cost, suppliers = np.nan_to_num(now.items["unit_cost"]), len(terms.minimum)

    def total(values: Floats) -> Floats:
        return np.bincount(terms.supplier, values, suppliers)

    fixed = terms.spent + total(wanted * cost * ~free)
    minimum = (terms.minimum - fixed).clip(0) * (total(wanted) > 0)
    forced, budget = total(wanted * cost * ~free) > 0, max(terms.budget - fixed.sum(), 0)
    quantity, waiting = wanted.copy(), np.zeros(len(wanted), bool)
    short = minimum - total(wanted * cost * free) > CENT
    if len(lanes := np.flatnonzero(free & short[terms.supplier])):
        lines = Lines.of(now.take(lanes), terms.supplier[lanes], suppliers)
        quantity[lanes], waiting[lanes] = lines.topped_up(wanted[lanes], minimum, forced, terms.longest)
    topped_up = quantity.copy()
    if (quantity * cost * free).sum() > budget + CENT:
        lanes = np.flatnonzero(free & (quantity > 0))
        lines = Lines.of(now.take(lanes), terms.supplier[lanes], suppliers)
        quantity[lanes] = lines.within(quantity[lanes], minimum, forced, budget)
    return Allocation(quantity, (topped_up - wanted).clip(0), topped_up - quantity, waiting & (wanted > 0))


@dataclass(frozen=True)
class Lines:
    now: DecisionContext
    supplier: Ints
    suppliers: int
    need: Floats
    """(lane, path): the units that would be used before the next delivery."""
    committed: Floats

    @classmethod
    def of(cls, now: DecisionContext, supplier: Ints, suppliers: int) -> Self:
        return cls(now, supplier, suppliers, usable(now), now.state.on_hand + now.state.pipeline.sum(1))

    def total(self, values: Floats) -> Floats:
        return np.bincount(self.supplier, values, self.suppliers)

    def used(self, units: Floats) -> Floats:
        return np.asarray(np.minimum(self.need, units[:, None]).mean(1))

    def worth(self, units: Floats) -> Floats:
        """Each unit waits for those ahead of it to sell."""
        items, distribution = self.now.items, self.now.distribution
        ahead = (self.committed - distribution.over(items["lead"])[0]).clip(0)
        stay = (ahead + units / 2) / distribution.rate.clip(1e-9)
        return np.asarray(
            items["underage"] * self.used(units) - overage(items) / items["review"] * stay * units
        )

    def ranked(self, start: Floats, top: Floats) -> tuple[Ints, Floats, Floats]:
        """The lane, units and return of each slice from `start` to `top`, a line's earlier slices first."""
        items = self.now.items
        edges = [start] + [
            np.minimum(
                _in_packs(items, np.maximum(start + (top - start) * k / SLICES, items["min_order"]), True),
                top,
            )
            for k in range(1, SLICES + 1)
        ]
        units, worth = np.diff(edges, axis=0), np.stack([self.worth(edge) for edge in edges])
        # A new line pays its order cost, so no slice of it beats the line's best average.
        average = ratio(worth[1:] - worth[0] - items["setup"] * (start == 0), units.cumsum(0), -np.inf).max(0)
        returns = np.minimum.accumulate(np.minimum(ratio(np.diff(worth, axis=0), units, np.inf), average))
        slices, lanes = np.nonzero(units > 1e-9)
        return lanes, units[slices, lanes], returns[slices, lanes] / items["unit_cost"][lanes]

    def reaching(self, start: Floats, top: Floats, money: Floats) -> Floats:
        """From `start`, the best units up to `top` that add each supplier's `money`, as far as they can."""
        items = self.now.items
        enough = np.maximum(start + money[self.supplier] / items["unit_cost"], items["min_order"])
        lanes, units, returns = self.ranked(start, np.minimum(top, _in_packs(items, enough, True)))
        # A loss counts in full where the smallest lot is larger than the gap that it fills.
        lot = np.where(start > 0, items["pack"], _least(items)) * items["unit_cost"]
        overshoot = ratio(lot, money[self.supplier], 1).clip(1)[lanes]
        best = np.argsort(-returns * np.where(returns < 0, overshoot, 1), kind="stable")
        quantity = start.copy()
        _reach(items, _least(items), self.supplier, lanes[best], units[best], money.copy(), quantity)
        return quantity

    def topped_up(
        self, wanted: Floats, minimum: Floats, forced: Flags, longest: float
    ) -> tuple[Floats, Flags]:
        """Reach the minimum if the shortage avoided pays for holding the whole order a review period sooner."""
        items, distribution = self.now.items, self.now.distribution
        sells = distribution.rate * (protection_interval(items) + longest) - self.committed
        fresh = distribution.quantiles_over(items["lead"] + items["life"], [SURELY])[:, 0]
        fresh -= np.maximum(self.committed, distribution.over(items["lead"])[0])
        room = np.minimum(
            np.where(items["life"] > 0, np.minimum(fresh, sells), sells), items["capacity"] - self.committed
        )
        top = _in_packs(items, room, False)
        top = np.maximum(np.where(top >= _least(items) - 1e-9, top, 0), wanted)
        quantity = self.reaching(wanted, top, (minimum - self.total(wanted * items["unit_cost"])).clip(0))
        used = self.used(quantity)
        pays = self.total(items["underage"] * used - overage(items) * (quantity - used)) > 0
        go = ((self.total(quantity * items["unit_cost"]) >= minimum - CENT) & (pays | forced))[self.supplier]
        return quantity * go, ~go

    def within(self, wanted: Floats, minimum: Floats, forced: Flags, budget: float) -> Floats:
        """The best units that the budget buys. A supplier's minimum is bought whole or not at all."""
        items = self.now.items
        quantity = self.reaching(0 * wanted, wanted, minimum)
        entry = self.total(quantity * items["unit_cost"])
        pooled = ratio(self.total(self.worth(quantity) - items["setup"] * (quantity > 0)), entry, np.inf)
        pooled[forced] = np.inf
        lanes, units, returns = self.ranked(quantity, wanted)
        best = np.argsort(
            -np.concatenate([pooled, np.minimum(returns, pooled[self.supplier[lanes]])]), kind="stable"
        )
        offers = np.concatenate([-1 - np.arange(self.suppliers), lanes]), np.concatenate([entry, units])
        opened = np.zeros(self.suppliers, bool)
        _spend(
            items, _least(items), self.supplier, offers[0][best], offers[1][best], budget, opened, quantity
        )
        return np.asarray(quantity * opened[self.supplier])


def _in_packs(items: Items, units: Floats, up: bool) -> Floats:
    packs = ratio(units, items["pack"], 0)
    whole = np.ceil(packs - 1e-6) if up else np.floor(packs + 1e-6)
    return np.where(items["pack"] > 0, whole * items["pack"], units)


def _least(items: Items) -> Floats:
    return _in_packs(items, np.maximum(items["min_order"], items["pack"]), True)


@kernel
def _reach(
    items: Items, least: Floats, supplier: Ints, lanes: Ints, units: Floats, gap: Floats, quantity: Floats
) -> None:
    for k, i in enumerate(lanes):
        if gap[supplier[i]] > CENT:
            more, pack = gap[supplier[i]] / items[i].unit_cost, items[i].pack
            more = np.ceil(more / pack - 1e-9) * pack if pack > 0 else more
            more = min(max(more, least[i] - quantity[i]), units[k])
            quantity[i] += more
            gap[supplier[i]] -= more * items[i].unit_cost


@kernel
def _spend(
    items: Items,
    least: Floats,
    supplier: Ints,
    lanes: Ints,
    units: Floats,
    money: float,
    opened: Flags,
    quantity: Floats,
) -> None:
    """A negative lane stands for a supplier's minimum, and its units for what that costs."""
    for k, i in enumerate(lanes):
        if i < 0:
            opened[-1 - i] = units[k] <= money + CENT or units[k] == 0
            money -= units[k] * opened[-1 - i]
        elif opened[supplier[i]]:
            more, pack = max(money, 0.0) / items[i].unit_cost, items[i].pack
            more = min(np.floor(more / pack + 1e-9) * pack if pack > 0 else more, units[k])
            if more > 1e-6 and quantity[i] + more >= least[i] - 1e-9:
                quantity[i] += more
                money -= more * items[i].unit_cost
