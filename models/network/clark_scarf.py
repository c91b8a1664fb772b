"""Echelon levels by Clark and Scarf's (1960) recursion, which is exact for a chain with backorders.

Each node is a newsvendor, whose need is its demand over its window plus the stock that is worth having
downstream. A node's result is the worth of each further slice of stock. A source with several children gives
each slice to the one that values it most: the balance assumption of Eppen and Schrage (1981).
"""

from collections.abc import Sequence

import numpy as np

from restock.models.inventory.items import Items
from restock.models.inventory.levels import order_levels
from restock.models.network.tree import Shape
from restock.models.numerics.arrays import Flags, Floats, Ints
from restock.models.numerics.jit import kernel
from restock.models.numerics.probability import CHANCES, POINTS, tabulate

BINS = 64
MEAN, VARIANCE, OVER, UNDER, OWN_MEAN, OWN_VARIANCE, OWN_OVER, OWN_UNDER, RATE, NOISE = range(10)
"""The columns of `facts`. OWN is a source's own customers, who count as one more child."""


@kernel
def _binned(values: Floats, chances: Floats, low: float, step: float, out: Floats) -> int:
    """Share each value's chance between its two nearest grid points. Returns the points used."""
    out[:], used = 0.0, 0
    for k in range(len(values)):
        if chances[k] > 0:
            at = min(max((values[k] - low) / step, 0.0), len(out) - 2.0)
            out[int(at)] += chances[k] * (1 - at % 1)
            out[int(at) + 1] += chances[k] * (at % 1)
            used = max(used, int(at) + 1 + (at % 1 > 0))
    return used


@kernel
def stage(
    values: Floats,
    chances: Floats,
    whole: bool,
    below: Floats,
    costs: tuple[float, float, float],
    need: Floats,
    slices: Floats,
) -> tuple[int, float, float]:
    """One node, from its demand in rising `values` and its children's slices `below`, as (slice, worth and width).

    `costs` are of a unit over and a unit under, and the most that fits. Fills `need` with the chance of each
    grid point and `slices` with the node's own. Returns their number, and the grid's start and step.
    """
    overage, underage, capacity = costs
    atoms, weights = np.zeros(len(below) + 1), np.ones(len(below) + 1)
    ranked = np.argsort(-below[:, 0])
    for k, each in enumerate(ranked):
        # A slice worth a share of the best one's is as if it were needed with that chance.
        weights[k + 1] = below[each, 0] / below[ranked[0], 0]
        weights[k] -= weights[k + 1]
        atoms[k + 1] = atoms[k] + below[each, 1]
    least = atoms[np.argmax(weights > 1e-12)]
    width = atoms[-1] - least + values[-1] - values[0]
    step = max(width / (len(need) - 4), 1.0 if whole else 1e-9)
    first, second = np.empty(len(need)), np.empty(len(need))
    wide = _binned(atoms, weights, least, step, first)
    long = _binned(values, chances, values[0], step, second)
    need[:] = 0.0
    for a in range(wide):
        for b in range(min(long, len(need) - a)):
            need[a + b] += first[a] * second[b]
    low, beyond, count = least + values[0], 1.0, 1
    slices[0, 0], slices[0, 1] = underage, min(low, capacity)
    while count < len(need) and low + count * step <= capacity:
        beyond -= need[count - 1]
        worth = (underage + overage) * beyond - overage
        if worth <= 0:
            break
        slices[count, 0], slices[count, 1] = worth, step
        count += 1
    return count, low, step


def chain(
    demands: Sequence[tuple[Floats, Floats]], holding: Floats, shortage: float, bins: int = 1024
) -> tuple[Floats, float]:
    """A chain's optimal echelon levels and cost per period, from the customers' stage up.

    Each stage has the values and chances of its demand over its lead time, and an echelon holding cost.
    Orders follow demand, as in Shang and Song (2003).
    """
    below, levels, empty = np.empty((0, 2)), np.empty(len(demands)), 0.0
    for j, (values, chances) in enumerate(demands):
        underage, slices = float(shortage + holding[j + 1 :].sum()), np.empty((bins, 2))
        costs, whole = (float(holding[j]), underage, np.inf), bool((values % 1 == 0).all())
        below = slices[: stage(values, chances, whole, below, costs, np.empty(bins), slices)[0]]
        levels[j], empty = below[:, 1].sum(), empty + underage * float(values @ chances)
    return levels, float(empty - below[:, 0] @ below[:, 1])


