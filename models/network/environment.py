"""A tree of locations as a PettingZoo parallel environment, on the simulation that the backtests use."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium.spaces import Box, Discrete
from pettingzoo import ParallelEnv

from restock.models.demand.distribution import DemandDistribution
from restock.models.inventory.items import Items, make_items, usual_lot
from restock.models.inventory.lateness import draw_leads
from restock.models.inventory.levels import with_shadow_prices
from restock.models.inventory.simulator import State, round_orders
from restock.models.network.ageing import Transit
from restock.models.network.agents import MultiAgent, rewards
from restock.models.network.policies import View, shelves
from restock.models.network.simulation import COST, OWED, RESULTS, STOCK, UNMET, run
from restock.models.network.tree import Tree
from restock.models.numerics.arrays import Array
from restock.models.numerics.probability import quantiles
from restock.models.planning.cycles import in_whole_periods
from restock.models.planning.time_phased_plan import widened

SOURCES = {"warehouse": None, "store_1": "warehouse", "store_2": "warehouse", "store_3": "warehouse"}
INFO = {"cost": COST, "owed": OWED, "short": UNMET, "held": STOCK}


class NetworkEnv(ParallelEnv):  # type: ignore[misc]
    """One agent for each location. By default, a warehouse supplies three stores with Poisson(5) demand.

    An agent sees its own stock, backlog, orders on their way, what it could not ship last period and the mean
    demand that it serves. Action `a` asks for `a * step_size` units, and a source that is short rations them.
    The reward is minus the agent's own cost, and minus `delay_weight` times the delay cost of its tree.
    """

    metadata: ClassVar = {"name": "restock_network_v0", "render_modes": []}
    render_mode = None

    def __init__(
        self,
        sources: Mapping[str, str | None] = SOURCES,
        items: Items | None = None,
        mean: Any = None,
        variance: Any = None,
        periods: int = 200,
        actions: int = 21,
        delay_weight: float = 1.0,
    ) -> None:
        """`items`, and the `mean` and `variance` of each location's own demand, are in the order of `sources`."""
        self.possible_agents, self.agents = list(sources), list[str]()
        if unknown := set(sources.values()) - {None, *sources}:
            raise ValueError(
                f"sources needs an entry for {unknown.pop()!r}, with None if it buys from outside."
            )
        places = {name: place for place, name in enumerate(sources)}
        self.tree = tree = Tree.of([places.get(source or "", -1) for source in sources.values()])
        if items is None:
            items = make_items(len(tree), holding=1 - 0.5 * tree.supplies, shortage=4, lead=1 + tree.supplies)
        if len(items) != len(tree):
            raise ValueError(f"items needs a record for each of the {len(tree)} locations.")
        mean = np.broadcast_to(5.0 * ~tree.supplies if mean is None else mean, len(tree))
        variance = mean if variance is None else np.broadcast_to(variance, len(tree))
        self.own = DemandDistribution.steady(mean, variance, items["pack"] > 0)
        total, items = tree.pooled(self.own), items.copy()
        items["least_lead"][tree.supplies] = 1
        self.items = with_shadow_prices(in_whole_periods(items), total)
        # The actions take the place of the levels, and the rest of the rules is for rationing.
        self.rules = MultiAgent().draft(View(tree, self.items, self.own, total))[None]
        self.periods, self.delay_weight, self.rate = periods, delay_weight, total.rate
        largest = 4 * np.maximum(usual_lot(items, self.rate), self.rate * items["review"]) / (actions - 1)
        self.step_size = round_orders(make_items(len(items), pack=items["pack"]), State.of(items), largest)
        self.random = np.random.default_rng()
        self.state, self.owed = State.of(self.items), np.zeros(len(tree))
        most = np.finfo(np.float32).max
        self.observation_spaces = {name: Box(0, most, seen.shape) for name, seen in self._observe().items()}
        self.action_spaces = {name: Discrete(actions) for name in sources}

    def observation_space(self, agent: str) -> Box:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[agent]

    def _observe(self) -> dict[str, Array]:
        state = self.state
        seen = np.column_stack(
            [state.stock.sum(1), state.backlog, state.pipeline.sum(1), self.owed, self.rate]
        )
        return dict(zip(self.possible_agents, seen.clip(0).astype(np.float32), strict=True))

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Array], dict[str, Any]]:
        random = self.random = self.random if seed is None else np.random.default_rng(seed)
        items, self.agents, self.period = self.items, list(self.possible_agents), 0
        chances = random.random((len(items), self.periods))
        self.demand = quantiles(*self.own.over(1), self.own.counts, chances).T.copy()
        leads = draw_leads(items, self.periods, random)
        self.leads = np.tile(items["lead"].astype(np.int64), (self.periods, 1)) if leads is None else leads
        on_hand = np.floor(random.random(len(items)) * (self.rules["centre"][0] + 1))
        self.state, self.owed = widened(State.of(items, on_hand), self.leads.max() + 1), 0 * self.owed
        self.transit = Transit.of(items, self.tree.source, self.state.pipeline.shape[1])
        return self._observe(), {name: {} for name in self.agents}

    def step(self, actions: Mapping[str, Any]) -> tuple[dict[str, Any], ...]:
        if not self.agents:
            raise RuntimeError("The episode is over, or has not begun. Call reset().")
        items, names, now = self.items, self.agents, slice(self.period, self.period + 1)
        wanted = (
            np.array([actions[name] for name in names])
            * self.step_size
            * (self.period % items["review"] == 0)
        )
        asked, results = round_orders(items, self.state, wanted)[None], np.empty((RESULTS, 1, len(items)))
        state = shelves(self.state)
        run(
            items,
            self.tree.shape,
            self.rules,
            0 * asked,
            state,
            self.transit,
            asked,
            self.demand[now],
            self.leads[now],
            results,
        )
        local, delay = rewards(self.tree, results, self.rules["underage"])
        self.period, self.owed = self.period + 1, results[OWED, 0]
        overage = self.period >= self.periods
        self.agents = [] if overage else names
        return (
            self._observe(),
            dict(zip(names, (-local - self.delay_weight * delay).tolist(), strict=True)),
            dict.fromkeys(names, False),
            dict.fromkeys(names, overage),
            {name: {key: float(results[k, 0, i]) for key, k in INFO.items()} for i, name in enumerate(names)},
        )
