"""Tabular Q-learning on one M5 item, against three rules, scored on the last fifth of its days.

python examples/q_learning.py m5_full_history.zip [q_learning.png]
"""

import sys
import zipfile
from itertools import product

import matplotlib.pyplot as plt
import numpy as np
import polars as pl

from restock.gym import make_items
from restock.models.demand.distribution import DemandDistribution
from restock.models.inventory.kpis import kpis
from restock.models.inventory.scenario import Scenario
from restock.models.inventory.simulator import State, round_orders
from restock.models.policies.q_learning import Schedule, Tables, train

ITEM, BINS = {"item_id": "FOODS_3_723", "store_id": "TX_3"}, 30

with zipfile.ZipFile(sys.argv[1]) as files:
    sales, calendar, prices = (
        pl.read_csv(files.read(f"{name}.csv"), infer_schema_length=3000, try_parse_dates=True)
        for name in ("sales_train_evaluation", "calendar", "sell_prices")
    )
days = (
    calendar.join(sales.filter(**ITEM).select("^d_.*$").unpivot(variable_name="d"), on="d")
    .join(prices.filter(**ITEM), on="wm_yr_wk")
    .sort("date")
    .with_columns(event=pl.col("event_name_1").is_not_null(), weekend=pl.col("date").dt.weekday() > 5)
)
uplift = (1 + 0.2 * pl.col("weekend")) * (1 + 0.5 * pl.col("event"))
days = days.with_columns(demand=(pl.col("value").rolling_mean(7, min_samples=1) * uplift).round())
days = days.with_columns(recent=pl.col("demand").rolling_mean(7, min_samples=1).shift(fill_value=0))
demand, price, recent = (days[name].to_numpy() for name in ("demand", "sell_price", "recent"))
split = len(demand) * 4 // 5
usual, capacity = price[:split].mean(), 3 * demand[:split].max()
item = make_items(
    holding=0.2, shortage=0.2 * usual, unit_cost=0.1 * usual, price=usual, order_cost=1, capacity=capacity
)

expected = (recent / recent[:split].max() * BINS).astype(int).clip(max=BINS - 1)
sizes = np.arange(0.0, 201, 5)[None]
tables = Tables(
    np.empty((1, BINS, BINS, sizes.size), "f4"),
    np.zeros(1),
    np.array([capacity / BINS]),
    np.array([BINS]),
    sizes,
)
past = [values[None, :split] for values in (demand, expected, price + 0.1 * usual)]


def score(rule, first: int, end: int) -> dict[str, float]:
    """`rule(day, stock)` gives the units wanted."""
    units, flat = demand[first:end, None], [DemandDistribution.steady(1, 1)] * (end - first)
    scenario = Scenario(
        first, item, State.of(item, 50), units, units >= 0, flat, 0 * units, price[first:end, None]
    )
    ledger = scenario.replay(
        lambda now: round_orders(item, now.state, np.atleast_1d(rule(now.period, now.position)))
    )
    return {name: values.item() for name, values in kpis(scenario, ledger).items()}


def learned(day, stock):
    # On a day unlike any in training, it orders up to the recent mean.
    wanted = tables.greedy(np.zeros(1, int), expected[[day]], stock)
    return np.where(np.isnan(wanted), recent[day] - stock, wanted)


LOTS = (10, 15, 20, 30, 40, 50, 75)
RULES = {  # each with its settings as given, and those that tuning tries
    "fixed order": (lambda every, lot: lambda day, stock: lot * (day % every == 0), (7, 50), (1, 2, 3, 7)),
    "reorder point": (
        lambda r, lot: lambda day, stock: lot * (stock < r),
        (2 * demand[:split].mean(), 50),
        range(5, 60, 5),
    ),
    "dynamic reorder point": (
        lambda k, lot: lambda day, stock: lot * (stock < k * recent[day]),
        (2, 50),
        np.arange(0.6, 2.1, 0.2),
    ),
}


def trained(schedule: Schedule, first: int, end: int) -> dict[str, float]:
    return {"paid": train(item, *past, tables, schedule, seed=0)[0]} | score(learned, first, end)


SCHEDULES = [
    Schedule(3000, 365),
    *(Schedule(30_000, 365, discount, 0.001, 1.0) for discount in (0.5, 0.8, 0.95)),
]
longer = max(SCHEDULES, key=lambda schedule: trained(schedule, 0, split)["profit"])
results = {
    f"Q-learning, {how}": trained(schedule, split, len(demand))
    for how, schedule in (("tuned", longer), ("as given", SCHEDULES[0]))
}
for name, (make, given, tried) in RULES.items():
    best = max(product(tried, LOTS), key=lambda setting: score(make(*setting), 0, split)["profit"])
    results |= {
        f"{name}, {how}": score(make(*each), split, len(demand))
        for how, each in (("as given", given), ("tuned", best))
    }
for name, result in results.items():
    print(
        f"{name:32} profit {result['profit']:9,.0f}   fill rate {result['fill_rate']:6.1%}   orders {result['orders']}"
    )

figure, ((history, rewards), (heat, bars)) = plt.subplots(2, 2, figsize=(13, 8), layout="constrained")
history.plot(days["date"], demand, lw=0.6, label="demand")
history.plot(days.filter("event")["date"], days.filter("event")["demand"], "k.", ms=3, label="event")
history.axvline(days["date"][split], color="grey", ls="--", label="scored from here")
history.legend(loc="upper center", bbox_to_anchor=(0.5, -0.07), ncols=3)
history.set(title="Demand, events and price", ylabel="units a day", ylim=(0, 1.3 * demand.max()))
history.twinx().plot(days["date"], price, "C1")[0].axes.set(ylabel="price", ylim=(-3, 1.7), yticks=(1, 1.5))
rewards.plot(-results["Q-learning, as given"]["paid"], lw=0.4)
rewards.set(title="Reward per episode, as given", xlabel="episode", ylabel="minus the profit given up")
best = np.fmax.reduce(tables.values[0], -1)
figure.colorbar(
    heat.imshow(best, origin="lower", aspect="auto", extent=(0, capacity, 0, recent[:split].max()))
)
heat.set(
    title="Q-table, as given: value of the best order",
    xlabel="units on hand",
    ylabel="mean demand of the last 7 days",
)
bars.barh(list(results), [result["profit"] for result in results.values()])
bars.set(title="Profit on the later days")
figure.savefig(sys.argv[2] if sys.argv[2:] else "q_learning.png")
