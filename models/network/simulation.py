"""A period in a tree: every node asks, every source ships what it has, and then each takes the usual `step`.

A request that is not filled is not queued. It still shows in the node's position, so it is made again.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from restock.models.inventory.items import Items
from restock.models.inventory.simulator import (
    HELD,
    SHORT,
    TOLERANCE,
    WAITING,
    cost,
    expiring,
    position,
    round_order,
    step,
)
from restock.models.network.ageing import Transit, arrive, depart
from restock.models.network.tree import Shape
from restock.models.numerics.arrays import Flags, Floats, Ints
from restock.models.numerics.jit import inlined, kernel

Rules = Any
RULE = np.dtype(
    [
        (name, float)
        for name in (
            "reorder",  # below this cover, order up to `up_to`
            "up_to",
            "best",  # the level that would be kept without packs and order costs
            "lot",  # its usual order, where that lasts well over a period
            "echelon",  # 1 if its source counts its stock, and 0 if only its requests
            "early",  # demand that is lost for want of cover, as no order can come in time
            "ahead",  # its demand while its source's order is on the way
            "booked",  # demand that is covered whatever the levels
            "centre",  # the median and the spread of what its cover has to meet
            "sd",
            "underage",  # the cost of a unit short, here or downstream
            "own_mean",  # a source's own customers' demand in this period
            "own_sd",
            "rate",  # the demand in a period, here and downstream
        )
    ]
)
NEED, ASKED, COVER, MISSED, SENDS, LEAVING, BELOW, FIGURES = range(8)
"""What `ask` works out. SENDS is what a source expects to ship within its window, and LEAVING today's part."""
COST, SHORTAGE, OWED, UNMET, STOCK, RESULTS = range(6)
LOGISTIC = 1.7
"""Scales a logistic distribution to a normal one."""


class Shelves(NamedTuple):
    """The simulator's state."""

    stock: Floats
    pipeline: Floats
    backlog: Floats


@inlined
def _periods_left(item: Any, stock: Floats) -> float:
    """The longest that any of a source's stock may keep, as ages are rounded to periods. No more can be used."""
    for age in range(item.life - 1, -1, -1):
        if stock[age] > 0:
            return age + 1.5
    return np.inf


@kernel
def ask(
    items: Items,
    tree: Shape,
    rules: Rules,
    shift: Floats,
    state: Shelves,
    reach: Ints,
    fixed: Floats,
    known: Flags,
    out: Floats,
) -> None:
    """Each node's order, from the stores up, with its levels raised by `shift`.

    Orders in the first `reach` slots count. `fixed` is NaN where the rule decides.
    A node whose stock is not `known` counts as needing nothing today.
    """
    (stock, pipeline, backlog), out[:] = state, 0.0
    for i in tree.order:
        item, rule, source = items[i], rules[i], tree.source[i]
        own = position(item, i, stock, pipeline, backlog, reach[i])
        own -= expiring(item, i, stock, rule.rate, max(out[BELOW, i], 0.0))
        out[MISSED, i] = min(max(rule.early - own - out[BELOW, i], 0.0), rule.early)
        cover = out[COVER, i] = own + out[BELOW, i] + out[MISSED, i]
        reorder, best = rule.reorder + shift[i], rule.best + shift[i]
        need = rule.up_to + shift[i] - cover if cover < reorder - TOLERANCE else 0.0
        if source >= 0 and need > 0:
            need = min(need, max(rule.rate * _periods_left(items[source], stock[source]) - cover, 0.0))
        out[NEED, i] = max(need, rule.booked + out[LEAVING, i] - own) if rule.booked > 0 else need
        committed = position(item, i, stock, pipeline, backlog, pipeline.shape[1]) - min(
            out[LEAVING, i], max(own, 0.0)
        )
        out[ASKED, i] = round_order(item, out[NEED, i], committed) if np.isnan(fixed[i]) else fixed[i]
        if source < 0:
            continue
        asked, after = (out[ASKED, i], cover + out[ASKED, i]) if known[i] else (0.0, best)
        if rule.lot > 0:  # it will come for whole lots
            after = best + rule.ahead - max(np.ceil((reorder + rule.ahead - after) / rule.lot), 0) * rule.lot
        # One store's glut cannot serve another.
        after = min(after, best + rule.ahead + 2 * rule.sd)
        out[BELOW, source] += after * rule.echelon - asked
        out[LEAVING, source] += asked
        out[SENDS, source] += asked + max(rule.ahead + (best - after) * rule.echelon, 0.0)


@inlined
def _worth_having(mean: float, sd: float, underage: float, worth: float) -> float:
    """The cover at which one more unit is expected to save `worth`."""
    # Even demand that is certain gets a spread, so that equal claims share alike.
    return (
        mean + max(sd, 0.15 * mean) * math.log(underage / worth - 1) / LOGISTIC
        if worth < underage
        else -np.inf
    )


