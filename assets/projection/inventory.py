"""Stock, orders and cash over the horizon, if today's orders are placed and the policies are followed after."""

from dataclasses import replace

import numpy as np
import polars as pl

from restock.assets.common.keys import KEY, Calendar, periods_until
from restock.assets.common.step import step
from restock.assets.core.routes import BOUGHT, VALUE
from restock.assets.forecasting.forecasts import moved_to
from restock.assets.planning.later_reviews import opening_position
from restock.assets.planning.snapshot import PlanningSnapshot
from restock.assets.planning.suppliers import period_starts
from restock.models.demand.distribution import DemandDistribution
from restock.models.inventory.items import Items, margin, protection_interval
from restock.models.inventory.simulator import HELD, ORDERED, SHORT, SOLD, SPOILED, WAITING
from restock.models.numerics.arrays import Floats, ratio
from restock.models.planning.cycles import Cycles
from restock.models.planning.projection import LateArrivals, Projection, project
from restock.models.planning.time_phased_plan import TimePhasedPlan


@step()
def inventory_paths(
    snapshot: PlanningSnapshot,
    time_phased_plan: TimePhasedPlan,
    decisions: pl.DataFrame,
    late_arrivals: LateArrivals,
    timeline: pl.DataFrame,
) -> Projection:
    """The simulator's paths for every series, over the horizon and at least until today's cover ends."""
    now, today = opening_position(snapshot, decisions)
    if network := snapshot.network:
        # A source's demand is its children's orders, of which today's are certain.
        sources, steps = network.lanes[network.tree.supplies], time_phased_plan.demand.shape[1]
        mean = now.distribution.mean.copy()
        mean[sources, :steps] = time_phased_plan.demand[sources]
        distribution = moved_to(now.distribution, mean)
        distribution.period_variance[sources, 0] = network.own.period_variance[network.tree.supplies, 0]
        distribution.level_error[sources, 0] = network.own.level_error[network.tree.supplies, 0]
        now = replace(now, distribution=distribution)
    covered = np.maximum(
        protection_interval(now.items), periods_until(decisions["due_date"], Calendar.of(timeline))
    )
    return project(
        now,
        today,
        time_phased_plan.later,
        np.ceil(covered).clip(time_phased_plan.demand.shape[1]),
        late_arrivals,
    )


def _tidy(values: Floats) -> pl.Series:
    return pl.Series(values.ravel(), dtype=pl.Float64).round(4) + 0.0


@step(publish=True)
def projection(
    inventory_paths: Projection,
    time_phased_plan: TimePhasedPlan,
    decisions: pl.DataFrame,
    plan_items: Items,
    timeline: pl.DataFrame,
) -> pl.DataFrame:
    """Closing stock, its 90% range and the chance of a stock-out; and the ledger if demand is as forecast."""
    steps, planned = time_phased_plan.demand.shape[1], time_phased_plan.ledger.astype(float)
    net, lost = planned[HELD] - planned[WAITING], planned[SHORT] * ~plan_items["backorders"][:, None]
    opening = (decisions["on_hand"] - decisions["backlog"]).to_numpy()[:, None]
    columns = {
        "expected_stock": inventory_paths.expected[HELD],
        "stockout_probability": inventory_paths.short,
        "stock_q05": inventory_paths.low,
        "stock_q95": inventory_paths.high,
        "expected_short": inventory_paths.expected[SHORT],
        "planned_arrivals": (
            np.diff(net, prepend=opening) + time_phased_plan.demand - lost + planned[SPOILED]
        ).clip(0),
        "planned_demand": time_phased_plan.demand,
        "planned_lost": lost,
        "planned_waste": planned[SPOILED],
        "planned_stock": net,
    }
    dates = pl.DataFrame({"date": period_starts(Calendar.of(timeline), steps)})
    counted = decisions["projected"]
    return (
        decisions.select(KEY)
        .filter(counted)
        .join(dates, how="cross", maintain_order="left_right")
        .with_columns(
            _tidy(values[counted.to_numpy(), :steps]).alias(name) for name, values in columns.items()
        )
    )


