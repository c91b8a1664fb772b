"""Whatever goes wrong, the last outputs stay whole and from one run, and the next run recovers."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import count
from pathlib import Path
from threading import Thread

import pytest
from projects import QUICKEST, build, command, contents, restock, shop, warehouse, write

from restock.assets.common import atomic_publish
from restock.assets.common.database import connect
from restock.assets.common.errors import InputError
from restock.assets.ingest.assembly import load
from restock.pipelines.cli.run import run
from restock.pipelines.orchestration import instance

OLD = {"a": b"1", "b": b"1", "mine": b"mine", "history/1/x": b"1"}
NEW = {"a": b"2", "b": b"2", "c": b"2", "history/2/x": b"2"}
KILLED = """
import os, pathlib, sys
from restock.assets.common import atomic_publish
folder, last, links = pathlib.Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3] == "True"
def hook(event, arguments):
    global last
    if event == "os.symlink" and not links:
        raise PermissionError
    if event in ("os.rename", "os.symlink", "os.link", "os.remove", "os.mkdir", "os.rmdir") and (last := last - 1) < 0:
        os._exit(9)
with atomic_publish.switching(folder) as stage:
    (stage / "history/2").mkdir(parents=True)
    for name in ("a", "b", "c", "history/2/x"):
        (stage / name).write_text("2")
    sys.addaudithook(hook)
"""


@pytest.mark.parametrize("links", [True, False])
def test_a_kill_before_each_system_call_of_a_switch(tmp_path, links):
    seen = []
    for last in count():
        for name, text in OLD.items():
            (folder := tmp_path / str(last)).joinpath(name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(text)
        status = subprocess.run(
            [sys.executable, "-c", KILLED, folder, str(last), str(links)], check=False
        ).returncode
        found = {name: text for name, text in contents(folder).items() if not name.startswith(".")}
        assert not links or found in (OLD, OLD | NEW)
        atomic_publish.recover(folder)
        seen.append(contents(folder))
        assert seen[-1] in ((found,) if links else (OLD, OLD | NEW))
        assert not any(path.is_symlink() for path in folder.rglob("*"))
        assert (folder / "history/2").exists() == (seen[-1] != OLD)
        if status != 9:
            break
    assert status == 0 and seen[0] == OLD and seen[-1] == OLD | NEW


@pytest.fixture(scope="module")
def planned(tmp_path_factory):
    project = shop(tmp_path_factory.mktemp("faults"), QUICKEST)
    run(project)
    return project


@pytest.fixture
def project(planned, tmp_path):
    """Planned, and then given new stock."""
    copy = shutil.copytree(planned, tmp_path / "project")
    return write(copy, QUICKEST, stock={"item": ["000", "001", "002"], "on_hand": 5})


def is_new(project):
    return warehouse(project)["stock"]["on_hand"].to_list() == [5] * 3


def statuses(project):
    with instance.open_instance(project) as opened:
        return [each.status.value for each in opened.get_runs()]


def test_no_room_is_said_plainly(project):
    """The limit lets every file through but the warehouse, as it is closed."""
    before = contents(project / "outputs")
    result = restock(
        "run", project, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (6_000_000,) * 2)
    )
    assert result.returncode == 1 and "is full" in result.stderr and "Traceback" not in result.stderr
    assert contents(project / "outputs") == before
    run(project)
    assert is_new(project) and "STARTED" not in statuses(project)


def test_two_runs_at_once_take_turns_beside_an_open_reader_and_a_damaged_run_history(project):
    for path in project.glob(".restock/dagster/**/*.db"):
        path.write_bytes(path.read_bytes()[:5000])
    with connect(project / "outputs" / "warehouse.duckdb") as reader:
        both = [
            subprocess.Popen(command("run", project), stdout=subprocess.PIPE, text=True) for _ in range(2)
        ]
        said = [each.communicate()[0] for each in both]
        assert reader.sql("SELECT max(on_hand) FROM stock").fetchall() == [(2,)]
    assert [each.returncode for each in both] == [0, 0] and sum("up to date" in text for text in said) == 1
    assert is_new(project) and statuses(project) == ["SUCCESS"]


def test_a_log_left_by_a_crashed_writer_is_cleared(project):
    build(project)
    (log := project / "outputs" / "warehouse.duckdb.wal").write_text("of an earlier warehouse")
    build(project)
    assert not log.exists() and is_new(project)


def test_an_input_that_changes_while_it_is_read_stops_the_run_even_if_it_changes_back(project, monkeypatch):
    before, real, stock = contents(project / "outputs"), load.load, project / "inputs" / "stock.csv"

    def disturbed(*arguments):
        text = stock.read_text()
        stock.write_text(text.replace("5", "7"))
        real(*arguments)
        stock.write_text(text)

    with monkeypatch.context() as patch, pytest.raises(InputError, match="changed while"):
        patch.setattr(load, "load", disturbed)
        build(project)
    assert contents(project / "outputs") == before
    assert build(project) and is_new(project)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_leaves_no_process_no_temporary_file_and_no_run_under_way(project, tmp_path, stop):
    before, scratch = contents(project / "outputs"), tmp_path / "tmp"
    scratch.mkdir()
    options = {"stderr": subprocess.PIPE, "text": True, "env": os.environ | {"TMPDIR": str(scratch)}}
    with subprocess.Popen(command("run", project), start_new_session=True, **options) as process:
        next(line for line in process.stderr if line.startswith("Building inputs"))
        process.send_signal(stop)
        assert "Traceback" not in process.stderr.read()
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)
    assert process.returncode and contents(project / "outputs") == before and not list(scratch.iterdir())
    if stop == signal.SIGKILL:
        run(project)
        assert statuses(project) == ["SUCCESS", "FAILURE", "SUCCESS"]
    else:
        assert statuses(project) == ["FAILURE", "SUCCESS"]
    assert not (project / ".restock" / "scratch").exists() and not list(
        project.glob(".restock/cache/*/draft")
    )


@contextmanager
def webhook():
    """It answers with a redirect, which must not be followed."""
    calls = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            calls.append((self.path, self.rfile.read(int(self.headers.get("Content-Length", 0)))))
            self.send_response_only(302)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        do_GET = do_POST

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/hush-hush", calls
        finally:
            server.shutdown()


def test_a_failure_is_posted_once_and_the_address_is_kept_nowhere(project, capsys):
    with webhook() as (address, calls):
        run(write(project, f'webhook = "{address}"\n{QUICKEST}'))
        assert not calls
        (project / "inputs" / "stock.csv").write_text("item\n000\n")
        with pytest.raises(InputError):
            run(project)
        with pytest.raises(InputError):
            run(project, ["horizen=3"])
    assert [path for path, _ in calls] == ["/hush-hush"] * 2
    assert "stock.csv" in json.loads(calls[0][1])["text"] and "horizen" in json.loads(calls[1][1])["error"]
    assert [name for name, text in contents(project).items() if b"hush-hush" in text] == ["restock.toml"]
    said = capsys.readouterr().err
    assert "status 302" in said and "hush-hush" not in said


def test_old_runs_are_dropped_and_a_teams_history_is_used_where_there_is_one(project, tmp_path, monkeypatch):
    monkeypatch.setattr(instance, "RUNS_KEPT", 0)
    run(project, select=("series_overrides",))
    assert statuses(project) == ["SUCCESS"]
    (home := tmp_path / "team").mkdir()
    monkeypatch.setenv("DAGSTER_HOME", str(home))
    run(project, select=("series_overrides",))
    run(project, select=("series_overrides",))
    assert statuses(project) == ["SUCCESS"] * 2 and Path(home, "history", "runs.db").exists()
