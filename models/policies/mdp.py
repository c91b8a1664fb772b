"""The exact optimum by value iteration, for items with few enough states."""

from typing import ClassVar

import numpy as np

from restock.models.inventory.items import overage, protection_interval, usual_lot
from restock.models.inventory.lateness import erratic
from restock.models.inventory.markov import Process, Space
from restock.models.inventory.scenario import DecisionContext
from restock.models.numerics.arrays import Floats, find
from restock.models.numerics.probability import CHANCES, quantiles
from restock.models.policies.base import Policy


def small_spaces(now: DecisionContext, most_states: float) -> dict[int, tuple[Space, Floats]]:
    """By lane, the state space and demand probabilities of each item that can be solved exactly."""
    items, (rate, variance), whole = now.items, now.steady_demand(), now.distribution.counts
    critical = items["underage"] / (items["underage"] + overage(items))
    cover = quantiles(
        rate * protection_interval(items), variance * protection_interval(items), whole, critical[:, None]
    )[:, 0]
    tops = np.ceil(cover + 1 + 1.5 * usual_lot(items, rate))
    spaces = {}
    plain = whole & (items["review"] == 1) & ~erratic(items)
    for lane in np.flatnonzero(plain & (rate > 0) & (tops < 150) & (items["life"] < 30)):
        space = Space(
            items[lane : lane + 1], int(tops[lane]), int(tops[lane]) * int(items["backorders"][lane])
        )
        if space.exact and space.size <= most_states:
            units = quantiles(rate[lane : lane + 1], variance[lane : lane + 1], whole[:1] | True, CHANCES)[0]
            spaces[int(lane)] = space, np.bincount(units.astype(int)) / len(units)
    return spaces


class Mdp(Policy):
    """Optimal for steady demand like the forecast at training. It steps aside once the forecast has moved."""

    follows_forecast: ClassVar = False
    STATES: ClassVar = 600_000
    """Shared out among the items."""

    def learn(self, now: DecisionContext, history: Floats, seed: int) -> None:
        spaces = small_spaces(now, min(max(self.STATES / len(now.items), 500), 200_000))
        self.ids, self.rates = now.items["id"][list(spaces)], now.distribution.rate[list(spaces)]
        self.solved = [
            (s, Process.of(s, demand).optimal(tolerance=1e-3).orders) for s, demand in spaces.values()
        ]

    def order_quantity(self, now: DecisionContext, parameters: Floats) -> Floats:
        rows, wanted = find(self.ids, now.items["id"]), np.full(len(now.items), np.nan)
        lanes = np.flatnonzero(rows >= 0)
        level_error = now.distribution.rate[lanes] / self.rates[rows[lanes]]
        lanes = lanes[(level_error > 2 / 3) & (level_error < 3 / 2)]
        for row in np.unique(rows[lanes]):
            own, (space, orders) = lanes[rows[lanes] == row], self.solved[row]
            states = space.index(now.state.take(own))
            wanted[own] = np.where(states >= 0, orders[states], np.nan)
        return wanted
