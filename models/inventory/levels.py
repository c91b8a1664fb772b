"""Stock levels from equally likely values of the demand that an order must cover.

G(y) is the expected cost of one review period that starts with y units against that need.
"""

from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from restock.models.demand.distribution import DemandDistribution
from restock.models.inventory.items import Items, overage, protection_interval, usual_lot
from restock.models.inventory.lateness import erratic, late_demand, mean_delay, pace_of, punctual
from restock.models.numerics.arrays import Flags, Floats, ratio
from restock.models.numerics.jit import inlined, kernel, lean, over_rows, vectorised
from restock.models.numerics.probability import POINTS, tabulate

HALVINGS, JUST = 22, 1e-5
SURE = 1 - 0.5 / POINTS


@vectorised
def share_within(need: Floats, y: float) -> float:
    count, limit = np.int32(0), np.float32(y)
    for k in range(len(need)):
        count = np.int32(count + np.int32(need[k] <= limit))
    return float(count / len(need))


@vectorised
def gaps(need: Floats, y: float) -> tuple[float, float]:
    """Expected units left over, and short."""
    left = short = zero = np.float32(0)
    limit = np.float32(y)
    for k in range(len(need)):
        left += max(limit - need[k], zero)
        short += max(need[k] - limit, zero)
    return float(left / len(need)), float(short / len(need))


@vectorised
def extremes(need: Floats) -> tuple[float, float]:
    low = high = need[0]
    for k in range(len(need)):
        low, high = min(low, need[k]), max(high, need[k])
    return float(low), float(high)


@vectorised
def all_whole(need: Floats) -> bool:
    odd = np.int32(0)
    for k in range(len(need)):
        odd = np.int32(odd + np.int32(need[k] != np.floor(need[k])))
    return bool(odd == 0)


@inlined
def halved(low: float, high: float, too_low: bool, whole: bool) -> tuple[float, float]:
    """A step of bisection. Between `whole` values nothing changes, so the search leaps to them and soon ends."""
    middle = (low + high) / 2
    if too_low:
        return min(np.floor(middle) + 1 - JUST, high) if whole else middle, high
    return low, max(np.floor(middle) - JUST, low) if whole else middle


@kernel
def quantile(need: Floats, chance: float) -> float:
    """From just below, so that rounding up to whole units lands on the value itself."""
    (low, high), whole = extremes(need), all_whole(need)
    for _ in range(HALVINGS):
        if high - low <= 2 * JUST * whole:
            break
        low, high = halved(low, high, share_within(need, (low + high) / 2) < chance, whole)
    return low


@lean
def _g(need: Floats, overage: float, underage: float, y: float) -> float:
    left, short = gaps(need, y)
    return overage * left + underage * short


@vectorised
def _g_area(need: Floats, overage: float, underage: float, y: float) -> float:
    """An antiderivative of G."""
    total = 0.0
    for k in range(len(need)):
        total += (overage if y > need[k] else -underage) * (y - need[k]) ** 2
    return total / (2 * len(need))


@kernel
def _worth_a_lot(need: Floats, overage: float, underage: float, best: float, lot: float) -> float:
    """The level below which one more lot lowers G."""
    low, high = best - lot, best
    for _ in range(14 if lot > 0 else 0):
        middle = (low + high) / 2
        gains = _g(need, overage, underage, middle + lot) < _g(need, overage, underage, middle)
        low, high = (middle, high) if gains else (low, middle)
    return (low + high) / 2


