"""Yardsticks that need to know what happened, and so cannot write orders."""

from abc import abstractmethod
from dataclasses import replace

import numpy as np

from restock.models.inventory.items import Items
from restock.models.inventory.scenario import DecisionContext, Scenario
from restock.models.inventory.simulator import SHORT, WAITING
from restock.models.numerics.arrays import Flags, Floats
from restock.models.numerics.jit import kernel
from restock.models.policies.base import Policy


class Hindsight(Policy):
    @abstractmethod
    def arrivals(self, scenario: Scenario) -> Floats:
        """(period, item): what arrives in each period, and NaN for items that this does not apply to."""

    def order_quantity(self, now: DecisionContext, parameters: Floats) -> Floats:
        return np.full(len(now.items), np.nan)

    def simulate(self, scenario: Scenario, parameters: Floats | None = None) -> tuple[Floats, Flags]:
        scenario = replace(scenario, leads=None)  # arrivals are given, however late they were
        arrivals = self.arrivals(scenario)
        lead, lanes = scenario.items["lead"].astype(int), np.arange(len(scenario.items))
        due = np.pad(np.nan_to_num(arrivals), ((0, lead.max(initial=0)), (0, 0)))
        return scenario.replay(lambda now: due[now.period - scenario.first + lead, lanes]), ~np.isnan(
            arrivals[0]
        )


class Actual(Hindsight):
    """What the firm did: its recorded receipts, replayed."""

    def arrivals(self, scenario: Scenario) -> Floats:
        return np.full(scenario.demand.shape, np.nan) if scenario.receipts is None else scenario.receipts


class WagnerWhitin(Hindsight):
    """The cheapest lots that meet the demand that came, free of packs, minimums and review days."""

    def arrivals(self, scenario: Scenario) -> Floats:
        items = scenario.items
        idle = scenario.replay(lambda now: np.zeros(len(items)))
        late, periods = items["lead"] % 1, np.arange(len(scenario.demand))[:, None]
        # What opening stock leaves unmet. A delivery in mid-period serves into the next period.
        second = np.minimum(idle[SHORT], (1 - late) * scenario.demand)
        unmet = second + np.pad((idle[SHORT] - second)[1:], ((0, 1), (0, 0)))
        owed = (idle[WAITING] - second) * (periods == items["lead"].astype(int)) * items["backorders"]
        unmet = unmet * (periods >= items["lead"].astype(int)) + owed
        lots = np.zeros(unmet.shape[::-1])
        _plan_all(items, np.ascontiguousarray(unmet.T), lots)
        return lots.T


@kernel
def wagner_whitin(
    demand: Floats, setup: Floats, holding: float, decay: float, life: int, lots: Floats
) -> float:
    """Fill `lots` with what to receive in each period, and return its cost (Wagner and Whitin, 1958)."""
    periods = len(demand)
    best, source, size = np.full(periods + 1, np.inf), np.zeros(periods + 1, np.int64), np.zeros(periods + 1)
    best[0] = 0.0
    for start in range(periods):
        lot = kept = 0.0
        each, carried = 1.0, 0.0  # units bought, and held, for one unit of demand at `end`
        for end in range(start, min(start + life, periods) if life else periods):
            lot, kept = lot + demand[end] * each, kept + demand[end] * carried
            total = best[start] + (setup[start] + holding * kept if lot > 0 else 0.0)
            if total < best[end + 1]:
                best[end + 1], source[end + 1], size[end + 1] = total, start, lot
            each, carried = each / (1 - decay), carried + each
    end = periods
    while end > 0:
        lots[source[end]], end = size[end], source[end]
    return float(best[periods])


@kernel
def _plan_all(items: Items, demand: Floats, lots: Floats) -> None:
    for i in range(len(items)):
        item, first = items[i], min(int(items[i].lead), demand.shape[1])
        setup = np.full(demand.shape[1] - first, item.setup)
        holding = item.carrying_cost + item.spoil * item.decay / (1 - item.decay)
        wagner_whitin(demand[i, first:], setup, holding, item.decay, item.life, lots[i, first:])
