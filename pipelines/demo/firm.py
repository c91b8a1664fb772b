"""The demo firm: a generated hardware and garden wholesaler that has ordered by min/max for three years."""

from datetime import date, timedelta

import numpy as np
import polars as pl

from restock.models.demand.distribution import DemandDistribution
from restock.models.inventory.items import make_items
from restock.models.inventory.scenario import Scenario
from restock.models.inventory.simulator import HELD, ORDERED, SHORT, SOLD, State
from restock.models.numerics.arrays import Array, Floats
from restock.models.numerics.periods import Period
from restock.models.policies.rules import CurrentRule
from restock.pipelines.demo.deliveries import shipments

WEEKS, AHEAD, WARM_UP, EACH = 156, 13, 26, 25
# Family: code, supplier, lead time in days, cost of an order line, typical weekly units, typical unit cost,
# week of the year at which it peaks, how strongly, and what it sells.
FAMILIES = {
    "Fasteners": (
        "FAS",
        "Fastener Works",
        7,
        4,
        60,
        2.5,
        22,
        0.1,
        "Wood screws,Hex bolts,Wall plugs,Washers,Nails",
    ),
    "Garden": ("GAR", "Garden Imports", 28, 12, 18, 11, 21, 0.9, "Hose,Sprinkler,Pruner,Planter,Rake"),
    "Heating": (
        "HEA",
        "Heating Supply",
        21,
        15,
        9,
        32,
        50,
        0.8,
        "Fan heater,Thermostat,Radiator valve,Pipe wrap,Timer",
    ),
    "Paint": (
        "PAI",
        "Paint Factory",
        14,
        8,
        22,
        14,
        26,
        0.35,
        "Primer,Wall paint,Varnish,Roller set,Brush set",
    ),
    "Electrical": (
        "ELE",
        "Electrical Wholesale",
        14,
        6,
        25,
        6,
        46,
        0.2,
        "LED bulb,Socket,Switch,Cable reel,Fuse pack",
    ),
    "Plumbing": ("PLU", "Heating Supply", 21, 8, 8, 9, 4, 0.15, "Ball valve,Elbow,Tap,Sealant,Trap"),
    "Power tools": ("TOO", "Tool Importers", 42, 25, 2.2, 85, 48, 0.3, "Drill,Sander,Jigsaw,Grinder,Battery"),
    "Pump spares": (
        "SPA",
        "Pump Parts",
        35,
        10,
        0.5,
        45,
        1,
        0.0,
        "Impeller,Seal kit,Bearing,Gasket,Float switch",
    ),
}


