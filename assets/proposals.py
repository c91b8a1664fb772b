"""What each series' champion policy would order today, by the same code that was backtested."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from restock.assets.forecasting import Champions
from restock.assets.policies import CODE
from restock.assets.shards import Catalogue
from restock.assets.situation import Morning, sendable
from restock.assets.step import step
from restock.models.arrays import Array, Flags, Floats, Ints
from restock.models.inventory.items import Items
from restock.models.inventory.scenario import Situation
from restock.models.inventory.simulator import round_orders
from restock.models.policies.base import FALLBACK, MinMax, Policy
from restock.models.tournament.policies import Tuned, leagues


@step("plan", code=CODE)
def assignment(
    trained_policies: dict[str, Tuned],
    policy_champions: Champions,
    panel: Catalogue,
    plan_items: Items,
    order_dates: pl.DataFrame,
    plan_terms: pl.DataFrame,
    item_terms: pl.DataFrame,
) -> pl.DataFrame:
    """Each series' league and policy. A policy that learned other terms than today's steps aside."""
    league = leagues(panel.traits.contest_class, plan_items)
    names = pl.Series(policy_champions.names).gather(policy_champions.places(league))
    learners = [name for name, tuned in trained_policies.items() if tuned.policy.learns]
    changed = order_dates["rescheduled"] | (not plan_terms.equals(item_terms))
    return pl.select(
        league=pl.Series(league),
        policy=pl.when(names.is_in(learners) & changed).then(pl.lit(FALLBACK)).otherwise(names),
    )


@dataclass(frozen=True)
class Rulebook:
    trained: dict[str, Tuned]
    league: Array
    names: Array

    @classmethod
    def of(cls, trained_policies: dict[str, Tuned], assignment: pl.DataFrame) -> "Rulebook":
        return cls(
            trained_policies, *(assignment[name].to_numpy().astype(str) for name in ("league", "policy"))
        )

    def each(self, where: Flags) -> Iterator[tuple[Policy, Ints, Floats]]:
        """Every policy in use, with its lanes among those in `where` and their knobs."""
        for name in dict.fromkeys([*self.trained, FALLBACK]):
            if len(lanes := np.flatnonzero(where & (self.names == name))):
                if tuned := self.trained.get(name):
                    yield tuned.policy, lanes, tuned.knobs(self.league[lanes])
                else:
                    yield MinMax(), lanes, np.ones((1, len(lanes)))

    def order(self, now: Situation, where: Flags) -> tuple[Floats, Flags]:
        """The orders of the lanes in `where`, and where the fallback made them."""
        orders, stood_in = np.zeros(len(where)), np.zeros(len(where), bool)
        for review in np.unique(now.items["review"][where]):
            # The plan keeps its own review days, so to the policy this period is one.
            due = replace(now, period=int(now.period - now.period % review))
            for policy, lanes, knobs in self.each(where & (now.items["review"] == review)):
                orders[lanes], stood_in[lanes] = policy.order(due.take(lanes), knobs)
        return orders, stood_in

    def levels(self, now: Situation) -> Floats:
        """(2, lane): the reorder point and the order-up-to level."""
        levels = np.empty((2, len(self.names)))
        for policy, lanes, knobs in self.each(np.ones(len(self.names), bool)):
            levels[:, lanes] = policy.levels(now.take(lanes), knobs)
        if len(gaps := np.flatnonzero(np.isnan(levels).any(0))):
            levels[:, gaps] = MinMax().levels(now.take(gaps), np.ones((1, len(gaps))))
        levels = np.where(now.outlook.counts, np.ceil(levels - 1e-4), levels).clip(0) + 0.0
        return np.asarray(np.minimum(np.maximum.accumulate(levels), now.items["capacity"]))


@step("plan", code=CODE)
def proposals(
    morning: Morning, cover: pl.DataFrame, trained_policies: dict[str, Tuned], assignment: pl.DataFrame
) -> pl.DataFrame:
    """Each series' levels, what it needs, and that need in packs. Booked orders are always covered."""
    book, (now, owed) = Rulebook.of(trained_policies, assignment), morning.reserved()
    proposed, stood_in = book.order(now, np.ones(len(owed), bool))
    need = np.zeros(len(owed))
    # The need before rounding is for the reason, and shows where max_stock leaves no room.
    for policy, lanes, knobs in book.each(~stood_in & ((proposed > 0) | np.isfinite(now.items["capacity"]))):
        need[lanes] = policy.want(now.take(lanes), knobs)
    if len(lanes := np.flatnonzero(stood_in)):
        need[lanes] = MinMax().want(now.take(lanes), np.ones((1, len(lanes))))
    promised = ((cover["booked"].to_numpy() - morning.now.position) * (cover["booked"] > 0).to_numpy()).clip(
        0
    )
    need = np.maximum(need.clip(0) + owed, promised)
    bound = (cover["booked"] + cover["backlog"] > 0).to_numpy()
    reorder, up_to = book.levels(morning.now)
    return pl.DataFrame(
        {
            "policy": np.where(stood_in, FALLBACK, book.names),
            "reorder_point": reorder,
            "order_up_to": up_to,
            "missed": (cover["early_gap"].to_numpy() - owed).clip(0),
            "need": need,
            "proposed": round_orders(sendable(now).items, morning.now.state, np.where(bound, need, proposed)),
        }
    )
