"""The policies' contest: tuning, trials on later periods, a champion for each class, and the saving."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from restock.models.inventory.items import Items
from restock.models.inventory.kpis import decision_costs, kpis
from restock.models.inventory.scenario import Scenario
from restock.models.inventory.simulator import SHORT
from restock.models.numerics.arrays import Array, Flags, Floats
from restock.models.policies import BASELINES
from restock.models.policies.base import Policy
from restock.models.tournament.evidence import margin_of_error, winner
from restock.models.tournament.split import BacktestSplit

SERVICE = "/service"
FEWEST = 10
"""The fill rate of fewer series than this is too much a matter of luck to tune on."""


def segments_of(classes: Array, items: Items) -> Array:
    """Items planned to a service level compete apart from those planned for profit."""
    return np.asarray(np.char.add(classes, np.where(np.isnan(items["service_level"]), "", SERVICE)))


@dataclass(frozen=True)
class Tuned:
    policy: Policy
    choices: dict[str, int]
    """The place in `policy.parameter_grid` of each segment's setting. "" and `SERVICE` stand for any other segment."""

    @classmethod
    def fit(cls, policy: Policy, past: Scenario, segment: Array) -> Self:
        """Try every setting of a policy that has learned on `past`, whose items are in `segment`."""
        count, choices = len(past.items), {"": 0, SERVICE: 0}
        if len(policy.parameter_grid) == 1 or not count:
            return cls(policy, choices)
        lanes = past.take(np.arange(count).repeat(len(policy.parameter_grid)))
        ledger = policy.simulate(lanes, np.tile(policy.parameter_grid, (count, 1)).T)[0]
        costs, misses = (
            values.reshape(len(values), count, -1).transpose(2, 0, 1)
            for values in (decision_costs(lanes, ledger), _misses(lanes, ledger))
        )
        served = np.char.endswith(segment, SERVICE)
        # All items first, as a class alone is often too small to tell settings apart.
        choices[""] = winner(costs[..., ~served], 0, 0.9)
        choices[SERVICE] = _meeting_targets(costs[..., served], misses[..., served], 0)
        for name in map(str, np.unique(segment)):
            rows = segment == name
            if name.endswith(SERVICE):
                choices[name] = _for_class(costs[..., rows], misses[..., rows], choices[SERVICE])
            else:
                choices[name] = winner(costs[..., rows], choices[""])
        return cls(policy, choices)

    def parameters(self, segment: Array) -> Floats:
        names, which = np.unique(segment, return_inverse=True)
        chosen = [self.choices.get(name, self.choices[SERVICE * name.endswith(SERVICE)]) for name in names]
        return np.asarray(np.array(self.policy.parameter_grid)[np.array(chosen, int)[which]].T)


def _misses(scenario: Scenario, ledger: Floats) -> Floats:
    """Units short beyond what the service level allows."""
    allowed = (1 - np.nan_to_num(scenario.items["service_level"])) * scenario.demand
    return np.asarray((ledger[SHORT] - allowed) * scenario.scored)


def _for_class(costs: Floats, misses: Floats, shared: int) -> int:
    """A service class's own setting. It does not pay for other classes' misses where that would not help its own."""
    content = misses[0].sum() <= max(misses[shared].sum(), 0) and costs[0].sum() <= costs[shared].sum()
    holder = 0 if content else shared
    return _meeting_targets(costs, misses, holder) if costs.shape[-1] >= FEWEST else holder


def _meeting_targets(costs: Floats, misses: Floats, holder: int) -> int:
    """The holder, unless it clearly misses the fill rates, or another setting clearly meets them for less."""
    totals = misses.sum((1, 2))
    doubt = np.array([margin_of_error(each, 0.8) for each in misses])
    if totals[holder] > doubt[holder]:
        if totals.min() <= 0:
            return int(np.argmin(np.where(totals <= 0, costs.sum((1, 2)), np.inf)))
        # Where even the most stock mends under half of the miss, a few lumps caused it, and would cost years of cover.
        return int(np.argmin(totals)) if totals.min() < totals[holder] / 2 else holder
    leaner = np.flatnonzero((totals + 2 * doubt < 0) & (totals > totals[holder]))
    return int(leaner[np.argmin(costs[leaner].sum((1, 2)))]) if len(leaner) else holder


