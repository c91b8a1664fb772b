"""Which policy orders for each series, and running them all by the code that was backtested."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from restock.assets.common.shards import Catalogue
from restock.assets.common.step import step
from restock.assets.core.routes import tree_of
from restock.assets.forecasting.backtests import Champions
from restock.assets.forecasting.forecasts import BaselineForecast
from restock.assets.planning.snapshot import PlanningSnapshot, sendable
from restock.assets.policy.trials import CODE
from restock.models.demand.distribution import DemandDistribution
from restock.models.inventory.items import Items
from restock.models.inventory.scenario import DecisionContext
from restock.models.inventory.simulator import round_orders
from restock.models.network.contest import NetworkChampions
from restock.models.network.policies import served
from restock.models.numerics.arrays import Array, Flags, Floats, Ints
from restock.models.policies import INCUMBENT
from restock.models.policies.base import FALLBACK, MinMax, Policy
from restock.models.tournament.policies import Tuned, segments_of

DATED = ("lookahead", "min_max", "base_stock")
"""The policies that follow demand period by period, as a component's must."""


@step(code=CODE)
def assignment(
    trained_policies: dict[str, Tuned],
    policy_champions: Champions,
    panel: Catalogue,
    plan_items: Items,
    order_dates: pl.DataFrame,
    plan_terms: pl.DataFrame,
    item_terms: pl.DataFrame,
    network_champions: NetworkChampions,
    incumbent_segments: list[str],
    baseline_forecast: BaselineForecast,
    consensus_forecast: DemandDistribution,
) -> pl.DataFrame:
    """Each series' segment and policy, and whether an override or a what-if has `adjusted` its forecast.

    A policy steps aside where it would ignore that, or where it was made for other terms than today's.
    """
    segment = segments_of(panel.traits.contest_class, plan_items)
    names = pl.Series(policy_champions.names).gather(policy_champions.places(segment))
    names = names.zip_with(
        pl.Series(~np.isin(segment, incumbent_segments) | np.isnan(plan_items["current_min"])),
        pl.Series([INCUMBENT]),
    )
    learners = [name for name, tuned in trained_policies.items() if tuned.policy.learns]
    forecast_free = [name for name, tuned in trained_policies.items() if not tuned.policy.follows_forecast]
    adjusted = pl.Series((consensus_forecast.mean != baseline_forecast.distribution.mean).any(1))
    unfit = (
        (names.is_in(learners) & order_dates["rescheduled"])
        | (names.is_in([*learners, INCUMBENT]) & (not plan_terms.equals(item_terms)))
        | (names.is_in(forecast_free) & adjusted)
        | (plan_terms["component"] & ~names.is_in(DATED))
    )
    names = pl.select(pl.when(unfit).then(pl.lit(FALLBACK)).otherwise(names)).to_series()
    lanes, tree = tree_of(plan_terms)
    if len(lanes):
        names.scatter(lanes, np.array(network_champions.names)[1 * served(tree, plan_items[lanes])])
    return pl.DataFrame({"segment": segment, "policy": names, "adjusted": adjusted})


@dataclass(frozen=True)
class Rulebook:
    trained: dict[str, Tuned]
    segment: Array
    names: Array

    @classmethod
    def of(cls, trained_policies: dict[str, Tuned], assignment: pl.DataFrame) -> "Rulebook":
        return cls(
            trained_policies, *(assignment[name].to_numpy().astype(str) for name in ("segment", "policy"))
        )

    def each(self, where: Flags) -> Iterator[tuple[Policy, Ints, Floats]]:
        """Every policy in use, with its lanes among those in `where` and their parameters."""
        for name in dict.fromkeys([*self.trained, FALLBACK]):
            if len(lanes := np.flatnonzero(where & (self.names == name))):
                if tuned := self.trained.get(name):
                    yield tuned.policy, lanes, tuned.parameters(self.segment[lanes])
                else:
                    yield MinMax(), lanes, np.ones((1, len(lanes)))

    def order(self, now: DecisionContext, where: Flags) -> tuple[Floats, Flags]:
        """The orders of the lanes in `where`, and where the fallback made them."""
        orders, used_fallback = np.zeros(len(where)), np.zeros(len(where), bool)
        for review in np.unique(now.items["review"][where]):
            # The plan keeps its own review days, so to the policy this period is one.
            due = replace(now, period=int(now.period - now.period % review))
            for policy, lanes, parameters in self.each(where & (now.items["review"] == review)):
                orders[lanes], used_fallback[lanes] = policy.order(due.take(lanes), parameters)
        return orders, used_fallback

    def levels(self, now: DecisionContext) -> Floats:
        """(2, lane): the reorder point and the order-up-to level."""
        levels = np.zeros((2, len(self.names)))
        for policy, lanes, parameters in self.each(np.ones(len(self.names), bool)):
            levels[:, lanes] = policy.levels(now.take(lanes), parameters)
        if len(gaps := np.flatnonzero(np.isnan(levels).any(0))):
            levels[:, gaps] = MinMax().levels(now.take(gaps), np.ones((1, len(gaps))))
        return levels

    def covering(
        self, snapshot: PlanningSnapshot, where: Flags, bound: Flags
    ) -> tuple[Floats, Floats, Flags, Floats]:
        """The need, the order, where the fallback made it, and what is owing before it can arrive.

        The `bound` lanes have booked demand, which is covered whatever the policy says.
        """
        (now, owed), need = snapshot.reserved(), np.zeros(len(where))
        proposed, used_fallback = self.order(now, where)
        # The need before rounding is for the reason, and shows where max_stock leaves no room.
        for policy, lanes, parameters in self.each(
            where & ~used_fallback & ((proposed > 0) | np.isfinite(now.items["capacity"]))
        ):
            need[lanes] = policy.order_quantity(now.take(lanes), parameters)
        if len(lanes := np.flatnonzero(used_fallback)):
            need[lanes] = MinMax().order_quantity(now.take(lanes), np.ones((1, len(lanes))))
        need = np.maximum(need.clip(0) + owed, snapshot.promised)
        orders = round_orders(sendable(now).items, snapshot.now.state, np.where(bound, need, proposed))
        return need, orders, used_fallback, owed
