"""The policy interface, the one path from a policy to an order, and the two policies that stand in."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from restock.models.inventory.items import economic_quantity, protection_interval
from restock.models.inventory.levels import position_levels
from restock.models.inventory.scenario import DecisionContext, Scenario
from restock.models.inventory.simulator import TOLERANCE, round_orders
from restock.models.numerics.arrays import Flags, Floats, Ints, ratio

FALLBACK = "min_max"
CAUTION = (1.0, 0.25, 0.5, 0.7, 1.5, 2.5, 5.0)
"""Multiples of the cost of running short."""
SHORT_SIGHTED = 13.0
"""The `longest_lot` of a policy that ignores the order cost, or learns from short episodes."""


class Policy(ABC):
    parameter_grid: ClassVar[Sequence[tuple[float, ...]]] = [(1.0,)]
    """The settings that tuning tries on past demand. The first stands unless another is clearly better."""
    follows_forecast: ClassVar = True
    """Whether any change to the forecast reaches its order. If not, it steps aside for an override or what-if."""
    longest_lot: ClassVar = np.inf
    """It steps aside where the economic lot lasts more review periods than this, which it cannot look ahead."""
    curve: Floats | None = None
    """A learner's mean cost in each round of training."""

    def learn(self, now: DecisionContext, history: Floats, seed: int) -> None:  # noqa: B027
        """Prepare for the items in `now`. `history` (lane, period) is their demand until now."""

    @property
    def learns(self) -> bool:
        return type(self).learn is not Policy.learn

    @abstractmethod
    def order_quantity(self, now: DecisionContext, parameters: Floats) -> Floats:
        """Units wanted before rounding, or NaN where the policy does not apply. `parameters` is (parameter, lane)."""

    def levels(self, now: DecisionContext, parameters: Floats) -> tuple[Floats, Floats]:
        """A reorder point and order-up-to level that an ERP can follow in this policy's place.

        They are found by asking the policy what it would order at one inventory position after another.
        """
        items, counts = now.items, now.distribution.counts

        def wanted(lanes: Ints, position: Floats) -> Floats:
            probe = now.take(lanes).at_position(position)
            return self.quantity_or_fallback(probe, parameters[:, lanes])[0].clip(0)

        usual = position_levels(items, now.distribution, items["underage"], items["setup"])[0].clip(0)
        low, high = np.zeros(len(items)), np.where(counts, np.ceil(1.5 * usual + 2), 1.5 * usual)
        while len(lanes := np.flatnonzero(high - low > np.maximum(0.02 * usual, counts))):
            middle = np.where(counts, (low + high) // 2, (low + high) / 2)[lanes]
            orders = wanted(lanes, middle) > TOLERANCE
            low[lanes[orders]], high[lanes[~orders]] = middle[orders], middle[~orders]
        # The upper level is the one that it orders up to from where a review usually finds the stock.
        found = np.minimum(high - now.distribution.rate * items["review"], low).clip(0)
        found = np.where(counts, np.rint(found), found)
        up_to = found + wanted(np.arange(len(items)), found)
        return np.minimum(high, up_to), up_to

    def quantity_or_fallback(self, now: DecisionContext, parameters: Floats) -> tuple[Floats, Flags]:
        """`order_quantity`, with the fallback's where the policy does not apply, and where that was."""
        units, items = self.order_quantity(now, parameters), now.items
        if np.isfinite(self.longest_lot) and items["setup"].any():
            rate = now.distribution.rate
            longest = self.longest_lot * rate.clip(1e-9) * items["review"]
            units[economic_quantity(items, rate) > longest] = np.nan
        if len(gaps := np.flatnonzero(used_fallback := np.isnan(units))):
            units[gaps] = MinMax().order_quantity(now.take(gaps), np.ones((1, len(gaps))))
        return units, used_fallback

    def order(self, now: DecisionContext, parameters: Floats) -> tuple[Floats, Flags]:
        """The orders, as backtested and as sent, and where the fallback made them."""
        orders, used_fallback = np.zeros(len(now.items)), np.zeros(len(now.items), bool)
        lanes = np.flatnonzero(now.period % now.items["review"] == 0)
        if len(lanes):
            due = now if len(lanes) == len(orders) else now.take(lanes)
            units, used_fallback[lanes] = self.quantity_or_fallback(due, parameters[:, lanes])
            orders[lanes] = round_orders(due.items, due.state, units)
        return orders, used_fallback

    def simulate(self, scenario: Scenario, parameters: Floats | None = None) -> tuple[Floats, Flags]:
        """The ledger, and the items for which the policy made any decision of its own."""
        setting = (
            np.tile(self.parameter_grid[0], (len(scenario.items), 1)).T if parameters is None else parameters
        )
        applied = np.zeros(len(scenario.items), bool)

        def decide(now: DecisionContext) -> Floats:
            orders, used_fallback = self.order(now, setting)
            applied[~used_fallback & (now.period % now.items["review"] == 0)] = True
            return orders

        return scenario.replay(decide), applied


def up_to_level(position: Floats, reorder: Floats, up_to: Floats) -> Floats:
    """The order of an (s,S) rule, and NaN where it has no levels."""
    return np.where(np.isnan(reorder), np.nan, (up_to - position) * (position < reorder - TOLERANCE))


class LevelPolicy(Policy):
    """Below the reorder point, order up to the upper level."""

    @abstractmethod
    def levels(self, now: DecisionContext, parameters: Floats) -> tuple[Floats, Floats]: ...

    def order_quantity(self, now: DecisionContext, parameters: Floats) -> Floats:
        return up_to_level(now.ordering_position, *self.levels(now, parameters))


class MinMax(LevelPolicy):
    """(s,S) from the forecast distribution, with the order cost and pack size weighed in."""

    parameter_grid: ClassVar = [(caution,) for caution in CAUTION]

    def levels(self, now: DecisionContext, parameters: Floats) -> tuple[Floats, Floats]:
        return position_levels(
            now.items, now.distribution, now.items["underage"] * parameters[0], now.items["setup"]
        )


class BaseStock(LevelPolicy):
    """Order up to a quantile of demand. Under lost sales each order is capped (Xin, 2021)."""

    parameter_grid: ClassVar = [(c, np.inf) for c in CAUTION] + [
        (c, cap) for c in (0.7, 1.0) for cap in (0.1, 0.5, 1.2)
    ]
    longest_lot: ClassVar = SHORT_SIGHTED

    def levels(self, now: DecisionContext, parameters: Floats) -> tuple[Floats, Floats]:
        return position_levels(
            now.items, now.distribution, now.items["underage"] * parameters[0], np.zeros(len(now.items))
        )

    def order_quantity(self, now: DecisionContext, parameters: Floats) -> Floats:
        items = now.items
        mean, variance = now.distribution.over(protection_interval(items))
        cycle = mean - now.distribution.over(items["lead"])[0]
        with np.errstate(invalid="ignore"):
            cap = cycle + parameters[1] * np.sqrt(variance * ratio(cycle, mean, 0))
        return np.fmin(super().order_quantity(now, parameters), np.where(items["backorders"], np.inf, cap))
