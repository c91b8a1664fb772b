"""Put the VN2 inventory planning challenge's files into restock's input tables.

python examples/vn2.py DATA PROJECT && restock run PROJECT
"""

import argparse
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import polars as pl

KEY = {"Product": "item", "Store": "location"}
WEEK = timedelta(7)
# The challenge charges 0.2 a unit for each week held and 1.0 for each unit short, and orders take two weeks.
SETTINGS = f"""[defaults]
lead_time_days = 14
holding_cost = {0.2 * 365 / 7}
shortage_cost = 1.0
"""


@dataclass(frozen=True)
class Challenge:
    weeks: pl.DataFrame
    """item, location, date, quantity, in_stock"""
    items: pl.DataFrame
    state: pl.DataFrame
    """item, location, on_hand, first, second: the last two arrive at the start of the next two weeks."""


def read(data: Path) -> Challenge:
    def table(name: str) -> pl.DataFrame:
        return pl.read_csv(next(data.glob(f"Week 0*{name}.csv")), infer_schema=False).rename(KEY)

    def by_week(name: str, column: str) -> pl.DataFrame:
        return table(name).unpivot(index=list(KEY.values()), variable_name="date", value_name=column)

    weeks = by_week("Sales", "quantity").join(by_week("In Stock", "in_stock"), on=[*KEY.values(), "date"])
    columns = {"End Inventory": "on_hand", "In Transit W+1": "first", "In Transit W+2": "second"}
    return Challenge(
        weeks.with_columns(
            pl.col("date").str.to_date(), pl.col("quantity").cast(float), pl.col("in_stock") == "True"
        ).sort("item", "location", "date"),
        table("Master"),
        table("Initial State").select(
            *KEY.values(), *(pl.col(a).cast(float).alias(b) for a, b in columns.items())
        ),
    )


def write(challenge: Challenge, project: Path) -> None:
    plan_date: date = challenge.weeks.select(pl.max("date")).item() + WEEK
    orders = [
        challenge.state.select(*KEY.values(), quantity=column, due_date=plan_date + k * WEEK)
        for k, column in enumerate(("first", "second"))
    ]
    tables = {
        "demand": challenge.weeks.drop("in_stock"),
        "stockouts": challenge.weeks.filter(~pl.col("in_stock")).select(*KEY.values(), "date"),
        "items": challenge.items,
        "stock": challenge.state.select(*KEY.values(), "on_hand"),
        "open_orders": pl.concat(orders).filter(pl.col("quantity") > 0),
    }
    (project / "inputs").mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        table.write_csv(project / "inputs" / f"{name}.csv")
    (project / "restock.toml").write_text(
        f"today = {plan_date}  # the data is old, so the date is pinned\n{SETTINGS}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with the four 'Week 0' files")
    parser.add_argument("project", type=Path)
    arguments = parser.parse_args()
    write(read(arguments.data), arguments.project)
