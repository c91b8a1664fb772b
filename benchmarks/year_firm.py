"""The simulated firm of `year.py`: its catalogue, its true demand, and its shelves week by week."""

from dataclasses import dataclass, field
from datetime import date, timedelta

import numpy as np
import polars as pl

STORES, DEPOT = ("North", "South", "West"), "Depot"
HISTORY, YEAR = 130, 52
FIRST = date(2023, 1, 2)
KINDS = {"steady": 14, "seasonal": 5, "slow": 6, "lots": 5, "perishable": 3, "young": 3, "via depot": 4}
HOLDING_RATE = 0.25
NEVER = 10_000


def monday(week: int) -> date:
    return FIRST + timedelta(weeks=week)


@dataclass
class Order:
    number: int
    quantity: float
    placed: int
    due: int


@dataclass(eq=False)
class Series:
    """One item at one location. Times are weeks from `FIRST`."""

    item: str
    location: str
    kind: str
    terms: dict
    lead: int
    demand: np.ndarray
    source: "Series | None" = None
    sales: np.ndarray = field(init=False)
    lots: list[list[float]] = field(default_factory=list)
    """The week in which each lot expires and its units, oldest first."""
    orders: list[Order] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.sales = self.demand.copy()

    @property
    def key(self) -> dict[str, str]:
        return {"item": self.item, "location": self.location}

    @property
    def on_hand(self) -> float:
        return sum(units for _, units in self.lots)

    def take(self, wanted: float) -> float:
        """Take up to `wanted` units off the shelf, oldest first."""
        taken = 0.0
        for lot in self.lots:
            units = min(lot[1], wanted - taken)
            lot[1], taken = lot[1] - units, taken + units
        self.lots = [lot for lot in self.lots if lot[1] > 0]
        return taken


def _demand(kind: str, rate: float, peak: float, launch: int, random: np.random.Generator) -> np.ndarray:
    """Negative binomial, around a level that wanders."""
    weeks = np.arange(HISTORY + YEAR)
    level = rate * np.exp(np.cumsum(random.normal(0, 0.015, len(weeks))))
    if kind == "seasonal":
        level *= 1 + 0.6 * np.cos(2 * np.pi * (weeks - peak) / 52)
    return 1.0 * random.poisson(level * random.gamma(20, 1 / 20, len(weeks))) * (weeks >= launch)


def catalogue(seed: int) -> list[Series]:
    """Each item in every store, with stock and open orders as in a running business."""
    random, series = np.random.default_rng(seed), []
    for number, kind in enumerate(kind for kind, count in KINDS.items() for _ in range(count)):
        item, cost, lead = f"A{number:02}", round(random.uniform(4, 30), 2), int(random.integers(1, 4))
        rate = random.uniform(0.2, 1) if kind == "slow" else np.exp(random.uniform(np.log(8), np.log(120)))
        terms = {
            "supplier": f"Supplier {number % 8}",
            "unit_cost": cost,
            "price": round(cost * random.uniform(1.3, 1.8), 2),
            "holding_rate": HOLDING_RATE,
            "order_cost": 60.0 if kind == "lots" else 0.0,
            "pack_size": int(random.choice([1, 6])) if rate > 20 else 1,
            "review_days": 14 if kind == "steady" and number % 4 == 0 else 7,
            "shelf_life_days": 35 if kind == "perishable" else None,
        }
        peak, launch = random.uniform(0, 52), HISTORY - int(random.integers(5, 12)) if kind == "young" else 0
        depot = Series(item, DEPOT, kind, terms, 3, np.zeros(HISTORY + YEAR)) if kind == "via depot" else None
        stores = [
            Series(
                *(item, store, kind, terms, 1 if depot else lead),
                _demand(kind, rate * random.uniform(0.6, 1.4), peak, launch, random),
                depot,
            )
            for store in STORES
        ]
        for each in [*stores, *filter(None, [depot])]:
            served = stores if each is depot else [each]
            usual = sum(store.demand[HISTORY - 4 : HISTORY].mean() for store in served)
            life = HISTORY + 4 if kind == "perishable" else NEVER
            each.lots = [[life, float(np.ceil(usual * (5 if kind == "lots" else 2.5)))]]
            each.orders = [
                Order(-1000 * ahead - len(series), round(usual), HISTORY + ahead - each.lead, HISTORY + ahead)
                for ahead in range(1, each.lead)
                if round(usual)
            ]
            series.append(each)
    return series


