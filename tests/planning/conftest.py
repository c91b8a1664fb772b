from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from restock.pipelines.project import open_project

QUICK = '[forecast]\nmodels = ["ses"]\n[policy]\npolicies = ["{}"]\n'
USUAL = {"supplier": "Acme", "unit_cost": 10.0, "price": 20.0, "lead_time_days": 14}


class Firm:
    """A project whose plan date is Monday 2024-12-30. Each item sells 10 a period unless told otherwise."""

    today = date(2024, 12, 30)

    def __init__(self, root, step=7, periods=52, policy="lookahead", settings=""):
        self.root, self.step, self.periods, self.rows = root, step, periods, {}
        (root / "inputs").mkdir()
        self.settings = settings + QUICK.format(policy)

    def day(self, days):
        return self.today + timedelta(days)

    def add(self, table, **row):
        self.rows.setdefault(table, []).append(row)

    def item(self, item, on_hand=0, sells=10, location=None, **terms):
        """A period in which it `sells` NaN has no row."""
        key = {"item": item} | ({"location": location} if location else {})
        for back, units in enumerate(np.broadcast_to(sells, self.periods)[::-1], 1):
            if not np.isnan(units):
                self.add("demand", date=self.day(-back * self.step), **key, quantity=float(units))
        self.add("items", **key, **(USUAL | terms))
        if on_hand is not None:
            self.add("stock", **key, on_hand=on_hand)

    def pass_time(self, days, stock):
        """Publish today's plan, and move on with the same weekly sales and a new `stock` for each item."""
        self.plan()["outputs"]
        last = [row for row in self.rows["demand"] if row["date"] == self.day(-self.step)]
        for ahead in range(0, days, self.step):
            self.rows["demand"] += [row | {"date": self.day(ahead)} for row in last]
        self.today = self.day(days)
        self.rows["stock"] = [{"item": item, "on_hand": units} for item, units in stock.items()]

    def save(self):
        (self.root / "restock.toml").write_text(f"today = {self.today}\n{self.settings}")
        for table, rows in self.rows.items():
            pl.DataFrame(rows, infer_schema_length=None).write_csv(self.root / "inputs" / f"{table}.csv")
        return self

    def plan(self, *settings):
        """Tables are built as they are asked for."""
        self.builder = open_project(self.save().root, settings)
        return self

    def __getitem__(self, table):
        return self.builder.load(table)

    def line(self, item, location=None):
        here = pl.col("location").eq_missing(pl.lit(location, pl.String))
        return self["decisions"].filter(here, item=item).row(0, named=True)

    def sendable(self):
        return self["orders"].filter(pl.col("hold_reason").is_null())

    def flags(self, item):
        return {row["kind"]: row for row in self["exceptions"].filter(item=item).to_dicts()}

    def ahead(self, item, column):
        return self["projection"].filter(item=item)[column].to_list()

    def place(self, orders, *columns):
        for row in orders.select("item", "quantity", *columns).to_dicts():
            self.add("open_orders", **row)


@pytest.fixture(scope="session")
def new_firm(tmp_path_factory):
    return lambda **options: Firm(tmp_path_factory.mktemp("firm"), **options)
