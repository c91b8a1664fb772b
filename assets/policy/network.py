"""The contest of the network policies, on a sample of items with all their locations."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from restock.assets.common.keys import KEY, hashes
from restock.assets.common.shards import Catalogue
from restock.assets.common.step import step
from restock.assets.core.flows import last_year, stated_usage
from restock.assets.core.records import items_of
from restock.assets.core.routes import tree_of
from restock.assets.policy.supply_settings import Supply
from restock.models.demand.panel import Panel
from restock.models.forecasters import create, module_of
from restock.models.inventory.items import Items, protection_interval
from restock.models.network.contest import POLICIES, Field, NetworkChampions
from restock.models.network.policies import served
from restock.models.network.simulation import COST, SHORTAGE, STOCK, UNMET
from restock.models.network.tree import Tree
from restock.models.numerics.arrays import find
from restock.models.planning.cycles import in_whole_periods
from restock.models.planning.links import Links
from restock.models.tournament.forecasting import Backtest
from restock.models.tournament.split import BacktestSplit, Reach

FORECASTERS = ("ets", "ses")
"""The policies all follow the first of these that the settings allow, which is quick, or else the last."""
FEWEST_ITEMS = 5
SCORES: dict[str, Any] = (
    dict.fromkeys(("policy", *KEY, "source"), pl.String)
    | dict.fromkeys(("chosen", "priced"), pl.Boolean)
    | dict.fromkeys(("cost", "shortage_cost", "demand", "short", "average_inventory"), pl.Float64)
    | dict.fromkeys(("first_date", "last_date"), pl.Date)
)


@dataclass(frozen=True)
class Sample:
    keys: dict[str, list[str | None]]
    tree: Tree
    items: Items
    panel: Panel
    includes_usage: list[float]

    def field(self, forecaster: str, seed: int) -> Field:
        tree, panel, fed = self.tree, self.panel, self.tree.shape.children
        links = Links(fed, tree.source[fed], np.ones((len(fed), 1)))
        spans = np.ceil(links.longest(protection_interval(self.items)))[tree.source < 0]
        reach = Reach(int(np.median(spans)), int(spans.max()))
        split = BacktestSplit.of(panel, reach, reach.horizon(panel.period, None), len(panel))
        _, share, _ = links.usage(last_year(panel, split.tune), np.array(self.includes_usage), tree.supplies)
        share = share[:, None]
        actual, demand = (np.rint(each * share) for each in (panel.actual, panel.demand))
        own = {
            name: np.where(share < 1, values, getattr(panel, name)).astype(np.float32)
            for name, values in {"actual": actual, "demand": demand}.items()
        }
        split = replace(split, panel=replace(panel, **own))
        backtest = Backtest.run(forecaster, create(forecaster), split, seed)
        return Field.of(tree, self.items, split, backtest.distributions(split, split.tune, split.end))


@step()
def network_sample(
    history: Catalogue, panel: Catalogue, item_terms: pl.DataFrame, sale_prices: pl.DataFrame, supply: Supply
) -> Sample | None:
    """Some items that had begun to sell by the cut-off, at every location that sold or supplied them."""
    lanes, tree = tree_of(item_terms)
    sold = np.isin(panel.ids[lanes], history.ids)
    terms = item_terms.with_row_index("row")[lanes].filter(tree.total(1.0 * sold) > 0)
    terms = terms[tree_of(terms)[0]]
    if not terms.height:
        return None
    # Hashes are a random order, which moves little when the catalogue does.
    sizes = (
        terms.group_by("item").len().with_columns(pl.col("item").map_batches(hashes, pl.Int64).alias("hash"))
    )
    fits = (pl.col("len").cum_sum() <= supply.network_series) | (pl.int_range(pl.len()) < FEWEST_ITEMS)
    terms = terms.filter(pl.col("item").is_in(sizes.sort("hash").filter(fits)["item"].implode()))
    past = panel.take(terms["row"].to_numpy()).until(history.periods)
    # The history lacks the sources that never sold, but unlike the panel it holds no later returns.
    rows = find(history.ids, past.ids)
    booked = history.take(rows[rows >= 0])
    for name in ("actual", "demand", "marks"):
        getattr(past, name)[rows >= 0] = getattr(booked, name)
    items = items_of(past, item_terms, sale_prices)
    items["least_lead"][terms["supplies"].to_numpy()] = 1
    keys = terms.select(*KEY, "source").to_dict(as_series=False)
    return Sample(keys, tree_of(terms)[1], in_whole_periods(items), past, stated_usage(terms).tolist())


@step(
    {
        "network_scores": "Each network policy's cost and service at each location, on periods that none saw",
        "network_champions": "The network policies that won the select window, trained up to the cut-off",
    },
    publish=("network_scores",),
    code=tuple(map(module_of, FORECASTERS)),
)
def network_contest(
    network_sample: Sample | None, supply: Supply, models: tuple[str, ...], seed: int
) -> dict[str, object]:
    policies = {name: make() for name, make in POLICIES.items() if name in set[str](supply.network_policies)}
    if not network_sample:
        # With no past to learn from, the agents would keep no safety stock.
        name = next((name for name in policies if name != "multi_agent"), "echelon_base_stock")
        return {
            "network_scores": pl.DataFrame(schema=SCORES),
            "network_champions": NetworkChampions([name, name], {name: POLICIES[name]()}),
        }
    field = network_sample.field(
        next((name for name in FORECASTERS if name in models), FORECASTERS[-1]), seed
    )
    drafts = {name: field.whole.drafts(policy) for name, policy in policies.items()}
    results = {name: field.trial(policy, drafts[name], seed) for name, policy in policies.items()}
    names = field.champions(results)
    for name in set(names):
        policies[name].fit(field.whole, drafts[name], seed)
    split, test, tree = field.split, field.test.scenario, field.test.tree
    service, window = served(tree, test.items), split.reporting
    edges = split.panel.period.start(split.panel.first + np.array([split.report, split.end]))
    keys = pl.DataFrame(network_sample.keys, dict.fromkeys(network_sample.keys, pl.String)).with_columns(
        priced=~service,
        first_date=edges[0],
        last_date=edges[1] - 1,
        demand=(test.demand * test.scored)[window].sum(0),
    )
    scores = [
        keys.with_columns(
            policy=pl.lit(name),
            chosen=np.array(names)[1 * service] == name,
            cost=each[COST, window].sum(0),
            shortage_cost=each[SHORTAGE, window].sum(0),
            short=each[UNMET, window].sum(0),
            average_inventory=each[STOCK, window].mean(0),
        )
        for name, each in results.items()
    ]
    return {
        "network_scores": pl.concat(scores).select(*SCORES),
        "network_champions": NetworkChampions(names, {name: policies[name] for name in sorted(set(names))}),
    }
