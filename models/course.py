"""The policies run along the forecast, and levels that repeat their orders on any other path."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from restock.models.arrays import Floats, Ints, ratio
from restock.models.inventory.items import Items, span
from restock.models.inventory.scenario import Situation
from restock.models.inventory.simulator import (
    ENTRIES,
    State,
    advance,
)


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
class Course:
    """What happens if demand is just as forecast."""

    ledger: Floats
    """(entry, lane, step)"""
    demand: Floats
    """(lane, step), in whole units for goods that are counted."""
    later: Ordering
    """Levels that give the same orders on this path, and can be followed on any other."""


def follow(
    now: Situation,
    today: Floats,
    levels: Floats,
    steps: int,
    decide: Callable[[int, State], tuple[Situation, Floats]],
) -> Course:
    """Order `today`, then what `decide` gives for each step and state: NaN where no order can be placed.

    `levels` are today's reorder points and order-up-to levels. They move with the forecast, and then
    as far as it takes to agree with each decision.
    """
    items, outlook, state = now.items, now.outlook, now.state.take(np.arange(len(today)))
    means = outlook.mean[outlook.rows, :steps].astype(float)
    demand = np.where(outlook.counts[:, None], np.diff(np.rint(means.cumsum(1)), prepend=0), means)
    ledger, later = np.empty((ENTRIES, len(items), steps), np.float32), Ordering.never(items, steps)
    ledger[..., 0] = advance(items, state, today, demand[:, 0])
    usual, shift = outlook.over(span(items))[0], np.zeros(len(items))
    for t in range(1, steps):
        then, orders = decide(t, state)
        state, cover, need = then.state, then.position, then.outlook.over(span(then.items))[0]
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
        ledger[..., t] = advance(items, state, np.nan_to_num(orders), demand[:, t], later.leads[t])
    return Course(ledger, demand, later)


def widened(state: State, slots: int) -> State:
    more = slots - state.pipeline.shape[1]
    return replace(state, pipeline=np.pad(state.pipeline, ((0, 0), (0, more)))) if more > 0 else state
