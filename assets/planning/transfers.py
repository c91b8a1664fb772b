"""The orders of the series in a network, by the code that was backtested: what each asks for, and what it gets."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from restock.models.demand.distribution import DemandDistribution
from restock.models.inventory.items import Items, protection_interval
from restock.models.inventory.scenario import DecisionContext
from restock.models.inventory.simulator import round_orders
from restock.models.network.contest import NetworkChampions
from restock.models.network.policies import View, shelves
from restock.models.network.simulation import (
    ASKED,
    COVER,
    FIGURES,
    MISSED,
    NEED,
    SENDS,
    Rules,
    ask,
    reserve,
    ship,
)
from restock.models.network.tree import Tree
from restock.models.numerics.arrays import Flags, Floats, Ints

OF_SOURCE = ("source_free", "source_asked", "source_own")
"""What `todays` says of each series' source, for the reason of a rationed line."""


def of_rows(distribution: DemandDistribution, rows: Ints) -> DemandDistribution:
    """A distribution that holds these series alone."""
    arrays = {
        name: getattr(distribution, name)[rows]
        for name in ("mean", "period_variance", "level_error", "whole", "recent")
    }
    return DemandDistribution(**arrays, rows=np.arange(len(rows)))


def with_downstream(distribution: DemandDistribution, lanes: Ints, tree: Tree) -> DemandDistribution:
    """Every series' distribution, with a source's taking in all the demand that it serves."""
    if not len(lanes):
        return distribution
    pooled, arrays = tree.pooled(distribution.take(lanes)), {}
    for name in ("mean", "period_variance", "level_error"):
        arrays[name] = getattr(distribution, name).copy()
        arrays[name][lanes] = getattr(pooled, name)
    return replace(distribution, **arrays)


@dataclass(frozen=True)
class Network:
    """Arrays have a row for each of `lanes`."""

    lanes: Ints
    tree: Tree
    own: DemandDistribution
    """Without the demand downstream."""
    stock: Floats
    """What is on the shelf or due today, less what is overdue to customers."""
    promised: Floats
    """The part of it that booked orders, production and open transfers need before more comes."""
    placed: Floats
    """The transfers to each that were entered today."""

    @classmethod
    def of(
        cls,
        lanes: Ints,
        tree: Tree,
        own: DemandDistribution,
        now: DecisionContext,
        firm: Floats,
        placed: Floats,
    ) -> Self:
        """From arrays for all series. `firm` is the demand in each step that is certain."""
        steps = firm.shape[1]
        coming = now.state.pipeline[lanes, :steps].cumsum(1)
        promised = (firm[lanes].cumsum(1) - coming) * (np.arange(steps) < now.items["lead"][lanes, None])
        return cls(
            lanes, tree, of_rows(own, lanes), now.state.on_hand[lanes], promised.max(1).clip(0), placed[lanes]
        )

    def requests(
        self,
        champions: NetworkChampions,
        now: DecisionContext,
        booked: Floats,
        fixed: Floats,
        known: Flags,
        stopped: Flags,
    ) -> "Requests":
        """The arguments cover all series. `booked` is by step, and `fixed` is NaN where the policy decides."""
        lanes, tree, own = self.lanes, self.tree, self.own
        items, booked = now.items[lanes], booked[lanes]
        # A store that is no longer replenished is no reason to buy.
        selling = ~(stopped[lanes] & ~tree.supplies)[:, None]
        own = replace(
            own,
            **{name: getattr(own, name) * selling for name in ("mean", "period_variance", "level_error")},
        )
        rules, shift = champions.rules(View.of(tree, items, own))
        steps = np.arange(booked.shape[1])
        rules["booked"] = (booked * (steps < protection_interval(items)[:, None])).sum(1)
        rules["early"] = (rules["early"] - (booked * (steps < items["lead"][:, None])).sum(1)).clip(0)
        figures, state = np.empty((FIGURES, len(lanes))), shelves(now.state.take(lanes))
        reach = np.floor(protection_interval(items)).astype(np.int64)
        ask(items, tree.shape, rules, shift, state, reach, fixed[lanes], known[lanes], figures)
        return Requests(tree, items, rules, shift, figures)


@dataclass(frozen=True)
class Requests:
    tree: Tree
    items: Items
    rules: Rules
    shift: Floats
    figures: Floats

    def shipped(self, asked: Floats, stock: Floats, promised: Floats, firm: bool = False) -> Floats:
        """What the sources can send of `asked`. Unless that is `firm`, they keep a share for their own customers."""
        rules, keep, sent = self.rules.copy(), np.zeros(len(asked)), np.empty(len(asked))
        rules["own_mean"] = (rules["own_mean"] - promised).clip(0)
        if not firm:
            reserve(rules, keep)
        ship(self.items, self.tree.shape, rules, self.figures[COVER], asked, stock - promised, keep, sent)
        return sent

    def levels(self) -> Floats:
        """(2, lane): the reorder point and order-up-to level for each location's own stock alone."""
        tree, rules = self.tree, self.rules
        period = rules["ahead"] / tree.windows(self.items)[tree.source].clip(1)
        below = tree.passed_up((rules["best"] + self.shift) * rules["echelon"] - period)
        return np.stack([rules[name] + self.shift - below for name in ("reorder", "up_to")])


def todays(
    network: Network,
    requests: Requests,
    now: DecisionContext,
    after: DecisionContext,
    turns: Ints,
    known: Flags,
) -> dict[str, Floats]:
    """The columns of `proposals`, for the network's lanes. Requests are served in their `turns`, from 0.

    A source whose stock is not `known` sets no limit, as the lines that draw on it are held.
    """
    lanes, tree, figures = network.lanes, network.tree, requests.figures
    requests, turns = replace(requests, items=now.items[lanes]), turns[lanes]
    need, stock = figures[NEED], np.where(known[lanes], network.stock, np.inf)
    proposed = round_orders(requests.items, now.state.take(lanes), need)

    def in_turn(asked: Floats, stock: Floats, firm: bool) -> Floats:
        sent = np.zeros(len(lanes))
        for turn in np.unique(turns):
            left = stock - tree.passed_up(sent)
            sent += requests.shipped(asked * (turns == turn), left, network.promised, firm or turn == 0)
        return sent

    asked = np.where(turns == 0, figures[ASKED], proposed * (figures[ASKED] > 0))
    allowed = left = in_turn(asked, stock, False)
    if network.placed.any():
        left = (allowed - network.placed).round(6).clip(0)
        left = np.where(turns == 0, left, round_orders(requests.items, after.state.take(lanes), left))
        left = in_turn(left, stock - tree.passed_up(network.placed), True)
    reorder, up_to = requests.levels()
    return {
        "reorder_point": reorder,
        "order_up_to": up_to,
        "missed": figures[MISSED],
        "need": need,
        "proposed": proposed,
        "sends": figures[SENDS],
        "rationed": (asked - allowed).round(6),
        "source_free": (network.stock - network.promised).clip(0)[tree.source],
        "source_asked": tree.passed_up(asked)[tree.source],
        "source_own": (requests.rules["own_mean"] - network.promised).clip(0)[tree.source],
        "transfer": left,
    }
