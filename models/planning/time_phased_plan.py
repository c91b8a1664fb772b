"""The policies run along the forecast, and levels that repeat their orders on any other path."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from restock.models.inventory.items import Items, protection_interval
from restock.models.inventory.scenario import DecisionContext
from restock.models.inventory.simulator import ENTRIES, HELD, SHORT, SPOILED, WAITING, State, advance
from restock.models.network.ageing import Transit, arrive, depart
from restock.models.numerics.arrays import Floats, Ints, ratio


class Ordering(NamedTuple):
    """(step, lane). Below `reorder`, order up to `up_to`; `leads` are in whole periods."""

    reorder: Floats
    up_to: Floats
    leads: Ints
    reviews: Ints

    @classmethod
    def never(cls, items: Items, steps: int = 1) -> Self:
        levels = (np.full((steps, len(items)), -np.inf) for _ in range(2))
        return cls(*levels, *(np.tile(items[name].astype(int), (steps, 1)) for name in ("lead", "review")))


@dataclass(frozen=True)
class TimePhasedPlan:
    """What happens if demand is just as forecast."""

    ledger: Floats
    """(entry, lane, step)"""
    demand: Floats
    """(lane, step), in whole units for goods that are counted."""
    later: Ordering
    """Levels that give the same orders on this path, and can be followed on any other."""


class DependentDemand(NamedTuple):
    """Where series feed others."""

    own: Floats
    """(lane, step): mean demand, without what is shipped to other lanes."""
    waits: Floats
    """(lane, step): the part of it that is never lost."""
    source: Ints
    """The lane whose stock each lane's orders come from, or -1."""
    placed: Floats
    """Today's orders that the state has on the way, and that are still to leave their source."""


def continued(steps: Ints, width: int, cycle: int) -> Ints:
    """The column of a forecast for each step. Past its end, its last `cycle` columns repeat."""
    return np.where(steps < width, steps, width - cycle + (steps - width) % cycle)


def take(units: Floats, wanted: Floats, last: Floats | None = None) -> Floats:
    """Take `wanted` from each row's first columns, up to column `last`, in place. Returns what is missing."""
    there = units if last is None else units * (np.arange(units.shape[1]) <= last[:, None])
    taken = (wanted[:, None] - (there.cumsum(1) - there)).clip(0, there)
    units -= taken
    return np.asarray((wanted - taken.sum(1)).round(9))


def follow(
    now: DecisionContext,
    today: Floats,
    levels: Floats,
    steps: int,
    decide: Callable[[int, State], tuple[DecisionContext, Floats]],
    dependent_demand: DependentDemand | None = None,
) -> TimePhasedPlan:
    """Order `today`, then what `decide` gives for each step and state: NaN where no order can be placed.

    `levels` are today's reorder points and order-up-to levels. They move with the forecast, and then
    as far as it takes to agree with each decision.
    """
    items, distribution, state = now.items, now.distribution, now.state.take(np.arange(len(today)))
    means = (dependent_demand.own if dependent_demand else distribution.mean[distribution.rows])[
        :, :steps
    ].astype(float)
    demand = np.where(distribution.counts[:, None], np.diff(np.rint(means.cumsum(1)), prepend=0), means)
    ledger, later = np.empty((ENTRIES, len(items), steps), np.float32), Ordering.never(items, steps)

    transit = (
        Transit.of(items, dependent_demand.source, state.pipeline.shape[1])
        if dependent_demand and items["life"].any()
        else None
    )

    def run(t: int, state: State, orders: Floats, leads: Ints) -> None:
        if dependent_demand:
            demand[:, t] += np.bincount(
                dependent_demand.source + 1, orders + dependent_demand.placed * (t == 0), len(items) + 1
            )[1:]
        if transit:
            depart(items, transit, state.stock, state.pipeline, np.array(orders, float), leads)
        ledger[..., t] = advance(items, state, orders, demand[:, t], leads)
        if transit:
            expired = arrive(items, transit, state.stock)
            ledger[SPOILED, :, t] += expired
            ledger[HELD, :, t] -= expired
        if dependent_demand:
            owed = np.minimum(ledger[SHORT, :, t], dependent_demand.waits[:, t]) * ~items["backorders"]
            ledger[SHORT, :, t] -= owed
            ledger[WAITING, :, t] += owed
            state.backlog[:] += take(state.stock, owed)

    run(0, state, today, later.leads[0])
    usual, shift = distribution.over(protection_interval(items))[0], np.zeros(len(items))
    for t in range(1, steps):
        then, orders = decide(t, state)
        state, need = then.state, then.distribution.over(protection_interval(then.items))[0]
        cover = state.position(then.items)
        reorder, up_to = need + (levels - usual) * np.sqrt(ratio(need, usual, 1))
        rounding = np.where(orders > np.maximum(items["min_order"], items["pack"]), items["pack"], orders)
        reached = cover + orders - up_to
        shift = np.select(
            [orders > 0, orders == 0],
            [shift.clip(reached - 0.99 * rounding, reached), np.minimum(shift, cover - reorder)],
            shift,
        )
        reorder = np.maximum(reorder + shift, np.where(orders > 0, cover + 0.01 * orders, -np.inf))
        later.reorder[t], later.up_to[t] = np.where(np.isnan(orders), -np.inf, reorder), up_to + shift
        later.leads[t] = np.rint(then.items["lead"] - items["lead"] % 1).clip(0)
        later.reviews[t] = then.items["review"]
        state = widened(state, later.leads[t].max() + 1)
        run(t, state, np.nan_to_num(orders), later.leads[t])
    return TimePhasedPlan(ledger, demand, later)


def widened(state: State, slots: int) -> State:
    more = slots - state.pipeline.shape[1]
    return replace(state, pipeline=np.pad(state.pipeline, ((0, 0), (0, more)))) if more > 0 else state
