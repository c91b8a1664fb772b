"""Delay prediction on the datathon's and SCMS's orders, and planning against SCMS's real delays."""

import shutil
import time
import zipfile
import zlib
from datetime import date
from functools import partial
from pathlib import Path

import lightgbm
import numpy as np
import polars as pl
from common import arguments, table

from restock.assets.common.keys import hashes
from restock.assets.supplier_risk.delay_features import described, orders_of
from restock.models.delays.ensemble import Members
from restock.models.delays.scores import auc, log_loss
from restock.pipelines.project import open_project

col = pl.col
SCMS = {
    "Vendor": "supplier",
    "Item Description": "item",
    "PO / SO #": "order_id",
    "Line Item Quantity": "quantity",
}
KNOWN_IN_ADVANCE = [
    *(
        "Project Code",
        "Country",
        "Managed By",
        "Fulfill Via",
        "Vendor INCO Term",
        "Shipment Mode",
        "Product Group",
    ),
    *("Sub Classification", "Brand", "Dosage Form", "Manufacturing Site", "First Line Designation"),
]
AMOUNTS = ["Unit of Measure (Per Pack)", "Line Item Value", "Pack Price"]


def datathon(data: Path, joined: bool) -> pl.DataFrame:
    """With `joined`, also each product's weight and handling, and the length of each leg."""
    with zipfile.ZipFile(data / "delays_datathon" / "delays_datathon.zip") as archive:
        orders, cities = (
            pl.read_csv(archive.read(name), separator=";", infer_schema=False)
            for name in ("orders.csv", "cities_data.csv")
        )
        products = pl.read_csv(archive.read("product_attributes.csv"), infer_schema=False)
    if joined:
        ends = ["city_from_name", "city_to_name"]
        legs = pl.concat(
            cities.select(a=a, b=b, km=col("distance").cast(float)) for a, b in (ends, ends[::-1])
        )
        orders = orders.join(products, on="product_id", how="left", maintain_order="left").with_columns(
            col("origin_port").replace({"BCN": "Barcelona", "ATHENAS": "Athens"}), col("weight").cast(float)
        )
        for name, pair in {
            "km_in": ["origin_port", "logistic_hub"],
            "km_out": ["logistic_hub", "customer"],
        }.items():
            leg = legs.rename({"km": name})
            orders = orders.join(leg, left_on=pair, right_on=["a", "b"], how="left", maintain_order="left")
    return orders.with_columns(
        item=col("product_id"), quantity=col("units").cast(float), late=col("late_order") == "True"
    ).drop("product_id", "units", "late_order")


def scms(data: Path) -> pl.DataFrame:
    """Weight, freight and insurance are left out: they are recorded with the shipment."""
    with zipfile.ZipFile(data / "scms" / "scms.zip") as archive:
        text = archive.read("SCMS_Delivery_History_Dataset.csv").replace(b"\r", b"\n")
    lines = pl.read_csv(text, infer_schema=False).rename(SCMS)
    lines = lines.select(
        *SCMS.values(),
        *KNOWN_IN_ADVANCE,
        *AMOUNTS,
        order_date=col("PO Sent to Vendor Date").str.to_date("%m/%d/%y", strict=False),
        promised_date=col("Scheduled Delivery Date").str.to_date("%d-%b-%y"),
        received_date=col("Delivered to Client Date").str.to_date("%d-%b-%y"),
    ).with_columns(col("quantity", *AMOUNTS).cast(float), late=col("received_date") > col("promised_date"))
    return lines.filter((col("received_date") >= col("order_date")).fill_null(True))


def project(folder: Path, deliveries: pl.DataFrame, opened: pl.DataFrame, *settings: str):
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "inputs").mkdir(parents=True)
    deliveries.write_csv(folder / "inputs" / "deliveries.csv")
    hidden = opened.drop("late", "received_date", strict=False).rename(
        {"promised_date": "due_date"}, strict=False
    )
    hidden.write_csv(folder / "inputs" / "open_orders.csv")
    return open_project(folder, settings)


def in_order(values, builder, opened: pl.DataFrame) -> np.ndarray:
    """Values that follow `delay_risk`, in the order of `opened`. Lines that it cannot tell apart share a mean."""
    risk = builder.load("delay_risk").rename({"due_date": "promised_date"}).with_columns(value=values)
    key = [name for name in ("order_id", "item", "quantity", "promised_date") if name in opened]
    found = opened.join(risk.group_by(key).agg(pl.mean("value")), on=key, how="left", maintain_order="left")
    return found["value"].to_numpy()


