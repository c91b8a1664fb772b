"""Stock, orders and cash over the horizon, if today's orders are placed and the policies are followed after."""

from dataclasses import replace

import numpy as np
import polars as pl

from restock.assets.keys import KEY, Calendar
from restock.assets.overrides import by_period
from restock.assets.policies import CODE
from restock.assets.position import periods_until
from restock.assets.proposals import Rulebook
from restock.assets.situation import Morning
from restock.assets.step import step
from restock.assets.suppliers import period_starts
from restock.models.arrays import Floats, ratio
from restock.models.course import Course, follow, widened
from restock.models.cycles import Cycles
from restock.models.inventory.items import Items, margin, span
from restock.models.inventory.scenario import Situation
from restock.models.inventory.simulator import HELD, ORDERED, SHORT, SOLD, SPOILED, WAITING, State
from restock.models.outlook import Outlook
from restock.models.projection import Projection, project
from restock.models.tournament.contest import HORIZON
from restock.models.tournament.policies import Tuned


def _seen_from(outlook: Outlook, step: int, cycle: int) -> Outlook:
    """The outlook `step` periods on, when its level will be as well known as it is today."""
    width = outlook.mean.shape[1]
    at = np.arange(width) + step
    at = np.where(at < width, at, width - cycle + (at - width) % cycle)
    mean, noise = np.take(outlook.mean, at, 1), np.take(outlook.noise, at, 1)
    drift = outlook.drift * ratio(mean.sum(1), outlook.mean.sum(1), 1)[:, None]
    return replace(outlook, mean=mean, noise=noise, drift=drift.astype(np.float32))


def _start(morning: Morning, decisions: pl.DataFrame) -> tuple[Situation, Floats]:
    """Series with no stock count are not published, but a what-if needs them: they start at their upper level."""
    now, unknown = morning.placed, ~decisions["projected"].to_numpy()
    full, state = (
        State.of(now.items, decisions["order_up_to"].to_numpy()),
        now.state.take(np.arange(len(unknown))),
    )
    state.stock[unknown], state.pipeline[unknown] = full.stock[unknown], 0
    return replace(now, state=state), decisions["quantity"].to_numpy() * ~unknown


@step("projection", code=CODE)
def course(
    morning: Morning,
    decisions: pl.DataFrame,
    cycles: Cycles,
    plan_items: Items,
    series: pl.DataFrame,
    series_overrides: pl.DataFrame,
    trained_policies: dict[str, Tuned],
    assignment: pl.DataFrame,
    timeline: pl.DataFrame,
    horizon: int | None,
) -> Course:
    """What the policies would order on each later review day of the horizon, if demand is as forecast."""
    calendar, book = Calendar.of(timeline), Rulebook.of(trained_policies, assignment)
    steps, (now, today) = horizon or HORIZON[calendar.period.name], _start(morning, decisions)
    stopped = ~np.isnan(
        by_period(series_overrides, "stop", series.height, period_starts(calendar, steps + 1))
    )
    barred = stopped | series["replaced_by"].is_not_null().to_numpy()[:, None]
    due = np.floor(periods_until(decisions["next_review"], calendar))
    due = np.where((due == 0) & ~decisions["deferred"].to_numpy(), plan_items["review"], due)

    def decide(t: int, state: State) -> tuple[Situation, Floats]:
        cycle = cycles.at(t, plan_items)
        cycle.items["under"] = now.items["under"]
        outlook = _seen_from(now.outlook, t, 7 if calendar.period.name == "day" else 1)
        then = Situation(
            now.period + t, cycle.items, widened(state, int(span(cycle.items).max()) + 1), outlook
        )
        able = cycle.open & (due <= t) & ~barred[:, t]
        due[able] = t + plan_items["review"][able]
        return then, np.where(able, book.order(then, able)[0], np.nan)

    return follow(now, today, decisions.select("reorder_point", "order_up_to").to_numpy().T, steps, decide)


@step("projection")
def futures(morning: Morning, course: Course, decisions: pl.DataFrame, timeline: pl.DataFrame) -> Projection:
    """The simulator's paths for every series, over the horizon and at least until today's cover ends."""
    now, today = _start(morning, decisions)
    covered = np.maximum(span(now.items), periods_until(decisions["due_date"], Calendar.of(timeline)))
    return project(now, today, course.later, np.ceil(covered).clip(course.demand.shape[1]))


