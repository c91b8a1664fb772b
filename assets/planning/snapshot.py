"""What the policies see on the plan date: the simulator's state, and the demand that is forecast or booked."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from restock.assets.common.keys import KEY, Calendar, of_row, per_series, periods_until, with_rows
from restock.assets.common.step import step
from restock.assets.core.routes import source_rows, tree_of
from restock.assets.planning import dependent
from restock.assets.planning.transfers import Network, with_downstream
from restock.models.demand.distribution import DemandDistribution
from restock.models.inventory.items import Items, protection_interval
from restock.models.inventory.levels import with_shadow_prices
from restock.models.inventory.scenario import DecisionContext
from restock.models.inventory.simulator import State
from restock.models.numerics.arrays import Floats, Ints
from restock.models.planning.cycles import Cycle, Cycles
from restock.models.planning.time_phased_plan import take


@dataclass(frozen=True)
class PlanningSnapshot:
    now: DecisionContext
    """Without the orders placed on the plan date, so that a second run decides as the first did."""
    placed: DecisionContext
    """With them."""
    booked: Floats
    """(series, step): the part of the distribution's mean that customers have ordered, or that is `required`."""
    required: Floats | None = None
    """(series, step): what production and open transfers take, where any series feeds another."""
    network: Network | None = None

    @property
    def covered(self) -> Floats:
        """What is booked until the order after today's can arrive."""
        return np.asarray(
            (
                self.booked * (np.arange(self.booked.shape[1]) < protection_interval(self.now.items)[:, None])
            ).sum(1)
        )

    @property
    def promised(self) -> Floats:
        """The part of that which stock and open orders do not cover."""
        return np.asarray(((self.covered - self.now.position) * (self.covered > 0)).clip(0))

    def reserved(self) -> tuple[DecisionContext, Floats]:
        """The situation once customers' orders due before the next delivery are served, and what is left owing.

        A policy takes demand that it cannot meet in time to be lost, but a booked order waits.
        """
        items = self.now.items
        state = self.now.state.take(np.arange(len(self.booked)))
        distribution = self.now.distribution
        lost_sales = ~items["backorders"]
        early = self.booked * (np.arange(self.booked.shape[1]) < items["lead"][:, None]) * lost_sales[:, None]
        owed = take(state.stock, early.sum(1) + state.backlog * lost_sales)
        owed = take(state.pipeline, owed, np.floor(items["lead"]))
        state.backlog[lost_sales] = 0
        distribution = replace(distribution, mean=(distribution.mean - early).clip(0).astype(np.float32))
        return replace(self.now, state=state, distribution=distribution), owed


def sendable(now: DecisionContext) -> DecisionContext:
    """Goods with no pack are ordered in hundredths, or finer where less than one sells in a period."""
    items, rate = now.items.copy(), now.distribution.rate
    grain = 10 ** (np.floor(np.log10(np.where(rate > 0, rate, 1).clip(1e-4, 1))) - 2)
    items["pack"] = np.where(items["pack"] > 0, items["pack"], grain)
    return replace(now, items=items)


def arrival_slots(items: Items, orders: pl.DataFrame, calendar: Calendar) -> Ints:
    """An item's deliveries come at one point of the period, so each order goes to the nearest such moment."""
    own, until = items[orders["row"].to_numpy()], periods_until(orders["planned_date"], calendar)
    late = own["lead"] % 1
    # What feeds other series is of no use before the start of the next period.
    slots = np.where(np.isnan(own["least_lead"]), np.floor(until - late + 0.5), np.ceil(until)).astype(int)
    # An order whose date is a guess is never on the shelf this morning.
    return np.asarray(np.maximum(slots, orders["estimated"].to_numpy() & (late == 0)))


