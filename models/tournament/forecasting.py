"""The forecasters' contest: rolling-origin backtests, their scores, and a champion for each class."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from restock.models.demand.distribution import DemandDistribution
from restock.models.demand.forecast import Forecast, blend, blend_weights, forecast, outcomes
from restock.models.demand.panel import Panel
from restock.models.demand.revision import revised
from restock.models.demand.uncertainty import Uncertainty
from restock.models.forecasters import Forecaster
from restock.models.inventory.items import Items, protection_interval
from restock.models.inventory.kpis import decision_costs, kpis
from restock.models.inventory.scenario import Scenario
from restock.models.numerics.arrays import Array, Flags, Floats, mean_observed, ratio
from restock.models.numerics.probability import CHANCES
from restock.models.policies.lookahead import Lookahead
from restock.models.tournament.accuracy import LEVELS, coverage, naive_scale, pinball, point_scores
from restock.models.tournament.evidence import winner
from restock.models.tournament.split import BacktestSplit


@dataclass(frozen=True)
class Recipe:
    """How to forecast with a contestant: the models to blend, and the spread around the result."""

    weights: dict[str, float]
    uncertainty: Uncertainty


@dataclass(frozen=True)
class Backtest:
    forecast: Forecast
    uncertainty: Uncertainty
    """From the tune window alone, for scoring."""
    recipe: Recipe
    """From all the windows, for use."""

    @classmethod
    def run(cls, name: str, model: Forecaster, split: BacktestSplit, seed: int) -> Self:
        horizon = split.horizon + split.stride - 1
        model.fit(split.panel.until(split.tune), horizon, seed)
        return cls.of({name: forecast(model, split.panel, split.origins, horizon)}, split)

    @classmethod
    def of(cls, members: Mapping[str, Forecast], split: BacktestSplit) -> Self:
        def calibrate(end: int) -> tuple[Forecast, Recipe]:
            weights = (
                blend_weights(members, split.panel, end) if len(members) > 1 else dict.fromkeys(members, 1.0)
            )
            mixed = blend(members, weights)
            return mixed, Recipe(
                weights, Uncertainty.calibrate(mixed, split.panel, end, 2 * split.reach.typical)
            )

        scored, early = calibrate(split.select)
        return cls(scored, early.uncertainty, calibrate(split.end)[1])

    def distributions(self, split: BacktestSplit, first: int, end: int) -> list[DemandDistribution]:
        return self.uncertainty.distributions(self.forecast, split.panel, np.arange(first, end))


@dataclass(frozen=True)
class BacktestScores:
    """One forecaster's record on every series of the contest."""

    mean: Floats
    actual: Floats
    scale: Floats
    pinball: Floats
    coverage: Floats
    stock: dict[str, Floats]
    cost: Floats
    """(period, series) in the select window; the rest is from the report window."""
    error: Floats
    """(origin, series) in the select window."""

    @classmethod
    def of(cls, backtest: Backtest, split: BacktestSplit, items: Items) -> Self:
        panel, origins = split.panel, split.origins
        distributions = backtest.distributions(split, split.select, split.end)
        scenario = Scenario.from_history(panel, items, distributions, split.select)
        ledger = Lookahead().simulate(scenario)[0]
        late = origins >= split.report
        actual = outcomes(panel, origins[late], split.horizon, split.end)
        # The distribution is scored where orders use it: on demand summed over an order's protection interval.
        periods = np.ceil(protection_interval(items)).astype(int).clip(max=split.horizon)
        sums = np.take_along_axis(actual.cumsum(-1), periods[:, None, None] - 1, -1)[..., 0]
        losses, covered = np.empty((2, *sums.shape))
        for o, origin in enumerate(origins[late]):
            table = distributions[origin - split.select].quantiles_over(periods, CHANCES)
            losses[:, o] = pinball(table[:, (LEVELS * len(CHANCES)).astype(int)], sums[:, o])
            covered[:, o] = coverage(table, sums[:, o])
        return cls(
            backtest.forecast.mean[:, late, : split.horizon],
            actual,
            naive_scale(panel.actual[:, : split.report]),
            losses,
            covered,
            kpis(scenario, ledger, split.reporting)
            | {"cost": _money(scenario, ledger)[split.reporting].sum(0)},
            _money(scenario, ledger)[split.selecting],
            _scaled_errors(backtest.forecast, split),
        )

    def scores(self, rows: Flags) -> dict[str, float]:
        stock = {name: float(np.nansum(values[rows])) for name, values in self.stock.items()}
        return point_scores(self.mean[rows], self.actual[rows], self.scale[rows]) | {
            "pinball": float(mean_observed(self.pinball[rows].ravel())),
            "coverage": float(mean_observed(self.coverage[rows].ravel())),
            "fill_rate": float(1 - ratio(stock["short"], stock["demand"])),
            **{name: stock[name] for name in ("average_inventory", "holding_cost", "stockouts", "cost")},
        }


