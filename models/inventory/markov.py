"""Stock as a Markov process, for items whose states can be listed: exact costs and the exact optimum."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import bicgstab

from restock.models.inventory.items import Items
from restock.models.inventory.simulator import ENTRIES, ORDERED, State, cost, round_order, step
from restock.models.numerics.arrays import Floats, Ints
from restock.models.numerics.jit import kernel

MOST_STATES = 300_000


@dataclass(frozen=True)
class Space:
    """Whole units of stock by age and on order by arrival, summing to at most `top`.

    With backorders the first column is net stock plus `floor`, and deeper backlog is cut off there.
    """

    item: Items
    top: int
    floor: int = 0

    @property
    def ages(self) -> int:
        return max(int(self.item["life"][0]), 1)

    @property
    def width(self) -> int:
        return self.ages + max(int(self.item["lead"][0]) - 1, 0)

    @property
    def size(self) -> int:
        return math.comb(self.top + self.floor + self.width, self.width)

    @property
    def exact(self) -> bool:
        """Whether stock stays in whole units that these columns describe."""
        item = self.item[0]
        whole = item["lead"] % 1 == 0 and item["pack"] % 1 == 0 and item["pack"] > 0 and item["decay"] == 0
        return bool(whole and not (item["backorders"] and item["life"]))

    def states(self) -> Ints:
        """(state, column), in the order of `index`."""
        if not self.exact:
            raise ValueError(
                "An exact solution needs whole lead times and packs, no decay, and no perishable backorders."
            )
        if self.size > MOST_STATES:
            raise ValueError(
                f"This item has {self.size:,} states, and the limit is {MOST_STATES:,}. Simulate it instead."
            )
        states = np.zeros((1, 0), np.int64)
        for _ in range(self.width):
            room = self.top + self.floor + 1 - states.sum(1)
            values = np.arange(room.sum()) - (room.cumsum() - room).repeat(room)
            states = np.column_stack([states.repeat(room, 0), values])
        return states

    @cached_property
    def counts(self) -> Ints:
        """[k, r]: the ways to fill k columns with at most r units."""
        return np.array(
            [[math.comb(r + k, k) for r in range(self.top + self.floor + 1)] for k in range(self.width + 1)]
        )

    def index(self, state: State) -> Ints:
        """Each row's state number, or -1 where it lies outside the space."""
        columns = np.hstack([state.stock[:, : self.ages], state.pipeline[:, 1 : 1 + self.width - self.ages]])
        columns[:, self.ages - 1] += state.pipeline[:, 0]
        columns[:, 0] += self.floor - state.backlog
        inside = (columns >= 0).all(1) & (np.rint(columns).sum(1) <= self.top + self.floor)
        inside &= state.pipeline[:, 1 + self.width - self.ages :].sum(1) == 0
        return np.where(inside, _ranks(np.rint(columns * inside[:, None]).astype(np.int64), self.counts), -1)

    def state(self, states: Ints) -> State:
        state = State.of(self.item.repeat(len(states)))
        state.stock[:] = states[:, : self.ages]
        state.pipeline[:, 1 : 1 + self.width - self.ages] = states[:, self.ages :]
        net = state.stock[:, 0] - self.floor
        state.stock[:, 0], state.backlog[:] = net.clip(0), (-net).clip(0)
        return state


@kernel
def _rank(columns: Ints, counts: Ints) -> int:
    """A state's place in lexical order: count the states that are smaller in each column in turn."""
    place, room = 0, counts.shape[1] - 1
    for k in range(len(columns)):
        left = len(columns) - k
        place += counts[left, room] - counts[left, room - columns[k]]
        room -= columns[k]
    return place


@kernel
def _ranks(states: Ints, counts: Ints) -> Ints:
    return np.array([_rank(states[row], counts) for row in range(len(states))])


