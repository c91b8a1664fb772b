"""What must hold before a plan is published."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from restock.assets.common import issued
from restock.assets.core.routes import to_buy
from restock.assets.ingest.schema.schemas import TABLES
from restock.pipelines.cache.builder import Builder
from restock.pipelines.cache.graph import MAKER

USUAL_DAYS, FEWEST_PLANS = 91, 3
"""The usual order value is judged from the plans of this many days, reaching further for this many with orders."""
RERUN_MARGIN = 1.25
"""A plan may exceed by this factor one that was issued for the same date, and so accepted."""


class Terms(NamedTuple):
    scheduled: bool = False
    accept: bool = False
    checks_only: bool = False


@dataclass(frozen=True)
class CheckResult:
    fault: str | None = None
    stops: bool = False
    figures: dict[str, Any] = field(default_factory=dict)


class Check(NamedTuple):
    asset: str
    name: str
    description: str
    judge: Callable[[Builder, Terms], CheckResult]


def _matches_schema(name: str, builder: Builder, terms: Terms) -> CheckResult:
    def count() -> dict[str, int]:
        from restock.assets.ingest.quality.checks import violations

        return violations(name, builder.path(name))

    broken = builder.memo(f"matches_schema_{name}", (name,), ("restock.assets.ingest.quality.checks",), count)
    rules = "; ".join(f"{rule} ({rows:,} rows)" for rule, rows in broken.items() if rows)
    return CheckResult(f"The {name} table breaks its rules: {rules}." if rules else None, bool(rules), broken)


def _fresh(builder: Builder, terms: Terms) -> CheckResult:
    plan_date = builder.load("timeline")["plan_date"].item()
    fault = f"The sales and stock are too old for a plan after {plan_date}. Put newer files in inputs/."
    stale = builder.load("stale_data")
    return CheckResult(fault if stale else None, stale and terms.scheduled, {"plan_date": str(plan_date)})


def _usual_value(builder: Builder, terms: Terms) -> CheckResult:
    lines, day = to_buy(builder.load("orders")), builder.load("timeline")["plan_date"].item()

    def worth(issues: list[issued.Issue]) -> float:
        return max((float(issue.about.get("order_value", 0)) for issue in issues), default=0)

    values: list[float] = []
    for issue in issued.before(builder.project, day):
        if (day - issue.plan_date).days > USUAL_DAYS and len(values) >= FEWEST_PLANS:
            break
        # A rerun after the orders were placed has none left, so every plan of a date counts.
        values += filter(None, [worth(issued.of_date(builder.project, issue.plan_date))])
    value, usual = float(lines["value"].sum()), max(values, default=0.0)
    figures = {"order_value": value, "largest_recent": usual, "plans_compared": len(values)}
    limit = max(
        builder.options["order_value_factor"] * usual,
        RERUN_MARGIN * worth(issued.of_date(builder.project, day)),
    )
    if len(values) < FEWEST_PLANS or value <= limit:
        return CheckResult(figures=figures)
    largest = (
        lines.drop_nulls("value").sort("value", descending=True).head(3).select("item", "quantity", "value")
    )
    named = (f"{units:,.10g} of {item} for {cost:,.2f}" for item, units, cost in largest.rows())
    fault = (
        f"The plan for {day} is worth {value:,.2f}, {value / usual:,.1f} times the largest recent one ({usual:,.2f}). "
        f"Its largest lines: {'; '.join(named)}. "
        "Check the stock, open orders, units and overrides. If it is right, run again with --accept "
        "(in Dagster's launchpad, accept: true)."
    )
    return CheckResult(fault, not (terms.accept or builder.options["as_of"]), figures)


CHECKS = [
    *(
        Check(name, "matches_schema", "Required values, bounds and keys", partial(_matches_schema, name))
        for name in TABLES
        if name in MAKER
    ),
    Check("stale_data", "is_fresh", "The sales or the stock count are recent. Stops scheduled runs", _fresh),
    Check("orders", "usual_value", "The purchases are not worth far more than in recent plans", _usual_value),
]
