"""Nothing is done twice, and a run that reuses work gives the tables of a clean one."""

import os
import shutil
from datetime import timedelta

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal
from projects import MONDAY, QUICKEST, build, shop, warehouse, weekly_demand, write

from restock.assets.ingest import folder
from restock.pipelines.cache import graph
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
    assert "trial_lookahead" in builder.built and "backtest_ses" not in builder.built
    assert len(list((tmp_path / ".restock" / "cache" / "trained_ses").iterdir())) == 1
    write(tmp_path, stock={"item": ["000"], "on_hand": 500})
    assert not trained(build(tmp_path, "forecast.models=ses", "defaults.holding_rate=0.9"))


def test_incremental_and_clean_runs_agree_after_random_edits(tmp_path):
    random, project, weeks = np.random.default_rng(0), shop(tmp_path / "kept"), 80
    build(project)
    for edit in random.permutation(10):
        weeks += 3 * (edit in (0, 8))
        restated = pl.when(pl.int_range(pl.len()) == 30).then(edit).otherwise("quantity")
        settings = (project / "restock.toml").read_text()
        changes = [
            {"demand": weekly_demand(weeks)},
            {"demand": weekly_demand(weeks).with_columns(quantity=restated)},
            {"stock": {"item": ["001", "002"], "on_hand": random.integers(0, 90, 2)}},
            {"items": {"item": ["001"], "unit_cost": 2, "shortage_cost": 1, "lead_time_days": 24}},
            {"settings": f"horizon = 20\n{settings}"},
            {"settings": f"budget = 150\n{settings}"},
            {"overrides": {"item": ["002"], "kind": "forecast", "value": random.integers(10, 90)}},
            {"open_orders": None},
            {"demand": weekly_demand(weeks, (3, 12, 40, 7))},
            {},
        ]
        write(project, **{"settings": settings} | changes[edit])
        if edit == 9:
            build(project, as_of=MONDAY + timedelta(weeks=70))
        build(project, accept=True)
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
    record = next(tmp_path.glob(".restock/cache/orders/*/entry.json"))
    record.write_text(record.read_text().replace('{"orders"', '{"ordfrs"'))
    (tmp_path / "outputs" / "orders.csv").unlink()
    assert_frame_equal(build(tmp_path).load("orders"), orders)
    assert (tmp_path / "outputs" / "orders.csv").exists()


def test_the_cache_stays_small_and_backfills_evict_nothing_of_todays_plan(tmp_path):
    cache = tmp_path / ".restock" / "cache"
    for junk in ("a_step_of_old/key", "orders/draft"):
        (cache / junk).mkdir(parents=True)
    build(shop(tmp_path, QUICKEST))
    for weeks in (60, 61, 62):
        build(tmp_path, as_of=MONDAY + timedelta(weeks=weeks), asset="forecasts")
    assert not build(tmp_path).built
    assert max(len(list(step.iterdir())) for step in cache.glob("*/")) == 2
    assert not (cache / "a_step_of_old").exists() and not list(cache.glob("*/draft"))


def test_new_code_rebuilds_only_the_steps_that_use_it(tmp_path, monkeypatch):
    build(shop(tmp_path))
    source = graph._source

    def edited(module):
        digest, imports = source(module)
        return digest + b"!" * module.endswith("publishing.exports"), imports

    monkeypatch.setattr(graph, "_source", edited)
    monkeypatch.setattr(graph, "code_version", graph.code_version.__wrapped__)
    rebuilt = build(tmp_path).built
    assert "outputs" in rebuilt and not {"inputs", "backtest_ses", "baseline_forecast", "orders"} & set(
        rebuilt
    )


def test_an_unchanged_file_is_not_hashed_again_and_an_edit_that_keeps_its_size_and_time_is(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(folder, "RECENT_NS", -1)
    (shop(tmp_path) / ".restock").mkdir()
    first, hashed, digest = folder.digests(tmp_path), [], folder.digest
    monkeypatch.setattr(folder, "digest", lambda path: hashed.append(path.name) or digest(path))
    assert folder.digests(tmp_path) == first and not hashed
    stat = (stock := tmp_path / "inputs" / "stock.csv").stat()
    while stock.stat().st_ctime_ns == stat.st_ctime_ns:
        stock.write_text(stock.read_text().replace(",2", ",3"))
        os.utime(stock, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert folder.digests(tmp_path) != first and hashed == ["stock.csv"]


def test_every_commented_setting_in_a_new_project_is_valid(tmp_path):
    from restock.pipelines.project import write_empty

    write_empty(tmp_path)
    lines = (tmp_path / "restock.toml").read_text().splitlines()
    (tmp_path / "restock.toml").write_text(
        "\n".join(x.removeprefix("# ") if " = " in x else x for x in lines)
    )
    assert load_settings(tmp_path).defaults == {"lead_time_days": 14}
