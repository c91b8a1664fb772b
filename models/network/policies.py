"""The network policies' interface, and the two yardsticks."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from itertools import product
from typing import ClassVar, Self

import numpy as np

from restock.models.demand.distribution import DemandDistribution
from restock.models.inventory.items import Items, overage, protection_interval, usual_lot
from restock.models.inventory.lateness import exposure, late_moments, pace_of
from restock.models.inventory.levels import per_review, position_levels
from restock.models.inventory.scenario import Scenario
from restock.models.inventory.simulator import State
from restock.models.network.ageing import Transit
from restock.models.network.clark_scarf import solve
from restock.models.network.simulation import COST, OWED, RESULTS, RULE, SHORTAGE, UNMET, Rules, Shelves, run
from restock.models.network.tree import Tree
from restock.models.numerics.arrays import Flags, Floats
from restock.models.numerics.jit import over_rows
from restock.models.planning.time_phased_plan import widened
from restock.models.tournament.evidence import margin_of_error, winner

PUSH = 0.5
"""Stock sent to one of several stores is lost to the rest, so it costs at least this share of its holding."""


def shelves(state: State) -> Shelves:
    return Shelves(state.stock, state.pipeline, state.backlog)


@dataclass(frozen=True)
class View:
    """All that a policy may know of costs and demand in one period."""

    tree: Tree
    items: Items
    own: DemandDistribution
    total: DemandDistribution

    @classmethod
    def of(cls, tree: Tree, items: Items, own: DemandDistribution) -> Self:
        return cls(tree, items, own, tree.pooled(own))

    def requests(self) -> DemandDistribution:
        """What each node expects of its own customers, and of its children from the next period on."""
        tree, items, own, total = self.tree, self.items, self.own, self.total
        width = total.mean.shape[1]
        # A child asks for what it will sell by the end of its cover.
        at = (np.arange(width - 1) + np.ceil(protection_interval(items)).astype(int)[:, None]).clip(
            max=width - 1
        )
        mean, period_variance, level_error = (
            values[own.rows] for values in (own.mean, own.period_variance, own.level_error)
        )
        later = tree.passed_up(np.take_along_axis(total.mean, at, 1) if width > 1 else total.mean)
        ahead = np.minimum(np.arange(1, max(width, 2)), width - 1)
        mean = np.column_stack([mean[:, 0], mean[:, ahead] + later])
        period_variance, level_error = (
            np.column_stack([now[:, 0], pooled[:, ahead]])
            for now, pooled in (
                (period_variance, total.period_variance),
                (level_error, total.level_error),
            )
        )
        # Requests come in lots, which adds this much to the variance of their sum over any stretch.
        lumps = tree.passed_up((usual_lot(items, total.rate) ** 2 - 1).clip(0) / 6 * (total.rate > 0))
        period_variance[:, 1] += lumps * (width > 1)
        return replace(total, mean=mean, period_variance=period_variance, level_error=level_error)

    def rules(self, reorder: Floats, up_to: Floats, best: Floats, centre: Floats, sd: Floats) -> Rules:
        """These levels, with all that does not depend on the policy."""
        tree, items, total = self.tree, self.items, self.total
        rules, (mean, variance) = np.zeros(len(tree), RULE), self.own.over(1)
        lot = np.maximum(up_to - reorder, np.maximum(items["pack"], items["min_order"]))
        window = tree.windows(items)
        fields = {
            "reorder": reorder,
            "up_to": up_to,
            "best": np.where(tree.supplies, best, np.minimum(best, items["capacity"])),
            "lot": lot * (lot > np.maximum(total.rate * items["review"], total.counts)),
            "early": self.own.over(items["lead"])[0] * ~items["backorders"],
            "ahead": total.over(protection_interval(items) + window[tree.source])[0]
            - total.over(protection_interval(items))[0],
            "centre": centre,
            "sd": sd,
            "underage": tree.highest(items["underage"], self.own.rate > 0),
            "own_mean": mean * tree.supplies,
            "own_sd": np.sqrt(variance) * tree.supplies,
            "rate": total.over(protection_interval(items))[0] / protection_interval(items),
        }
        for name, values in fields.items():
            rules[name] = values
        return rules


@dataclass(frozen=True)
class Stretch:
    """Real or sampled demand for trees. The scenario's distributions and demand are each node's own."""

    tree: Tree
    scenario: Scenario
    warm_up: int

    def drafts(self, policy: "NetworkPolicy") -> Rules:
        """(period, node)"""
        each = self.scenario
        return np.stack(
            [
                policy.draft(View.of(self.tree, each.decision_context(t).items, own))
                for t, own in enumerate(each.distributions)
            ]
        )

    @property
    def items(self) -> Items:
        """With one price for a unit short throughout, so that periods compare."""
        items = self.scenario.items.copy()
        items["underage"] = self.scenario.underage.mean(0)
        return items

    def simulate(self, rules: Rules, shift: Floats) -> Floats:
        """(result, period, node), with zeros in the warm-up and no shortage where demand is not known."""
        each, items = self.scenario, self.items
        fixed = np.where((each.first + np.arange(len(rules)))[:, None] % items["review"] == 0, np.nan, 0)
        leads = np.tile(items["lead"].astype(np.int64), (len(rules), 1)) if each.leads is None else each.leads
        state = widened(each.start.take(np.arange(len(items))), leads.max() + 1)
        results = np.empty((RESULTS, *rules.shape))
        shift, demand = (np.ascontiguousarray(values, float) for values in (shift, each.demand))
        transit = Transit.of(items, self.tree.source, state.pipeline.shape[1])
        run(items, self.tree.shape, rules, shift, shelves(state), transit, fixed, demand, leads, results)
        results[COST] -= results[SHORTAGE] * ~each.scored
        results[SHORTAGE] *= each.scored
        results[UNMET] *= each.scored
        results[:, : self.warm_up] = 0
        return results

    def misses(self, results: Floats) -> Floats:
        """Units short beyond what the service levels allow."""
        each = self.scenario
        allowed = (1 - each.items["service_level"]) * each.demand * each.scored
        allowed[: self.warm_up] = 0
        return np.asarray(np.nan_to_num(results[UNMET] - allowed))


def served(tree: Tree, items: Items) -> Flags:
    """The nodes of the trees whose stores are planned to a service level."""
    return np.asarray(tree.total(1.0 * (~tree.supplies & ~np.isnan(items["service_level"])))[tree.root] > 0)


class NetworkPolicy(ABC):
    """Levels from the forecast, and a shift of them that is learned from the past."""

    curve: Floats | None = None

    @abstractmethod
    def draft(self, view: View) -> Rules: ...

    @abstractmethod
    def fit(self, past: Stretch, drafts: Rules, seed: int) -> None: ...

    @abstractmethod
    def shift(self, tree: Tree, items: Items, drafts: Rules) -> Floats:
        """Shaped like `drafts`, whose last axis is the node."""


class Tunable(NetworkPolicy):
    """Stores and sources each move their levels by some standard deviations."""

    steps: ClassVar = (
        (0.0, 0.25, -0.25, 0.5, -0.5, 1.0, -1.0),
        (0.0, 0.3, -0.3, 0.6, -0.6, 1, -1, 1.5, -1.5, -2, -3),
    )

    def __init__(self) -> None:
        self.parameter_grid = np.zeros((2, 2))
        """(without and with a service level, store and source)"""

    def shift(self, tree: Tree, items: Items, drafts: Rules) -> Floats:
        return np.asarray(self.parameter_grid[1 * served(tree, items), 1 * tree.supplies] * drafts["sd"])

    def _tune(self, past: Stretch, drafts: Rules, settings: Floats, owed: Floats, counted: Flags) -> None:
        """Keep the first of `settings` unless another is clearly cheaper for the `counted` nodes, or serves better."""
        tree, tried = past.tree, []
        for self.parameter_grid in settings:
            results = past.simulate(drafts, self.shift(tree, past.items, drafts))
            costs, misses = results[COST] + owed * results[OWED], past.misses(results)
            tried.append([tree.by_tree(values * counted) for values in (costs, misses)])
        (costs, misses), chosen = np.array(tried).swapaxes(0, 1), settings[0].copy()
        for segment in (0, 1):
            trees = served(tree, past.items)[tree.source < 0] == segment
            missed = np.array([each.sum() - margin_of_error(each, 0.8) for each in misses[..., trees]])
            able = np.flatnonzero(missed <= max(missed.min(), 0))
            chosen[segment] = settings[able[winner(costs[able][..., trees], 0, 0.9)], segment]
        self.parameter_grid = chosen

    def fit(self, past: Stretch, drafts: Rules, seed: int) -> None:
        pairs = sorted(product(*self.steps), key=lambda pair: abs(pair[0]) + abs(pair[1]))
        nodes = np.ones(len(past.tree), bool)
        self._tune(past, drafts, np.array([[pair, pair] for pair in pairs]), 0 * nodes, nodes)


class Independent(Tunable):
    """Each location follows `min_max` for what it will be asked, and is tuned to its own cost.

    To a source, a unit that it cannot ship is a unit short.
    """

    def draft(self, view: View) -> Rules:
        items, requests = view.items, view.requests()
        reorder, up_to = position_levels(items, requests, items["underage"], items["setup"])
        mean, variance = exposure(items, requests)
        return view.rules(reorder, up_to, reorder, mean, np.sqrt(variance))

    def fit(self, past: Stretch, drafts: Rules, seed: int) -> None:
        for role in (1, 0):
            settings = np.tile(self.parameter_grid, (len(self.steps[role]), 1, 1))
            settings[..., role] = np.array(self.steps[role])[:, None]
            self._tune(past, drafts, settings, past.items["underage"], past.tree.supplies == role)


class EchelonBaseStock(Tunable):
    """Each source orders for the stock of its whole echelon: itself and all that lies downstream."""

    def draft(self, view: View) -> Rules:
        tree, items, own, total = view.tree, view.items, view.own, view.total
        window, sells = tree.windows(items), tree.supplies & (own.rate > 0)
        claims = (np.diff(tree.shape.first) + sells)[tree.source]
        added = 1 - items["carrying_cost"][tree.source] / items["carrying_cost"]
        share = np.where(tree.source < 0, 1, np.maximum(added, np.where(claims > 1, PUSH, 0.02)))
        excess, last = overage(items) * share, (protection_interval(items) - window) * sells
        underage = tree.highest(items["underage"], sells) + overage(items) - excess
        kept = PUSH * overage(items) / items["review"] * last
        edges = np.append(np.unique(tree.root[tree.shape.order], return_index=True)[1], len(tree))
        levels, early = np.empty((5, len(tree))), np.empty(len(tree))
        late = late_moments(items, pace_of(items, total))
        # A node's order serves the demand that comes after it arrives, so each depth has a recursion of its own.
        for top in range(tree.depth.max() + 1):
            start = np.zeros(len(tree))
            for depth in range(top + 1, tree.depth.max() + 1):
                start = np.where(tree.depth == depth, (start + window)[tree.source], start)
            end = start + window
            facts = np.column_stack(
                [
                    *(np.subtract(total.over(end), total.over(start)) + late).clip(0),
                    *(excess, underage),
                    *np.subtract(own.over(end + last), own.over(end)).clip(0),
                    *(kept, items["underage"] + kept),
                    *per_review(items, total),
                ]
            )
            arrays = (edges, items, tree.shape, total.counts, facts, tree.depth - top, levels)
            over_rows(solve, len(edges) - 1, *arrays)
            ready = np.zeros(len(tree))
            for depth in range(top, tree.depth.max() + 1):
                ready = np.where(
                    tree.depth == depth, items["lead"] + ready[tree.source] * (depth > top), ready
                )
            early[tree.depth == top] = tree.total(own.over(ready)[0] * ~items["backorders"])[
                tree.depth == top
            ]
        if items["life"].any():
            # The recursion knows nothing of expiry, so no echelon holds more than its locations would alone.
            alone = Independent().draft(view)
            most = np.where(items["life"] > 0, tree.total(alone["up_to"]), np.inf)
            levels[:3] = np.minimum(levels[:3], most)
        rules = view.rules(*levels)
        rules["echelon"], rules["early"] = 1, early
        return rules

    def shift(self, tree: Tree, items: Items, drafts: Rules) -> Floats:
        return tree.total(super().shift(tree, items, drafts).T).T
