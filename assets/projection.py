"""Stock, orders and cash over the horizon, if today's orders are placed and the policies are followed after."""

from dataclasses import replace

import numpy as np
import polars as pl

from restock.assets.keys import KEY, Calendar
from restock.assets.outlook import moved_to
from restock.assets.overrides import by_period
from restock.assets.policies import CODE
from restock.assets.position import periods_until
from restock.assets.routes import BOUGHT, VALUE
from restock.assets.rulebook import Rulebook
from restock.assets.situation import Morning
from restock.assets.step import step
from restock.assets.suppliers import period_starts
from restock.assets.transfers import source_rows
from restock.models.arrays import Floats, ratio
from restock.models.course import Course, Draws, continued, follow, widened
from restock.models.cycles import Cycles
from restock.models.inventory.items import Items, margin, span
from restock.models.inventory.scenario import Situation
from restock.models.inventory.simulator import HELD, ORDERED, SHORT, SOLD, SPOILED, WAITING, State
from restock.models.network.contest import NetworkChampions
from restock.models.network.simulation import ASKED
from restock.models.outlook import Outlook
from restock.models.policies.later_orders import net_of_later_orders
from restock.models.projection import Projection, Slips, project
from restock.models.tournament.contest import HORIZON
from restock.models.tournament.policies import Tuned


def _seen_from(outlook: Outlook, step: int, cycle: int) -> Outlook:
    """The outlook `step` periods on, when its level will be as well known as it is today."""
    width = outlook.mean.shape[1]
    at = continued(np.arange(width) + step, width, cycle)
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
    network_champions: NetworkChampions,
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
    week, network, required = calendar.period.week, morning.network, morning.required
    bound = np.zeros(series.height, bool) if required is None else required.sum(1) > 0
    outside = (series["route"] != "transfer").to_numpy()

    def decide(t: int, state: State) -> tuple[Situation, Floats]:
        cycle = cycles.at(t, plan_items)
        cycle.items["under"] = now.items["under"]
        outlook = _seen_from(now.outlook, t, week)
        then = Situation(
            now.period + t, cycle.items, widened(state, int(span(cycle.items).max()) + 1), outlook
        )
        able = cycle.open & (due <= t) & ~barred[:, t]
        due[able] = t + plan_items["review"][able]
        orders = np.where(able, book.order(then, able & ~bound)[0], np.nan)
        if required is None:
            return then, net_of_later_orders(then, orders, able, bound).orders
        booked = np.pad(required[:, t:], ((0, 0), (0, t)))
        if (able & bound).any():
            orders = np.where(
                able & bound, book.covering(Morning(then, then, booked), able & bound, bound)[1], orders
            )
        if network:
            lanes, later = network.lanes, replace(network, own=_seen_from(network.own, t, week))
            fixed, known = np.where(able, np.nan, 0), np.ones(len(able), bool)
            asked = later.requests(network_champions, then, booked, fixed, known, barred[:, t])
            sent = asked.shipped(asked.figures[ASKED], then.state.on_hand[lanes], morning.booked[lanes, t])
            orders[lanes] = np.where(able[lanes], sent, np.nan)
        return then, net_of_later_orders(then, orders, able & outside, bound).orders

    draws = None
    if required is not None:
        own, placed = now.outlook.mean.copy(), decisions["placed"].to_numpy()
        if network:
            own[network.lanes] = network.own.mean
        draws = Draws(own, required, source_rows(series), placed)
    return follow(
        now, today, decisions.select("reorder_point", "order_up_to").to_numpy().T, steps, decide, draws
    )


@step("projection")
def futures(
    morning: Morning, course: Course, decisions: pl.DataFrame, slips: Slips, timeline: pl.DataFrame
) -> Projection:
    """The simulator's paths for every series, over the horizon and at least until today's cover ends."""
    now, today = _start(morning, decisions)
    if network := morning.network:
        # A source's demand is its children's orders, of which today's are certain.
        sources, steps = network.lanes[network.tree.supplies], course.demand.shape[1]
        mean = now.outlook.mean.copy()
        mean[sources, :steps] = course.demand[sources]
        outlook = moved_to(now.outlook, mean)
        outlook.noise[sources, 0] = network.own.noise[network.tree.supplies, 0]
        outlook.drift[sources, 0] = network.own.drift[network.tree.supplies, 0]
        now = replace(now, outlook=outlook)
    covered = np.maximum(span(now.items), periods_until(decisions["due_date"], Calendar.of(timeline)))
    return project(now, today, course.later, np.ceil(covered).clip(course.demand.shape[1]), slips)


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
        plan_terms.select(*KEY, "supplier", "route", "source", "unit_cost"),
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
    return pl.concat(parts).with_columns(value=VALUE).drop("unit_cost").sort("order_date", "supplier", *KEY)


@step("projection", publish=True)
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


@step("projection", publish=True)
def projected_kpis(
    futures: Projection,
    course: Course,
    plan_items: Items,
    plan_terms: pl.DataFrame,
    own_outlook: Outlook | None,
) -> pl.DataFrame:
    """Each series' expected stock, service and cost over the horizon. Money that is not known is blank."""
    steps, items = course.demand.shape[1], plan_items
    total = futures.expected[..., :steps].sum(-1, np.float64)
    missed = np.where(items["backorders"], total[WAITING], total[SHORT])
    each_missed = items["shortage"] + margin(items, items["price"]) * ~items["backorders"]
    # Service is to customers: what goes into parents or on to other locations is counted there.
    feeds = (plan_terms["component"] | plan_terms["supplies"]).to_numpy()
    sold = (
        ratio(own_outlook.mean[:, :steps].sum(1), course.demand.sum(1), 0).clip(max=1) if own_outlook else 1
    )
    sold = np.where(feeds, sold, 1)
    columns = {
        "demand": sold * np.where(items["backorders"], course.demand.sum(1), total[SOLD] + total[SHORT]),
        "short": sold * total[SHORT],
        "average_inventory": total[HELD] / steps,
        "stock_value": total[HELD] / steps * items["unit_cost"],
        "purchases": total[ORDERED] * items["unit_cost"] * (plan_terms["route"] == "buy").to_numpy(),
        "holding_cost": total[HELD] * items["holding"],
        "ordering_cost": futures.ordering[:, :steps].sum(1) * items["order_cost"],
        "shortage_cost": np.where(each_missed > 0, sold * missed * each_missed, np.nan),
        "waste_cost": total[SPOILED] * (np.nan_to_num(items["unit_cost"]) + items["waste_cost"]),
    }
    return plan_terms.select(KEY).with_columns(
        _tidy(values).fill_nan(None).alias(name) for name, values in columns.items()
    )
