"""What goes wrong in `year.py`, what that does to the files, and how the planner answers a held line."""

from collections import Counter
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import polars as pl
from year_firm import HISTORY, NEVER, STORES, YEAR, Firm, Series, monday

EVENTS = {
    "shut store": (1, 5, 10),
    "supplier out": (4, 8, 16),
    "late lot": (6, 1, 1),
    "short-dated": (4, 1, 1),
}
"""What really happens, with or without mishaps: how often a year, and for how few and how many weeks."""
MISHAPS = {
    "mistyped sale": (12, NEVER, NEVER),
    "item left out": (6, 3, 9),
    "store not reporting": (2, 3, 8),
    "late sales": (4, 1, 1),
    "old export": (2, 1, 1),
    "unfinished week": (4, 1, 1),
    "sheet not sent": (4, 1, 1),
    "undated orders": (4, 1, 1),
}
"""What goes wrong in the office. A further mishap is that nobody records the shut store or the supplier's outage."""
PRONE = {
    "mistyped sale": ("steady", "young", "seasonal", "lots", "slow", "via depot"),
    "supplier out": ("steady", "seasonal"),
    "late lot": ("lots",),
    "short-dated": ("perishable", "steady"),
}
col = pl.col


@dataclass
class Incident:
    kind: str
    weeks: range
    item: str
    location: str
    size: float
    """Between 0 and 1."""
    noticed: bool = False

    def strikes(self, series: Series) -> bool:
        return series.location == self.location and ("store" in self.kind or series.item == self.item)

    @property
    def rows(self) -> pl.Expr:
        return (col("location") == self.location) & ((col("item") == self.item) | ("store" in self.kind))


def draw(kinds: dict, firm: Firm, random: np.random.Generator) -> list[Incident]:
    incidents = []
    for kind, (count, shortest, longest) in kinds.items():
        prone = PRONE.get(kind, ("steady", "seasonal", "lots", "via depot"))
        items = [each.item for each in firm.series if each.kind in prone]
        for start in random.integers(HISTORY, HISTORY + YEAR - 4, count):
            weeks = range(start, start + random.integers(shortest, longest + 1))
            where = str(random.choice(items)), str(random.choice(STORES))
            incidents.append(Incident(kind, weeks, *where, random.random()))
    return incidents


