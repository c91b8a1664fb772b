"""`restock compare`: the plan beside a what-if. It builds in the cache alone, so the outputs stay as they are."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl
from rich.console import Console

from restock.assets.core.routes import to_buy
from restock.pipelines.cache.builder import Builder
from restock.pipelines.cli.console import print_table
from restock.pipelines.project import open_project

COSTS = {
    "holding_cost": "Holding cost",
    "ordering_cost": "Ordering cost",
    "shortage_cost": "Shortage cost and lost margin",
    "waste_cost": "Waste cost",
}
FILL_RATE = "Fill rate"


def figures(builder: Builder) -> dict[str, float | None]:
    """Totals over the series for which each is known, and None where it is known for none."""
    kpis = builder.load("projected_kpis")
    ready = to_buy(builder.load("orders"))

    def total(column: pl.Series) -> float | None:
        return None if len(column) == column.null_count() > 0 else float(column.sum())

    costs = {label: total(kpis[name]) for name, label in COSTS.items()}
    return {
        "Order lines today": ready.height,
        "Order units today": total(ready["quantity"]),
        "Order value today": total(ready["value"]),
        "Average stock, units": total(kpis["average_inventory"]),
        "Average stock value": total(kpis["stock_value"]),
        FILL_RATE: 1 - kpis["short"].sum() / kpis["demand"].sum() if kpis["demand"].sum() else None,
        "Purchases": total(kpis["purchases"]),
        **costs,
        "Total cost": sum(filter(None, costs.values())) if any(costs.values()) else None,
    }


def compare(project: Path, overrides: Sequence[str]) -> None:
    plan, changed = open_project(project), open_project(project, overrides)
    console = Console(stderr=True, markup=False, highlight=False)
    with plan.locked(console.print), console.status("Comparing") as status:
        for builder in (plan, changed):
            builder.run_id, builder.on_start = "compare", lambda step: status.update(f"Building {step.name}")
        before, after = figures(plan), figures(changed)
        periods = plan.load("time_phased_plan").demand.shape[1]
        timeline = plan.load("timeline").row(0, named=True)
        unknown = (~plan.load("decisions")["projected"]).sum()
    rows = []
    for label, old in before.items():
        if old or (new := after[label]):
            form = "z.2%" if label == FILL_RATE else "z,.0f" if "lines" in label else "z,.2f"
            new = after[label]
            change = "" if old is None or new is None else format(new - old, "+" + form)
            rows.append(
                [
                    label,
                    *("unknown" if value is None else format(value, form) for value in (old, new)),
                    change,
                ]
            )
    title = f"Expected over {periods} {timeline['period']}s from {timeline['plan_date']}, with {', '.join(overrides)}"
    print_table(title, ["", "Plan", "What-if", "Change"], rows)
    if unknown:
        print(f"\n{unknown:,} series have no stock count, and are taken to start at their order-up-to level.")
    if before == after and any(text.startswith("defaults.") for text in overrides):
        print("\nNothing changes: [defaults] only fills blanks. The what_if settings act on every item.")
