"""Nothing is done twice, and a run that reuses work gives the tables of a clean one."""

import shutil

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal
from projects import QUICK, build, shop, warehouse, weekly_demand, write

from restock.pipelines.settings import load_settings


def trained(builder):
    return [name for name in builder.built if name.startswith(("backtest", "trial", "trained"))]


def test_a_new_week_and_a_new_item_are_forecast_without_retraining(tmp_path):
    before = build(shop(tmp_path, demand=weekly_demand(81))).load("forecasts")
    longer = weekly_demand(82)
    write(tmp_path, demand=pl.concat([longer, longer.tail(1).with_columns(item=pl.lit("new"))]))
    builder = build(tmp_path)
    after = builder.load("forecasts")
    assert not trained(builder)
    assert after["date"].min() > before["date"].min()
    assert after.filter(item="new")["model"].unique().to_list() == ["short_history"]


def test_a_cost_retrains_no_forecaster_and_stock_retrains_nothing(tmp_path):
    build(shop(tmp_path), "forecast.models=ses")
    builder = build(tmp_path, "forecast.models=ses", "defaults.holding_rate=0.9")
    assert "trial_lookahead" in builder.built and not {"backtest_ses", "trained_ses"} & set(builder.built)
    write(tmp_path, stock={"item": ["000"], "on_hand": 500})
    assert not trained(build(tmp_path, "forecast.models=ses", "defaults.holding_rate=0.9"))


def test_incremental_and_clean_runs_agree_after_random_edits(tmp_path):
    random, project, weeks = np.random.default_rng(0), shop(tmp_path / "kept"), 80
    build(project)
    for edit in random.permutation(5):
        weeks += 3 * (edit == 0)
        restated = pl.when(pl.int_range(pl.len()) == 30).then(edit).otherwise("quantity")
        changes = [
            {"demand": weekly_demand(weeks)},
            {"demand": weekly_demand(weeks).with_columns(quantity=restated)},
            {"stock": {"item": ["001", "002"], "on_hand": random.integers(0, 90, 2)}},
            {"items": {"item": ["001"], "unit_cost": 2, "shortage_cost": 1, "lead_time_days": 24}},
            {"settings": f"horizon = 20\n{QUICK}"},
        ]
        build(write(project, **{"settings": (project / "restock.toml").read_text()} | changes[edit]))
    clean = shutil.copytree(project, tmp_path / "clean", ignore=shutil.ignore_patterns(".restock"))
    build(clean)
    kept, fresh = warehouse(project), warehouse(clean)
    assert kept.keys() == fresh.keys()
    for name in kept.keys() - {"lineage"}:
        assert_frame_equal(kept[name], fresh[name], check_exact=True)


def test_damaged_cache_files_and_deleted_outputs_are_made_again(tmp_path):
    orders = build(shop(tmp_path)).load("orders")
    for path in (tmp_path / ".restock").rglob("*.p*"):
        path.write_bytes(path.read_bytes()[:-9])
    (tmp_path / "outputs" / "orders.csv").unlink()
    assert_frame_equal(build(tmp_path).load("orders"), orders)
    assert (tmp_path / "outputs" / "orders.csv").exists()


def test_the_cache_keeps_two_versions_of_a_step(tmp_path):
    for seed in range(4):
        build(shop(tmp_path), f"seed={seed}", asset="backtest_ses")
    assert len(list((tmp_path / ".restock" / "cache" / "backtest_ses").iterdir())) == 2


def test_every_commented_setting_in_a_new_project_is_valid(tmp_path):
    from restock.pipelines.project import write_empty

    write_empty(tmp_path)
    lines = (tmp_path / "restock.toml").read_text().splitlines()
    (tmp_path / "restock.toml").write_text(
        "\n".join(x.removeprefix("# ") if " = " in x else x for x in lines)
    )
    assert load_settings(tmp_path).defaults == {"lead_time_days": 14}