def _tidy(values: Floats) -> pl.Series:
    return pl.Series(values.ravel(), dtype=pl.Float64).round(4) + 0.0


@step("projection", publish=True)
def projection(
    futures: Projection,
    course: Course,
    decisions: pl.DataFrame,
    plan_items: Items,
    timeline: pl.DataFrame,
) -> pl.DataFrame:
    """Closing stock, its 90% range and the chance of a stock-out; and the ledger if demand is as forecast."""
    steps, planned = course.demand.shape[1], course.ledger.astype(float)
    net, lost = planned[HELD] - planned[WAITING], planned[SHORT] * ~plan_items["backorders"][:, None]
    opening = (decisions["on_hand"] - decisions["backlog"]).to_numpy()[:, None]
    columns = {
        "expected_stock": futures.expected[HELD],
        "stockout_probability": futures.short,
        "stock_q05": futures.low,
        "stock_q95": futures.high,
        "expected_short": futures.expected[SHORT],
        "planned_arrivals": (np.diff(net, prepend=opening) + course.demand - lost + planned[SPOILED]).clip(0),
        "planned_demand": course.demand,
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


@step("projection", publish=True)
def planned_orders(
    course: Course,
    decisions: pl.DataFrame,
    cycles: Cycles,
    plan_items: Items,
    plan_terms: pl.DataFrame,
    timeline: pl.DataFrame,
) -> pl.DataFrame:
    """Today's orders, and the later ones if demand is as forecast. Budget and supplier minimums bind only today's."""
    today, terms = (
        np.datetime64(Calendar.of(timeline).plan_date),
        plan_terms.select(*KEY, "supplier", "unit_cost"),
    )
    counted, parts = decisions["projected"], []
    for t in range(course.demand.shape[1]):
        cycle = cycles.at(t, plan_items)
        quantity = _tidy(course.ledger[ORDERED, :, t]) if t else decisions["quantity"]
        parts.append(
            terms.with_columns(
                order_date=today + cycle.order_day,
                due_date=today + cycle.due_day,
                quantity=quantity,
                today=t == 0,
            ).filter(counted & (quantity > 0))
        )
    value = (pl.col("quantity") * pl.col("unit_cost")).round(6)
    return pl.concat(parts).with_columns(value=value).drop("unit_cost").sort("order_date", "supplier", *KEY)


@step("projection", publish=True)
def cash_need(
    planned_orders: pl.DataFrame, incoming: pl.DataFrame, plan_terms: pl.DataFrame, timeline: pl.DataFrame
) -> pl.DataFrame:
    """The value at cost of what falls due in each period: open orders, today's orders and later ones."""
    calendar = Calendar.of(timeline)
    opened = incoming.join(plan_terms.select(*KEY, "unit_cost"), on=KEY, nulls_equal=True).select(
        due_date="expected_date", value=pl.col("quantity") * pl.col("unit_cost")
    )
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


@step("projection", publish=True)
def projected_kpis(
    futures: Projection, course: Course, plan_items: Items, series: pl.DataFrame
) -> pl.DataFrame:
    """Each series' expected stock, service and cost over the horizon. Money that is not known is blank."""
    steps, items = course.demand.shape[1], plan_items
    total = futures.expected[..., :steps].sum(-1, np.float64)
    missed = np.where(items["backorders"], total[WAITING], total[SHORT])
    each_missed = items["shortage"] + margin(items, items["price"]) * ~items["backorders"]
    columns = {
        "demand": np.where(items["backorders"], course.demand.sum(1), total[SOLD] + total[SHORT]),
        "short": total[SHORT],
        "average_inventory": total[HELD] / steps,
        "stock_value": total[HELD] / steps * items["unit_cost"],
        "purchases": total[ORDERED] * items["unit_cost"],
        "holding_cost": total[HELD] * items["holding"],
        "ordering_cost": futures.ordering[:, :steps].sum(1) * items["order_cost"],
        "shortage_cost": np.where(each_missed > 0, missed * each_missed, np.nan),
        "waste_cost": total[SPOILED] * (np.nan_to_num(items["unit_cost"]) + items["waste_cost"]),
    }
    return series.select(KEY).with_columns(
        _tidy(values).fill_nan(None).alias(name) for name, values in columns.items()
    )
