"""AdventureWorks: restock's component requirements against a recursive SQL query on the raw tables.

Each product sells its mean of the last year every day, rounded up. With no doubt there is no safety stock, so the
requirements have one right answer, which the query finds by netting cumulative demand until nothing changes.
"""

import time
import zipfile
from datetime import date, timedelta

import polars as pl
from common import arguments, table

from restock.assets.common.database import connect
from restock.pipelines.project import open_project

TODAY, DAYS = date(2014, 7, 1), 28
TABLES = ("Product", "BillOfMaterials", "ProductInventory", "ProductVendor", "TransactionHistory")
SETTINGS = f"""today = {TODAY}
period = "day"
[forecast]
models = ["ses"]
[defaults]
backorders = true
includes_usage = false
[input.files."BillOfMaterials.csv"]
skip.ProductAssemblyID = [""]
"""
FACTS = f"""
CREATE TABLE facts AS
SELECT ProductID AS item, MakeFlag AS made,
    coalesce((SELECT min(AverageLeadTime) FROM ProductVendor v WHERE v.ProductID = p.ProductID AND NOT MakeFlag),
        DaysToManufacture) AS lead,
    (SELECT coalesce(sum(Quantity), 0)::INTEGER FROM ProductInventory s WHERE s.ProductID = p.ProductID) AS on_hand,
    (SELECT ceil(coalesce(sum(Quantity), 0) / 365) FROM TransactionHistory t WHERE t.ProductID = p.ProductID
        AND TransactionType = 'S' AND TransactionDate::DATE BETWEEN DATE '{TODAY}' - 365 AND DATE '{TODAY}' - 1) AS rate
FROM Product p;
CREATE TABLE uses AS
SELECT ProductAssemblyID AS parent, ComponentID AS component, PerAssemblyQty AS each FROM BillOfMaterials
WHERE parent IN (SELECT item FROM facts WHERE made) AND StartDate <= '{TODAY}' AND coalesce(EndDate >= '{TODAY}', true)
"""
# `needed` and `started` are totals up to each day. A round nets one more level, and there are fewer than eight.
QUERY = f"""
WITH RECURSIVE rounds(round, item, day, needed) AS (
    SELECT 0, item, day, 0::DOUBLE FROM facts, range(100) days(day)
    UNION ALL
    SELECT round + 1, target, day, sum(units) FROM (
        SELECT round, component AS target, day - lead AS day,
            each * ceil(greatest(needed + rate * (day + 1) - on_hand, 0)) AS units
        FROM rounds JOIN facts USING (item) JOIN uses ON parent = item WHERE day >= lead
        UNION ALL SELECT round, item, day, 0 FROM rounds)
    WHERE round < 8 GROUP BY ALL)
SELECT item::VARCHAR AS component, DATE '{TODAY}' + day::INTEGER AS date,
    needed - lag(needed, 1, 0) OVER (PARTITION BY item ORDER BY day) AS expected
FROM rounds WHERE round = 8 AND day < {DAYS} QUALIFY expected > 0
"""


def compared(found: pl.DataFrame, expected: pl.DataFrame) -> dict:
    found = found.group_by("component", "date").agg(pl.sum("quantity"))
    both = found.join(expected, on=["component", "date"], how="full", coalesce=True).fill_null(0)
    return {
        "components": both["component"].n_unique(),
        "rows": both.height,
        "units": both["quantity"].sum(),
        "units by SQL": both["expected"].sum(),
        "rows that differ": ((both["quantity"] - both["expected"]).abs() > 1e-6).sum(),
    }


if __name__ == "__main__":
    given, rows = arguments(__doc__).parse_args(), []
    inputs = given.work / "bom" / "inputs"
    archive = zipfile.ZipFile(given.data / "adventureworks" / "adventureworks.zip")
    inputs.mkdir(parents=True, exist_ok=True)
    with connect() as db:
        for name in TABLES:
            db.execute(
                f"CREATE TABLE {name} AS FROM read_csv(?)",
                [archive.extract(f"{name}.csv", given.work / "raw")],
            )
        db.execute(FACTS)
        archive.extract("BillOfMaterials.csv", inputs)
        (inputs.parent / "restock.toml").write_text(SETTINGS)
        days = pl.DataFrame({"date": pl.date_range(TODAY - timedelta(90), TODAY - timedelta(1), eager=True)})
        sold = db.sql("SELECT item, rate AS quantity FROM facts WHERE rate > 0").pl()
        sold.join(days, how="cross").write_csv(inputs / "demand.csv")
        items = "SELECT item, lead AS lead_time_days, if(made, 'make', 'buy') AS make_or_buy FROM facts"
        db.sql(items).pl().write_csv(inputs / "items.csv")
        for stock, change in {
            "AdventureWorks' own": "on_hand",
            "a tenth of it": "on_hand // 10",
            "none": "0",
        }.items():
            db.execute(f"UPDATE facts SET on_hand = {change}")
            db.sql("SELECT item, on_hand FROM facts").pl().write_csv(inputs / "stock.csv")
            builder = open_project(inputs.parent, ["policy.policies=lookahead"])
            builder.load("assignment")
            started = time.process_time()
            found = builder.load("requirements").filter(pl.col("date") < TODAY + timedelta(DAYS))
            took = time.process_time() - started
            rows.append({"stock": stock} | compared(found, db.sql(QUERY).pl()) | {"CPU s": took})
    table(rows)
