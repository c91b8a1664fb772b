"""The definitions, as Dagster's own tools use them."""

import dagster as dg
import polars as pl
import pytest
from projects import QUICKEST, shop, warehouse

from restock.assets.common.step import STAGES, STEPS
from restock.assets.ingest.assembly import load
from restock.assets.ingest.schema.schemas import TABLES
from restock.models.forecasters import NAMES
from restock.pipelines.cache.graph import MAKER, parents
from restock.pipelines.deployment import build_definitions
from restock.pipelines.orchestration.instance import open_instance

JOB = "plan"


@pytest.fixture
def instance(tmp_path):
    with open_instance(tmp_path) as opened:
        assert not opened.telemetry_enabled
        yield opened


def made(result):
    events = result.get_asset_materialization_events()
    return {event.asset_key.to_user_string(): event.materialization.metadata for event in events}


def test_the_workspace_loads_with_an_asset_for_every_model_and_a_daily_schedule():
    from restock.pipelines.definitions import defs

    dg.Definitions.validate_loadable(defs)
    specs = {spec.key.path[-1]: spec for spec in defs.resolve_all_asset_specs()}
    assert {f"backtest_{name}" for name in NAMES} <= set(specs) and all(s.description for s in specs.values())
    assert defs.resolve_schedule_def("daily_plan").cron_schedule == "0 5 * * *"


def test_no_step_reads_a_later_stage():
    edges = [(MAKER[name], step) for step in STEPS for name in parents(step)]
    backward = [(a.name, b.name) for a, b in edges if STAGES.index(a.stage) > STAGES.index(b.stage)]
    assert {step.stage for step in STEPS} == set(STAGES) and not backward


def test_the_job_plans_checks_and_describes(tmp_path, instance):
    result = (
        build_definitions(shop(tmp_path, old=True)).resolve_job_def(JOB).execute_in_process(instance=instance)
    )
    checks = {check.asset_key.path[-1]: check for check in result.get_asset_check_evaluations()}
    assert {name for name, check in checks.items() if check.passed} == {*TABLES, "orders"}
    assert checks["stale_data"].severity == dg.AssetCheckSeverity.WARN
    tables, about = warehouse(tmp_path), made(result)
    assert set(tables["lineage"]["run_id"]) == {result.run_id}
    assert all(
        about[name]["dagster/row_count"].value == tables[name].height for name in tables.keys() - {"lineage"}
    )
    columns = {
        name: each["dagster/column_schema"].value.columns for name, each in about.items() if "preview" in each
    }
    assert all(column.description for name in ("forecasts", "stock") for column in columns[name])
    sources = [
        (dep.asset_key.path[-1], dep.column_name)
        for each in about.values()
        if "dagster/column_lineage" in each
        for deps in each["dagster/column_lineage"].value.deps_by_column.values()
        for dep in deps
    ]
    assert sources and all(name in [column.name for column in columns[asset]] for asset, name in sources)


def test_a_broken_input_table_fails_its_check_before_anything_is_built_on_it(tmp_path, instance, monkeypatch):
    """The reader lets no such table through, so one is slipped in behind it."""
    real = load.load

    def faulty(folder, out, *rest):
        real(folder, out, *rest)
        pl.read_parquet(out / "items.parquet").with_columns(unit_cost=-1.0).write_parquet(
            out / "items.parquet"
        )

    monkeypatch.setattr(load, "load", faulty)
    job = build_definitions(shop(tmp_path)).resolve_job_def(JOB)
    result = job.execute_in_process(instance=instance, raise_on_error=False)
    assert [
        check.asset_key.path[-1] for check in result.get_asset_check_evaluations() if not check.passed
    ] == ["items"]
    assert not result.success and "series" not in made(result) and not (tmp_path / "outputs").exists()


def test_two_projects_merge_into_a_teams_definitions_and_an_asset_builds_what_it_rests_on(tmp_path, instance):
    @dg.asset(deps=[dg.AssetKey(["north", "forecasts"])])
    def theirs():
        assert warehouse(tmp_path / "north")["forecasts"].height == 39

    projects = [shop(tmp_path / name, f'prefix = "{name}"\n{QUICKEST}') for name in ("north", "south")]
    team = dg.Definitions(assets=[theirs], executor=dg.multiprocess_executor)
    merged = dg.Definitions.merge(team, *map(build_definitions, projects))
    dg.Definitions.validate_loadable(merged)
    result = merged.resolve_implicit_global_asset_job_def().execute_in_process(
        instance=instance, asset_selection=[theirs.key, dg.AssetKey(["north", "forecasts"])]
    )
    assert {"theirs", "north/forecasts", "north/demand"} <= made(result).keys()
    assert not (tmp_path / "south" / "outputs").exists()


def test_a_scheduled_run_stops_on_old_data(tmp_path, instance):
    job = build_definitions(shop(tmp_path, old=True)).resolve_job_def(JOB)
    with pytest.raises(dg.Failure, match="too old"):
        job.execute_in_process(instance=instance, tags={"dagster/schedule_name": "daily_plan"})
    assert not (tmp_path / "outputs").exists()
