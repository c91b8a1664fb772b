"""The commands, as a user runs them."""

import subprocess
import sys
from datetime import date

import numpy as np
import polars as pl
import pytest
from projects import QUICK, contents, restock, shop, warehouse, weekly_demand, write

from restock.models.forecasters import NAMES
from restock.models.policies import POLICIES

PUMPS = {
    "item": ["A", "B", "C"],
    "unit_cost": [1193, 8010, 3.15],
    "price": [10896.0, 34443, 31],
    "order_cost": 500,
}


def built(result):
    assert result.returncode == 0, result.stderr
    return {
        line.split()[1].rstrip(":") for line in result.stderr.splitlines() if line.startswith("Building ")
    }


def test_three_items_by_46_months_with_every_model_and_policy_then_nothing_twice(tmp_path):
    months = pl.date_range(date(2021, 1, 1), date(2024, 10, 1), "1mo", eager=True)
    random = np.random.default_rng(0)
    demand = pl.concat(
        pl.DataFrame(
            {"date": months, "item": item, "quantity": random.negative_binomial(6, 6 / (6 + mean), 46)}
        )
        for item, mean in zip("ABC", (40, 3, 900), strict=True)
    )
    items = pl.DataFrame(
        PUMPS | {"lead_time_days": 30, "current_min": [80, 8, 1800], "current_max": [200, 15, 5000]},
        strict=False,
    )
    write(tmp_path, "", demand=demand, items=items, stock={"item": list("ABC"), "on_hand": 0})
    first = restock("run", tmp_path)
    assert {f"backtest_{name}" for name in NAMES} | {f"trial_{name}" for name in POLICIES} <= built(first)
    assert (
        "2024-11-01: 3 orders worth" in first.stdout
        and str(tmp_path / "outputs" / "orders.csv") in first.stdout
    )
    tables = warehouse(tmp_path)
    scores = tables["forecast_scores"].filter(pl.col("class") == "all")
    assert scores["model"].to_list() == list(NAMES) and scores["rmse"].n_unique() == len(NAMES)
    assert set(tables["policy_scores"]["policy"]) >= set(POLICIES) - {"actual", "mdp"}
    assert tables["forecasts"].height == 36 and tables["savings"]["baseline"].to_list() == ["current_rule"]

    again = restock("run", tmp_path)
    assert not built(again) and "up to date" in again.stdout

    write(tmp_path, "", items=items.with_columns(pl.col("unit_cost") * 1.1))
    rebuilt = built(restock("run", tmp_path, "--set", "policy.policies=['lookahead']"))
    assert "orders" in rebuilt and not [name for name in rebuilt if name.startswith("backtest")]


@pytest.fixture(scope="module")
def planned(tmp_path_factory):
    project = shop(tmp_path_factory.mktemp("a project's [folder]"))
    built(restock("run", project))
    return project


@pytest.mark.parametrize(
    ("file", "text", "words"),
    [
        ("inputs/demand.csv", "date,item\n2024-01-01,a\n", ["demand.csv", "quantity"]),
        ("inputs/demand.csv", "", ["demand.csv", "empty"]),
        ("inputs/items.csv", "item,unit_cost\n001,-4\n", ["items.csv", "001", "unit_cost"]),
        ("restock.toml", "horizen = 4", ["horizen", "Did you mean horizon?"]),
        ("restock.toml", "lead_time_days = 4", ["defaults.lead_time_days"]),
        ("restock.toml", '[forecast]\nmodels = ["arma"]', ["forecast.models", "'arima'"]),
        ("restock.toml", "period = week", ["restock.toml", "line 1"]),
    ],
)
def test_bad_input_exits_2_with_its_cause_and_keeps_the_last_outputs(planned, file, text, words):
    before, good = contents(planned / "outputs"), (planned / file).read_bytes()
    (planned / file).write_text(text)
    result = restock("run", planned)
    (planned / file).write_bytes(good)
    assert result.returncode == 2 and "Traceback" not in result.stderr
    assert all(word in result.stderr for word in words), result.stderr
    assert contents(planned / "outputs") == before


def test_select_builds_only_what_the_table_needs(tmp_path):
    assert not [
        name
        for name in built(restock("run", shop(tmp_path), "--select", "sku_classes"))
        if "backtest" in name
    ]
    assert "sku_classes" in warehouse(tmp_path) and "orders" not in warehouse(tmp_path)
    assert "sku_classes" in restock("run", tmp_path, "--select", "sku_clases").stderr


def test_a_past_plan_leaves_todays_alone(planned):
    built(restock("run", planned))
    before = (planned / "outputs" / "orders.csv").read_bytes()
    built(restock("run", planned, "--as-of", "2025-01-06"))
    assert (planned / "outputs" / "orders.csv").read_bytes() == before
    assert pl.read_csv(planned / "outputs" / "as-of" / "2025-01-06" / "orders.csv", glob=False).is_empty()


def test_a_run_says_what_it_rebuilds_and_why_and_a_dry_run_publishes_nothing(planned):
    built(restock("run", planned))
    before = contents(planned / "outputs")
    write(planned, stock={"item": ["000", "001", "002"], "on_hand": 9})
    (planned / "inputs" / "~$stock.xlsx").write_text("Excel's lock file")
    said = restock("run", planned, "--dry-run", "--set", "budget=500").stdout
    assert "Changed: inputs/stock.csv, setting budget (None to 500.0)." in said
    assert "inputs_as_of: stock changed" in said and "  inputs:" not in said
    assert contents(planned / "outputs") == before
    result = restock("run", planned)
    assert (
        "Changed: inputs/stock.csv." in result.stderr
        and "Building orders: decisions changed" in result.stderr
    )
    assert not built(result) & {"panels", "split", "baseline_forecast"}


def test_help_loads_no_heavy_library():
    code = "import sys, restock.pipelines.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "polars", "duckdb", "dagster", "pydantic"} & set(loaded.split())


def test_delay_risk_needs_no_demand(tmp_path):
    deliveries = {"item": "A", "quantity": 5, "late": [True, False, False] * 20}
    built(
        restock(
            "run",
            write(tmp_path, deliveries=deliveries, open_orders={"item": ["A"], "quantity": 5}),
            "--select",
            "delay_risk",
        )
    )
    assert 0 < warehouse(tmp_path)["delay_risk"]["probability_late"].item() < 1
    assert restock("run", tmp_path).returncode == 2


def test_init_then_demand_alone_gives_levels_and_no_orders(tmp_path):
    assert restock("init", tmp_path).returncode == 0
    assert restock("run", tmp_path).returncode == 2
    write(tmp_path, QUICK, demand=weekly_demand())
    assert restock("init", tmp_path).returncode == 0
    assert (tmp_path / "restock.toml").read_text().endswith(QUICK)
    assert "no stock table" in restock("run", tmp_path).stdout
    tables = warehouse(tmp_path)
    assert tables["orders"].is_empty() and tables["reorder_levels"]["order_up_to"].min() > 0


def test_the_demo_never_writes_into_another_project(planned):
    result = restock("demo", planned)
    assert result.returncode == 2 and "not empty" in result.stderr