@dataclass(frozen=True)
class Trial:
    """One policy's run through the select and report windows. Arrays of two axes are (period, item)."""

    costs: Floats
    misses: Floats
    applied: Flags
    kpis: dict[str, Floats]
    """Of the report window."""
    curve: Floats | None

    @classmethod
    def run(cls, policy: Policy, past: Scenario, test: Scenario, split: BacktestSplit, seed: int) -> Self:
        segment = segments_of(split.classes, test.items)
        policy.learn(test.decision_context(), split.panel.demand[:, : split.select], seed)
        ledger, applied = policy.simulate(test, Tuned.fit(policy, past, segment).parameters(segment))
        figures = kpis(test, ledger, split.reporting)
        return cls(decision_costs(test, ledger), _misses(test, ledger), applied, figures, policy.curve)


def choose(
    trials: Mapping[str, Trial], default: str, segment: Array, eligible: Flags, window: slice
) -> dict[str, str]:
    """The cheapest policy by segment. Where there are service levels, it must serve as well as the default."""
    champions = {}
    for name in map(str, np.unique(segment)):
        rows = (segment == name) & eligible
        bar = max(trials[default].misses[window, rows].sum(), 0) if name.endswith(SERVICE) else np.inf
        able = [
            policy
            for policy, trial in trials.items()
            if policy == default
            or (2 * trial.applied[rows].sum() > rows.sum() and trial.misses[window, rows].sum() <= bar)
        ]
        costs = np.stack([trials[policy].costs[window, rows] for policy in able])
        champions[name] = able[winner(costs, able.index(default))]
    return champions


def worse_than(
    incumbent: Trial, trials: Mapping[str, Trial], chosen: Array, segment: Array, window: slice
) -> list[str]:
    """The segments in which the `chosen` policies cost more than the firm's own rule, on the items that have one.

    That is judged on all of the trials. If they lost in the report `window` as a whole, any loss there counts too.
    """
    loss = (_costs_of(trials, chosen) - incumbent.costs) * incumbent.applied
    windows = [loss, loss[window]] if loss[window].sum() > 0 else [loss]
    return [
        str(name)
        for name in np.unique(segment)
        if any(each[:, segment == name].sum() > 0 for each in windows)
    ]


def _costs_of(trials: Mapping[str, Trial], chosen: Array) -> Floats:
    """(period, item): each item's costs under the policy that `chosen` names."""
    return np.asarray(sum(trials[name].costs * (chosen == name) for name in np.unique(chosen)))


def savings(
    trials: Mapping[str, Trial], chosen: Array, items: Items, eligible: Flags, window: slice
) -> list[dict[str, object]]:
    """What the chosen policies saved in the report window, for each kind of baseline and of cost.

    `chosen` names each item's policy.
    """
    names = [name for name in BASELINES if name in trials]
    against = np.select([trials[name].applied for name in names], names, "")
    priced, costed = np.isnan(items["service_level"]), items["holding"] > 0
    bases = {
        "profit": priced,
        "cost at the same fill rate": ~priced & costed,
        "stock at the same fill rate": ~priced & ~costed,
    }
    found: list[dict[str, object]] = []
    for baseline in names:
        for basis, kind in bases.items():
            rows = (against == baseline) & kind & eligible & (trials[baseline].kpis["periods"] > 0)
            if not rows.any():
                continue
            before = trials[baseline].costs[window, rows]
            after = _costs_of(trials, chosen)[window, rows]
            saved, doubt = float(np.sum(before - after)), margin_of_error(before - after, 0.975)
            row = {"baseline": baseline, "basis": basis, "items": int(rows.sum()), "saving": saved}
            row |= {"low": saved - doubt, "high": saved + doubt, "baseline_cost": float(before.sum())}
            for figure in ("short", "average_inventory"):
                plan = sum(
                    trials[name].kpis[figure][rows & (chosen == name)].sum() for name in np.unique(chosen)
                )
                row |= {
                    f"baseline_{figure}": float(trials[baseline].kpis[figure][rows].sum()),
                    f"plan_{figure}": float(plan),
                }
            found.append(row | {"demand": float(trials[baseline].kpis["demand"][rows].sum())})
    return found
