"""The demo's kits, which the central warehouse assembles, and the two branches that it supplies."""

import numpy as np
import polars as pl

CENTRAL = "Central"
BRANCHES = {"North": (0.5, 3), "South": (0.3, 7)}
"""Each one's sales as a share of the warehouse's own, and its days in transit."""
CARRIED = 12
# Description, unit cost, price, weekly units, and what goes into one.
KITS: dict[str, tuple[str, float, float | None, int, dict[str, float]]] = {
    "KIT-101": ("Shelf fixing kit", 14.0, 24.0, 14, {"KIT-201": 2, "BOX-101": 1, "FAS-103": 1}),
    "KIT-102": ("Gate fixing kit", 21.0, 35.0, 6, {"KIT-201": 3, "BOX-101": 1, "FAS-107": 2}),
    "KIT-201": ("Bracket set", 4.5, None, 0, {"BRK-101": 2, "FAS-101": 0.5}),
}
PARTS = {"BOX-101": ("Kit box", 0.4, 100, 14, 150), "BRK-101": ("Steel bracket", 1.1, 50, 21, 420)}
"""Description, unit cost, pack size, lead time and stock."""


def extend(tables: dict[str, pl.DataFrame], seed: int) -> dict[str, pl.DataFrame]:
    random = np.random.default_rng([seed, 2])
    tables = _with_branches(_with_kits(tables, random), random)
    # The firm records sales to customers alone.
    return tables | {"items": tables["items"].with_columns(includes_usage=False)}


def _added(tables: dict[str, pl.DataFrame], **more: pl.DataFrame) -> dict[str, pl.DataFrame]:
    return tables | {
        name: pl.concat([tables[name], rows], how="diagonal_relaxed") for name, rows in more.items()
    }


def _with_kits(tables: dict[str, pl.DataFrame], random: np.random.Generator) -> dict[str, pl.DataFrame]:
    dates = tables["demand"]["date"].unique().sort()
    made = [
        {
            "item": code,
            "description": name,
            "unit_cost": cost,
            "price": price,
            "lead_time_days": 7,
            "order_cost": 2,
        }
        for code, (name, cost, price, _, _) in KITS.items()
    ]
    bought = [
        {"item": code, "description": name, "unit_cost": cost, "pack_size": pack, "lead_time_days": days}
        | {"supplier": "Fastener Works"}
        for code, (name, cost, pack, days, _) in PARTS.items()
    ]
    sales = [
        pl.DataFrame({"date": dates, "item": code, "quantity": random.poisson(kit[3], len(dates))})
        for code, kit in KITS.items()
    ]
    stock = {code: kit[3] or 60 for code, kit in KITS.items()} | {
        code: each[4] for code, each in PARTS.items()
    }
    bom = [(code, *line) for code, kit in KITS.items() for line in kit[4].items()]
    return _added(
        tables,
        items=pl.DataFrame(made + bought).with_columns(family=pl.lit("Kits")),
        demand=pl.concat(sales).filter(pl.col("quantity") > 0),
        stock=pl.DataFrame({"item": list(stock), "on_hand": list(stock.values())}),
    ) | {
        "bom": pl.DataFrame(
            bom, {"parent": pl.String, "component": pl.String, "quantity": pl.Float64}, orient="row"
        )
    }


def _with_branches(tables: dict[str, pl.DataFrame], random: np.random.Generator) -> dict[str, pl.DataFrame]:
    """Each branch carries some of the steadiest sellers, in the same season as the warehouse's counter."""
    placed = set(tables) - {"items", "prices", "events", "suppliers", "bom"}
    tables = tables | {name: tables[name].with_columns(location=pl.lit(CENTRAL)) for name in placed}
    weeks = tables["demand"].group_by("item").len().sort(-pl.col("len").cast(int), "item")
    carried = [*weeks["item"][: 4 * CARRIED : 4], "KIT-101"]
    usual = pl.col("quantity").rolling_mean(9, min_samples=1, center=True).over("item")
    central = (
        tables["demand"].filter(pl.col("item").is_in(carried)).sort("item", "date").with_columns(usual=usual)
    )
    for branch, (share, _) in BRANCHES.items():
        sold = random.poisson(share * central["usual"].to_numpy())
        sales = central.with_columns(quantity=sold, location=pl.lit(branch))
        last = sales.group_by("item", "location", maintain_order=True).agg(pl.last("usual"))
        on_hand = np.rint(share * last["usual"].to_numpy() * random.uniform(0.8, 3.5, last.height)).astype(
            int
        )
        tables = _added(
            tables,
            demand=sales.drop("usual").filter(pl.col("quantity") > 0),
            stock=last.drop("usual").with_columns(on_hand=on_hand),
        )
    lanes = [(branch, CENTRAL, days) for branch, (_, days) in BRANCHES.items()]
    return tables | {"network": pl.DataFrame(lanes, ["location", "source", "lead_time_days"], orient="row")}
