"""The policy interface, the one path from a policy to an order, and the two policies that stand in."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from restock.models.arrays import Flags, Floats, ratio
from restock.models.inventory.items import span
from restock.models.inventory.levels import position_levels
from restock.models.inventory.scenario import Scenario, Situation
from restock.models.inventory.simulator import TOLERANCE, round_orders

FALLBACK = "min_max"
CAUTION = (1.0, 0.25, 0.5, 0.7, 1.5, 2.5, 5.0)
"""Multiples of the cost of running short."""


class Policy(ABC):
    knobs: ClassVar[Sequence[tuple[float, ...]]] = [(1.0,)]
    """The settings that tuning tries on past demand. The first stands unless another is clearly better."""
    curve: Floats | None = None
    """A learner's mean cost in each round of training."""

    def learn(self, now: Situation, history: Floats, seed: int) -> None:  # noqa: B027
        """Prepare for the items in `now`. `history` (lane, period) is their demand until now."""

    @property
    def learns(self) -> bool:
        return type(self).learn is not Policy.learn

    @abstractmethod
    def want(self, now: Situation, knobs: Floats) -> Floats:
        """Units wanted before rounding, or NaN where the policy does not apply. `knobs` is (knob, lane)."""

    def levels(self, now: Situation, knobs: Floats) -> tuple[Floats, Floats]:
        """A reorder point and order-up-to level that an ERP can follow in this policy's place."""
        return position_levels(now.items, now.outlook, now.items["under"], now.items["setup"])

    def order(self, now: Situation, knobs: Floats) -> tuple[Floats, Flags]:
        """The orders, as backtested and as sent, and where the fallback made them."""
        orders, stood_in = np.zeros(len(now.items)), np.zeros(len(now.items), bool)
        lanes = np.flatnonzero(now.period % now.items["review"] == 0)
        if len(lanes):
            due = now if len(lanes) == len(orders) else now.take(lanes)
            wanted = self.want(due, knobs[:, lanes])
            gaps = np.flatnonzero(np.isnan(wanted))
            if len(gaps):
                wanted[gaps] = MinMax().want(due.take(gaps), np.ones((1, len(gaps))))
            orders[lanes], stood_in[lanes[gaps]] = round_orders(due.items, due.state, wanted), True
        return orders, stood_in

    def simulate(self, scenario: Scenario, knobs: Floats | None = None) -> tuple[Floats, Flags]:
        """The ledger, and the items for which the policy made any decision of its own."""
        setting = np.tile(self.knobs[0], (len(scenario.items), 1)).T if knobs is None else knobs
        applied = np.zeros(len(scenario.items), bool)

        def decide(now: Situation) -> Floats:
            orders, stood_in = self.order(now, setting)
            applied[~stood_in & (now.period % now.items["review"] == 0)] = True
            return orders

        return scenario.replay(decide), applied


class LevelPolicy(Policy):
    """Below the reorder point, order up to the upper level."""

    def want(self, now: Situation, knobs: Floats) -> Floats:
        reorder, up_to = self.levels(now, knobs)
        position = now.position
        return np.where(np.isnan(reorder), np.nan, (up_to - position) * (position < reorder - TOLERANCE))


class MinMax(LevelPolicy):
    """(s,S) from the forecast distribution, with the order cost and pack size weighed in."""

    knobs: ClassVar = [(caution,) for caution in CAUTION]

    def levels(self, now: Situation, knobs: Floats) -> tuple[Floats, Floats]:
        return position_levels(now.items, now.outlook, now.items["under"] * knobs[0], now.items["setup"])


class BaseStock(LevelPolicy):
    """Order up to a quantile of demand. Under lost sales each order is capped (Xin, 2021)."""

    knobs: ClassVar = [(c, np.inf) for c in CAUTION] + [
        (c, cap) for c in (0.7, 1.0) for cap in (0.1, 0.5, 1.2)
    ]

    def levels(self, now: Situation, knobs: Floats) -> tuple[Floats, Floats]:
        return position_levels(
            now.items, now.outlook, now.items["under"] * knobs[0], np.zeros(len(now.items))
        )

    def want(self, now: Situation, knobs: Floats) -> Floats:
        items = now.items
        mean, variance = now.outlook.over(span(items))
        cycle = mean - now.outlook.over(items["lead"])[0]
        with np.errstate(invalid="ignore"):
            cap = cycle + knobs[1] * np.sqrt(variance * ratio(cycle, mean, 0))
        return np.fmin(super().want(now, knobs), np.where(items["backorders"], np.inf, cap))