class Office:
    """The firm's files as they reach restock, and the overrides that its planner has written."""

    def __init__(self, firm: Firm, incidents: list[Incident], records_events: bool) -> None:
        self.firm, self.incidents, self.records_events = firm, incidents, records_events
        self.overrides: list[dict] = []
        self.unsent: list[dict] = []
        """Each order that nobody sent, with the week in which it would have come."""
        self.holds: Counter[str] = Counter()
        self.exports: dict[int, dict[str, pl.DataFrame]] = {}

    def now(self, *kinds: str) -> list[Incident]:
        return [
            each
            for each in self.incidents
            if each.kind in kinds and self.firm.week in each.weeks and not each.noticed
        ]

    def struck(self, kind: str) -> set[Series]:
        events = [each for each in self.incidents if each.kind == kind and self.firm.week in each.weeks]
        return {series for series in self.firm.series for each in events if each.strikes(series)}

    def unavailable(self) -> set[Series]:
        """The series whose supplier is out, or was until less than a lead time ago."""
        return {
            series
            for each in self.incidents
            if each.kind == "supplier out"
            for series in filter(each.strikes, self.firm.series)
            if each.weeks[0] <= self.firm.week <= each.weeks[-1] + series.lead
        }

    def forgotten_suppliers(self) -> set[str]:
        return {
            self.firm.by_key[each.item, each.location].terms["supplier"]
            for each in self.now("sheet not sent")
        }

    def happen(self) -> None:
        """This morning's events in the stockroom and at the suppliers."""
        week = self.firm.week
        for series in self.struck("late lot"):
            for order in series.orders:
                order.due += 2
        for series in self.struck("short-dated"):
            series.lots = [[min(ends, week + 1), units] for ends, units in series.lots]

    def files(self) -> dict[str, pl.DataFrame]:
        tables = self.exports[self.firm.week] = self.firm.tables()
        if self.now("old export"):
            tables = self.exports.get(self.firm.week - 2, tables)
        tables, overrides = tables | {"demand": self._exported(tables["demand"])}, self.overrides
        if self.records_events:
            # Nobody knows of a closure before its first week's orders have gone out.
            known = [each for each in self.now("shut store") if self.firm.week > each.weeks[0]]
            overrides = overrides + [stop for event in known for stop in self._stops(event)]
            tables["stockouts"] = self._stockouts()
        for incident in self.now("undated orders"):
            today = col("order_date") == monday(self.firm.week)
            tables["open_orders"] = tables["open_orders"].with_columns(
                order_date=pl.when(~today).then("order_date"),
                due_date=col("due_date") + timedelta(int(6 * incident.size) - 2) * today.cast(int),
            )
        columns = {"item": str, "location": str, "kind": str, "value": float}
        tables["overrides"] = pl.DataFrame(
            overrides, columns | dict.fromkeys(("from_date", "to_date"), pl.Date)
        )
        return tables

    def _exported(self, sales: pl.DataFrame) -> pl.DataFrame:
        week = self.firm.week
        for each in self.now("mistyped sale"):
            typed = each.rows & (col("date") == monday(each.weeks[0] - 1))
            factor = 10 ** (1 + int(3 * each.size))
            sales = sales.with_columns(col("quantity") * pl.when(typed).then(factor).otherwise(1))
        for each in self.now("item left out", "store not reporting"):
            sales = sales.filter(~(each.rows & (col("date") >= monday(each.weeks[0] - 1))))
        for each in self.now("late sales"):
            sales = sales.filter(col("date") < monday(week - 1 - int(3 * each.size)))
        if self.now("unfinished week"):
            first_hours = sales.filter(date=monday(week - 1)).with_columns(
                (col("quantity") * 0.1).ceil(), date=monday(week)
            )
            sales = pl.concat([sales, first_hours])
        return sales

    def _stops(self, closure: Incident) -> list[dict]:
        """No orders but those that arrive for the reopening."""
        return [
            series.key | {"kind": "stop", "from_date": monday(closure.weeks[0]), "to_date": monday(last)}
            for series in filter(closure.strikes, self.firm.series)
            if (last := closure.weeks[-1] - series.lead) >= closure.weeks[0]
        ]

    def _stockouts(self) -> pl.DataFrame:
        rows = [
            series.key | {"date": monday(week)}
            for event in self.incidents
            if event.kind in ("shut store", "supplier out")
            for series in filter(event.strikes, self.firm.series)
            for week in range(event.weeks[0], min(event.weeks[-1] + series.lead + 1, self.firm.week))
            if series.sales[week] < series.demand[week]
        ]
        return pl.DataFrame(rows, {"item": str, "location": str, "date": pl.Date})

    def settle(self, line: dict, again: bool) -> None:
        """Do what the first cause in a held line's reason asks for. A line that is held `again` is confirmed."""
        series, why = self.firm.by_key[line["item"], line["location"]], line["hold_reason"].split(":")[0]
        self.holds[why] += not again
        served = [each for each in self.firm.series if series in (each, each.source)]

        def correct(*kinds: str, everywhere: bool = False) -> bool:
            found = [each for each in self.now(*kinds) if everywhere or any(map(each.strikes, served))]
            for each in found:
                each.noticed = True
            return bool(found)

        def override(quantity: float) -> None:
            today = monday(self.firm.week)
            self.overrides.append(
                series.key | {"kind": "order", "value": quantity, "from_date": today, "to_date": today}
            )

        if again or "out of stock" in why:
            override(line["quantity"])
        elif "are old" in why:
            correct("old export", everywhere=True)
        elif "no order_date" in why:
            correct("undated orders", everywhere=True)
        elif "stopped reporting" in why:
            correct("store not reporting")
            closures = [each for each in self.now("shut store") if any(map(each.strikes, served))]
            self.overrides += [
                row for each in closures for row in self._stops(each) if row not in self.overrides
            ]
        elif "far beyond" in why:
            if not correct("mistyped sale"):
                override(line["plain_order"])
        elif "already on order" in why:
            # The supplier can bring a late lot forward by a week.
            series.orders[0].due = max(series.orders[0].due - 1, self.firm.week + 1)
            override(0)
        else:
            raise SystemExit(f"The planner has no answer to: {line['hold_reason']}")
