"""Money and service from a simulation's ledger, over the periods that are scored."""

import numpy as np

from restock.models.inventory.items import margin
from restock.models.inventory.scenario import Scenario
from restock.models.inventory.simulator import HELD, ORDERED, RECEIVED, SHORT, SOLD, SPOILED, WAITING, costs
from restock.models.numerics.arrays import Floats, ratio


def decision_costs(scenario: Scenario, ledger: Floats) -> Floats:
    """(period, item): what policies are compared on, and 0 where not scored.

    Where there is a service level, a unit short counts at the price that meets it, which compares
    policies as if at the same fill rate.
    """
    items = scenario.items
    underage = np.broadcast_to(scenario.underage.mean(0), scenario.demand.shape)
    if scenario.price is not None:
        by_period = items["shortage"] + np.where(items["backorders"], 0, margin(items, scenario.price))
        underage = np.where(np.isnan(items["service_level"]), by_period, underage)
    fields = {name: items[name] for name in ("carrying_cost", "spoil", "setup", "backorders")}
    return np.asarray(costs(fields | {"underage": underage}, ledger) * scenario.scored)


def money(scenario: Scenario, ledger: Floats) -> dict[str, Floats]:
    """Each line of the profit statement, by (period, item). Money that does not apply is 0."""
    items, ledger = scenario.items, ledger * scenario.scored
    price = np.nan_to_num(items["price"] if scenario.price is None else scenario.price)
    # Opening stock + receipts - closing stock is what was sold or spoiled.
    used = ledger[SOLD] * (price > 0) + ledger[SPOILED]
    paid = {
        "holding_cost": np.nan_to_num(items["holding"]) * ledger[HELD],
        "ordering_cost": items["order_cost"] * (ledger[ORDERED] > 0),
        "purchase_cost": np.nan_to_num(items["unit_cost"]) * used,
        "shortage_cost": items["shortage"] * np.where(items["backorders"], ledger[WAITING], ledger[SHORT]),
        "waste_cost": items["waste_cost"] * ledger[SPOILED],
    }
    revenue = price * ledger[SOLD]
    return paid | {"revenue": revenue, "profit": revenue - sum(paid.values())}


def kpis(scenario: Scenario, ledger: Floats, window: slice = slice(None)) -> dict[str, Floats]:
    """The KPI table's columns, by item."""
    scored = scenario.scored[window]
    units = ledger[:, window] * scored
    demand, short = (scenario.demand[window] * scored).sum(0), units[SHORT].sum(0)
    return {name: values[window].sum(0) for name, values in money(scenario, ledger).items()} | {
        "demand": demand,
        "procured": units[RECEIVED].sum(0),
        "orders": (units[ORDERED] > 0).sum(0),
        "short": short,
        "fill_rate": 1 - ratio(short, demand),
        "average_inventory": ratio(units[HELD].sum(0), scored.sum(0)),
        "stockouts": (units[SHORT] > 0).sum(0),
        "periods": scored.sum(0),
    }