@step(publish=True)
def planned_orders(
    time_phased_plan: TimePhasedPlan,
    decisions: pl.DataFrame,
    cycles: Cycles,
    plan_items: Items,
    plan_terms: pl.DataFrame,
    timeline: pl.DataFrame,
) -> pl.DataFrame:
    """Today's orders, and the later ones if demand is as forecast. Budget and supplier minimums bind only today's."""
    today = np.datetime64(Calendar.of(timeline).plan_date)
    terms = plan_terms.select(*KEY, "supplier", "route", "source", "unit_cost")
    counted, parts = decisions["projected"], []
    for t in range(time_phased_plan.demand.shape[1]):
        cycle = cycles.at(t, plan_items)
        quantity = _tidy(time_phased_plan.ledger[ORDERED, :, t]) if t else decisions["quantity"]
        parts.append(
            terms.with_columns(
                order_date=today + cycle.order_day,
                due_date=today + cycle.due_day,
                quantity=quantity,
                today=t == 0,
            ).filter(counted & (quantity > 0))
        )
    return pl.concat(parts).with_columns(value=VALUE).drop("unit_cost").sort("order_date", "supplier", *KEY)


@step(publish=True)
def cash_need(
    planned_orders: pl.DataFrame, incoming: pl.DataFrame, plan_terms: pl.DataFrame, timeline: pl.DataFrame
) -> pl.DataFrame:
    """The value at cost of the purchases that fall due in each period: open orders, today's orders and later ones."""
    calendar = Calendar.of(timeline)
    opened = incoming.join(
        plan_terms.filter(BOUGHT).select(*KEY, "unit_cost"), on=KEY, nulls_equal=True
    ).select(due_date="expected_date", value=pl.col("quantity") * pl.col("unit_cost"))
    due = pl.concat([opened, planned_orders.select("due_date", "value", "today")], how="diagonal").drop_nulls(
        "value"
    )
    steps = periods_until(due["due_date"], calendar).astype(int)
    value, today = pl.col("value"), pl.col("today")
    return (
        due.group_by(date=pl.Series(period_starts(calendar, steps.max(initial=0) + 1)[steps]))
        .agg(
            open_orders=value.filter(today.is_null()).sum(),
            todays_orders=value.filter(today).sum(),
            later_orders=value.filter(~today).sum(),
        )
        .with_columns(pl.exclude("date").round(2))
        .sort("date")
    )


@step(publish=True)
def projected_kpis(
    inventory_paths: Projection,
    time_phased_plan: TimePhasedPlan,
    plan_items: Items,
    plan_terms: pl.DataFrame,
    independent_demand: DemandDistribution | None,
) -> pl.DataFrame:
    """Each series' expected stock, service and cost over the horizon. Money that is not known is blank."""
    steps, items = time_phased_plan.demand.shape[1], plan_items
    total = inventory_paths.expected[..., :steps].sum(-1, np.float64)
    missed = np.where(items["backorders"], total[WAITING], total[SHORT])
    each_missed = items["shortage"] + margin(items, items["price"]) * ~items["backorders"]
    # Service is to customers: what goes into parents or on to other locations is counted there.
    feeds = (plan_terms["component"] | plan_terms["supplies"]).to_numpy()
    sold = (
        ratio(independent_demand.mean[:, :steps].sum(1), time_phased_plan.demand.sum(1), 0).clip(max=1)
        if independent_demand
        else 1
    )
    sold = np.where(feeds, sold, 1)
    columns = {
        "demand": sold
        * np.where(items["backorders"], time_phased_plan.demand.sum(1), total[SOLD] + total[SHORT]),
        "short": sold * total[SHORT],
        "average_inventory": total[HELD] / steps,
        "stock_value": total[HELD] / steps * items["unit_cost"],
        "purchases": total[ORDERED] * items["unit_cost"] * (plan_terms["route"] == "buy").to_numpy(),
        "holding_cost": total[HELD] * items["holding"],
        "ordering_cost": inventory_paths.ordering[:, :steps].sum(1) * items["order_cost"],
        "shortage_cost": np.where(each_missed > 0, sold * missed * each_missed, np.nan),
        "waste_cost": total[SPOILED] * (np.nan_to_num(items["unit_cost"]) + items["waste_cost"]),
    }
    return plan_terms.select(KEY).with_columns(
        _tidy(values).fill_nan(None).alias(name) for name, values in columns.items()
    )
