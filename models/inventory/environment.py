"""Gymnasium environments on the simulator: one item, or many stepped at once in compiled code."""

from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from restock.models.demand.distribution import DemandDistribution
from restock.models.inventory.items import Items, make_items, protection_interval, usual_lot
from restock.models.inventory.levels import with_shadow_prices
from restock.models.inventory.simulator import HELD, ORDERED, SHORT, SOLD, State, advance, costs, round_orders
from restock.models.numerics.arrays import Array, Floats
from restock.models.numerics.probability import quantiles


class _Shelves:
    """What both environments are made of. By default: Poisson(5) demand, lost sales, and a lead time of 2.

    An observation is stock by age, backlog, orders by arrival and expected demand, all in units. Action
    `a` orders `a * step_size` units. The reward is minus the period's cost. Stock outlives an episode,
    so episodes are truncated and never terminate.
    """

    def __init__(
        self,
        copies: int,
        items: Items | None = None,
        mean: Any = 5.0,
        variance: Any = None,
        history: Floats | None = None,
        periods: int = 200,
        actions: int = 21,
        lead_chances: Floats | None = None,
    ) -> None:
        """`history` (item, period) is replayed from random starts in place of drawn demand.

        `lead_chances[k]` is the chance that an order takes k periods, in place of the items' lead times.
        """
        items = make_items(holding=1, shortage=4, lead=2) if items is None else items
        if history is not None:
            history = np.atleast_2d(history).astype(float)
            if history.shape[1] < periods or np.isnan(history).any():
                raise ValueError(f"history needs at least {periods} periods for each item, with no gaps.")
            mean, variance = history.mean(1), history.var(1)
        lanes = np.arange(max(copies, len(items))) % len(items)
        mean, variance = (
            np.broadcast_to(x, len(items))[lanes] for x in (mean, mean if variance is None else variance)
        )
        self.distribution = DemandDistribution.steady(mean, variance, items["pack"][lanes] > 0)
        self.items = items = with_shadow_prices(items[lanes], self.distribution)
        self.history, self.periods = None if history is None else history[lanes], periods
        self.lead_chances = lead_chances
        self.rate, variance = self.distribution.over(1)
        largest = np.maximum(
            1.5 * usual_lot(items, self.rate), (self.rate + 4 * np.sqrt(variance)) * items["review"]
        )
        grain = np.where(items["pack"] > 0, items["pack"], 1e-6)
        self.step_size = np.ceil(largest / (actions - 1) / grain).clip(1) * grain
        self._empty()
        self.action_space = gym.spaces.Discrete(actions)
        self.observation_space = gym.spaces.Box(0, np.finfo(np.float32).max, self.observe().shape[1:])

    def _empty(self, on_hand: Any = 0.0) -> None:
        slots = 0 if self.lead_chances is None else len(self.lead_chances)
        self.state, self.period = State.of(self.items, on_hand, slots), 0

    def reset(self, random: np.random.Generator) -> Array:
        count = len(self.items)
        self._empty(np.floor(random.random(count) * (self.rate * protection_interval(self.items) + 1)))
        if self.history is None:
            chances = random.random((count, self.periods))
            self.demand = quantiles(*self.distribution.over(1), self.distribution.counts, chances).T.copy()
        else:
            starts = random.integers(0, self.history.shape[1] - self.periods + 1, count)
            self.demand = self.history[np.arange(count), starts + np.arange(self.periods)[:, None]]
        return self.observe()

    def observe(self) -> Array:
        state = self.state
        return np.column_stack([state.stock, state.backlog, state.pipeline[:, :-1], self.rate]).astype(
            np.float32
        )

    def step(self, actions: Any, random: np.random.Generator) -> tuple[Array, Floats, dict[str, Floats]]:
        items, demand = self.items, self.demand[self.period % self.periods]
        orders = round_orders(
            items, self.state, actions * self.step_size * (self.period % items["review"] == 0)
        )
        chances = self.lead_chances
        leads = None if chances is None else random.choice(len(chances), len(items), p=chances)
        ledger = advance(items, self.state, orders, demand, leads)
        self.period += 1
        names = {"ordered": ORDERED, "sold": SOLD, "short": SHORT, "held": HELD}
        return (
            self.observe(),
            -costs(items, ledger),
            {"demand": demand} | {n: ledger[k] for n, k in names.items()},
        )


class InventoryEnv(gym.Env[Array, Any]):
    def __init__(self, **settings: Any) -> None:
        self.shelves = _Shelves(1, **settings)
        if len(self.shelves.items) > 1:
            raise ValueError("This environment holds one item. Use gymnasium.make_vec for several.")
        self.observation_space, self.action_space = self.shelves.observation_space, self.shelves.action_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        return self.shelves.reset(self.np_random)[0], {}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        seen, reward, info = self.shelves.step(action, self.np_random)
        overage = self.shelves.period >= self.shelves.periods
        return (
            seen[0],
            float(reward[0]),
            False,
            overage,
            {name: float(units[0]) for name, units in info.items()},
        )


class InventoryVectorEnv(VectorEnv[Array, Any, Array]):
    """One environment for each item, repeated in turn to make up `num_envs`. All are truncated together."""

    metadata: ClassVar = {"autoreset_mode": AutoresetMode.NEXT_STEP}  # type: ignore[misc]

    def __init__(self, num_envs: int = 1, **settings: Any) -> None:
        self.shelves = shelves = _Shelves(num_envs, **settings)
        self.num_envs = len(shelves.items)
        self.single_observation_space = shelves.observation_space
        self.single_action_space = shelves.action_space
        self.observation_space = batch_space(shelves.observation_space, self.num_envs)
        self.action_space = batch_space(shelves.action_space, self.num_envs)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        return self.shelves.reset(self.np_random), {}

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        shelves, never = self.shelves, np.zeros(self.num_envs, bool)
        if shelves.period >= shelves.periods:
            return shelves.reset(self.np_random), np.zeros(self.num_envs), never, never.copy(), {}
        seen, rewards, info = shelves.step(np.asarray(actions), self.np_random)
        return seen, rewards, never, never | (shelves.period >= shelves.periods), info
