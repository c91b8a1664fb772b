"""How much stock each fill rate takes, from replaying the report window's real demand."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from restock.assets.common.step import step
from restock.assets.forecasting.backtests import Champions
from restock.assets.policy.trials import Scenarios
from restock.models.inventory.kpis import kpis
from restock.models.numerics.arrays import Flags, Floats, find, ratio
from restock.models.policies import BASELINES
from restock.models.policies.base import MinMax
from restock.models.tournament.policies import Trial, segments_of
from restock.models.tournament.split import BacktestSplit

CAUTION = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 100.0)
"""Multiples of the cost of running short."""


def _measured(scenarios: Scenarios) -> tuple[Floats, bool]:
    """What a unit of each series counts as: its cost, or 1 if no series has one."""
    cost = scenarios.test.items["unit_cost"]
    return (np.nan_to_num(cost), True) if (cost > 0).any() else (np.ones(len(cost)), False)


def _point(figures: Mapping[str, Floats], each: Floats) -> dict[str, float]:
    counted: Flags = each > 0
    fill_rate = 1 - ratio(figures["short"][counted].sum(), figures["demand"][counted].sum())
    return {"stock": float(np.nansum(figures["average_inventory"] * each)), "fill_rate": float(fill_rate)}


@step()
def tradeoff_curve(scenarios: Scenarios, split: BacktestSplit) -> list[dict[str, float]]:
    """Stock and fill rate under min/max from the champions' forecasts, at several degrees of caution."""
    test, each = scenarios.test, _measured(scenarios)[0]
    ledgers = (MinMax().simulate(test, np.full((1, len(each)), caution))[0] for caution in CAUTION)
    return [_point(kpis(test, ledger, split.reporting), each) for ledger in ledgers]


@step(publish=True)
def tradeoff(
    tradeoff_curve: list[dict[str, float]],
    trials: Mapping[str, Trial],
    policy_champions: Champions,
    scenarios: Scenarios,
    split: BacktestSplit,
    item_terms: pl.DataFrame,
    cover: pl.DataFrame,
) -> pl.DataFrame:
    """Average stock against fill rate in the report window: the curve, the plan, the baseline, and today's stock."""
    each, money = _measured(scenarios)

    def mixed(names: list[str], applies: list[Flags]) -> dict[str, float]:
        figures = ("short", "demand", "average_inventory")
        return _point(
            {f: np.select(applies, [trials[name].kpis[f] for name in names]) for f in figures}, each
        )

    places = policy_champions.places(segments_of(split.classes, scenarios.test.items))
    baselines = [name for name in BASELINES if trials[name].applied.any()]
    rows = [{"point": "curve", **point} for point in tradeoff_curve]
    rows.append(
        {
            "point": "plan",
            **mixed(policy_champions.names, [places == k for k in range(len(policy_champions.names))]),
        }
    )
    if baselines:
        applied = [trials[name].applied for name in baselines]
        usual = baselines[np.bincount(np.argmax(applied, 0)).argmax()]
        rows.append({"point": usual, **mixed(baselines, applied)})
    counted = cover["counted"].gather(find(item_terms["series_id"].to_numpy(), split.panel.ids))
    if counted.is_not_null().any():
        rows.append({"point": "today", "stock": float(counted.fill_null(0).clip(0).to_numpy() @ each)})
    return pl.DataFrame(rows).fill_nan(None).with_columns(measure=pl.lit("value" if money else "units"))