def _shelf(items: Items, lots: pl.DataFrame, calendar: Calendar, slots: int) -> State:
    life = of_row(items["life"])
    # The simulator ages only goods with a shelf life, in whole periods, and would ship lots that expire on the
    # way. Of the lots that it would take for cover, what will not sell in time is left out.
    left = pl.col("left")
    unseen = (
        pl.when(life == 0)
        .then(left < of_row(protection_interval(items)))
        .otherwise((left < 1) | (left <= pl.col("transit")))
    )
    lots = lots.filter((pl.col("expiry_date") > calendar.plan_date).fill_null(True)).with_columns(
        pl.col("on_hand") - pl.col("unsold") * (unseen & pl.col("expiry_date").is_not_null()),
        aged=pl.col("expiry_date").is_not_null() & (life > 0) & (pl.col("on_hand") > 0),
    )
    state = State.of(
        items, per_series(lots.filter(~pl.col("aged")), len(items), pl.sum("on_hand")).to_numpy(), slots
    )
    dated = lots.filter("aged")
    rows, left = dated["row"].to_numpy(), np.rint(dated["left"].to_numpy()).astype(int)
    np.add.at(state.stock, (rows, (left - 1).clip(0, items["life"][rows] - 1)), dated["on_hand"].to_numpy())
    return state


def _with_orders(items: Items, shelf: State, orders: pl.DataFrame, calendar: Calendar) -> State:
    state = shelf.take(np.arange(len(items)))
    slots = arrival_slots(items, orders, calendar).clip(max=state.pipeline.shape[1] - 1)
    np.add.at(state.pipeline, (orders["row"].to_numpy(), slots), orders["quantity"].to_numpy())
    state.receive_due(items)
    return state