@kernel
def _demand(mean: float, variance: float, whole: bool, table: Floats, values: Floats, chances: Floats) -> int:
    """Fill `table` as usual, and the first `values` and `chances`, whose number it returns.

    Small counts get their exact chances, as a dear shortage puts the level beyond the table's last points.
    """
    tabulate(mean, variance, whole, table)
    if not (whole and variance > 0.75 * mean > 0 and table[-1] < BINS / 3):
        values[:], chances[:] = table, 1 / POINTS
        return POINTS
    odds = max(variance / mean - 1, 1e-6)
    count, chances[0] = int(1.5 * table[-1]) + 3, (1 + odds) ** (-mean / odds)
    for units in range(count):
        values[units], chances[units + 1] = (
            units,
            chances[units] * (mean + odds * units) / (1 + odds) / (units + 1),
        )
    chances[count - 1] += max(1 - chances[:count].sum(), 0.0)
    return count


@kernel
def solve(
    first: int,
    last: int,
    edges: Ints,
    items: Items,
    tree: Shape,
    whole: Flags,
    facts: Floats,
    depth: Ints,
    out: Floats,
) -> None:
    """For the trees between these `edges` of the order: each node at `depth` 0 gets its column of `out`.

    That is its reorder point, order-up-to level and best level, and its need's median and spread.
    """
    table, chances, need = np.empty(POINTS, np.float32), np.empty(POINTS), np.empty(BINS)
    values, none = np.empty(POINTS), np.empty((0, 2))
    for each in range(first, last):
        nodes = tree.order[edges[each] : edges[each + 1]]
        slices, counts = np.empty((len(nodes), BINS, 2)), np.zeros(len(nodes), np.int64)
        below = np.empty(((len(nodes) + 1) * BINS, 2))
        for place, j in enumerate(nodes):
            if depth[j] < 0:
                continue
            fact, taken, supplies = facts[j], 0, tree.first[j + 1] > tree.first[j]
            if fact[OWN_MEAN] > 0:
                n = _demand(fact[OWN_MEAN], fact[OWN_VARIANCE], whole[j], table, values, chances)
                costs = (fact[OWN_OVER], fact[OWN_UNDER], np.inf)
                taken = stage(values[:n], chances[:n], whole[j], none, costs, need, below)[0]
            for child in range(place if supplies else 0):
                if tree.source[nodes[child]] == j:
                    below[taken : taken + counts[child]] = slices[child, : counts[child]]
                    taken += counts[child]
            n, item = _demand(fact[MEAN], fact[VARIANCE], whole[j], table, values, chances), items[j]
            costs = (fact[OVER], fact[UNDER], np.inf if supplies or depth[j] == 0 else item.capacity)
            counts[place], low, step = stage(
                values[:n], chances[:n], whole[j], below[:taken], costs, need, slices[place]
            )
            if depth[j] > 0:
                continue
            at, reached = 0, need[0]
            for k in range(POINTS if supplies else 0):
                while reached < CHANCES[k] and at < BINS - 1:
                    at += 1
                    reached += need[at]
                table[k] = low + at * step
            reorder, up_to, best = order_levels(
                table, item, fact[OVER], fact[UNDER], item.setup, fact[RATE], fact[NOISE]
            )
            # Packs and order costs are weighed on the table, around the recursion's own level.
            finer = slices[place, : counts[place], 1].sum() - best if n < POINTS and step == 1 else 0.0
            out[0, j], out[1, j], out[2, j] = reorder + finer, up_to + finer, best + finer
            out[3, j], out[4, j] = table[POINTS // 2], table.std()
