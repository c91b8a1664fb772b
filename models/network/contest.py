"""The network policies' contest, on the same windows and by the same rule as that of single locations."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from restock.models.demand.distribution import DemandDistribution
from restock.models.demand.panel import Panel
from restock.models.inventory.items import Items
from restock.models.inventory.scenario import Scenario
from restock.models.network.agents import MultiAgent
from restock.models.network.policies import (
    EchelonBaseStock,
    Independent,
    NetworkPolicy,
    Stretch,
    View,
    served,
)
from restock.models.network.simulation import COST, Rules
from restock.models.network.tree import Tree
from restock.models.numerics.arrays import Floats
from restock.models.tournament.policies import SERVICE, Trial, choose
from restock.models.tournament.split import BacktestSplit

POLICIES: dict[str, Callable[[], NetworkPolicy]] = {
    "echelon_base_stock": EchelonBaseStock,
    "multi_agent": MultiAgent,
    "independent": Independent,
}
"""The first that competes is the default."""


def from_history(
    tree: Tree, panel: Panel, items: Items, own: Sequence[DemandDistribution], first: int
) -> Stretch:
    """The periods from column `first`, one for each distribution. Sources start with stock for all that they serve."""
    totals = [tree.pooled(each) for each in own]
    through = np.where(tree.supplies[:, None], tree.total(np.nan_to_num(panel.demand)), panel.demand)
    start = Scenario.from_history(replace(panel, demand=through), items, totals[:1], first).start
    scenario = replace(Scenario.from_history(panel, items, totals, first), distributions=own, start=start)
    scored = ~np.isnan(panel.actual[:, first : first + len(own)].T)
    # No policy can change what happens before its first order has come all the way down.
    reach = sum(np.median(items["lead"][tree.depth == depth]) for depth in np.unique(tree.depth))
    return Stretch(tree, replace(scenario, scored=scored), min(int(reach), len(own) // 3))


@dataclass(frozen=True)
class Field:
    """Where the policies compete."""

    split: BacktestSplit
    tune: Stretch
    test: Stretch
    """The select and report windows."""
    whole: Stretch

    @classmethod
    def of(cls, tree: Tree, items: Items, split: BacktestSplit, own: Sequence[DemandDistribution]) -> Self:
        """`own` has a distribution for each period from the start of the tune window."""
        tuning, panel = split.select - split.tune, split.panel
        parts = ((own[:tuning], split.tune), (own[tuning:], split.select), (own, split.tune))
        return cls(split, *(from_history(tree, panel, items, *part) for part in parts))

    def trial(self, policy: NetworkPolicy, drafts: Rules, seed: int) -> Floats:
        """The results of the test, after fitting on the tune window alone. `drafts` are for the whole."""
        split, test = len(self.tune.scenario.demand), self.test
        policy.fit(self.tune, drafts[:split], seed)
        return test.simulate(drafts[split:], policy.shift(test.tree, test.items, drafts[split:]))

    def champions(self, results: Mapping[str, Floats]) -> list[str]:
        """For trees without, and with, a service level."""
        test, default = self.test, next(iter(results))
        segment = np.where(served(test.tree, test.items), SERVICE, "")[test.tree.source < 0]
        every, by_tree = np.ones(len(segment), bool), test.tree.by_tree
        trials = {
            name: Trial(by_tree(each[COST]), by_tree(test.misses(each)), every, {}, None)
            for name, each in results.items()
        }
        chosen = choose(trials, default, segment, every, self.split.selecting)
        return [chosen.get(name, default) for name in ("", SERVICE)]


@dataclass(frozen=True)
class NetworkChampions:
    names: list[str]
    """For trees without, and with, a service level."""
    policies: dict[str, NetworkPolicy]

    def rules(self, view: View) -> tuple[Rules, Floats]:
        """Each node's rule and shift, by the champion of its tree."""
        made = {}
        for name, policy in self.policies.items():
            draft = policy.draft(view)
            made[name] = draft, policy.shift(view.tree, view.items, draft)
        priced, service = (made[name] for name in self.names)
        where = served(view.tree, view.items)
        return np.where(where, service[0], priced[0]), np.where(where, service[1], priced[1])
