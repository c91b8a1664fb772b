"""Stock ahead: the simulator on demand paths sampled around the forecast."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from restock.models.inventory.items import DELAY_SHARES, Items, protection_interval
from restock.models.inventory.lateness import RANKED, erratic, mean_delay, punctual
from restock.models.inventory.scenario import DecisionContext
from restock.models.inventory.simulator import (
    ENTRIES,
    HELD,
    ORDERED,
    SHORT,
    TOLERANCE,
    WAITING,
    position,
    round_order,
    step,
)
from restock.models.numerics.arrays import Flags, Floats, Ints
from restock.models.numerics.jit import kernel, lean, over_rows
from restock.models.numerics.probability import POINTS, fill_paths, ranks
from restock.models.planning.time_phased_plan import Ordering, widened

FEWEST_PATHS, MOST_STEPS = 64, 16_000_000
"""A large catalogue gets fewer paths, so that the steps of all of them stay within this."""


@dataclass(frozen=True)
class Projection:
    """Arrays are (lane, step) unless they say otherwise."""

    expected: Floats
    """(entry, lane, step): the mean ledger of all paths."""
    low: Floats
    high: Floats
    """The 5% and 95% quantiles of closing stock."""
    short: Floats
    """The chance of running short in the step."""
    short_yet: Floats
    """The chance of having run short by its end."""
    ordering: Floats
    """The chance of placing an order in it."""
    missed: Floats
    """(lane, path): units lost, or still owed at the end."""


class LateArrivals(NamedTuple):
    """Open orders that may not come when the state has them, in order of lane."""

    lanes: Ints = np.empty(0, np.int64)
    quantities: Floats = np.empty(0)
    slots: Ints = np.empty(0, np.int64)
    arrivals: Ints = np.empty((0, len(DELAY_SHARES)), np.int64)
    """The slots in which each may really come, with the chances `DELAY_SHARES`."""


def project(
    now: DecisionContext,
    today: Floats,
    later: Ordering,
    until: Floats,
    late_arrivals: LateArrivals | None = None,
) -> Projection:
    """Order `today`, follow `later` from the next step on, and stop after each lane's `until` periods."""
    items, state, distribution = now.items.copy(), now.state, now.distribution
    steps = int(np.ceil(until.max(initial=1)))
    paths = POINTS
    while paths > FEWEST_PATHS and paths * until.sum() > MOST_STEPS:
        paths //= 2
    # Ages that cannot expire before the end are all alike, and each age costs time.
    items["life"] = items["life"].clip(max=steps + 1)
    stock = state.stock[:, : steps + 1].copy()
    stock[:, -1] += state.stock[:, steps + 1 :].sum(1)
    unsure, late_arrivals = erratic(items), late_arrivals or LateArrivals()
    pipeline = widened(
        state, max((later.leads + later.reviews).max(), (steps + 2) * int(unsure.any()))
    ).pipeline
    ledger = np.zeros((ENTRIES, len(items), steps), np.float32)
    spread, missed = np.zeros((5, len(items), steps), np.float32), np.zeros((len(items), paths))
    over_rows(
        _run,
        len(items),
        items,
        (stock, pipeline, state.backlog),
        (
            distribution.mean,
            distribution.period_variance,
            distribution.level_error,
            distribution.whole,
            distribution.rows,
        ),
        _thinned(-(-steps // 64) * 64, paths),
        tuple(later),
        (np.array(today, float), np.array(until, float)),
        (unsure, _luck(paths), np.searchsorted(late_arrivals.lanes, np.arange(len(items) + 1))),
        tuple(np.ascontiguousarray(part) for part in late_arrivals[1:]),
        (ledger, spread, missed),
    )
    return Projection(ledger, spread[0], spread[1], spread[2], spread[3], spread[4], missed)


def usable(now: DecisionContext) -> Floats:
    """(lane, path): how many units of today's order would be used before the next order can arrive."""
    until = protection_interval(now.items) + mean_delay(now.items)
    now = replace(now, items=punctual(now.items))
    nothing, plenty = (
        project(now, np.full(len(now.items), units), Ordering.never(now.items), until).missed
        for units in (0.0, 1e12)
    )
    return np.asarray((nothing - plenty).clip(0))


@cache
def _thinned(steps: int, paths: int) -> Ints:
    """The copula with its first `paths` paths ranked among themselves, so that each step keeps its distribution."""
    every = POINTS // paths
    few = ranks(steps)[..., every // 2 :: every].argsort(-1).argsort(-1) * every + every // 2
    return np.tile(few, every).astype(np.uint16)


@cache
def _luck(paths: int) -> Ints:
    """(order, path): which of its delays an order meets. Each row holds them in their right shares."""
    every = POINTS // paths
    return np.random.default_rng(0).permuted(np.tile(RANKED[every // 2 :: every], (256, 1)), axis=1)


@kernel
def _slip(item: Any, stock: Floats, pipeline: Floats, quantity: float, slot: int, arrival: int) -> None:
    """Move an order on one path. One that was due this morning has been shelved, with the freshest stock."""
    last = len(pipeline) - 1
    source, at = pipeline, min(slot, last)
    if slot == 0 and item.lead % 1 == 0:
        source, at = stock, max(item.life, 1) - 1
    moved = min(quantity, source[at])
    source[at] -= moved
    pipeline[min(arrival, last)] += moved


@lean
def _edge(values: Floats, sign: float, tail: Floats) -> float:
    """The last of the `len(tail)` lowest values, or with `sign` -1 of the highest. Sorting takes far longer."""
    tail[:] = np.inf
    for value in values:
        at = len(tail) - 1
        if sign * value < tail[at]:
            while at and tail[at - 1] > sign * value:
                tail[at], at = tail[at - 1], at - 1
            tail[at] = sign * value
    return float(sign * tail[-1])


@kernel
def _run(
    first: int,
    last: int,
    items: Items,
    state: tuple[Floats, Floats, Floats],
    beliefs: tuple[Floats, Floats, Floats, Flags, Ints],
    order: Ints,
    later: tuple[Floats, Floats, Ints, Ints],
    given: tuple[Floats, Floats],
    chance: tuple[Flags, Ints, Ints],
    late_arrivals: tuple[Floats, Ints, Ints],
    out: tuple[Floats, Floats, Floats],
) -> None:
    (mean, period_variance, level_error, whole, rows), (reorder, up_to, leads, reviews) = beliefs, later
    (today, until), (ledger, spread, missed) = given, out
    (unsure, luck, starts), (quantities, slots, arrivals) = chance, late_arrivals
    count = missed.shape[1]
    stock, tail = np.empty((count, state[0].shape[1])), np.empty(count // 20 + 1)
    backlog, lost, closing = np.empty(count), np.empty(count), np.empty(count)
    paths, totals = np.empty((ledger.shape[2], count), np.float32), np.empty(ENTRIES)
    for i in range(first, last):
        item, row, steps = items[i], rows[i], int(np.ceil(until[i]))
        fill_paths(mean[row], period_variance[row], level_error[row], whole[row], order, paths[:steps])
        # Every slot costs time in every step, so the empty ones past this item's reach are left off.
        slots_used, needed = state[1].shape[1], (leads[:, i] + reviews[:, i]).max()
        fixed = not unsure[i] and starts[i] == starts[i + 1]
        while fixed and slots_used > needed and state[1][i, slots_used - 1] == 0:
            slots_used -= 1
        pipeline = np.empty((count, slots_used))
        stock[:], pipeline[:], backlog[:], lost[:] = state[0][i], state[1][i, :slots_used], state[2][i], 0.0
        for j in range(starts[i], starts[i + 1]):
            for k in range(count):
                arrival = arrivals[j, luck[(starts[i] - j - 1) % len(luck), k]]
                _slip(item, stock[k], pipeline[k], quantities[j], slots[j], arrival)
        for t in range(steps):
            share, lead = min(until[i] - t, 1.0), leads[min(t, len(leads) - 1), i]
            totals[:] = 0.0
            reach, distant = lead + reviews[min(t, len(leads) - 1), i], 0.0
            if unsure[i]:  # a planner counts what is due in time, however late it will be
                reach, distant = pipeline.shape[1], state[1][i, t + reach :].sum()
            for k in range(count):
                units, demand = today[i] * (t == 0), share * paths[t, k]
                if t < len(leads) and reorder[t, i] > -np.inf:
                    cover = position(item, k, stock, pipeline, backlog, reach) - distant
                    if cover < reorder[t, i] - TOLERANCE:
                        committed = position(item, k, stock, pipeline, backlog, pipeline.shape[1])
                        units = round_order(item, up_to[t, i] - cover, committed)
                taken = lead
                if unsure[i]:
                    taken += int(np.rint(item.delays[luck[t % len(luck), k]]))
                    taken = min(max(taken, 0), pipeline.shape[1] - 1)
                entries = step(item, k, stock, pipeline, backlog, units, taken, demand)
                closing[k], lost[k] = entries[HELD], lost[k] + entries[SHORT]
                for entry in range(ENTRIES):
                    totals[entry] += entries[entry]
                # Demand is held in single precision, so a millionth of it is no shortage.
                spread[2, i, t] += (entries[SHORT] > 1e-6 * demand) / count
                spread[3, i, t] += (lost[k] > 1e-6 * demand) / count
                spread[4, i, t] += (entries[ORDERED] > 0) / count
                missed[i, k] = entries[WAITING] + lost[k] * (not item.backorders)
            for entry in range(ENTRIES):
                ledger[entry, i, t] = totals[entry] / count
            spread[0, i, t], spread[1, i, t] = _edge(closing, 1.0, tail), _edge(closing, -1.0, tail)
