"""The definitions, as Dagster's own tools use them."""

import dagster as dg
import pytest
from projects import shop, warehouse

from restock.assets.inputs.schemas import TABLES
from restock.models.forecasters import NAMES
from restock.pipelines.deployment import JOB, build_definitions
from restock.pipelines.instance import dagster_home


@pytest.fixture
def instance(tmp_path):
    with dg.DagsterInstance.from_config(str(dagster_home(tmp_path))) as opened:
        assert not opened.telemetry_enabled
        yield opened


def test_the_workspace_loads_with_an_asset_for_every_model_and_a_daily_schedule():
    from restock.pipelines.definitions import defs

    dg.Definitions.validate_loadable(defs)
    specs = {spec.key.path[-1]: spec for spec in defs.resolve_all_asset_specs()}
    assert {f"backtest_{name}" for name in NAMES} <= set(specs) and all(s.description for s in specs.values())
    assert defs.resolve_schedule_def("daily_plan").cron_schedule == "0 5 * * *"


def test_the_job_plans_and_checks_every_input_table(tmp_path, instance):
    result = build_definitions(shop(tmp_path)).resolve_job_def(JOB).execute_in_process(instance=instance)
    checks = result.get_asset_check_evaluations()
    assert {check.asset_key.path[-1] for check in checks if check.passed} == set(TABLES)
    assert result.asset_materializations_for_node("orders")[0].metadata["dagster/row_count"].value == 3
    assert set(warehouse(tmp_path)["lineage"]["run_id"]) == {result.run_id}


def test_one_asset_alone_builds_what_it_rests_on(tmp_path, instance):
    job = build_definitions(shop(tmp_path)).resolve_job_def(JOB)
    result = job.execute_in_process(instance=instance, asset_selection=[dg.AssetKey("forecasts")])
    assert result.asset_materializations_for_node("forecasts")[0].metadata["dagster/row_count"].value == 39


def test_a_scheduled_run_stops_on_old_data(tmp_path, instance):
    job = build_definitions(shop(tmp_path)).resolve_job_def(JOB)
    with pytest.raises(dg.Failure, match="over a review period ago"):
        job.execute_in_process(instance=instance, tags={"dagster/schedule_name": "daily_plan"})
    assert not (tmp_path / "outputs").exists()
