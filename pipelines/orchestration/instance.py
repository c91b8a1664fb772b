"""Dagster's run history: the team's, in DAGSTER_HOME, or else the project's own."""

import json
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dagster import DagsterInstance

RUNS_KEPT = 100
QUIET = {
    "telemetry": {"enabled": False},
    # Capturing the output would take the terminal, and start processes that can outlive a killed run.
    "compute_logs": {
        "module": "dagster._core.storage.noop_compute_log_manager",
        "class": "NoOpComputeLogManager",
    },
}


def _own(project: Path) -> Path:
    return project.absolute() / ".restock" / "dagster"


def dagster_home(project: Path) -> Path:
    home = Path(os.environ.get("DAGSTER_HOME") or _own(project)).expanduser().absolute()
    if home == _own(project):
        home.mkdir(parents=True, exist_ok=True)
        settings = QUIET | {
            "nux": {"enabled": False},
            "event_log_storage": {
                "module": "restock.pipelines.orchestration.event_log",
                "class": "EventLog",
                "config": {"base_dir": str(home / "history")},
            },
            "run_queue": {
                "dequeue_interval_seconds": 1,
                "tag_concurrency_limits": [{"key": "dagster/backfill", "limit": 1}],
            },
            "retention": {kind: {"purge_after_days": 7} for kind in ("schedule", "sensor")},
        }
        text, path = json.dumps(settings, indent=1, ensure_ascii=False).encode(), home / "dagster.yaml"
        if not path.exists() or path.read_bytes() != text:
            path.write_bytes(text)
    return home


def open_instance(project: Path) -> "DagsterInstance":
    from dagster import DagsterInstance
    from dagster._core.instance.ref import InstanceRef

    return DagsterInstance.from_ref(InstanceRef.from_dir(str(dagster_home(project)), overrides=QUIET))


def is_own(project: Path, instance: "DagsterInstance") -> bool:
    return Path(instance.root_directory) == _own(project)


def reset_if_damaged(project: Path) -> bool:
    """Only the project's own history, which holds nothing that a plan needs."""
    if dagster_home(project) != _own(project):
        return False
    try:
        for path in _own(project).rglob("*.db"):
            with closing(sqlite3.connect(path, timeout=30)) as db:
                # This table is made last, so a file whose making was cut short lacks it.
                db.execute("SELECT * FROM alembic_version")
                if db.execute("PRAGMA quick_check").fetchone() != ("ok",):
                    raise sqlite3.DatabaseError
    except sqlite3.DatabaseError:
        shutil.rmtree(_own(project))
        return True
    return False


def marker(project: Path) -> Path:
    """Names the last run to take the project's lock, until that run ends well."""
    return project / ".restock" / "running"


def close_abandoned(project: Path, instance: "DagsterInstance") -> None:
    """For the holder of the project's lock, since whichever run held it before is over."""
    if marker(project).exists():
        run = instance.get_run_by_id(marker(project).read_text(errors="replace"))
        if run and not run.is_finished:
            instance.report_run_failed(run, "The process of this run was killed.")
        marker(project).unlink()


@contextmanager
def on_record(project: Path, instance: "DagsterInstance", run_id: str) -> Iterator[None]:
    # Keeps PostgreSQL's connections open, where each event would otherwise sign in anew.
    instance.optimize_for_webserver(statement_timeout=0, pool_recycle=30, max_overflow=20)
    close_abandoned(project, instance)
    marker(project).write_text(run_id)
    if is_own(project, instance):
        for old in instance.get_run_ids()[RUNS_KEPT:]:
            if (run := instance.get_run_by_id(old)) and run.is_finished:
                instance.delete_run(old)
    yield
    marker(project).unlink()