def generate(today: date, seed: int = 0) -> dict[str, pl.DataFrame]:
    """The input tables, with weekly sales that end on the day before `today`."""
    random, week = np.random.default_rng(seed), Period("week", today.weekday())
    numbers = int(week.index(today)) + np.arange(-WEEKS - WARM_UP, AHEAD)
    dates, past = week.start(numbers), WEEKS + WARM_UP
    items = _catalogue(random)
    count, codes = items.height, items["item"].to_numpy()
    promoted = (random.random((count, len(dates))) < 0.05) & (random.random((count, 1)) < 0.25)
    mean = _expected(items, dates, random) * np.where(promoted, 2.2, 1)
    demand = _draw(mean[:, :past], random)

    # The rule was set by weeks of cover from the year before last, and has not been looked at since.
    usual = np.true_divide(
        demand[:, past - 104 : past - 52].sum(1), (mean[:, past - 104 : past - 52] > 0).sum(1).clip(1)
    )
    usual = np.where(usual > 0, usual, items["rate"].to_numpy())
    lead = items["lead_time_days"].to_numpy() // 7
    low = np.ceil(usual * (lead + 1) * 1.5 + np.sqrt(usual))
    high = low + np.ceil(usual * 4)
    records = make_items(
        count, lead=lead, pack=items["pack_size"].to_numpy(), current_min=low, current_max=high
    )
    outlooks = [DemandDistribution.steady(usual, usual)] * past
    delay, shipping = shipments(items["supplier"], past, seed)
    leads, start = (lead[:, None] + delay // 7).T, State.of(records, high)
    scenario = Scenario(
        0, records, start, demand.T, demand.T >= 0, outlooks, np.ones((past, count)), leads=leads
    )
    ledger = CurrentRule().simulate(scenario)[0].transpose(0, 2, 1)

    def long(where: Array, **values: Array) -> pl.DataFrame:
        rows, t = np.nonzero(where & (np.arange(where.shape[1]) >= WARM_UP))
        cells = {name: np.broadcast_to(value, where.shape)[rows, t] for name, value in values.items()}
        return pl.DataFrame({"date": dates[t], "item": codes[rows], **cells}).sort("date", "item")

    due = week.start(numbers[0] + np.arange(past) + lead[:, None])
    placed = long(
        ledger[ORDERED] > 0,
        supplier=items["supplier"].to_numpy().astype(str)[:, None],
        quantity=ledger[ORDERED].astype(int),
        due_date=due,
        received_date=due + delay,
        shipped_by=shipping,
    )
    price = (items["price"].to_numpy()[:, None] * np.where(promoted, 0.85, 1)).round(2)
    tables = {
        "demand": long(ledger[SOLD] > 0, quantity=ledger[SOLD].astype(int)),
        "stockouts": long(ledger[SHORT] > 0),
        "items": items.drop("rate", "peak", "swing").with_columns(
            current_min=low.astype(int), current_max=high.astype(int)
        ),
        "stock": pl.DataFrame({"item": codes, "on_hand": ledger[HELD, :, -1].astype(int)}),
        "open_orders": placed.select(
            pl.format("PO-{}", pl.struct("date", "supplier").rank("dense") + 3000).alias("order_id"),
            pl.exclude("date", "received_date"),
            order_date="date",
            received_date=pl.when(pl.col("received_date") < dates[past].item()).then("received_date"),
        ),
        "prices": long((price != np.roll(price, 1, 1)) | (np.arange(len(dates)) == WARM_UP), price=price),
        "events": long(promoted).with_columns(name=pl.lit("Trade flyer")),
    }
    return tables | _this_week(tables, dates[past].item())


def _this_week(tables: dict[str, pl.DataFrame], today: date) -> dict[str, pl.DataFrame]:
    """Suppliers' terms, a few trade orders and the planner's overrides."""

    def day(days: int) -> date:
        return today + timedelta(days)

    best = tables["demand"].tail(2000).group_by("item").agg(pl.mean("quantity").ceil().cast(int))
    first, second, third, fourth = best.sort("quantity", "item", descending=True).head(4).rows()
    suppliers = [
        ("Electrical Wholesale", 1000, None, None, None),
        ("Fastener Works", 750, "Tue, Thu", None, None),
        ("Garden Imports", 2500, None, None, None),
        ("Paint Factory", 1500, "Wed", None, None),
        ("Tool Importers", 5000, None, day(49), day(62)),
    ]
    booked = [(first[0], 3 * first[1], day(16)), (second[0], 2 * second[1], day(9)), (third[0], 12, day(-3))]
    overrides = [
        (fourth[0], "forecast", 4 * fourth[1], day(14), day(27), "Trade fair"),
        ("PAI-105", "stop", None, None, None, "Being discontinued"),
    ]
    return {
        "suppliers": pl.DataFrame(
            suppliers,
            ["supplier", "min_order_value", "order_weekdays", "closed_from", "closed_to"],
            orient="row",
        ),
        "customer_orders": pl.DataFrame(booked, ["item", "quantity", "due_date"], orient="row"),
        "overrides": pl.DataFrame(
            overrides, ["item", "kind", "value", "from_date", "to_date", "note"], orient="row"
        ),
    }


def _catalogue(random: np.random.Generator) -> pl.DataFrame:
    rows = []
    for family, (code, supplier, lead, order_cost, units, cost, peak, swing, goods) in FAMILIES.items():
        for k in range(EACH):
            rate, unit_cost = units * random.lognormal(-0.3, 0.9), round(cost * random.lognormal(0, 0.5), 2)
            rows.append(
                {
                    "item": f"{code}-{101 + k}",
                    "description": f"{goods.split(',')[k % 5]}, size {k // 5 + 1}",
                    "family": family,
                    "supplier": supplier,
                    "unit_cost": unit_cost,
                    "price": round(unit_cost * random.uniform(1.25, 1.7), 2),
                    "order_cost": order_cost,
                    "lead_time_days": lead,
                    "pack_size": max(size for size in (1, 6, 12, 24) if size <= max(rate, 1)),
                    "rate": rate,
                    "peak": peak + random.normal(0, 1.5),
                    "swing": swing * random.uniform(0.7, 1.2),
                }
            )
    return pl.DataFrame(rows)


def _expected(items: pl.DataFrame, dates: Array, random: np.random.Generator) -> Floats:
    """Season, trend and drift, with a few items launched late and a few that died."""
    rate, peak, swing = (items[name].to_numpy()[:, None] for name in ("rate", "peak", "swing"))
    weeks, shape = np.arange(len(dates)), (items.height, 1)
    of_year = (dates - dates.astype("datetime64[Y]")).astype(int) / 7
    season = np.exp(swing * np.cos(2 * np.pi * (of_year - peak) / 52.18)) * np.where(of_year >= 50.5, 0.55, 1)
    drift = random.normal(random.normal(0, 0.002, shape), 0.025, (items.height, len(dates))).cumsum(1)
    fate, end = random.random(shape), WEEKS + WARM_UP
    born = np.select(
        [fate < 0.03, fate < 0.1],
        [end - random.integers(3, 12, shape), end - random.integers(30, 100, shape)],
        0,
    )
    died = np.where(fate > 0.96, end - random.integers(40, 70, shape), len(dates))
    return np.asarray(rate * season * np.exp(drift) * ((weeks >= born) & (weeks < died)))


def _draw(mean: Floats, random: np.random.Generator) -> Floats:
    """Some items sell one by one, and others in trade orders of very different sizes."""
    basket = np.where(random.random((len(mean), 1)) < 0.3, 1 + 2 * np.sqrt(mean.mean(1, keepdims=True)), 1.01)
    orders = random.poisson(mean * random.gamma(25, 1 / 25, mean.shape) / basket)
    return np.asarray(orders + random.negative_binomial(orders.clip(1), 1 / basket) * (orders > 0), float)