@kernel
def _with_setup(
    need: Floats, overage: float, underage: float, best: float, setup: float, rate: float, atom: float
) -> tuple[float, float]:
    """(s,S) by renewal theory: a cycle spends `atom` periods at S, and 1 / rate at each level down to s.

    At the least average cost c, G(s) = c (Zheng and Federgruen, 1991). Start from the cost of
    ordering every period, and improve s, S and c in turn. With a dear order, each turn only halves c at first.
    """
    bottom = _g(need, overage, underage, best)
    average = bottom + setup
    reorder = up_to = best
    for attempt in range(30):
        low, high = best - (average + overage * gaps(need, best)[0]) / underage - gaps(need, best)[0], best
        for _ in range(16):
            middle = (low + high) / 2
            low, high = (middle, high) if _g(need, overage, underage, middle) > average else (low, middle)
        reorder, low, high = (low + high) / 2, best, best + average / overage + gaps(need, best)[1]
        for _ in range(14):
            middle = (low + high) / 2
            slope = (overage + underage) * share_within(need, middle) - underage
            gains = _g(need, overage, underage, middle) + atom * rate * slope < average
            low, high = (middle, high) if gains else (low, middle)
        area = _g_area(need, overage, underage, low) - _g_area(need, overage, underage, reorder)
        better = (setup + atom * _g(need, overage, underage, low) + area / rate) / (
            atom + (low - reorder) / rate
        )
        # The approximation holds only for cycles that are longer than a period.
        if better > average * 0.998 or (attempt == 0 and low - reorder < rate * (1 - atom)):
            break
        average, up_to = better, low
    return reorder, up_to


@kernel
def order_levels(
    need: Floats, item: Any, overage: float, underage: float, setup: float, rate: float, variance: float
) -> tuple[float, float, float]:
    """Order below the first level, up to the second and rounded up; the third is G's own minimum.

    `rate` and `variance` are of one review period's demand.
    """
    best = quantile(need, min(underage / (underage + overage), SURE))
    reorder = up_to = _worth_a_lot(need, overage, underage, best, item.pack)
    if item.min_order > item.pack:
        reorder = _worth_a_lot(need, overage, underage, best, item.min_order)
    if setup > 0 and rate > 0:
        low, high = _with_setup(need, overage, underage, best, setup, rate, (1 + variance / rate**2) / 2)
        reorder, up_to = min(reorder, low), max(up_to, high - item.pack / 2) if high > best else up_to
    return reorder, up_to, best


@vectorised
def add(need: Floats, more: Floats) -> None:
    for k in range(POINTS):
        need[k] += more[k]


@kernel
def _position_levels(
    first: int, last: int, items: Items, whole: Flags, facts: Floats, paces: Floats, out: Floats
) -> None:
    need, late = np.empty(POINTS, np.float32), np.empty(POINTS, np.float32)
    for i in range(first, last):
        mean, variance, rate, period_variance, overage, underage, setup = facts[i]
        tabulate(mean, variance, whole[i], need)
        if paces[i, 0]:
            late_demand(items[i], paces[i], whole[i], late)
            add(need, late)
        out[0, i], out[1, i], _ = order_levels(
            need, items[i], overage, underage, setup, rate, period_variance
        )


def per_review(items: Items, distribution: DemandDistribution) -> tuple[Floats, Floats]:
    """Mean and variance of demand in a typical review period."""
    variance = distribution.period_variance.mean(1)[distribution.rows]
    return distribution.rate * items["review"], variance * items["review"]


def _chance_of_spoiling(items: Items, distribution: DemandDistribution, underage: Floats) -> Floats:
    """For the last unit worth having, by a normal approximation: that chance lowers the level, and it the chance."""
    (mean, variance) = distribution.over(protection_interval(items))
    (sells, doubt) = distribution.over(items["lead"] + items["life"])
    chance = np.full(len(items), 0.5)
    for halving in range(2, 14):
        level = mean + np.sqrt(variance) * ndtri(
            (underage / (underage + overage(items) + items["spoil"] * chance)).clip(0.001, SURE)
        )
        chance += np.sign(ndtr(ratio(level - sells, np.sqrt(doubt), -9)) - chance) / 2**halving
    return np.asarray(chance * (items["life"] > 0))


