"""What the columns of the main tables mean, and the columns that they come from."""

from typing import NamedTuple

from restock.assets.common.keys import KEY
from restock.assets.ingest.as_of import AS_OF
from restock.assets.ingest.schema.schemas import TABLES


class About(NamedTuple):
    description: str
    sources: tuple[tuple[str, str], ...] = ()


def _from(description: str, *sources: str) -> About:
    return About(description, tuple((name.partition(".")[0], name.partition(".")[2]) for name in sources))


def _copied(table: str, /, **descriptions: str) -> dict[str, About]:
    keys = {name: TABLES["demand"].fields[name].description for name in KEY}
    return {name: _from(text, f"{table}.{name}") for name, text in (keys | descriptions).items()}


def _plain(**descriptions: str) -> dict[str, About]:
    return {name: About(text) for name, text in descriptions.items()}


POLICY, OVERRIDE = "The policy that decided", "The kinds of override that bear on it"
DECLARED = {
    "forecasts": _copied("series")
    | _plain(
        date="The period's first day",
        model="The model, fallback or override that made it",
        mean="Expected demand, with overrides",
        model_mean="Expected demand, without overrides",
        **{
            f"q{level:02}": f"Demand stays within this with a chance of {level}%"
            for level in (5, 25, 50, 75, 95)
        },
    ),
    "orders": _copied(
        "decisions",
        supplier="Whom to order from",
        order_date="The day to send it",
        due_date="The day it should arrive",
        quantity="Units, in whole packs",
        policy=POLICY,
        reason="Why, in words",
        hold_reason="The guess that keeps it off the supplier's sheet, and what settles it",
        covers_until="The last day that it has to last",
        override=OVERRIDE,
    )
    | {
        "description": _from("The item's name", "plan_terms.description"),
        "unit_cost": _from("Purchase cost per unit", "plan_terms.unit_cost"),
        "value": _from("Quantity times unit cost", "decisions.quantity", "plan_terms.unit_cost"),
    },
    "reorder_levels": _copied(
        "decisions",
        reorder_point="Order when stock on hand plus on order is below this",
        order_up_to="The level to order up to",
        policy=POLICY,
        override=OVERRIDE,
    ),
    "projection": _copied("decisions")
    | _plain(
        date="The period's first day",
        expected_stock="Mean closing stock",
        stockout_probability="The chance that some demand is not met in the period",
    ),
    "timeline": _plain(
        plan_date="The day that the plan is for: today, unless the data is old",
        observed_until="The first day whose demand is not known",
        stale="Whether the sales and the stock count are too old to plan for today",
    ),
    "exceptions": _plain(
        kind="What needs attention", money_at_risk="What it may cost", message="What to do, in words"
    ),
    "live_accuracy": _plain(
        ahead="1 for the forecast that stood when the period began",
        wape="Absolute error as a share of demand",
        bias="Forecast over demand, less 1",
        coverage="The share of series within their 90% range",
    ),
}


def columns_of(asset: str) -> dict[str, About]:
    if asset in TABLES:
        return _plain(**{column.name: column.description for column in TABLES[asset].columns})
    if table := next((table for table, known in AS_OF.items() if known == asset), None):
        return _copied(table, **{name: about.description for name, about in columns_of(table).items()})
    return _plain(**{name: about.description for name, about in _copied("").items()}) | DECLARED.get(
        asset, {}
    )
