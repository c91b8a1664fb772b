"""Tabular Q-learning on binned stock position and expected demand, one table for each item."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from restock.models.forecasters.fitting import count_seen
from restock.models.inventory.items import Items, protection_interval, usual_lot
from restock.models.inventory.levels import late_margin
from restock.models.inventory.scenario import DecisionContext
from restock.models.inventory.simulator import State, cost, position, round_order, step
from restock.models.numerics.arrays import Floats, Ints, find, ratio
from restock.models.numerics.jit import inlined, kernel, over_rows
from restock.models.numerics.probability import quantiles
from restock.models.policies.base import SHORT_SIGHTED, Policy


class Schedule(NamedTuple):
    episodes: int
    length: int
    """Periods in an episode."""
    discount: float = 0.95
    rate: float = 0.1
    head_start: float = 0.0
    """Added to the rate on a first visit, and fading with each."""
    epsilon_decay: float = 0.995
    epsilon_floor: float = 0.01


@dataclass(frozen=True)
class Tables:
    values: Floats
    """(item, expected demand, position, action), and NaN where never tried."""
    lowest: Floats
    width: Floats
    """Of a position bin."""
    bins: Ints
    """How many position bins each item uses."""
    actions: Floats
    """(item, action): the quantities that may be ordered, padded with NaN."""

    def greedy(self, rows: Ints, expected: Ints, position: Floats) -> Floats:
        """The best quantity, 0 above the table, and NaN in a state that training never saw."""
        bins = np.floor((position - self.lowest[rows]) / self.width[rows] + 1e-9).astype(int)
        values = self.values[rows, expected, bins.clip(0, self.values.shape[2] - 1)]
        best = self.actions[rows, np.nan_to_num(values, nan=-np.inf).argmax(1)]
        return np.where(bins >= self.bins[rows], 0, np.where(np.isnan(values).all(1), np.nan, best))


def train(
    items: Items,
    demand: Floats,
    expected: Ints,
    underage: Floats,
    tables: Tables,
    schedule: Schedule,
    seed: int,
) -> Floats:
    """Fill `tables.values` from episodes at random points of (item, period) series. Returns each episode's cost.

    `expected` is each period's row of the table, and `underage` its cost of a unit short.
    """
    state, curve = State.of(items), np.zeros((len(items), schedule.episodes))
    grid = (tables.values, tables.lowest, tables.width, tables.bins, tables.actions)
    series = (
        np.ascontiguousarray(demand, float),
        np.ascontiguousarray(expected, np.int8),
        np.ascontiguousarray(underage, float),
    )
    shapes = (state.stock.shape[1], state.pipeline.shape[1])
    over_rows(_train, len(items), items, shapes, series, grid, schedule, seed, curve, grain=1)
    return curve


@inlined
def _random(seed: Any) -> tuple[Any, float]:
    """A 64-bit linear congruential step, so that each item has a stream of its own in any thread."""
    seed = seed * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return seed, np.int64(seed >> np.uint64(11)) / 2.0**53


@inlined
def _best(values: Floats, row: int, column: int) -> int:
    best, top = 0, values[row, column, 0]
    for action in range(1, values.shape[2]):
        if values[row, column, action] > top:
            best, top = action, values[row, column, action]
    return best


@kernel
def _train(
    first: int,
    last: int,
    items: Items,
    shapes: tuple[int, int],
    series: tuple[Floats, Ints, Floats],
    grid: tuple[Floats, Floats, Floats, Ints, Floats],
    schedule: Schedule,
    seed: int,
    curve: Floats,
) -> None:
    (demand, expected, underage), (tables, lowest, width, used, actions) = series, grid
    for i in range(first, last):
        bins, choices, periods = used[i], count_seen(actions[i]), demand.shape[1]
        item, stream = items[i : i + 1].copy()[0], np.uint64(items[i].id) + np.uint64(seed * 7919)
        stock, pipeline, backlog = np.zeros((1, shapes[0])), np.zeros((1, int(item.lead) + 1)), np.zeros(1)
        values = np.zeros((tables.shape[1], bins, choices))
        visits = np.zeros_like(values)
        epsilon, per_bin = 1.0, 1 / width[i]
        for episode in range(schedule.episodes):
            stream, chance = _random(stream)
            t = int(chance * max(periods - schedule.length - item.review, 1))
            stream, chance = _random(stream)
            stock[:], pipeline[:], backlog[:] = 0.0, 0.0, 0.0
            held = stock[0, max(item.life, 1) - 1] = max(lowest[i] + int(chance * bins) * width[i], 0.0)
            row, column = expected[i, t], min(int((held - lowest[i]) * per_bin + 1e-9), bins - 1)
            action = _best(values, row, column)
            for _ in range(max(schedule.length // item.review, 1)):
                stream, chance = _random(stream)
                if chance < epsilon:
                    action = int(chance / epsilon * choices)
                # At the top of the table more stock would look free, so nothing more may be ordered.
                room = lowest[i] + bins * width[i] - held
                order, paid = round_order(item, actions[i, action] * (room > 0), held), 0.0
                for _ in range(item.review):
                    item.underage = underage[i, t % underage.shape[1]]
                    paid += cost(
                        item, step(item, 0, stock, pipeline, backlog, order, int(item.lead), demand[i, t])
                    )
                    order, t = 0.0, min(t + 1, periods - 1)
                held = position(item, 0, stock, pipeline, backlog, pipeline.shape[1])
                next_row = expected[i, t]
                next_column = min(max(int((held - lowest[i]) * per_bin + 1e-9), 0), bins - 1)
                following = _best(values, next_row, next_column)
                target = schedule.discount * values[next_row, next_column, following] - paid
                visits[row, column, action] += 1
                rate = schedule.rate + schedule.head_start / (1 + 0.1 * visits[row, column, action])
                values[row, column, action] += rate * (target - values[row, column, action])
                curve[i, episode] += paid
                row, column, action = next_row, next_column, following
            epsilon = max(epsilon * schedule.epsilon_decay, schedule.epsilon_floor)
        tables[i] = np.nan
        for row, column, action in np.ndindex(values.shape):
            if visits[row, column, action]:
                tables[i, row, column, action] = values[row, column, action]


class QLearning(Policy):
    """Trains on demand drawn from each item's forecast, at several levels. The parameter scales the forecast."""

    parameter_grid: ClassVar = [(1.0,), (0.6,), (0.75,), (0.87,), (1.15,), (1.3,), (1.6,)]
    longest_lot: ClassVar = SHORT_SIGHTED
    follows_forecast: ClassVar = False  # only in steps of 30%
    LEVELS = 1.3 ** np.arange(-2, 3)
    STEPS = 2e8
    """Shared out among the items."""

    def learn(self, now: DecisionContext, history: Floats, seed: int) -> None:
        now = now.take(np.flatnonzero(now.distribution.rate > 0))
        items, (self.rate, variance), whole = now.items, now.steady_demand(), now.distribution.counts
        self.ids, count, periods = items["id"].copy(), len(items), protection_interval(items)
        grain = np.where(items["pack"] > 0, items["pack"], 1e-6 * self.rate)
        lot, high = usual_lot(items, self.rate), self.rate * self.LEVELS[-1]
        safety = 3.5 * np.sqrt(variance * self.LEVELS[-1] * periods)
        lowest = -np.ceil(self.rate * periods) * items["backorders"]
        # A table must be small enough for every cell to be tried many times.
        steps = np.clip(self.STEPS / max(count, 1), 5e4, 1e7)
        bins, actions = (40, 17) if steps > 2e6 else (24, 9)
        reach = high * periods + safety + 1.5 * lot - lowest
        width = np.where(whole, np.ceil(reach / bins), reach / bins)
        largest = np.maximum(1.5 * lot, high * items["review"] + safety / 3)[:, None]
        unit = np.ceil(largest / (actions - 1) / grain[:, None]) * grain[:, None]
        sizes = unit * np.arange(actions)
        self.tables = Tables(
            np.empty((count, len(self.LEVELS), bins, actions), np.float32),
            lowest,
            width,
            np.ceil(reach / width).astype(int).clip(max=bins),
            np.where(sizes < largest + unit, sizes, np.nan),
        )
        if count:
            stretch = int(np.clip(steps / 1000, 400, 20_000))
            random = np.random.default_rng(seed)
            draws = [
                quantiles(self.rate * k, variance * k, whole, random.random((count, stretch)))
                for k in self.LEVELS
            ]
            expected = np.tile(np.arange(len(self.LEVELS), dtype=np.int8).repeat(stretch), (count, 1))
            episodes = int(steps / 200)
            schedule = Schedule(episodes, 200, 0.85, 0.0, 1.0, 0.2 ** (4 / episodes), 0.2)
            paid = train(
                items, np.hstack(draws), expected, items["underage"][:, None], self.tables, schedule, seed
            )
            self.curve = np.array([part.mean() for part in np.array_split(paid.sum(0) / 200, 40)])

    def order_quantity(self, now: DecisionContext, parameters: Floats) -> Floats:
        rows = find(self.ids, now.items["id"])
        wanted, lanes = np.full(len(rows), np.nan), np.flatnonzero(rows >= 0)
        rate = (
            now.distribution.over(protection_interval(now.items))[0]
            / protection_interval(now.items)
            * parameters[0]
        )[lanes]
        steps = np.log(ratio(rate, self.rate[rows[lanes]]).clip(1e-9) / self.LEVELS[0]) / np.log(1.3)
        expected = np.rint(steps).astype(int)
        seen = (expected >= 0) & (expected < len(self.LEVELS))
        lanes = lanes[seen]
        # The tables were learned on deliveries that came when due.
        free = now.position - late_margin(now.items, now.distribution)
        wanted[lanes] = self.tables.greedy(rows[lanes], expected[seen], free[lanes])
        return wanted
