"""The time-phased plan: what the policies will order at their later reviews, if demand is as forecast."""

from dataclasses import replace

import numpy as np
import polars as pl

from restock.assets.common.keys import Calendar, periods_until
from restock.assets.common.step import step
from restock.assets.core.overrides import by_period
from restock.assets.core.routes import source_rows
from restock.assets.planning.rulebook import Rulebook
from restock.assets.planning.snapshot import PlanningSnapshot
from restock.assets.planning.suppliers import period_starts
from restock.assets.policy.trials import CODE
from restock.models.demand.distribution import DemandDistribution
from restock.models.inventory.items import Items, protection_interval
from restock.models.inventory.scenario import DecisionContext
from restock.models.inventory.simulator import State
from restock.models.network.contest import NetworkChampions
from restock.models.network.simulation import ASKED
from restock.models.numerics.arrays import Floats, ratio
from restock.models.planning.cycles import Cycles
from restock.models.planning.time_phased_plan import (
    DependentDemand,
    TimePhasedPlan,
    continued,
    follow,
    widened,
)
from restock.models.policies.later_orders import net_of_later_orders
from restock.models.tournament.policies import Tuned
from restock.models.tournament.split import HORIZON


def _seen_from(distribution: DemandDistribution, step: int, cycle: int) -> DemandDistribution:
    """The distribution `step` periods on, when its level will be as well known as it is today."""
    width = distribution.mean.shape[1]
    at = continued(np.arange(width) + step, width, cycle)
    mean, period_variance = np.take(distribution.mean, at, 1), np.take(distribution.period_variance, at, 1)
    level_error = distribution.level_error * ratio(mean.sum(1), distribution.mean.sum(1), 1)[:, None]
    return replace(
        distribution,
        mean=mean,
        period_variance=period_variance,
        level_error=level_error.astype(np.float32),
    )


def opening_position(snapshot: PlanningSnapshot, decisions: pl.DataFrame) -> tuple[DecisionContext, Floats]:
    """Series with no stock count are not published, but a what-if needs them: they start at their upper level."""
    now, unknown = snapshot.placed, ~decisions["projected"].to_numpy()
    full = State.of(now.items, decisions["order_up_to"].to_numpy())
    state = now.state.take(np.arange(len(unknown)))
    state.stock[unknown], state.pipeline[unknown] = full.stock[unknown], 0
    return replace(now, state=state), decisions["quantity"].to_numpy() * ~unknown


@step(code=CODE)
def time_phased_plan(
    snapshot: PlanningSnapshot,
    decisions: pl.DataFrame,
    cycles: Cycles,
    plan_items: Items,
    series: pl.DataFrame,
    series_overrides: pl.DataFrame,
    trained_policies: dict[str, Tuned],
    network_champions: NetworkChampions,
    assignment: pl.DataFrame,
    timeline: pl.DataFrame,
    horizon: int | None,
) -> TimePhasedPlan:
    """What the policies would order on each later review day of the horizon, if demand is as forecast."""
    calendar, book = Calendar.of(timeline), Rulebook.of(trained_policies, assignment)
    steps, (now, today) = horizon or HORIZON[calendar.period.name], opening_position(snapshot, decisions)
    stopped = ~np.isnan(
        by_period(series_overrides, "stop", series.height, period_starts(calendar, steps + 1))
    )
    barred = stopped | series["replaced_by"].is_not_null().to_numpy()[:, None]
    due = np.floor(periods_until(decisions["next_review"], calendar))
    due = np.where((due == 0) & ~decisions["deferred"].to_numpy(), plan_items["review"], due)
    week, network, required = calendar.period.week, snapshot.network, snapshot.required
    bound = np.zeros(series.height, bool) if required is None else required.sum(1) > 0
    outside = (series["route"] != "transfer").to_numpy()

    def decide(t: int, state: State) -> tuple[DecisionContext, Floats]:
        cycle = cycles.at(t, plan_items)
        cycle.items["underage"] = now.items["underage"]
        distribution = _seen_from(now.distribution, t, week)
        then = DecisionContext(
            now.period + t,
            cycle.items,
            widened(state, int(protection_interval(cycle.items).max()) + 1),
            distribution,
        )
        able = cycle.open & (due <= t) & ~barred[:, t]
        due[able] = t + plan_items["review"][able]
        orders = np.where(able, book.order(then, able & ~bound)[0], np.nan)
        if required is None:
            return then, net_of_later_orders(then, orders, able, bound).orders
        booked = np.pad(required[:, t:], ((0, 0), (0, t)))
        if (able & bound).any():
            orders = np.where(
                able & bound,
                book.covering(PlanningSnapshot(then, then, booked), able & bound, bound)[1],
                orders,
            )
        if network:
            lanes, later = network.lanes, replace(network, own=_seen_from(network.own, t, week))
            fixed, known = np.where(able, np.nan, 0), np.ones(len(able), bool)
            asked = later.requests(network_champions, then, booked, fixed, known, barred[:, t])
            sent = asked.shipped(asked.figures[ASKED], then.state.on_hand[lanes], snapshot.booked[lanes, t])
            orders[lanes] = np.where(able[lanes], sent, np.nan)
        return then, net_of_later_orders(then, orders, able & outside, bound).orders

    dependent_demand = None
    if required is not None:
        own, placed = now.distribution.mean.copy(), decisions["placed"].to_numpy()
        if network:
            own[network.lanes] = network.own.mean
        dependent_demand = DependentDemand(own, required, source_rows(series), placed)
    return follow(
        now,
        today,
        decisions.select("reorder_point", "order_up_to").to_numpy().T,
        steps,
        decide,
        dependent_demand,
    )
