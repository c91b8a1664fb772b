"""The policy registry. A new policy is one file, with a subclass of `base.Policy`, and one line here."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from restock.models.policies.base import Policy

# Named by module and class, so that TensorFlow loads only when a network runs.
POLICIES = {
    "actual": "hindsight.Actual",
    "current_rule": "rules.CurrentRule",
    "fixed_order": "rules.FixedOrder",
    "reorder_point": "rules.ReorderPoint",
    "dynamic_reorder_point": "rules.DynamicReorderPoint",
    "eoq": "rules.Eoq",
    "base_stock": "base.BaseStock",
    "min_max": "base.MinMax",
    "lookahead": "lookahead.Lookahead",
    "mdp": "mdp.Mdp",
    "q_learning": "q_learning.QLearning",
    "dqn": "dqn.Dqn",
    "hybrid": "hybrid.Hybrid",
    "wagner_whitin": "hindsight.WagnerWhitin",
}
HINDSIGHT = ("actual", "wagner_whitin")
"""Scored for comparison. They need the future, so they cannot write orders."""
INCUMBENT = "current_rule"
BASELINES = ("actual", INCUMBENT, "reorder_point")
"""What an item's saving is measured against: the first of these that applies to it."""


def module_of(name: str) -> str:
    return f"{__name__}.{POLICIES[name].partition('.')[0]}"


def create(name: str) -> Policy:
    policy: Policy = getattr(import_module(module_of(name)), POLICIES[name].partition(".")[2])()
    return policy
