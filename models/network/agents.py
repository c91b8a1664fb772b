"""`multi_agent`: every node is an agent that learns its own safety stock from its own reward.

An agent's reward is minus its holding, ordering and shortage cost, and minus lambda times the delay cost of its
whole tree. It starts with no safety stock, and learns by policy gradient: it plays the past a little higher and a
little lower than its policy says, and moves towards the better reward (Sehnke et al., 2010).
"""

import numpy as np
from scipy.special import ndtri

from restock.models.inventory.items import Items, overage, usual_lot
from restock.models.inventory.lateness import exposure
from restock.models.network.policies import NetworkPolicy, Stretch, View, served
from restock.models.network.simulation import COST, OWED, SHORTAGE, UNMET, Rules
from restock.models.network.tree import Tree
from restock.models.numerics.arrays import Floats, Ints, Keyed, ratio, sum_by

ROUNDS, RATE, MEMORY = 60, 0.12, 0.7
FEATURES = 5


def _features(items: Items, drafts: Rules) -> Floats:
    """(feature, ..., node), in units of the agent's uncertainty: how dear a shortage is, skew, lots and targets."""
    sd, underage = drafts["sd"], drafts["underage"]
    dear = ndtri((underage / (underage + overage(items))).clip(0.01, 0.999)) / 2
    skew, lot = ratio(sd, drafts["centre"], 0).clip(max=2), ratio(drafts["lot"], sd, 0).clip(max=4) / 2
    target = np.broadcast_to(~np.isnan(items["service_level"]), sd.shape)
    return np.asarray(sd * np.stack([np.ones(sd.shape), dear, skew, lot, target]))


def rewards(tree: Tree, results: Floats, underage: Floats) -> tuple[Floats, Floats]:
    """The two parts of each agent's cost: its own, and the delay cost of its tree, which lambda multiplies."""
    return results[COST].sum(0), np.bincount(tree.root, (underage * results[OWED]).sum(0))[tree.root]


class MultiAgent(NetworkPolicy):
    def __init__(self, sharing: bool = True, coordinator: bool = True) -> None:
        """With `sharing`, the agents of one tier pool their experience, across locations and items, in one policy.

        The `coordinator` sets each tier's lambda to what a unit of delay was seen to cost the rest of the tree.
        Without it, lambda is 1: a unit delayed counts as a unit short.
        """
        self.sharing, self.coordinator = sharing, coordinator
        self.weights, self.prices = Keyed(np.zeros(1, int), np.zeros((1, FEATURES))), np.ones(1)

    def draft(self, view: View) -> Rules:
        items, rate = view.items, view.total.rate
        mean, variance = exposure(items, view.requests())
        # Orders are rounded up, so half a unit less makes that the nearest.
        level = mean - (items["pack"] / 2).clip(max=np.sqrt(variance))
        batch = (usual_lot(items, rate) - np.maximum(rate * items["review"], items["pack"])).clip(0)
        return view.rules(level, level + batch, level, mean, np.sqrt(variance))

    def _keys(self, tree: Tree, items: Items) -> Ints:
        return tree.height if self.sharing else np.asarray(items["id"])

    def shift(self, tree: Tree, items: Items, drafts: Rules) -> Floats:
        # A tier above all those that were trained follows the highest.
        keys = np.minimum(self._keys(tree, items), self.weights.keys.max())
        return np.asarray(np.einsum("nf,f...n->...n", self.weights.get(keys, 0), _features(items, drafts)))

    def fit(self, past: Stretch, drafts: Rules, seed: int) -> None:
        tree, items, random = past.tree, past.items, np.random.default_rng(seed)
        keys, own = np.unique(self._keys(tree, items), return_inverse=True)
        features, tiers = _features(items, drafts), tree.height.max() + 1
        usual = features.mean(1)
        # Goods that are counted respond to nothing less than a unit.
        nudge = np.maximum(0.3 * usual[0], 0.5 * (items["pack"] > 0) * (usual[0] > 0))
        weights, pace, size = np.zeros((3, len(keys), FEATURES))
        self.prices, seen, self.curve = np.ones(tiers), np.zeros((2, tiers)), np.zeros(ROUNDS)
        targets, dearer = served(tree, items), 1.0

        def play(shift: Floats) -> tuple[Floats, float]:
            results = past.simulate(drafts, shift)
            missed = 0.0
            if targets.any():
                results[COST] += (dearer - 1) * targets * results[SHORTAGE]
                missed = past.misses(results)[:, targets].sum() / (results[UNMET][:, targets].sum() + 1)
            return np.array(rewards(tree, results, drafts["underage"])), missed

        for turn in range(ROUNDS):
            shift, slopes = np.einsum("nf,ftn->tn", weights[own], features), np.zeros(len(tree))
            for tier in range(tiers):
                trying = random.choice((-1.0, 1.0), len(tree)) * (tree.height == tier) * nudge
                (high, few), (low, many) = play(shift + trying), play(shift - trying)
                # Agents with a service level pay more for a shortage while it is missed, and less while it is beaten.
                dearer = np.clip(dearer * np.exp(0.1 * max(few + many, -1)), 0.3, 30)
                local, delay = high - low
                per_unit = ratio(trying, 2 * trying**2, 0)
                if self.coordinator and tier:
                    others = np.bincount(tree.root, local)[tree.root] - local
                    seen[:, tier] = MEMORY * seen[:, tier] - np.array([others, delay]) @ (per_unit * usual[0])
                    self.prices[tier] = ratio(seen[0, tier], seen[1, tier], self.prices[tier]).clip(0, 10)
                    self.prices[0] = self.prices[1]
                slopes += (local + self.prices[tier] * delay) * per_unit
                self.curve[turn] += (high[0] + low[0]).sum() / (2 * tiers * len(drafts))
            # Adam, with steps that shrink to nothing.
            gradient = sum_by(own, (slopes * usual).T)
            pace += (gradient - pace) * max(0.4, 1 / (turn + 1))
            size += (gradient**2 - size) * max(0.2, 1 / (turn + 1))
            weights -= RATE * (1 - turn / ROUNDS) * ratio(pace, np.sqrt(size), 0)
        self.weights = Keyed(keys, weights)
