"""A stretch of demand for policies to face, and running a policy through it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from restock.models.demand.distribution import DemandDistribution
from restock.models.demand.panel import Panel
from restock.models.inventory.items import Items, protection_interval, usual_lot
from restock.models.inventory.lateness import as_promised, draw_leads, late_moments, pace
from restock.models.inventory.levels import with_shadow_prices
from restock.models.inventory.simulator import ENTRIES, ORDERED, State, advance
from restock.models.numerics.arrays import (
    Flags,
    Floats,
    Ints,
    mean_observed,
    ratio,
    running_total,
    variance_observed,
)
from restock.models.numerics.probability import quantiles


@dataclass(frozen=True)
class DecisionContext:
    """All that a policy may know when it orders."""

    period: int
    """Counted from a period in which every item is reviewed."""
    items: Items
    state: State
    distribution: DemandDistribution

    @property
    def position(self) -> Floats:
        """The inventory position, without stock that will expire unsold (Broekmeulen and van Donselaar, 2009)."""
        items = self.items
        rate = (
            self.distribution.over(protection_interval(items))[0] / protection_interval(items)
            if items["life"].any()
            else None
        )
        return self.state.position(items, rate)

    def lost_before_delivery(self) -> Floats:
        """The sales that are lost before today's order can arrive, if demand is as forecast."""
        items, pipeline = self.items, self.state.pipeline
        early = pipeline * (np.arange(pipeline.shape[1]) <= np.floor(items["lead"])[:, None])
        usable = self.state.on_hand + self.position - self.state.position(items)
        lacking = self.distribution.over(items["lead"])[0] - usable - early.sum(1)
        return np.asarray(lacking.clip(0) * ~items["backorders"])

    @property
    def ordering_position(self) -> Floats:
        """The position that a level is set against. Perishables bought for sales that are lost by then would spoil."""
        perishable = self.items["life"] > 0
        return self.position + self.lost_before_delivery() * perishable if perishable.any() else self.position

    def at_position(self, position: Floats) -> Self:
        """The same items in mid-stride, with `position` shared between the usual flow on order and the shelf."""
        items = self.items
        rate = np.minimum(
            self.distribution.over(protection_interval(items))[0], position
        ) / protection_interval(items)
        pipeline = _steady_flow(items, rate, self.distribution.counts)
        return replace(self, state=replace(State.of(items, position - pipeline.sum(1)), pipeline=pipeline))

    def take(self, lanes: Ints) -> Self:
        return type(self)(
            self.period, self.items[lanes], self.state.take(lanes), self.distribution.take(lanes)
        )

    def steady_demand(self) -> tuple[Floats, Floats]:
        """Mean and variance of independent periods that add up to the forecast over an order's protection interval."""
        mean, variance = self.distribution.over(protection_interval(self.items))
        rate = self.distribution.rate
        return rate, ratio(variance, mean, 1) * rate

    def steady(self) -> Self:
        """The same items, facing that demand for ever."""
        distribution = DemandDistribution.steady(*self.steady_demand(), self.distribution.counts)
        return replace(
            self, distribution=replace(distribution, recent=self.distribution.recent[self.distribution.rows])
        )