def peer(past: pl.DataFrame, later: pl.DataFrame, held: np.ndarray) -> np.ndarray:
    """LightGBM on the same columns: the best of a grid on the `held` rows of the past, then grown on all of it."""
    both = pl.concat([past, later]).drop("order_id", "late", "received_date", strict=False)
    if "promised_date" in both:
        due = col("promised_date")
        both = both.with_columns(
            lead=(due - col("order_date")).dt.total_days(), month=due.dt.month(), day=due.dt.weekday()
        )
        both = both.drop("order_date", "promised_date")
    texts = [k for k, kind in enumerate(both.dtypes) if kind == pl.String]
    rows, late = both.with_columns(col(pl.String).rank("dense")).to_numpy(), past["late"].to_numpy()

    def part(which) -> lightgbm.Dataset:
        return lightgbm.Dataset(rows[: past.height][which], late[which], categorical_feature=texts)

    tried = []
    for leaves in (7, 31):
        for categories in (
            {},
            {"cat_smooth": 10, "cat_l2": 50, "max_cat_threshold": 256, "min_data_per_group": 20},
        ):
            settings = {
                "objective": "binary",
                "learning_rate": 0.06,
                "num_leaves": leaves,
                "feature_fraction": 0.6,
            }
            settings |= categories | {"verbosity": -1, "num_threads": 1}
            stop = lightgbm.early_stopping(30, verbose=False)
            fitted = lightgbm.train(settings, part(~held), 1500, [part(held)], callbacks=[stop])
            tried.append((fitted.best_score["valid_0"]["binary_logloss"], fitted.best_iteration, settings))
    _, rounds, settings = min(tried, key=lambda each: each[0])
    return lightgbm.train(settings, part(slice(None)), rounds).predict(rows[past.height :])


def compare(folder: Path, past: pl.DataFrame, later: pl.DataFrame, held: np.ndarray, seeds: int = 0) -> dict:
    """Each model's chances for the `later` lines, which restock is given as open orders."""
    builder, started = project(folder, past, later), time.process_time()
    chances = {"restock": builder.load("delay_risk")["probability_late"]}
    print(
        f"{past.height:,} deliveries, {later.height:,} open orders: {time.process_time() - started:.0f} s of CPU"
    )
    examples, model = builder.load("delay_examples"), builder.load("delay_model")
    lines = described(builder.load("purchases"), examples.known_by)
    dated = bool(examples.orders.record.shape[1])
    orders = orders_of(lines.filter("open"), lines, builder.load("delay_columns"), dated, examples.known_by)
    odds = dict(zip(model.members.learners, model.members.log_odds(orders).T, strict=False))
    for seed in range(seeds):
        from restock.models.delays.network import Atcn

        both = {"with attention": Atcn, "without attention": partial(Atcn, False)}
        made = Members.fit(examples.orders, both, seed).log_odds(orders).T
        odds |= {f"atcn {name}, seed {seed}": each for name, each in zip(both, made, strict=False)}
    chances |= {name: 1 / (1 + np.exp(-each)) for name, each in odds.items()}
    return {name: in_order(each, builder, later) for name, each in chances.items()} | {
        "LightGBM": peer(past, later, held)
    }


def scores(lines: pl.DataFrame, chances: dict, **about) -> list[dict]:
    late, lanes = lines["late"].to_numpy() * 1.0, hashes(lines["supplier" if "supplier" in lines else "item"])
    return [
        about
        | {
            "model": name,
            "AUC": auc(late, each),
            "GAUC": auc(late, each, lanes),
            "log loss": log_loss(late, each),
        }
        for name, each in chances.items()
    ]


def cross_validate(given) -> None:
    rows = []
    for joined in {"raw": [False], "joined": [True], "both": [False, True]}[given.columns]:
        orders = datathon(given.data, joined)
        fold = np.array([zlib.crc32(f"fold {name}".encode()) % 5 for name in orders["order_id"]])
        for k in range(given.folds):
            past, later = orders.filter(fold != k), orders.filter(fold == k)
            chances = compare(given.work / "datathon", past, later, fold[fold != k] == (k + 1) % 5)
            rows += scores(later, chances, columns="joined" if joined else "raw", fold=k)
    found = pl.DataFrame(rows)
    lead = col("AUC") - col("AUC").filter(model="LightGBM").first().over("columns", "fold")
    with pl.Config(float_precision=4):
        summary = found.with_columns(lead=lead).group_by("columns", "model", maintain_order=True)
        summary = summary.agg(
            pl.mean("AUC", "GAUC", "log loss"), least_lead=pl.min("lead"), most_lead=pl.max("lead")
        )
        table(summary.with_columns(pl.selectors.float().round(4).cast(str)).to_dicts())


def by_time(given) -> None:
    """On each 1 January, all that is due in the year is predicted from what had come by then."""
    lines, rows, tested, pooled = scms(given.data), [], [], []
    for year in given.years:
        start = date(year, 1, 1)
        past = lines.filter(col("promised_date") < start, col("received_date") < start)
        later = lines.filter(col("promised_date").dt.year() == year)
        held = (past["promised_date"].rank("ordinal") > 0.8 * past.height).to_numpy()
        chances = compare(given.work / "scms", past, later, held, given.ablation)
        rows += scores(later, chances, year=str(year))
        tested.append(later)
        pooled.append(chances)
    together = {name: np.concatenate([each[name] for each in pooled]) for name in pooled[0]}
    table(pl.DataFrame(rows).pivot("year", index="model", values="AUC").to_dicts())
    table(scores(pl.concat(tested), together))


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("part", choices=["datathon", "scms"])
    parser.add_argument("--folds", type=int, default=5)
    parser.add_argument("--columns", choices=["raw", "joined", "both"], default="both")
    parser.add_argument("--years", type=int, nargs="+", default=[2013, 2014, 2015])
    parser.add_argument(
        "--ablation", type=int, default=0, metavar="SEEDS", help="train the ATCN without attention too"
    )
    given = parser.parse_args()
    {"datathon": cross_validate, "scms": by_time}[given.part](given)
