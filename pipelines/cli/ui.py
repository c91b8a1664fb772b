"""`restock ui`: Dagster's webserver and daemon, and stopping them with every run that they started."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import Timeout

from restock.pipelines.cache.builder import lock_of
from restock.pipelines.orchestration.instance import dagster_home, is_own, open_instance, reset_if_damaged
from restock.pipelines.project import open_project

GRACE_SECONDS = 10


def serve(project: Path, port: int) -> int:
    """The exit status."""
    open_project(project)
    home = dagster_home(project)
    with suppress(Timeout), lock_of(project).acquire(timeout=0):  # a run that holds it has done the same
        if reset_if_damaged(project):
            print("Dagster's run history was damaged, and starts afresh.")
        open_instance(project).dispose()  # made once, before several processes race to
    command = ["dev", "-m", "restock.pipelines.definitions", "--host", "127.0.0.1", "--port", str(port)]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    with TemporaryDirectory(prefix="restock-", ignore_cleanup_errors=True) as scratch:
        server = subprocess.Popen(
            [sys.executable, "-m", "dagster", *command],
            cwd=home,
            start_new_session=True,
            env=os.environ
            | {
                "RESTOCK_PROJECT": str(project.absolute()),
                "DAGSTER_HOME": str(home),
                "DAGSTER_DISABLE_TELEMETRY": "1",
                "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', '')}",
                "TMPDIR": scratch,
            },
        )
        try:
            server.wait()
        except KeyboardInterrupt:
            return 0
        finally:
            _stop(server)
            _close_runs(project)
    return 1


def _stop(server: "subprocess.Popen[bytes]") -> None:
    """The whole process group, as Dagster itself lets a run carry on."""
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/T", "/F", "/PID", str(server.pid)], check=False)
        return
    deadline = time.monotonic() + GRACE_SECONDS
    with suppress(ProcessLookupError, PermissionError, KeyboardInterrupt):
        os.killpg(server.pid, signal.SIGINT)
        while time.monotonic() < deadline:
            time.sleep(0.1)
            server.poll()
            os.killpg(server.pid, 0)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(server.pid, signal.SIGKILL)
    server.wait()


def _close_runs(project: Path) -> None:
    """In a team's history, others' runs may be under way, so there the next run closes this project's."""
    from dagster import DagsterRunStatus as Status
    from dagster import RunsFilter

    with open_instance(project) as instance:
        under_way = RunsFilter(statuses=[Status.STARTING, Status.STARTED, Status.CANCELING])
        for run in instance.get_runs(under_way) if is_own(project, instance) else []:
            if run.remote_job_origin:  # which a run from the command line lacks
                instance.report_run_canceled(run, "restock ui was stopped.")
