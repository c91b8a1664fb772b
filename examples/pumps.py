"""A pump maker's three items: classes, eight forecasters, then four policies by month and week, with and without decay.

The costs are a real firm's. The demand and the firm's own orders are generated.

python examples/pumps.py [pumps.png]
"""

import sys
from itertools import product

import matplotlib.pyplot as plt
import numpy as np
import polars as pl

import restock
from restock.gym import make_items
from restock.models import forecasters, policies
from restock.models.demand import classes
from restock.models.demand.forecast import forecast
from restock.models.demand.panel import Panel
from restock.models.inventory.scenario import Scenario
from restock.models.numerics.arrays import sum_by
from restock.models.numerics.periods import Period
from restock.models.tournament.forecasting import Backtest
from restock.models.tournament.policies import Trial
from restock.models.tournament.split import BacktestSplit, Reach

NAMES, MEANS, CVS = ["A", "B", "C"], np.array([[60], [12], [2000]]), np.array([[0.37], [0.45], [0.65]])
HOLDING, COST, PRICE = np.array([119, 3443, 0.315]), np.array([1193, 8010, 3.15]), [10896, 34443, 31]
MODELS = ["ses", "arima", "svr", "random_forest", "ann", "lstm", "wavelet_ann", "wavelet_lstm"]
POLICIES = ["actual", "eoq", "q_learning", "dqn"]
# Each is a Monday and the first of a month, so that weeks and months are scored on the same days.
EDGES = np.array(["2020-06-01", "2022-08-01", "2023-05-01", "2024-01-01", "2024-04-01"], "datetime64[D]")

random, month, days = np.random.default_rng(0), Period("month"), np.arange(EDGES[0], EDGES[-1])
months = month.index(days) - month.index(days[0])
monthly = random.gamma(1 / CVS**2, MEANS * CVS**2, (3, months[-1] + 1))
daily = random.poisson(monthly[:, months] / 30.4)
# The firm buys every third month: what it sold in the three before, and a twentieth more.
bought = np.zeros(daily.shape)
starts = np.flatnonzero(np.diff(months, prepend=-1))[::3]
bought[:, starts] = np.rint(1.05 * np.column_stack([3 * MEANS, np.add.reduceat(daily, starts, 1)[:, :-1]]))


def totals(values, period: Period):
    return sum_by(period.index(days) - period.index(days[0]), values.T.astype(float)).T


def compare(period: Period, decay: float) -> dict[str, float]:
    """Profit from the third edge on, with everything fitted and tuned before it."""
    panel = Panel.of(totals(daily, period), period, int(period.index(days[0])))
    tune, select = period.index(EDGES[1:3]) - panel.first
    costs = {
        "holding": HOLDING * period.days / month.days,
        "unit_cost": COST,
        "price": PRICE,
        "order_cost": 500,
    }
    items = make_items(3, lead=14 / period.days, decay=decay * period.days / 365, **costs)
    split = BacktestSplit(panel, np.array(NAMES), Reach(3, 3), 12, tune, select, select)
    origins = np.arange(tune, panel.periods)
    model = forecasters.create("ses")
    model.fit(panel.until(tune), 12, 0)
    backtest = Backtest.of({"ses": forecast(model, panel, origins, 12)}, split)
    past = Scenario.from_history(panel, items, backtest.distributions(split, tune, select), tune)
    test = Scenario.from_history(
        panel, items, backtest.distributions(split, select, panel.periods), select, totals(bought, period)
    )
    test.scored[: period.index(EDGES[2] + 31) - period.index(EDGES[2])] = False  # a month to settle
    trials = {name: Trial.run(policies.create(name), past, test, split, 0) for name in POLICIES}
    return {
        name: trial.kpis["profit"].sum() / trial.kpis["periods"][0] * 365 / period.days
        for name, trial in trials.items()
    }


panel = Panel.of(totals(daily, month), month)
cv = classes.variation(panel)
for row in zip(
    NAMES,
    cv,
    classes.variability(cv, (0.4, 0.55)),
    classes.speed(panel.actual.mean(1)),
    classes.thirds(COST, ("low", "medium", "high")),
    strict=True,
):
    print("{}: CV {:.2f}, {} variability, {} speed, {} cost".format(*row))

demand = pl.concat(
    pl.DataFrame({"date": days, "item": name, "quantity": units})
    for name, units in zip(NAMES, daily, strict=True)
)
made = restock.backtest(demand, MODELS, horizon=9, period="month", folds=1)
errors = made.group_by("contestant", "item", maintain_order=True).agg(
    rmse=((pl.col("mean") - pl.col("actual")) ** 2).mean().sqrt()
)
errors = errors.pivot("item", index="contestant")
print("RMSE on the last nine months", errors)

cases = {
    f"by {name}, {decay:.0%} decay": compare(Period(name), decay)
    for name, decay in product(("month", "week"), (0, 0.3))
}
print(
    "Profit a year",
    pl.DataFrame(
        [{"case": case} | {n: round(p) for n, p in profits.items()} for case, profits in cases.items()]
    ),
)

figure, (history, accuracy, profit) = plt.subplots(1, 3, figsize=(16, 4.5), layout="constrained")
for k, (name, style) in enumerate(zip(NAMES, ("o-", "s--", "^:"), strict=True)):
    history.plot(panel.actual[k] / MEANS[k], style, ms=3, label=name)
    accuracy.plot(errors[name] / errors[name][0], MODELS, style[0], label=name)
for k, name in enumerate(POLICIES):
    profit.barh(
        np.arange(len(cases)) + 0.2 * k - 0.3, [each[name] / 1e6 for each in cases.values()], 0.2, label=name
    )
history.set(title="Monthly demand over its mean", xlabel="month")
accuracy.set(title="RMSE over that of ses")
profit.set(title="Profit a year, millions", yticks=range(len(cases)), yticklabels=list(cases))
for axes in (history, accuracy, profit):
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.12), ncols=4)
figure.savefig(sys.argv[1] if sys.argv[1:] else "pumps.png")