def _money(scenario: Scenario, ledger: Floats) -> Floats:
    return np.asarray(decision_costs(scenario, ledger) * np.isnan(scenario.items["service_level"]))


def _scaled_errors(made: Forecast, split: BacktestSplit) -> Floats:
    """Each series' RMSSE, plus an equal share of that of its class's total, which punishes a common bias."""
    panel, within = split.panel, (split.origins >= split.select) & (split.origins < split.report)
    error = made.mean[:, within] - outcomes(panel, split.origins[within], made.mean.shape[-1], split.report)
    past = panel.actual[:, : split.select]
    scaled = np.sqrt(np.nan_to_num(ratio(mean_observed(error**2), naive_scale(past)[:, None])))
    for name in np.unique(split.classes):
        rows = split.classes == name
        total = np.where(np.isnan(error[rows]).all(0), np.nan, np.nansum(error[rows], 0))
        scale = naive_scale(np.nansum(past[rows], 0, keepdims=True))
        scaled[rows] += np.sqrt(np.nan_to_num(ratio(mean_observed(total**2), scale)))
    return np.asarray(scaled.T)


def has_record(split: BacktestSplit, items: Items) -> Flags:
    """Series with three spans of lead time plus review behind them. The rest decide nothing."""
    return np.asarray(np.sum(~np.isnan(split.panel.actual), 1) >= 3 * protection_interval(items))


def choose(
    backtest_scores: Mapping[str, BacktestScores], default: str, split: BacktestSplit, items: Items
) -> dict[str, str]:
    """By simulated cost, or by scaled error in a class where most items have no costs."""
    names, champions = list(backtest_scores), {}
    for name in np.unique(split.classes):
        rows = (split.classes == name) & has_record(split, items)
        priced = rows & np.isnan(items["service_level"])
        by_money = 2 * priced.sum() >= rows.sum()
        losses = np.stack(
            [m.cost[:, priced] if by_money else m.error[:, rows] for m in backtest_scores.values()]
        )
        champions[str(name)] = names[winner(losses, names.index(default))]
    return champions


def by_series(parts: Sequence[tuple[Forecast, Uncertainty]], which: Array) -> tuple[Forecast, Uncertainty]:
    """One forecast in which series `i` follows `parts[which[i]]`."""
    mean, fallback = parts[0][0].mean.copy(), parts[0][0].fallback.copy()
    for k, (made, _) in enumerate(parts):
        mean[which == k], fallback[which == k] = made.mean[which == k], made.fallback[which == k]
    coefficients = np.stack([spread.coefficients for _, spread in parts], -1)[..., which, None]
    return Forecast(parts[0][0].origins, mean, fallback), Uncertainty(coefficients)


def look_ahead(
    panel: Panel, models: Mapping[str, Forecaster], recipes: Sequence[Recipe], which: Array, horizon: int
) -> tuple[Forecast, DemandDistribution]:
    """From the end of `panel`, with series `i` following `recipes[which[i]]`."""
    panel, now = revised(panel), np.array([panel.periods])
    members = {name: forecast(model, panel, now, horizon) for name, model in models.items()}
    made, spread = by_series([(blend(members, r.weights), r.uncertainty) for r in recipes], which)
    return made, spread.distributions(made, panel, now)[0]
