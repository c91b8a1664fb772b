"""What random lead times mean for stock: drawing them, hiding them from a policy, and the demand that they add.

An order that overtakes a late one does that one's job. So the delay that stock must cover is the
effective one: of the k-th arrival against the k-th order. It has the same mean, and less spread.
"""

import math
from typing import Any

import numpy as np

from restock.models.demand.distribution import DemandDistribution
from restock.models.inventory.items import DELAY_SHARES, Items, protection_interval, usual_lot
from restock.models.numerics.arrays import Flags, Floats, Ints, ratio
from restock.models.numerics.jit import kernel, over_rows
from restock.models.numerics.probability import POINTS, STANDARD_GAMMA

RANKED = np.repeat(np.arange(len(DELAY_SHARES)), np.rint(DELAY_SHARES * POINTS).astype(int))
"""Which of an item's delays stands at each of `POINTS` equally likely ranks."""
_random = np.random.default_rng(0)
_TURNS, _NOISE, _PLACES = (_random.permutation(x) for x in (RANKED, STANDARD_GAMMA[-1], POINTS))


def erratic(items: Items) -> Flags:
    """Whose lead time is random."""
    return np.asarray((items["delays"][:, 0] != 0) | (items["delays"][:, -1] != 0))


def punctual(items: Items) -> Items:
    items = items.copy()
    items["delays"] = 0
    return items


def mean_delay(items: Items) -> Floats:
    """Or 0, for an item that is early on average."""
    return np.asarray((items["delays"] @ DELAY_SHARES).clip(0))


def draw_leads(items: Items, periods: int, random: np.random.Generator) -> Ints | None:
    """(period, item): each order's own lead time, to the nearest period. None if none is random."""
    if not erratic(items).any():
        return None
    delays = items["delays"][np.arange(len(items)), random.choice(RANKED, (periods, len(items)))]
    return np.asarray((np.floor(items["lead"]) + np.rint(delays)).clip(0).astype(np.int64))


@kernel
def as_promised(items: Items, orders: Floats, leads: Ints, pipeline: Floats) -> None:
    """Move past `orders` from when they will arrive to when they are due. Overdue ones are due next."""
    now = len(orders)
    for i in range(len(items)):
        lead, first = int(items[i].lead), int(items[i].lead % 1 == 0)
        soonest = min(first, lead + items[i].review - 1)
        for t in range(max(now - pipeline.shape[1], 0), now):
            slot = t + leads[t, i] - now
            if leads[t, i] != lead and slot >= first:
                pipeline[i, slot] = max(pipeline[i, slot] - orders[t, i], 0.0)
                pipeline[i, max(t + lead - now, soonest)] += orders[t, i]


def pace(items: Items, rate: Floats, variance: Floats) -> Floats:
    """(lane, 3): periods between orders, or 0 for a sure lead time; then one period's mean and variance."""
    facts, lanes = np.zeros((len(items), 3)), np.flatnonzero(erratic(items))
    if len(lanes):
        own, rate = items[lanes], np.nan_to_num(rate[lanes])
        cycle = ratio(usual_lot(own, rate), rate, 0).clip(own["review"], 1e4)
        facts[lanes] = np.stack([cycle, rate, np.nan_to_num(variance[lanes])], 1)
    return facts


@kernel
def _keep_onsets(delays: Floats, review: int) -> None:
    """A sale is lost once, however long the delay lasts. So keep long delays only as often as a shortage begins."""
    mean, excess, count = delays.mean(), 0.0, 0
    for delay in delays:
        excess, count = excess + max(delay - mean, 0.0), count + (delay > mean)
    share, owed, before, usual = min(review * count / excess, 1.0), 0.5, mean, mean
    for k, delay in enumerate(delays):
        if delay <= mean:
            usual = delay
        else:
            owed += share * (delay > before + 1e-6)
            delays[k], owed = (delay, owed - 1) if owed >= 1 else (usual, owed)
        before = delay


@kernel
def late_demand(item: Any, pace: Floats, whole: bool, out: Floats) -> None:
    """Fill `out` with equally likely values of the demand during an effective delay, in no order."""
    cycle, rate, variance = pace
    # A ring of orders, so that none is first or last. Arrivals are nearly in order already.
    arrivals, shift = np.empty(POINTS), 0.0
    for k in range(POINTS):
        arrival = k * cycle + item.delays[_TURNS[k]]
        turns = np.floor(arrival / (POINTS * cycle))
        arrival, shift, at = arrival - turns * POINTS * cycle, shift + turns * cycle, k
        while at and arrivals[at - 1] > arrival:
            arrivals[at], at = arrivals[at - 1], at - 1
        arrivals[at] = arrival
    # Early orders stand in for late ones, but no supplier is bound to stay early, so they never lower the cover.
    delays = np.maximum(arrivals - np.arange(POINTS) * cycle + shift, 0.0)
    # A service level is met through the whole distribution, and not by weighing each shortage.
    if not item.backorders and np.isnan(item.service_level):
        _keep_onsets(delays, item.review)
    for k, delay in enumerate(delays):
        units = max(delay * rate + math.sqrt(delay * variance) * _NOISE[k], 0.0)
        out[_PLACES[k]] = np.rint(units) if whole else units


@kernel
def _moments(first: int, last: int, items: Items, paces: Floats, out: Floats) -> None:
    units = np.empty(POINTS, np.float32)
    for i in range(first, last):
        if paces[i, 0]:
            late_demand(items[i], paces[i], False, units)
            out[0, i], out[1, i] = units.mean(), units.var()


def late_moments(items: Items, paces: Floats) -> Floats:
    """(2, lane): the mean and variance that delays add to the demand that an order covers."""
    out = np.zeros((2, len(items)))
    if paces[:, 0].any():
        over_rows(_moments, len(items), items, paces, out, grain=64)
    return out


def pace_of(items: Items, distribution: DemandDistribution) -> Floats:
    """At the demand that is forecast just after the next delivery is due."""
    if not erratic(items).any():
        return np.zeros((len(items), 3))
    beyond = np.maximum(items["delays"][:, -3], items["review"])
    rate = (
        distribution.over(protection_interval(items) + beyond)[0]
        - distribution.over(protection_interval(items))[0]
    ) / beyond
    return pace(
        items,
        rate,
        distribution.period_variance.mean(1)[distribution.rows] * ratio(rate, distribution.rate, 0),
    )


def exposure(items: Items, distribution: DemandDistribution) -> tuple[Floats, Floats]:
    """Mean and variance of demand until the order after today's really arrives."""
    (mean, variance) = distribution.over(protection_interval(items))
    late = late_moments(items, pace_of(items, distribution))
    return mean + late[0], variance + late[1]