@kernel
def _transitions(
    item: Any, states: Ints, floor: int, counts: Ints, source: Ints, orders: Floats, demand: Floats
) -> tuple[Floats, Ints, Ints, Floats]:
    """Run the simulator's step from each state and order, on each demand. `demand` is its probabilities."""
    ages, width = max(item.life, 1), states.shape[1]
    stock, pipeline, backlog = np.zeros((1, ages)), np.zeros((1, width - ages + 2)), np.zeros(1)
    starts, ledger = np.zeros(len(source) + 1, np.int64), np.zeros((len(source), ENTRIES + 1))
    chances = np.empty(len(source) * len(demand))
    targets = np.empty(len(source) * len(demand), np.int32)
    after = states[0].copy()
    at = 0
    for row in range(len(source)):
        for units in range(len(demand)):
            pipeline[:] = 0.0
            for k in range(width):
                if k < ages:
                    stock[0, k] = states[source[row], k]
                else:
                    pipeline[0, k - ages + 1] = states[source[row], k]
            stock[0, 0], backlog[0] = max(stock[0, 0] - floor, 0.0), max(floor - stock[0, 0], 0.0)
            entries = step(item, 0, stock, pipeline, backlog, orders[row], int(item.lead), float(units))
            for k in range(ENTRIES):
                ledger[row, k] += demand[units] * entries[k]
            ledger[row, ENTRIES] += demand[units] * cost(item, entries)
            for k in range(width):
                after[k] = int(stock[0, k] if k < ages else pipeline[0, k - ages + 1])
            after[0] = max(after[0] + floor - int(backlog[0]), 0)
            target = _rank(after, counts)
            if at > starts[row] and targets[at - 1] == target:
                chances[at - 1] += demand[units]
            else:
                chances[at], targets[at] = demand[units], target
                at += 1
        starts[row + 1] = at
    return chances[:at], targets[:at], starts, ledger


@kernel
def _choices(item: Any, positions: Ints, top: int, largest: int) -> tuple[Ints, Floats]:
    """Every order that each state may place, as parallel lists."""
    source = np.empty(len(positions) * (largest + 1), np.int64)
    orders = np.empty(len(positions) * (largest + 1))
    at = 0
    for state in range(len(positions)):
        for order in range(min(top - positions[state], largest) + 1):
            if round_order(item, float(order), float(positions[state])) == order:
                source[at], orders[at] = state, order
                at += 1
    return source[:at], orders[:at]


@dataclass(frozen=True)
class Process:
    """Rows are (state, order) pairs. With one row for each state, this is a Markov reward process."""

    space: Space
    states: Ints
    source: Ints
    transitions: Any
    """Sparse (row, next state)."""
    ledger: Floats
    """(row, entry): the expected ledger of a period."""
    rewards: Floats
    """Minus the expected cost of a period."""

    @classmethod
    def of(
        cls,
        space: Space,
        demand: Floats,
        policy: Callable[[State], Floats] | None = None,
        largest: int = 10**9,
    ) -> Self:
        """`demand[k]` is the chance of k units. With no `policy`, every order up to `largest` is a row."""
        states, item = space.states(), space.item[0]
        positions = states.sum(1) - space.floor
        if policy is None:
            source, orders = _choices(item, positions, space.top, min(largest, space.top + space.floor))
        else:
            source = np.arange(len(states))
            orders = np.minimum(np.rint(policy(space.state(states))), space.top - positions).clip(0)
        demand = np.asarray(demand, float) / np.sum(demand)
        *matrix, ledger = _transitions(
            item, states, space.floor, space.counts, source, orders.astype(float), demand
        )
        transitions = sparse.csr_array(tuple(matrix), shape=(len(source), len(states)))
        return cls(space, states, source, transitions, ledger[:, :ENTRIES], -ledger[:, ENTRIES])

    @property
    def orders(self) -> Floats:
        return np.asarray(np.rint(self.ledger[:, ORDERED]))

    def optimal(self, discount: float = 1.0, tolerance: float = 1e-5) -> Self:
        """The reward process of the best policy, by relative value iteration. A discount of 1 is the long run."""
        starts = np.searchsorted(self.source, np.arange(len(self.states)))
        value = np.zeros(len(self.states))
        for _ in range(20_000):
            worth = self.rewards + discount * (self.transitions @ value)
            change = np.maximum.reduceat(worth, starts) - value
            if np.ptp(change) <= tolerance * np.abs(change).mean():
                break
            value += 0.9 * (
                change - change[0]
            )  # short of a full step, or a periodic chain would never settle
        rows = np.lexsort((-worth, self.source))[starts]
        return type(self)(
            self.space,
            self.states,
            self.source[rows],
            self.transitions[rows],
            self.ledger[rows],
            self.rewards[rows],
        )

    def value(self, discount: float) -> Floats:
        """V = (I - gP)^-1 R."""
        system = sparse.eye_array(len(self.states)) - discount * self.transitions
        return np.asarray(bicgstab(system, self.rewards, rtol=1e-12)[0])

    def stationary(self) -> Floats:
        """The long-run share of periods in each state, from an empty start."""
        share = np.zeros(len(self.states))
        share[self.space.index(State.of(self.space.item))[0]] = 1
        backward = self.transitions.T.tocsr()
        for _ in range(100_000):
            change = backward @ share - share
            if np.abs(change).sum() < 1e-11:
                break
            share += 0.8 * change
        return share

    def average_cost(self) -> float:
        return -float(self.stationary() @ self.rewards)
