"""An item's situation in units of its own uncertainty, so that one network can serve a whole catalogue."""

from dataclasses import dataclass

import numpy as np

from restock.models.inventory.items import overage, usual_lot
from restock.models.inventory.lateness import exposure
from restock.models.inventory.scenario import DecisionContext
from restock.models.numerics.arrays import Floats, ratio


@dataclass(frozen=True)
class Observation:
    features: Floats
    unit: Floats
    """About one standard deviation of the demand that an order covers."""
    gap: Floats
    """Units that the cover period would lack, were demand just as forecast."""
    cycle_stock: Floats
    """What an economic lot holds beyond one review period's demand."""
    money: Floats
    """About what a review period costs under a good policy."""


def observe(now: DecisionContext, caution: Floats | float = 1.0) -> Observation:
    items, state, distribution = now.items, now.state, now.distribution
    mean, variance = exposure(items, distribution)
    early, rate, position = distribution.over(items["lead"])[0], distribution.rate, now.position
    unit = np.sqrt(variance) + 0.02 * mean + 1e-9
    # Sales lost before the order arrives never draw on stock: find the worst shortfall until then.
    slots = np.arange(state.pipeline.shape[1])
    used = (early / np.maximum(items["lead"], 1e-9))[:, None] * np.minimum(
        slots + items["lead"][:, None] % 1, items["lead"][:, None]
    )
    supply = state.on_hand[:, None] + state.pipeline.cumsum(1) - state.pipeline
    shortfall = np.where(slots <= items["lead"][:, None], used - supply, -np.inf).max(1)
    gap = mean - position - shortfall.clip(0) * ~items["backorders"]
    cycle = (usual_lot(items, rate) - rate * items["review"] - items["pack"] * (items["pack"] <= 1)).clip(0)
    odds = np.log((items["underage"] * caution / overage(items)).clip(0.05, 2000))
    newest = state.pipeline[np.arange(len(items)), (items["lead"].astype(int) - 1).clip(0)]
    expiring = state.stock[:, 0] * (items["life"] > 0)
    in_units = [gap, position - mean, shortfall, newest - rate, expiring, mean - early, cycle, items["pack"]]
    features = [
        *(np.arcsinh(value / unit) for value in in_units),
        np.clip(gap / unit, -4, 4) / 2,
        odds / 3,
        np.log1p(items["setup"] / (overage(items) * unit)) / 2,
        np.log1p(items["lead"] / items["review"]),
        ratio(items["review"], items["life"], 0) * np.log1p(items["spoil"] / overage(items)),
        items["backorders"],
    ]
    money = overage(items) * (unit * (1 + odds.clip(0) / 3) + cycle) + np.minimum(
        items["setup"], overage(items) * (cycle + mean)
    )
    return Observation(np.stack(features, 1).astype(np.float32).clip(-6, 6), unit, gap, cycle, money)
