"""One `restock ui`, with its real daemon and a browser. The tests follow on from one another."""

import os
import re
import shutil
import signal
import socket
import subprocess
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import dagster as dg
import pytest
from dagster._core.remote_origin import RegisteredCodeLocationOrigin, RemoteRepositoryOrigin
from dagster._core.scheduler.instigation import (
    InstigatorState,
    InstigatorStatus,
    InstigatorType,
    ScheduleInstigatorData,
)
from playwright.sync_api import expect, sync_playwright
from projects import QUICKEST, command, restock, shop, warehouse, weekly_demand, write

from restock.pipelines.cache.builder import lock_of
from restock.pipelines.orchestration.instance import open_instance

OFFLINE = "--disable-quic --disable-background-networking --disable-component-update --disable-sync"
ZONE, PATIENCE = "Asia/Kathmandu", 180
LOCATION, REPOSITORY = "restock.pipelines.definitions", "__repository__"
TODAY = datetime.now(UTC).date()
LAST_WEEK = str(TODAY - timedelta(weeks=1))


def until(found):
    deadline = time.monotonic() + PATIENCE
    while not (result := found()):
        assert time.monotonic() < deadline
        time.sleep(0.3)
    return result


def finished(ui, **filters):
    runs = until(lambda: [run for run in ui.instance.get_runs(dg.RunsFilter(**filters)) if run.is_finished])
    assert all(run.is_success for run in runs), ui.log.read_text()
    return runs


@pytest.fixture(scope="module")
def ui(tmp_path_factory):
    """The project is planned from the command line, and the daemon starts with last night's tick due."""
    settings = f'timezone = "{ZONE}"\nsettle_seconds = 2\n{QUICKEST}'
    project = shop(
        tmp_path_factory.mktemp("ui"), settings, demand=weekly_demand(first=TODAY - timedelta(weeks=80))
    )
    assert restock("run", project).returncode == 0
    first = warehouse(project)
    shutil.rmtree(project / "outputs")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    with open_instance(project) as instance, (log := project / "ui.log").open("w") as file:
        place = RemoteRepositoryOrigin(RegisteredCodeLocationOrigin(LOCATION), REPOSITORY)
        since = ScheduleInstigatorData("0 5 * * *", time.time() - 2 * 86400)
        origin = place.get_instigator_origin("daily_plan")
        instance.add_instigator_state(
            InstigatorState(origin, InstigatorType.SCHEDULE, InstigatorStatus.DECLARED_IN_CODE, since)
        )
        process = subprocess.Popen(command("ui", project, "--port", port), stdout=file, stderr=file)
        try:
            yield SimpleNamespace(
                project=project,
                settings=settings,
                first=first,
                instance=instance,
                process=process,
                port=port,
                log=log,
            )
        finally:
            process.terminate()
            process.wait()


def test_the_schedule_gives_the_plan_of_the_command_line(ui):
    run = finished(ui, tags={"dagster/schedule_name": "daily_plan"})[0]
    due = datetime.fromisoformat(run.tags[".dagster/scheduled_execution_time"])
    assert f"{due.astimezone(ZoneInfo(ZONE)):%H:%M}" == "05:00"
    assert warehouse(ui.project)["orders"].equals(ui.first["orders"]) and ui.first["orders"].height == 3
    assert {run.job_name for run in ui.instance.get_runs()} == {"plan"}


def test_a_browser_materialises_an_asset_and_reads_its_metadata(ui):
    address = f"http://127.0.0.1:{ui.port}"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE.split())
        page = browser.new_page(viewport={"width": 1500, "height": 1300})
        page.route(lambda url: not url.startswith(address), lambda route: route.abort())
        page.set_default_timeout(PATIENCE * 1000)
        page.goto(f"{address}/assets/forecasts")
        expect(page.locator("body")).to_contain_text(re.compile(r"Row count\s*39"), timeout=PATIENCE * 1000)
        page.get_by_role("button", name=re.compile("Materialize")).click()
        page.get_by_text("Launched run").wait_for()
        run = ui.instance.get_runs(limit=1)[0]
        finished(ui, run_ids=[run.run_id])
        assert run.asset_selection == {dg.AssetKey("forecasts")}
        page.reload()
        for text in ("Expected demand, with overrides", "up to date since run"):
            expect(page.locator("body")).to_contain_text(text, timeout=PATIENCE * 1000)
        page.wait_for_function("() => document.querySelector('img[alt=\"mean by date\"]')?.naturalWidth > 0")

        # A backfill, whose result is looked at later, as the daemon starts one only twice a minute.
        assert LAST_WEEK in ui.instance.get_dynamic_partitions("plan_dates")
        place = {
            "repositoryName": REPOSITORY,
            "repositoryLocationName": LOCATION,
        }
        chosen = {"partitionSetName": "past_plans_partition_set", "repositorySelector": place}
        query = "mutation($p: LaunchBackfillParams!) { launchPartitionBackfill(backfillParams: $p) { __typename } }"
        variables = {"p": {"selector": chosen, "partitionNames": [LAST_WEEK]}}
        assert (
            "Success"
            in page.request.post(f"{address}/graphql", data={"query": query, "variables": variables}).text()
        )


def test_the_sensor_plans_once_a_copy_is_finished(ui):
    sensed = {"tags": {"dagster/sensor_name": "new_inputs"}}
    (ui.project / "inputs" / ".~lock.stock.csv#").write_text("an editor's lock")
    with (ui.project / "inputs" / "stock.csv").open("w") as file:
        file.write("item,on_hand\n000,500\n001,500\n002,0")
        for _ in range(16):
            print(0, end="", file=file, flush=True)
            time.sleep(0.3)
        assert not ui.instance.get_runs(dg.RunsFilter(**sensed))
        file.write("1\n")
    assert len(finished(ui, **sensed)) == 1
    assert warehouse(ui.project)["orders"]["item"].to_list() == ["002"]


def test_the_backfill_plans_for_last_week_and_leaves_todays_orders(ui):
    finished(ui, job_name="past_plans")
    assert str(warehouse(ui.project, f"outputs/as-of/{LAST_WEEK}")["forecasts"]["date"].min()) == LAST_WEEK
    assert warehouse(ui.project)["orders"]["item"].to_list() == ["002"]


def test_sigterm_stops_every_process_and_the_run_under_way(ui):
    def processes():
        found = []
        for path in Path("/proc").glob("[0-9]*/environ"):
            with suppress(OSError):
                found += [path] * (os.fsencode(f"RESTOCK_PROJECT={ui.project}") in path.read_bytes())
        return found

    with lock_of(ui.project):  # so that the sensor's run is still under way
        write(ui.project, ui.settings, stock={"item": ["000"], "on_hand": 1})
        until(lambda: ui.instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTED])))
        assert len(processes()) > 3
        ui.process.send_signal(signal.SIGTERM)
        assert ui.process.wait(PATIENCE) == 0
    assert not processes() and all(run.is_finished for run in ui.instance.get_runs())