def position_levels(
    items: Items, distribution: DemandDistribution, underage: Floats, setup: Floats
) -> tuple[Floats, Floats]:
    """Reorder point and order-up-to level for stock on hand plus on order."""
    excess = overage(items) + (
        items["spoil"] * _chance_of_spoiling(items, distribution, underage) if items["life"].any() else 0
    )
    facts = np.stack(
        [
            *distribution.over(protection_interval(items)),
            *per_review(items, distribution),
            excess,
            underage,
            setup,
        ],
        1,
    )
    out = np.empty((2, len(items)))
    over_rows(
        _position_levels,
        len(items),
        items,
        distribution.counts,
        facts,
        pace_of(items, distribution),
        out,
        grain=64,
    )
    if items["life"].any():
        sells = distribution.quantiles_over(items["lead"] + mean_delay(items) + items["life"], [0.5])[:, 0]
        out = np.where(items["life"] > 0, out.clip(max=sells), out)
    return out[0], out[1]


def late_margin(items: Items, distribution: DemandDistribution) -> Floats:
    """By how many units a random lead time raises the reorder point."""
    margin, lanes = np.zeros(len(items)), np.flatnonzero(erratic(items))
    if len(lanes):
        items, distribution = items[lanes], distribution.take(lanes)
        real, promised = (
            position_levels(each, distribution, items["underage"], items["setup"])[0]
            for each in (items, punctual(items))
        )
        margin[lanes] = np.where(distribution.counts, np.rint(real - promised), real - promised)
    return margin


@kernel
def _ready_rates(
    first: int, last: int, items: Items, whole: Flags, facts: Floats, paces: Floats, out: Floats
) -> None:
    early = np.empty(POINTS, np.float32)
    need = np.empty(POINTS, np.float32)
    late = np.empty(POINTS, np.float32)
    for i in range(first, last):
        early_mean, early_variance, mean, variance, spare, target = facts[i]
        tabulate(early_mean, early_variance, whole[i], early)
        tabulate(mean, variance, whole[i], need)
        demand = gaps(need, 0.0)[1] - gaps(early, 0.0)[1]
        low, high, ready = -spare - 1.0, float(need[-1]), 1.0
        if paces[i, 0]:
            late_demand(items[i], paces[i], whole[i], late)
            add(early, late)
            add(need, late)
            high = extremes(need)[1]
        for _ in range(14):
            middle, short, within = (low + high) / 2, 0.0, 0.0
            for k in range(8):  # between orders, the position is spread evenly over the lot
                y = max(middle + spare * (k + 0.5) / 8, 0.0)
                y = np.floor(y) if whole[i] else y
                short += (gaps(need, y)[1] - gaps(early, y)[1]) / 8
                within += share_within(need, y) / 8
            if short > (1 - target) * demand:
                low = middle
            else:
                high, ready = middle, within
        if whole[i] and spare <= 1:  # half way up the step that meets the target, so as to land on it
            y = np.ceil(max(high - 1 / 16, 0.0))
            ready = (share_within(need, y) + share_within(need, y - 1)) / 2
        out[i] = ready


def with_shadow_prices(items: Items, distribution: DemandDistribution) -> Items:
    """Give each item with a service level the shortage cost at which the cheapest policy just meets it.

    Whatever the lot, the cheapest level ends a share under / (under + over) of periods in stock.
    """
    lanes = np.flatnonzero(~np.isnan(items["service_level"]))
    if not len(lanes):
        return items
    served, distribution = items[lanes], distribution.take(lanes)
    spare = (usual_lot(served, distribution.rate) - distribution.rate * served["review"]).clip(served["pack"])
    facts = np.stack(
        [
            *distribution.over(served["lead"]),
            *distribution.over(protection_interval(served)),
            spare,
            served["service_level"],
        ],
        1,
    )
    ready = np.empty(len(lanes))
    over_rows(
        _ready_rates,
        len(lanes),
        served,
        distribution.counts,
        facts,
        pace_of(served, distribution),
        ready,
        grain=64,
    )
    ready = ready.clip(0.01, SURE)
    items = items.copy()
    # A lost sale must cost more than carrying a lot for it, or it would pay never to order at all.
    least = (
        1.3
        * ratio(usual_lot(served, distribution.rate), distribution.rate * served["review"], 0)
        * ~served["backorders"]
    )
    items["underage"][lanes] = overage(served) * np.maximum(
        ready / (1 - ready), least.clip(max=SURE / (1 - SURE))
    )
    return items