@dataclass(frozen=True)
class Scenario:
    """Arrays are (period, item)."""

    first: int
    items: Items
    start: State
    demand: Floats
    scored: Flags
    distributions: Sequence[DemandDistribution]
    underage: Floats
    """The cost of a unit short that each period's decision weighs."""
    price: Floats | None = None
    receipts: Floats | None = None
    """What the firm really received, and NaN for items that have no record."""
    leads: Ints | None = None
    """Each order's own lead time, where lead times are random. Policies learn it only on arrival."""

    @classmethod
    def from_history(
        cls,
        panel: Panel,
        items: Items,
        distributions: Sequence[DemandDistribution],
        first: int,
        receipts: Floats | None = None,
    ) -> Self:
        """The periods from column `first`, one for each distribution, as they really were."""
        window = slice(first, first + len(distributions))
        actual = panel.actual[:, window].T.astype(float)
        recent = panel.demand[:, max(first - panel.period.per_year // 2, 0) : first]
        rate = mean_observed(recent, otherwise=0)
        # An empty shelf hid the demand: stock still runs down at the usual rate, but nothing is scored.
        usual = np.diff(np.rint(rate * np.arange(len(actual) + 1)[:, None]), axis=0)
        guess = np.where(np.isnan(panel.demand[:, window].T), usual, panel.demand[:, window].T)
        guess = np.where(panel.whole, np.rint(guess), guess)
        start = _running_start(items, rate, np.nan_to_num(variance_observed(recent)), panel.whole)
        if receipts is not None:
            start, receipts = _recorded_start(items, start, receipts, np.nan_to_num(panel.actual), first)
        return cls(
            first=panel.first + first,
            items=items,
            start=start,
            demand=np.where(np.isnan(actual), guess, actual),
            scored=~np.isnan(actual) & (np.arange(len(actual))[:, None] >= np.floor(items["lead"])),
            distributions=distributions,
            underage=np.stack(
                [with_shadow_prices(items, distribution)["underage"] for distribution in distributions]
            ),
            price=np.where(np.isnan(panel.price[:, window].T), items["price"], panel.price[:, window].T),
            receipts=None if receipts is None else receipts[:, window].T,
            leads=draw_leads(items, len(actual), np.random.default_rng(first)),
        )

    @classmethod
    def sampled(
        cls, items: Items, distribution: DemandDistribution, periods: int, random: np.random.Generator
    ) -> Self:
        """Independent demand from the first step of `distribution`, which the policy knows."""
        rate, variance = distribution.over(1)
        demand = quantiles(rate, variance, distribution.counts, random.random((len(items), periods))).T
        items = with_shadow_prices(items, distribution)
        scored = np.arange(periods)[:, None] >= np.floor(items["lead"])
        start = _running_start(items, rate, variance, distribution.counts)
        underage = np.broadcast_to(items["underage"], demand.shape)
        return cls(
            0,
            items,
            start,
            demand,
            scored,
            [distribution] * periods,
            underage,
            leads=draw_leads(items, periods, random),
        )

    def take(self, lanes: Ints) -> Self:
        by_item = {
            n: getattr(self, n) for n in ("demand", "scored", "underage", "price", "receipts", "leads")
        }
        return replace(
            self,
            items=self.items[lanes],
            start=self.start.take(lanes),
            distributions=[distribution.take(lanes) for distribution in self.distributions],
            **{name: values[:, lanes] for name, values in by_item.items() if values is not None},
        )

    def decision_context(self, t: int = 0, state: State | None = None) -> DecisionContext:
        items = self.items.copy()
        items["underage"] = self.underage[t]
        return DecisionContext(self.first + t, items, state or self.start, self.distributions[t])

    def replay(self, decide: Callable[[DecisionContext], Floats]) -> Floats:
        """The ledger, (entry, period, item), of placing the orders that `decide` gives."""
        state = self.start.take(np.arange(len(self.items)))
        ledger, leads = np.empty((len(self.demand), ENTRIES, len(self.items))), self.leads
        slots = state.pipeline.shape[1]
        if leads is not None:
            state = replace(state, pipeline=np.pad(state.pipeline, ((0, 0), (0, leads.max(initial=0)))))
        for t, demand in enumerate(self.demand):
            seen = state
            if leads is not None:
                due = state.pipeline.copy()
                as_promised(self.items, ledger[:t, ORDERED], leads, due)
                seen = replace(state, pipeline=due[:, :slots].copy())
            orders = decide(self.decision_context(t, seen))
            ledger[t] = advance(self.items, state, orders, demand, None if leads is None else leads[t])
        return ledger.transpose(1, 0, 2)


def _running_start(items: Items, rate: Floats, variance: Floats, whole: Any) -> State:
    """A business in mid-stride, favouring no policy: the usual flow on order, and some safety and cycle stock."""
    # Items stand at different points of their order cycles, or they would all order in the same period.
    cycle = (usual_lot(items, rate) - rate).clip(0) * (items["id"] * 37 % 101) / 101
    # The opening orders come when due, so stock stands in for those that would be running late.
    late, doubt = late_moments(items, pace(items, rate, variance))
    cover = (
        rate * (items["review"] + items["lead"] % 1)
        + np.sqrt(variance * protection_interval(items) + doubt)
        + cycle
    )
    cover += late
    keeps = np.where(items["life"] > 0, rate * np.ceil(items["life"] / 2), np.inf)
    on_hand = np.minimum(cover, np.minimum(keeps, items["capacity"])) * (rate > 0)
    state = State.of(items, np.where(whole, np.rint(on_hand), on_hand))
    return replace(state, pipeline=_steady_flow(items, rate, whole))


def _steady_flow(items: Items, rate: Floats, whole: Any) -> Floats:
    """The pipeline that ordering `rate` in every period leaves."""
    slots = np.arange(int(protection_interval(items).max(initial=1)) + 1)
    flow = rate[:, None] * np.minimum(slots, (np.floor(items["lead"]) - 1).clip(0)[:, None])
    return np.asarray(np.diff(np.where(whole[:, None], np.rint(flow), flow), prepend=0))


def _recorded_start(
    items: Items, otherwise: State, receipts: Floats, sales: Floats, first: int
) -> tuple[State, Floats]:
    """Where receipts are known: the least stock that the record until then allows, and what was on order.

    Also gives the receipts, with any stock that a later sale proves to have been there added when it sells.
    """
    known = ~np.isnan(receipts[:, 0])
    balance = running_total(receipts - sales)
    least = np.minimum.accumulate(balance, 1)
    state = State.of(items, balance[:, first] - least[:, first])
    due = np.nan_to_num(receipts[:, first : first + state.pipeline.shape[1]])
    state.pipeline[:, : due.shape[1]] = due * (np.arange(due.shape[1]) < np.floor(items["lead"])[:, None])
    state.stock[~known], state.pipeline[~known] = otherwise.stock[~known], otherwise.pipeline[~known]
    return state, receipts - np.diff(least)