@inlined
def _packs(item: Any, units: float) -> float:
    whole = np.floor(units / item.pack + 1e-6) * item.pack if item.pack > 0 else units
    return float(whole) if whole > TOLERANCE and whole >= item.min_order * (1 - 1e-6) else 0.0


@inlined
def _claim(item: Any, rule: Any, cover: float, asked: float, worth: float) -> float:
    if asked <= 0:
        return 0.0
    units = _worth_having(rule.centre, rule.sd, rule.underage, worth) - cover + item.pack / 2
    return asked if units >= asked else _packs(item, units)


@kernel
def ship(
    items: Items,
    tree: Shape,
    rules: Rules,
    cover: Floats,
    asked: Floats,
    free: Floats,
    keep: Floats,
    sent: Floats,
) -> None:
    """What each node gets. A source with too little `free` stock gives it where a unit is expected to save most.

    Its own customers' claim, of up to `keep`, competes with the others.
    """
    sent[:] = asked
    for j in range(len(items)):
        fed, wanted, top = tree.children[tree.first[j] : tree.first[j + 1]], 0.0, TOLERANCE
        for i in fed:
            wanted, top = wanted + asked[i], max(top, rules[i].underage)
        left, own = max(free[j], 0.0), rules[j]
        if wanted <= 0 or wanted + keep[j] <= left + TOLERANCE:
            continue
        # The log odds of a unit's worth against the highest: at `high` the claims fit, and at `low` they do not.
        low, high, kept = -16.0, 16.0, 0.0
        top = max(top, items[j].underage * (keep[j] > 0))
        for _ in range(13 if left > 0 and len(fed) + (keep[j] > 0) > 1 else 0):
            middle = (low + high) / 2
            worth = top / (1 + math.exp(-middle))
            total = held = min(
                max(_worth_having(own.own_mean, own.own_sd, items[j].underage, worth), 0.0), keep[j]
            )
            for i in fed:
                total += _claim(items[i], rules[i], cover[i], asked[i], worth)
            low, high, kept = (middle, high, kept) if total > left else (low, middle, held)
        left -= kept
        for i in fed:
            sent[i] = 0.0
        for worth in (top / (1 + math.exp(-high)) if high < 16 else np.inf, top / (1 + math.exp(-low))):
            for i in fed:
                claim = _claim(items[i], rules[i], cover[i], asked[i], worth)
                more = max(_packs(items[i], min(claim, sent[i] + left)) - sent[i], 0.0)
                sent[i], left = sent[i] + more, left - more
        left -= min(keep[j] - kept, left) if kept < own.own_mean else 0.0
        for i in fed:
            more = max(_packs(items[i], min(asked[i], sent[i] + left)) - sent[i], 0.0)
            sent[i], left = sent[i] + more, left - more


@kernel
def reserve(rules: Rules, keep: Floats) -> None:
    """The most that each source would hold back for its own customers."""
    for j in range(len(rules)):
        keep[j] = rules[j].own_mean + 3 * rules[j].own_sd


@kernel
def run(
    items: Items,
    tree: Shape,
    rules: Rules,
    shift: Floats,
    state: Shelves,
    transit: Transit,
    fixed: Floats,
    demand: Floats,
    leads: Ints,
    results: Floats,
) -> None:
    """Simulate in place. Arrays are (period, node), and `results` is (result, period, node).

    Goods on their way between two nodes are held at the sender's rate, and the receiver pays.
    """
    count, (stock, pipeline, backlog) = len(items), state
    figures, known = np.empty((FIGURES, count)), np.ones(count, np.bool_)
    free, keep, sent = np.empty(count), np.empty(count), np.empty(count)
    reach, perishable = np.full(count, pipeline.shape[1]), stock.shape[1] > 1
    for t in range(len(demand)):
        ask(items, tree, rules[t], shift[t], state, reach, fixed[t], known, figures)
        reserve(rules[t], keep)
        for i in range(count):
            free[i] = position(items[i], i, stock, pipeline, backlog, 0)
        ship(items, tree, rules[t], figures[COVER], figures[ASKED], free, keep, sent)
        if perishable:
            depart(items, transit, stock, pipeline, sent, leads[t])
        for i in range(count):
            item, leaving, lead = items[i], 0.0, leads[t, i]
            for k in range(tree.first[i], tree.first[i + 1]):
                leaving += sent[tree.children[k]]
            ledger = step(item, i, stock, pipeline, backlog, sent[i], lead, demand[t, i] + leaving)
            on_the_way = items[tree.source[i]].carrying_cost * lead * sent[i] if tree.source[i] >= 0 else 0.0
            results[COST, t, i] = cost(item, ledger) + on_the_way
            results[SHORTAGE, t, i] = item.underage * (ledger[WAITING] if item.backorders else ledger[SHORT])
            results[OWED, t, i] = figures[LEAVING, i] - leaving
            results[UNMET, t, i], results[STOCK, t, i] = ledger[SHORT], ledger[HELD]
        if perishable:
            for i, units in enumerate(arrive(items, transit, stock)):
                results[COST, t, i] += items[i].spoil * units