def _unsold(
    lots: pl.DataFrame,
    own: DemandDistribution,
    served: DemandDistribution,
    items: Items,
    source: Ints,
    calendar: Calendar,
) -> pl.DataFrame:
    """Each lot's periods left, and its units that will not sell before then, the oldest selling first.

    `served` includes the demand of the locations that a source supplies, which a lot reaches only after `transit`.
    """
    lots = lots.sort("row", "expiry_date", nulls_last=True)
    rows, dated = lots["row"].to_numpy(), lots["expiry_date"].is_not_null().to_numpy()
    left = periods_until(lots["expiry_date"].fill_null(calendar.plan_date), calendar)
    left = np.where(dated, left, (items["life"][rows] + 1) // 2).clip(0, 1000)
    soonest = np.full(len(items) + 1, np.inf)
    np.minimum.at(soonest, source, items["lead"])
    transit = np.nan_to_num(soonest[rows], posinf=0)
    own, served, shipping = own.take(rows), served.take(rows), (left - transit).clip(0)
    sells = own.over(left)[0] + served.over(shipping)[0] - own.over(shipping)[0]
    sells = np.where(dated | (items["life"][rows] > 0), sells, np.inf)
    surplus = (pl.col("on_hand").clip(0).cum_sum().over("row") - pl.Series(sells)).clip(0)
    lots = lots.with_columns(left=left, transit=transit, surplus=surplus).with_columns(
        pl.col("surplus").cum_max().over("row")
    )
    return lots.with_columns(unsold=pl.col("surplus") - pl.col("surplus").shift(fill_value=0).over("row"))


def _maybe_today(cycle: Cycle, calendar: Calendar) -> pl.Expr:
    """Open orders with no order date that are due at no date, or about when today's would be."""
    days, due = (pl.col("due_date") - calendar.plan_date).dt.total_days(), of_row(cycle.due_day)
    near = days.is_between(due - calendar.period.days / 2, of_row(cycle.next_due_day))
    return pl.col("order_date").is_null() & ~pl.col("placed_today") & near.fill_null(True)


@step(
    {
        "snapshot": "What the policies see on the plan date: costs, stock, open orders and the demand to come",
        "cover": "For each series, the supply and the demand until the order after today's can arrive",
    },
)
def plan_date_position(
    consensus_forecast: DemandDistribution,
    independent_demand: DemandDistribution | None,
    dependent_demand: pl.DataFrame,
    plan_items: Items,
    cycles: Cycles,
    series: pl.DataFrame,
    stock_lots: pl.DataFrame,
    incoming: pl.DataFrame,
    bookings: pl.DataFrame,
    timeline: pl.DataFrame,
) -> dict[str, object]:
    calendar, cycle, count = Calendar.of(timeline), cycles.at(0, plan_items), series.height
    items = cycle.items
    orders, booked = with_rows(incoming, series), with_rows(bookings, series)
    distribution = (independent_demand or consensus_forecast).from_within(
        float(calendar.period.position(calendar.plan_date) % 1)
    )
    by_step, ahead = np.zeros((count, distribution.mean.shape[1] + 1)), booked.filter(~pl.col("overdue"))
    steps = periods_until(ahead["due_date"], calendar).astype(int).clip(max=distribution.mean.shape[1])
    np.add.at(by_step, (ahead["row"].to_numpy(), steps), ahead["quantity"].to_numpy())
    # The last step stands for all later ones, so a booking in it would repeat for ever.
    every = periods_until(bookings.filter(pl.col("quantity") > 0)["due_date"], calendar).astype(int)
    if (every == distribution.mean.shape[1] - 1).any():
        longer = {
            name: np.pad(getattr(distribution, name), ((0, 0), (0, 1)), "edge")
            for name in ("mean", "period_variance", "level_error")
        }
        distribution, by_step[:, -1] = replace(distribution, **longer), 0
    by_step = by_step[:, : distribution.mean.shape[1]]
    distribution = replace(distribution, mean=np.maximum(distribution.mean, by_step).astype(np.float32))
    dependent_demand, required, (lanes, tree) = with_rows(dependent_demand, series), None, tree_of(series)
    if independent_demand:
        distribution = dependent.added_to(distribution, dependent_demand)
        required = dependent.by_step(dependent_demand, pl.col("quantity"), by_step.shape)
    own, distribution = distribution, with_downstream(distribution, lanes, tree)

    lots = _unsold(with_rows(stock_lots, series), own, distribution, items, source_rows(series), calendar)
    # The last slot holds every later order, so it lies beyond all that is planned or projected.
    shelf = _shelf(
        items, lots, calendar, max(int(protection_interval(items).max()), distribution.mean.shape[1]) + 2
    )
    moved = orders.filter(pl.col("placed_today") & (of_row(series["route"]) == "transfer"))
    # The morning's decision is made again from the morning's stock, with what has left since.
    left = per_series(moved.filter("issued"), count, pl.sum("quantity")).to_numpy()
    shelf.stock[:, 0] += np.bincount(source_rows(series) + 1, left, count + 1)[1:]
    on_hand = shelf.on_hand
    backlog = per_series(booked.filter("overdue"), count, pl.sum("quantity")).to_numpy()
    shelf.backlog[:] += take(shelf.stock, backlog)
    items = with_shadow_prices(items, dependent.evened(distribution, dependent_demand))
    now, placed = (
        DecisionContext(
            int(calendar.period.index(calendar.plan_date)),
            items,
            _with_orders(items, shelf, rows, calendar),
            distribution,
        )
        for rows in (orders.filter(~pl.col("placed_today")), orders)
    )
    network = None
    if len(lanes):
        firm = by_step + dependent.by_step(dependent_demand.filter("firm"), pl.col("quantity"), by_step.shape)
        entered = per_series(moved, count, pl.sum("quantity")).to_numpy()
        network = Network.of(lanes, tree, own, now, firm, entered)
    in_time = now.state.position(items) - on_hand + backlog
    cover = series.select(
        *KEY,
        counted=per_series(lots, count, pl.sum("on_hand"), None),
        on_hand=on_hand,
        expiring=per_series(lots, count, pl.sum("unsold")),
        on_order=per_series(orders, count, pl.sum("quantity")),
        in_time=in_time.round(9),
        overdue=per_series(orders.filter("overdue"), count, pl.sum("quantity")),
        placed=per_series(orders.filter("placed_today"), count, pl.sum("quantity")),
        presumed=per_series(orders.filter("placed_today", "unsure"), count, pl.sum("quantity")),
        maybe_placed=per_series(orders.filter(_maybe_today(cycle, calendar)), count, pl.sum("quantity")),
        backlog=backlog,
        booked=(by_step * (np.arange(by_step.shape[1]) < protection_interval(items)[:, None])).sum(1),
        expected_demand=own.over(protection_interval(items))[0],
        early_gap=now.lost_before_delivery(),
        short_dated=(now.state.position(items) - now.position).round(9),
        **dependent.within(dependent_demand, protection_interval(items)),
    )
    booked_or_required = by_step if required is None else by_step + required
    return {"snapshot": PlanningSnapshot(now, placed, booked_or_required, required, network), "cover": cover}


@step()
def decision_context(snapshot: PlanningSnapshot) -> DecisionContext:
    """The plan date's costs, stock and distribution alone, from which a Gymnasium environment starts."""
    return snapshot.now