class Firm:
    """Each Monday, goods arrive, the stock is counted and orders go out. Then the week's customers come."""

    def __init__(self, seed: int) -> None:
        self.series, self.week, self.numbers = catalogue(seed), HISTORY, 0
        self.by_key = {(each.item, each.location): each for each in self.series}
        self.ledger: list[tuple[int, str, str, str, float]] = []
        """Week, item, location, kind of cost, and amount."""

    def charge(self, series: Series, **costs: float) -> None:
        self.ledger += [(self.week, series.item, series.location, *each) for each in costs.items() if each[1]]

    def costs(self) -> pl.DataFrame:
        return pl.DataFrame(self.ledger, ["week", "item", "location", "kind", "cost"], orient="row")

    def place(self, series: Series, quantity: float) -> Order:
        if series.source:
            quantity = series.source.take(quantity)
        self.numbers += 1
        series.orders.append(order := Order(self.numbers, quantity, self.week, self.week + series.lead))
        self.charge(series, ordering=series.terms["order_cost"])
        return order

    def trade(self, shut: set[Series], unavailable: set[Series], short_dated: set[Series]) -> None:
        """Run the week. What no plan could have saved is not charged: goods that are unavailable or short-dated."""
        for each in self.series:
            wanted, cost = each.demand[self.week] * (each not in shut), each.terms["unit_cost"]
            each.sales[self.week] = sold = each.take(wanted)
            before, each.lots = each.on_hand, [lot for lot in each.lots if lot[0] > self.week + 1]
            self.charge(
                each,
                shortage=(wanted - sold) * (each.terms["price"] - cost) * (each not in unavailable),
                waste=(before - each.on_hand) * cost * (each not in short_dated),
                holding=each.on_hand * cost * HOLDING_RATE / 52,
            )
        self.week += 1
        for each in self.series:
            life = (each.terms["shelf_life_days"] or 7 * NEVER) // 7
            due = [order for order in each.orders if order.due <= self.week]
            each.lots += [[min(self.week + life, NEVER), order.quantity] for order in due]
            each.orders = [order for order in each.orders if order.due > self.week]

    def tables(self) -> dict[str, pl.DataFrame]:
        """What a faultless export from its ERP holds this morning."""
        dates, today = pl.Series([monday(week) for week in range(self.week)]), monday(self.week)
        sales = [
            pl.DataFrame({"date": dates, **each.key, "quantity": each.sales[: self.week]})
            for each in self.series
        ]
        stock = [
            each.key
            | {"on_hand": units, "as_of": today, "expiry_date": monday(ends) if ends < NEVER else None}
            for each in self.series
            for ends, units in each.lots or [[NEVER, 0.0]]
        ]
        orders = [
            each.key
            | {"order_id": f"PO{order.number}", "quantity": order.quantity, "issued": True}
            | {"order_date": monday(order.placed), "due_date": monday(order.due)}
            for each in self.series
            for order in each.orders
        ]
        items = [each.key | each.terms | {"lead_time_days": 7 * each.lead} for each in self.series]
        network = [each.key | {"source": DEPOT, "lead_time_days": 7} for each in self.series if each.source]
        rows = {"stock": stock, "open_orders": orders, "items": items, "network": network}
        return {"demand": pl.concat(sales).filter(pl.col("quantity") > 0)} | {
            name: pl.DataFrame(table, infer_schema_length=None) for name, table in rows.items()
        }
