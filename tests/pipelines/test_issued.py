"""outputs/history/, and what rests on it.

`stored/` is a generated project with a plan in format 1 and five in format 2. Every version must open it, so add
to it and never rewrite it.
"""

import json
import shutil
from datetime import date, timedelta
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from projects import MONDAY, QUICKEST, build, contents, shop, warehouse, weekly_demand, write

from restock.assets.common.errors import InputError

STORED = Path(__file__).with_name("stored")
HISTORY = Path("outputs", "history")


@pytest.fixture(scope="module")
def planned(tmp_path_factory):
    project = shutil.copytree(STORED, tmp_path_factory.mktemp("stored") / "project")
    build(project)
    return project


@pytest.fixture
def project(planned, tmp_path):
    return shutil.copytree(planned, tmp_path / "project")


def test_the_stored_project_opens_and_its_forecasts_are_scored_as_issued(planned):
    assert contents(STORED / HISTORY).items() < contents(planned / HISTORY).items()
    live, demand = warehouse(planned)["live_accuracy"], warehouse(planned)["demand"]
    assert live["ahead"].to_list() == [1] * 5 + [4] * 2
    for day, ahead, error in live.select("date", "ahead", "error").rows():
        issued = pl.read_parquet(
            planned / HISTORY / str(day - timedelta(weeks=ahead - 1)) / "1/forecasts.parquet"
        )
        missed = issued.filter(date=day)["mean"] - demand.filter(date=day)["quantity"]
        assert error == pytest.approx(missed.abs().sum(), abs=1e-3)


def test_drift_and_overrides_are_judged(planned):
    """Item 001 sells five times as much from 2025-07-28, which an override foresaw for that week alone."""
    tables = warehouse(planned)
    assert tables["drift"]["item"].to_list() == ["001"]
    scores = tables["override_scores"]
    assert scores.select("item", "kind", "helped").rows() == [
        ("000", "forecast", False),
        ("001", "forecast", True),
        ("002", "order", False),
    ]
    # 60 on hand and 40 on order met three weeks' demand of 46, 50 and 44.
    assert scores["override_under"][2] == 40
    assert "1 helped and 2 hurt" in (planned / "outputs" / "report.html").read_text()


def test_as_of_gives_that_days_orders_and_touches_nothing_of_todays(project, tmp_path):
    before, that_day = contents(project / "outputs"), shutil.copytree(STORED, tmp_path / "that_day")
    build(project, as_of=date(2025, 7, 21))
    # The stored orders are an earlier version's, so this one plans afresh from that day's files.
    kept = STORED / HISTORY / "2025-07-21/1"
    files = {
        name: pl.read_parquet(kept / f"{name}.parquet") for name in ("stock", "open_orders", "overrides")
    }
    demand = pl.read_csv(STORED / "inputs/demand.csv", infer_schema=False).filter(
        pl.col("date") < "2025-07-21"
    )
    write(that_day, (STORED / "restock.toml").read_text(), demand=demand, **files)
    then = build(that_day, asset="orders").load("orders")
    again = warehouse(project, "outputs/as-of/2025-07-21")
    assert then.height
    assert_frame_equal(again["orders"], then)
    assert again["demand"]["date"].max() < date(2025, 7, 21)
    # Format 1 has no stock to show that its orders were placed, but they may be on their way.
    assert build(project, as_of=date(2025, 7, 21)).load("earlier_plans")["last_due"].max() == date(
        2025, 7, 28
    )
    assert build(project, as_of=date(2025, 7, 14)).load("orders").is_empty()
    assert {k: v for k, v in contents(project / "outputs").items() if not k.startswith("as-of")} == before


def test_a_rerun_adds_a_plan_only_if_it_differs_and_a_what_if_or_a_selection_adds_none(project):
    before, today = contents(project / HISTORY), project / HISTORY / "2025-08-25"
    build(project, "what_if.demand_factor=2", accept=True)
    build(project, "budget=10", asset="orders")
    build(project)
    assert contents(project / HISTORY) == before
    build(write(project, QUICKEST, stock={"item": ["000", "001", "002"], "on_hand": 900}))
    assert before.items() < contents(project / HISTORY).items()
    assert [pl.read_parquet(today / f"{n}/orders.parquet").is_empty() for n in (1, 2)] == [False, True]
    assert (today / "1/forecasts.parquet").samefile(today / "2/forecasts.parquet")


def test_a_plan_far_above_the_usual_waits_until_it_is_accepted(project):
    before = contents(project / "outputs")
    write(project, QUICKEST, overrides={"item": ["002"], "kind": "order", "value": 5000})
    for _ in range(2):
        with pytest.raises(InputError, match=r"5,000 of 002 for 20,000.00.*--accept"):
            build(project)
    assert contents(project / "outputs") == before
    build(project, accept=True)
    build(write(project, QUICKEST, stock={"item": ["000", "001", "002"], "on_hand": 1}))
    assert warehouse(project)["orders"].filter(item="002")["quantity"].item() == 5000


def test_a_damaged_or_newer_plan_is_named(project):
    path = project / HISTORY / "2025-08-18/1/plan.json"
    good = json.loads(path.read_text())
    path.write_text(json.dumps(good | {"format": 3}))
    with pytest.raises(InputError, match=r"format 3.*Upgrade"):
        build(project)
    path.write_text(json.dumps(good))
    path.with_name("forecasts.parquet").write_text("?")
    with pytest.raises(InputError, match=r"forecasts\.parquet is damaged"):
        build(project)


def test_a_plan_without_stock_keeps_its_forecasts_and_one_inside_a_week_is_scored_from_the_next(tmp_path):
    lines = weekly_demand(83).join(pl.DataFrame({"days": [0, 0, 1, 2, 3]}), how="cross")
    lines = lines.select("item", "quantity", date=pl.col("date") + pl.duration(days="days"))
    thursday = MONDAY + timedelta(weeks=80, days=3)
    issued = build(shop(tmp_path, QUICKEST, demand=lines.filter(pl.col("date") < thursday), stock=None))
    kept = pl.read_parquet(tmp_path / HISTORY / str(thursday) / "1/forecasts.parquet")
    made = issued.load("forecasts").sort("date", "item")
    assert_frame_equal(kept.select("q95"), made.select("q95"), check_dtypes=False, rel_tol=1e-3)
    live = build(write(tmp_path, QUICKEST, demand=lines), asset="live_accuracy").load("live_accuracy")
    assert live["date"].to_list() == [MONDAY + timedelta(weeks=81)]
