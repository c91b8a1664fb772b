"""The order with the least expected cost over sampled demand paths, given stock and open orders."""

from itertools import product
from typing import Any, ClassVar

import numpy as np

from restock.models.inventory.items import Items, overage, protection_interval
from restock.models.inventory.lateness import late_demand, pace_of
from restock.models.inventory.levels import (
    HALVINGS,
    JUST,
    add,
    all_whole,
    extremes,
    gaps,
    halved,
    order_levels,
    per_review,
    quantile,
    share_within,
)
from restock.models.inventory.scenario import DecisionContext
from restock.models.inventory.simulator import TOLERANCE
from restock.models.numerics.arrays import Flags, Floats, Ints
from restock.models.numerics.jit import kernel, lean, over_rows, vectorised
from restock.models.numerics.probability import POINTS, fill_paths, ranks
from restock.models.policies.base import Policy

STAY = 8
"""Periods past the next delivery for which a unit that has not sold is followed."""


class Lookahead(Policy):
    """Parameters: a multiple of the cost of running short, and the share of a unit's later stay charged to it.

    Charging none of the stay is the one-period newsvendor, which overstocks. Charging all of it
    forgets that the unit still guards against later shortages.
    """

    parameter_grid: ClassVar = [
        *product((1.0, 0.7), (0.15, 0.0, 0.4, 1.0)),
        *product((0.25, 0.5, 1.5, 2.5, 5.0), [0.15]),
    ]

    def order_quantity(self, now: DecisionContext, parameters: Floats) -> Floats:
        items, distribution, state = now.items, now.distribution, now.state
        steps = np.ceil(protection_interval(items)).astype(int) + np.maximum(
            STAY, np.minimum(items["life"], 60)
        )
        facts = np.stack(
            [
                overage(items),
                items["underage"] * parameters[0],
                parameters[1],
                *per_review(items, distribution),
            ],
            1,
        )
        wanted = np.zeros(len(items))
        beliefs = (
            distribution.mean,
            distribution.period_variance,
            distribution.level_error,
            distribution.whole,
            distribution.rows,
        )
        order = ranks(-(-int(steps.max()) // 64) * 64)
        arrays = (items, (state.stock, state.pipeline, state.backlog), beliefs, order, steps, facts)
        over_rows(_decide, len(items), *arrays, pace_of(items, distribution), wanted)
        return wanted


@vectorised
def _consume(net: Floats, need: Floats, demand: Floats, share: float, floor: float) -> None:
    part, least = np.float32(share), np.float32(floor)
    for k in range(POINTS):
        net[k] = max(net[k] - part * demand[k], least)
        need[k] = max(need[k], -net[k])


@vectorised
def _change(net: Floats, kept: float, added: float, most: float) -> None:
    share, more, cap = np.float32(kept), np.float32(added), np.float32(most)
    for k in range(POINTS):
        net[k] = min(min(net[k], net[k] * share) + more, cap)


@kernel
def _needs(item: Any, stock: Floats, pipeline: Floats, backlog: float, paths: Floats, needs: Floats) -> None:
    """How many units of today's order each path would use, were no later order placed.

    Row 0 is until the next delivery, and row 1 + t until the end of period t. A surplus is negative.
    Stock on hand is used before the order, and what is left at any time is the newest.
    """
    arrival, late, endless = int(item.lead), item.lead % 1, 1e30
    net, need = np.full(POINTS, stock.sum() - backlog, np.float32), needs[-1]
    fresh, growth = stock.sum(), 1.0
    for t in range(len(paths)):
        waiting = t < arrival
        if late > 0:
            _consume(
                net, need, paths[t], late * growth, 0.0 if t <= arrival and not item.backorders else -endless
            )
        if t == arrival:
            need[:] = -endless
        if t == arrival + min(item.review, item.life or item.review):
            _copy(need, needs[0])
        if t < len(pipeline) and pipeline[t] > 0:
            _change(net, 1.0, pipeline[t] * growth, endless)
            fresh += pipeline[t]
        _consume(
            net, need, paths[t], (1 - late) * growth, 0.0 if waiting and not item.backorders else -endless
        )
        _copy(need, needs[1 + t])
        if item.life:
            fresh -= stock[t] if t < item.life else 0.0
            fresh -= pipeline[t + 1 - item.life] if 0 <= t + 1 - item.life < len(pipeline) else 0.0
        if item.life or item.decay:
            _change(net, 1 - item.decay * waiting, 0.0, max(fresh, 0.0) * growth if item.life else endless)
            growth /= 1 - min(item.decay, 0.9) * (not waiting)  # later demand, in units as delivered


@vectorised
def _copy(source: Floats, target: Floats) -> None:
    for k in range(POINTS):
        target[k] = source[k]


@lean
def _cost(item: Any, needs: Floats, last: int, expiry: int, unseen: float, facts: Floats, y: float) -> float:
    """The expected cost of ordering `y` units: until the next delivery, of their stay until `last`, and of spoiling."""
    # The shortage cost that meets a service level allows for the pack's stay already.
    overage, underage, stay = facts[0], facts[1], facts[2] * np.isnan(item.service_level)
    left, short = gaps(needs[0], y)
    cost = overage * left + underage * short
    for row in range(int(item.lead) + item.review + 1, last + 1):
        cost += stay * overage / item.review * gaps(needs[row], y)[0]
    return float(cost + (item.spoil * gaps(needs[expiry], y - unseen)[0] if item.life else 0.0))


@lean
def _quantity(item: Any, needs: Floats, steps: int, facts: Floats) -> float:
    overage, underage, stay, rate, variance = facts
    need, arrival = needs[0], int(item.lead)
    reorder, up_to, myopic = order_levels(need, item, overage, underage, item.setup, rate, variance)
    if reorder <= TOLERANCE:
        return 0.0
    expiry = min(arrival + item.life, steps)
    by_expiry = needs[expiry]
    # The demand between the paths' end and expiry.
    unseen = (arrival + item.life - expiry) * rate / item.review
    last = min(arrival + item.review + STAY, arrival + item.life if item.life else steps)
    later = range(arrival + item.review + 1, last + 1)
    # The last unit worth having, once its later stay and its chance of spoiling are charged too.
    low, high = max(extremes(need)[0], 0.0), myopic
    whole = not item.life and all_whole(need)
    for row in later:
        whole = whole and all_whole(needs[row])
    for _ in range(HALVINGS):
        if high - low <= 2 * JUST * whole:
            break
        y = (low + high) / 2
        slope = (overage + underage) * share_within(need, y) - underage
        for row in later:
            slope += stay * overage / item.review * share_within(needs[row], y)
        if item.life:
            slope += item.spoil * share_within(by_expiry, y - unseen)
        low, high = halved(low, high, slope < 0, whole)
    if item.setup > 0:
        # An economic lot has been charged for its whole stay.
        shift = 0.0 if not item.life and up_to > myopic + rate else max(myopic - low, 0.0)
        wanted = up_to - shift if reorder - shift > TOLERANCE else 0.0
    else:
        # Of the two orders around that unit which the pack and the minimum allow, take the cheaper.
        below = np.floor(low / item.pack) * item.pack if item.pack else low
        below = below if below >= item.min_order else 0.0
        above, terms = max(below + item.pack, item.min_order, low), (item, needs, last, expiry, unseen, facts)
        wanted = low if _cost(*terms, above) < _cost(*terms, below) else below
    if item.life and wanted > 0:
        wanted = min(wanted, max(low, quantile(by_expiry, 0.2) + unseen))
        lot = max(wanted, item.min_order, item.pack)
        wasted = min(gaps(by_expiry, lot - unseen)[0], lot)
        if np.isnan(item.service_level) and wasted * item.spoil > (lot - wasted) * underage:
            return 0.0
    return float(wanted)


@kernel
def _decide(
    first: int,
    last: int,
    items: Items,
    state: tuple[Floats, Floats, Floats],
    beliefs: tuple[Floats, Floats, Floats, Flags, Ints],
    order: Ints,
    steps: Ints,
    facts: Floats,
    paces: Floats,
    wanted: Floats,
) -> None:
    (stock, pipeline, backlog), (mean, period_variance, level_error, whole, rows) = state, beliefs
    paths = np.empty((order.shape[1], POINTS), np.float32)
    needs, late = np.zeros((order.shape[1] + 2, POINTS), np.float32), np.empty(POINTS, np.float32)
    for i in range(first, last):
        row = rows[i]
        if i == first or row != rows[i - 1] or steps[i] != steps[i - 1]:
            fill_paths(
                mean[row], period_variance[row], level_error[row], whole[row], order, paths[: steps[i]]
            )
        _needs(items[i], stock[i], pipeline[i], backlog[i], paths[: steps[i]], needs)
        if paces[i, 0]:
            late_demand(items[i], paces[i], whole[row], late)
            for t in range(steps[i] + 1):
                add(needs[t], late)
        wanted[i] = _quantity(items[i], needs, steps[i], facts[i])
