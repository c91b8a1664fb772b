"""The rules that firms use today."""

from itertools import product
from typing import ClassVar

import numpy as np

from restock.models.inventory.items import overage, protection_interval, usual_lot
from restock.models.inventory.lateness import exposure, late_moments, pace
from restock.models.inventory.scenario import DecisionContext
from restock.models.inventory.simulator import TOLERANCE
from restock.models.numerics.arrays import Floats, Keyed, mean_observed, ratio, variance_observed
from restock.models.numerics.probability import quantiles
from restock.models.policies.base import CAUTION, LevelPolicy, Policy, up_to_level


class CurrentRule(LevelPolicy):
    """The min/max that the ERP holds: at or below the minimum, order up to the maximum."""

    follows_forecast: ClassVar = False

    def levels(self, now: DecisionContext, parameters: Floats) -> tuple[Floats, Floats]:
        low, high = now.items["current_min"], now.items["current_max"]
        high = np.where(np.isnan(high), low, high)
        above = np.where(now.distribution.counts, np.floor(low) + 1, low + 1000 * TOLERANCE)
        return np.minimum(above, high), high

    def order_quantity(self, now: DecisionContext, parameters: Floats) -> Floats:
        return up_to_level(now.position, *self.levels(now, parameters))


class Eoq(Policy):
    """The economic order quantity, ordered at a reorder point with safety stock from the forecast."""

    parameter_grid: ClassVar = [(c, 1.0) for c in CAUTION] + list(product((0.5, 1.0, 2.5), (0.7, 1.5)))

    def demand(self, now: DecisionContext) -> tuple[Floats, Floats, Floats]:
        """The rate, then the mean and variance of the demand that an order covers."""
        return now.distribution.rate, *exposure(now.items, now.distribution)

    def levels(self, now: DecisionContext, parameters: Floats) -> tuple[Floats, Floats]:
        items, (rate, mean, variance) = now.items, self.demand(now)
        lot = usual_lot(items, np.nan_to_num(rate)) * parameters[1]
        # A unit of safety stock is held for a whole order cycle, and helps once in it.
        cycle = ratio(lot, rate * items["review"], 1).clip(1)
        underage = items["underage"] * parameters[0]
        reorder = quantiles(
            mean, variance, now.distribution.counts, (underage / (underage + overage(items) * cycle))[:, None]
        )
        reorder = np.where(np.isnan(rate), np.nan, reorder[:, 0])
        return reorder, reorder + lot

    def order_quantity(self, now: DecisionContext, parameters: Floats) -> Floats:
        reorder, top = self.levels(now, parameters)
        short = reorder - now.ordering_position
        return np.where(short <= TOLERANCE, 0, np.maximum(top - reorder, short))


def _recent(now: DecisionContext, periods: int | None = None) -> Floats:
    """(lane, 2): mean and variance of recent demand, with the mean over the last `periods` alone if given."""
    recent = now.distribution.recent
    mean = mean_observed(recent, otherwise=0)
    latest = mean_observed(recent[:, -periods:], otherwise=mean) if periods else mean
    variance = np.where(np.isnan(spread := variance_observed(recent)), mean, spread)
    return np.stack([latest, variance * ratio(latest, mean, 1)], 1)[now.distribution.rows]


class DynamicReorderPoint(Eoq):
    """(r,Q), with both following the last few periods' demand."""

    follows_forecast: ClassVar = False

    def moments(self, now: DecisionContext) -> Floats:
        return _recent(now, max(now.distribution.recent.shape[1] // 4, 1))

    def demand(self, now: DecisionContext) -> tuple[Floats, Floats, Floats]:
        rate, variance = self.moments(now).T
        late = late_moments(now.items, pace(now.items, rate, variance))
        return (
            rate,
            rate * protection_interval(now.items) + late[0],
            variance * protection_interval(now.items) + late[1],
        )


class ReorderPoint(DynamicReorderPoint):
    """(r,Q), set once from past demand."""

    def learn(self, now: DecisionContext, history: Floats, seed: int) -> None:
        self.learned = Keyed(now.items["id"].copy(), _recent(now))

    def moments(self, now: DecisionContext) -> Floats:
        return self.learned.get(now.items["id"])


class FixedOrder(Policy):
    """A fixed quantity at a fixed interval, whatever the stock."""

    parameter_grid: ClassVar = list(product((1.0, 0.7, 0.85, 1.1, 1.25), (1.0, 2.0)))
    follows_forecast: ClassVar = False

    def learn(self, now: DecisionContext, history: Floats, seed: int) -> None:
        self.rates = Keyed(now.items["id"].copy(), _recent(now)[:, 0])

    def order_quantity(self, now: DecisionContext, parameters: Floats) -> Floats:
        items = now.items
        cycle = self.rates.get(items["id"]) * items["review"] * parameters[0]
        lot = np.maximum(usual_lot(items, np.nan_to_num(cycle) / items["review"]), cycle) * parameters[1]
        every = np.rint(ratio(lot, cycle, 1)).clip(1, 1e6).astype(int)
        due = (now.period // items["review"] + items["id"] % every) % every == 0
        return np.asarray((cycle * every - items["pack"] / 2).clip(np.minimum(cycle, 1e-3)) * due)
