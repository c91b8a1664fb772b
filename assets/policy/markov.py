"""Exact figures for slow movers: each one's champion policy as a Markov reward process."""

from functools import partial

import numpy as np
import polars as pl

from restock.assets.common.keys import KEY
from restock.assets.common.shards import Catalogue
from restock.assets.common.step import step
from restock.assets.forecasting.backtests import Champions
from restock.assets.policy.trials import CODE, Scenarios
from restock.models.inventory.markov import Process
from restock.models.inventory.scenario import DecisionContext
from restock.models.inventory.simulator import HELD, SHORT, State
from restock.models.numerics.arrays import Floats, find, ratio
from restock.models.policies.mdp import small_spaces
from restock.models.tournament.policies import Tuned, segments_of
from restock.models.tournament.split import BacktestSplit

MOST_ITEMS, MOST_STATES, DISCOUNT = 200, 1000, 0.99
NAMES = {"item": pl.String, "location": pl.String}
COSTS = (
    NAMES
    | {"policy": pl.String}
    | dict.fromkeys(("cost", "least_cost", "fill_rate", "average_inventory"), pl.Float64)
)
STATES = NAMES | dict.fromkeys(("on_hand", "on_order", "order", "reward", "value", "probability"), pl.Float64)


def _orders(tuned: Tuned, now: DecisionContext, parameters: Floats, state: State) -> Floats:
    lanes = np.zeros(len(state.backlog), int)
    return tuned.policy.order(
        DecisionContext(0, now.items[lanes], state, now.distribution.take(lanes)), parameters[:, lanes]
    )[0]


@step(
    {
        "markov_costs": "For slow movers: the champion's exact cost per period, and the least possible",
        "markov_states": "Their stock states, each with its order, reward, value and long-run probability",
    },
    publish=True,
    code=CODE,
)
def markov(
    trained_policies: dict[str, Tuned],
    policy_champions: Champions,
    scenarios: Scenarios,
    split: BacktestSplit,
    history: Catalogue,
    history_keys: pl.DataFrame,
) -> dict[str, pl.DataFrame]:
    now = scenarios.whole.decision_context(len(scenarios.whole.demand) - 1).steady()
    segment, keys = segments_of(split.classes, now.items), history_keys[find(history.ids, split.panel.ids)]
    costs, states = [], [pl.DataFrame(schema=STATES)]
    for lane, (space, demand) in list(small_spaces(now, MOST_STATES).items())[:MOST_ITEMS]:
        name = policy_champions.names[policy_champions.places(segment[[lane]])[0]]
        tuned = trained_policies[name]
        process = Process.of(
            space,
            demand,
            partial(_orders, tuned, now.take(np.array([lane])), tuned.parameters(segment[[lane]])),
        )
        share, state = process.stationary(), space.state(process.states)
        fill = float(1 - ratio(share @ process.ledger[:, SHORT], demand @ np.arange(len(demand))))
        least = Process.of(space, demand).optimal().average_cost()
        costs.append(
            (*keys.row(lane), name, -share @ process.rewards, least, fill, share @ process.ledger[:, HELD])
        )
        columns = (
            state.on_hand,
            state.pipeline.sum(1),
            process.orders,
            process.rewards,
            process.value(DISCOUNT),
            share,
        )
        figures = pl.DataFrame(dict(zip(list(STATES)[len(KEY) :], columns, strict=True)))
        states.append(
            keys[lane].join(figures.filter(pl.col("probability") > 1e-9), how="cross", maintain_order="right")
        )
    return {"markov_costs": pl.DataFrame(costs, COSTS, orient="row"), "markov_states": pl.concat(states)}
