"""The one inventory transition, behind backtests, learners, exact solvers and Gymnasium environments.

A period runs: orders due arrive, the policy orders, demand is served, stock decays or expires, and
holding is charged on what is left. A state is what the policy sees: the moment after the arrivals.
"""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from restock.models.inventory.items import Items, protection_interval
from restock.models.numerics.arrays import Floats, Ints
from restock.models.numerics.jit import inlined, kernel, lean, over_rows

# What a period's ledger records, in units. SHORT is demand not served at once, and WAITING is the closing backlog.
ORDERED, RECEIVED, SOLD, SHORT, WAITING, HELD, SPOILED, ENTRIES = range(8)
TOLERANCE = 1e-9


@dataclass(frozen=True)
class State:
    stock: Floats
    """(item, age): column 0 expires at the end of this period. Goods that keep stay in column 0."""
    pipeline: Floats
    """(item, periods until arrival)"""
    backlog: Floats

    @classmethod
    def of(cls, items: Items, on_hand: Any = 0.0, slots: int = 0) -> Self:
        """Nothing on order, and perishable stock half way through its life. Negative stock is backlog."""
        on_hand = np.broadcast_to(np.asarray(on_hand, float), len(items))
        stock = np.zeros((len(items), items["life"].max(initial=1)))
        stock[np.arange(len(items)), (items["life"] - 1).clip(0) // 2] = on_hand.clip(0)
        pipeline = np.zeros((len(items), max(int(protection_interval(items).max(initial=1)) + 1, slots)))
        return cls(stock, pipeline, (-on_hand).clip(0) * items["backorders"])

    def take(self, rows: Ints) -> Self:
        return type(self)(self.stock[rows], self.pipeline[rows], self.backlog[rows])

    def receive_due(self, items: Items) -> None:
        """Shelve what arrives this very morning, as the step before would have."""
        _receive_due(items, self.stock, self.pipeline, self.backlog)

    @property
    def on_hand(self) -> Floats:
        return np.asarray(self.stock.sum(1) - self.backlog)

    def position(self, items: Items, rate: Floats | None = None) -> Floats:
        """On hand, plus what arrives in time to help before the next order can.

        Given the `rate` of demand, what will expire unsold by then is left out.
        """
        out, rate = np.empty(len(items)), np.full(len(items), np.inf) if rate is None else rate
        _positions(items, self.stock, self.pipeline, self.backlog, rate, out)
        return out


@inlined
def position(item: Any, i: int, stock: Floats, pipeline: Floats, backlog: Floats, slots: int) -> float:
    total = -backlog[i]
    for age in range(max(item.life, 1)):
        total += stock[i, age]
    for slot in range(slots):
        total += pipeline[i, slot]
    return float(total)


@inlined
def expiring(item: Any, i: int, stock: Floats, rate: float, ahead: float) -> float:
    """Units on hand that will expire unsold before the order after today's arrives, with demand at `rate`.

    `ahead` units, which are elsewhere, sell first.
    """
    older = wasted = 0.0
    total = stock[i, : item.life].sum() if item.newest_first else 0.0
    for age in range(min(item.life, math.ceil(item.lead + item.review) - 1)):
        older += stock[i, age]
        first = ahead + (total - older if item.newest_first else 0.0)
        wasted = max(wasted, older - max(rate * (age + 1) - first, 0.0))
    return wasted


@kernel
def _positions(
    items: Items, stock: Floats, pipeline: Floats, backlog: Floats, rate: Floats, out: Floats
) -> None:
    for i, item in enumerate(items):
        out[i] = position(item, i, stock, pipeline, backlog, int(item.lead) + item.review)
        out[i] -= expiring(item, i, stock, rate[i], 0.0)


@inlined
def round_order(item: Any, wanted: float, committed: float) -> float:
    """Up to the minimum and to whole packs, then down to the packs that fit beside `committed` stock."""
    if not wanted > TOLERANCE:
        return 0.0
    quantity, room = max(wanted, item.min_order), item.capacity - committed
    if item.pack > 0:
        # A millionth of a pack is a rounding error, as in a pack of 0.3333333 and a need of 1.
        packs = min(np.ceil(quantity / item.pack - 1e-6), np.floor(room / item.pack + 1e-6))
        quantity = packs * item.pack
    else:
        quantity = min(quantity, room)
    return float(quantity) if quantity > 0 and quantity >= item.min_order * (1 - 1e-6) else 0.0


@inlined
def _issue(item: Any, i: int, stock: Floats, wanted: float) -> float:
    ages, left = max(item.life, 1), wanted
    for k in range(ages):
        age = ages - 1 - k if item.newest_first else k
        taken = min(stock[i, age], left)
        stock[i, age] -= taken
        left -= taken
    return wanted - left


@inlined
def _shelve(item: Any, i: int, stock: Floats, pipeline: Floats, backlog: Floats) -> tuple[float, float]:
    """Receive what is due, filling backorders first. Returns the units received and those that filled."""
    received = pipeline[i, 0]
    filled = min(received, backlog[i])
    stock[i, max(item.life, 1) - 1] += received - filled
    backlog[i] -= filled
    pipeline[i, 0] = 0.0
    return received, filled


@kernel
def _receive_due(items: Items, stock: Floats, pipeline: Floats, backlog: Floats) -> None:
    for i in range(len(items)):
        if items[i].lead % 1 == 0:
            _shelve(items[i], i, stock, pipeline, backlog)


@lean
def step(
    item: Any,
    i: int,
    stock: Floats,
    pipeline: Floats,
    backlog: Floats,
    order: float,
    lead: int,
    demand: float,
) -> tuple[float, float, float, float, float, float, float]:
    """Run one period for row `i` of the state, in place, and return its ledger.

    The order arrives `lead` periods on. The fraction in the item's lead time is how far into a
    period its deliveries come, so they can serve only the rest of that period's demand.
    """
    pipeline[i, lead] += order
    late = item.lead - math.floor(item.lead)
    served = _issue(item, i, stock, late * demand) if late > 0 else 0.0
    if item.backorders:
        backlog[i] += late * demand - served
    received, filled = _shelve(item, i, stock, pipeline, backlog)
    rest = _issue(item, i, stock, (1 - late) * demand)
    if item.backorders:
        backlog[i] += (1 - late) * demand - rest
    served += rest
    waiting, spoiled, held = backlog[i], 0.0, 0.0
    if item.life:
        spoiled = stock[i, 0]
        for age in range(item.life - 1):
            stock[i, age] = stock[i, age + 1]
        stock[i, item.life - 1] = 0.0
    for age in range(max(item.life, 1)):
        decayed = item.decay * stock[i, age]
        stock[i, age] -= decayed
        spoiled, held = spoiled + decayed, held + stock[i, age]
    for slot in range(pipeline.shape[1] - 1):
        pipeline[i, slot] = pipeline[i, slot + 1]
    pipeline[i, -1] = 0.0
    if late == 0:
        snapshot, more = _shelve(item, i, stock, pipeline, backlog)
        received, filled = received + snapshot, filled + more
    short = demand - served
    return order, received, served + filled, short if short > TOLERANCE else 0.0, waiting, held, spoiled


def _cost(item: Any, ledger: Any) -> Any:
    missed = ledger[WAITING] * item["backorders"] + ledger[SHORT] * (1 - item["backorders"])
    kept = item["carrying_cost"] * ledger[HELD] + item["spoil"] * ledger[SPOILED]
    return kept + item["setup"] * (ledger[ORDERED] > 0) + item["underage"] * missed


cost = inlined(_cost)
"""What policies minimise, for one ledger: the profit given up against having each unit just in time."""
costs = _cost
"""The same on arrays, with the entries on the first axis and items on the last."""


@kernel
def _advance(
    first: int,
    last: int,
    items: Items,
    stock: Floats,
    pipeline: Floats,
    backlog: Floats,
    orders: Floats,
    leads: Ints,
    demand: Floats,
    ledger: Floats,
) -> None:
    for i in range(first, last):
        lead = leads[i] if len(leads) else int(items[i].lead)
        entries = step(items[i], i, stock, pipeline, backlog, orders[i], lead, demand[i])
        for entry in range(ENTRIES):
            ledger[entry, i] = entries[entry]


def advance(items: Items, state: State, orders: Floats, demand: Floats, leads: Ints | None = None) -> Floats:
    """One period for all items, in place. `leads` are these orders' own lead times, where they are random."""
    ledger = np.empty((ENTRIES, len(items)))
    leads = np.empty(0, np.int64) if leads is None else np.array(leads, np.int64)
    if leads.min(initial=0) < 0 or leads.max(initial=0) >= state.pipeline.shape[1]:
        raise ValueError(f"Lead times must lie within the state's {state.pipeline.shape[1]} pipeline slots.")
    orders, demand = np.ascontiguousarray(orders, float), np.ascontiguousarray(demand, float)
    arrays = (items, state.stock, state.pipeline, state.backlog, orders, leads, demand, ledger)
    over_rows(_advance, len(items), *arrays, grain=8192)
    return ledger


@kernel
def _round(items: Items, stock: Floats, pipeline: Floats, backlog: Floats, wanted: Floats) -> None:
    for i in range(len(items)):
        committed = position(items[i], i, stock, pipeline, backlog, pipeline.shape[1])
        wanted[i] = round_order(items[i], wanted[i], committed)


def round_orders(items: Items, state: State, wanted: Floats) -> Floats:
    orders = np.array(wanted, float)
    _round(items, state.stock, state.pipeline, state.backlog, orders)
    return orders
