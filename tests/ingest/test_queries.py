"""SQL sources, against a real PostgreSQL on loopback."""

import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from restock.assets.common.errors import InputError
from restock.pipelines.failures import reporting

PASSWORD = "p@ss/word:1"


@pytest.fixture(scope="module")
def url():
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not initdb:
        pytest.skip("PostgreSQL is not installed")
    # PostgreSQL refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:

        def run(program, *arguments):
            command = [Path(initdb).resolve().with_name(program), "-D", "data", *arguments]
            subprocess.run(command, check=True, cwd=folder, user=user, stdout=subprocess.DEVNULL, timeout=60)

        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)
        run(
            "initdb",
            "-U",
            "planner",
            "-A",
            "scram-sha-256",
            "--pwfile",
            "password",
            "-E",
            "UTF8",
            "--no-sync",
        )
        run("pg_ctl", "start", "-w", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k ''")
        try:
            address = f"planner@127.0.0.1:{port}/postgres"
            with psycopg.connect(f"postgresql://{address}", password=PASSWORD) as db:
                db.execute("CREATE SEQUENCE counter")
                db.execute("CREATE TABLE sold (day timestamp, sku text, qty numeric(9, 3))")
                db.execute(
                    "INSERT INTO sold VALUES ('2024-01-13 23:00', '0017', 1.2), ('2024-01-14', '0017', NULL)"
                )
                db.execute("INSERT INTO sold SELECT '2024-01-15', '0017', 1 FROM generate_series(1, 25000)")
            yield f"postgresql://{address}"
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


def source(url, query):
    return f'[sql.demand]\nurl = "{url}"\npassword_env = "ERP_PASSWORD"\nquery = "{query}"'


def test_a_query_is_read_like_a_file(project, url, monkeypatch):
    monkeypatch.setenv("ERP_PASSWORD", PASSWORD)
    project.load(source(url, "SELECT day::timestamp, sku, qty FROM sold WHERE sku LIKE '00%';"), "day")
    assert project.demand == {"2024-01-13": 1.2, "2024-01-14": None, "2024-01-15": 25_000}
    assert project.rows("input_files") == [("demand", "sql/demand")]


def test_faults_name_their_cause_and_never_the_password(project, url, monkeypatch):
    monkeypatch.delenv("ERP_PASSWORD", raising=False)
    assert "set the environment variable ERP_PASSWORD" in project.refusal(source(url, "TABLE sold"))
    monkeypatch.setenv("ERP_PASSWORD", "mistyped")
    message = project.refusal(source(url, "TABLE sold"))
    assert ("authentication failed" in message, "mistyped" in message) == (True, False)
    assert "password out of url" in project.refusal(source(url.replace("@", ":secret@"), "TABLE sold"))
    monkeypatch.setenv("ERP_PASSWORD", PASSWORD)
    assert '"sould" does not exist' in project.refusal(source(url, "TABLE sould"))


def test_a_query_cannot_write(project, url, monkeypatch):
    monkeypatch.setenv("ERP_PASSWORD", PASSWORD)
    assert "read-only" in project.refusal(source(url, "SELECT * FROM sold FOR UPDATE"))
    # A function can write from within a SELECT, and only the server can refuse that.
    assert "read-only transaction" in project.refusal(source(url, "SELECT nextval('counter')"))


@pytest.fixture
def sqlite(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "erp 1#.db")) as db:
        db.executescript(
            "CREATE TABLE sold (day, sku, qty); INSERT INTO sold VALUES ('2024-01-13', 'drop;', 2)"
        )
    return path


@pytest.mark.parametrize(
    "query",
    [
        "DROP TABLE sold",
        "DELETE FROM sold RETURNING *",
        "WITH x AS (SELECT 1) UPDATE sold SET qty = 0",
        "WITH x AS (SELECT 1) REPLACE INTO sold VALUES (1, 2, 3)",
        "SELECT 1; DROP TABLE sold",
        "PRAGMA user_version = 7",
        "VACUUM",
    ],
)
def test_sqlite_is_left_as_it_was(project, sqlite, query):
    before = sqlite.read_bytes()
    assert "read-only" in project.refusal(f'[sql.demand]\nurl = "sqlite:///{sqlite}"\nquery = "{query}"')
    assert sqlite.read_bytes() == before


def test_sqlite_is_read_and_never_created(project, sqlite):
    query = "query = \"-- delete nothing\\nSELECT * FROM sold WHERE sku = 'drop;';\""
    assert project.load(f'[sql.demand]\nurl = "sqlite:///{sqlite}"\n{query}').total == 2
    assert "unable to open" in project.refusal(f'[sql.demand]\nurl = "sqlite:///{sqlite}x"\n{query}')
    assert list(sqlite.parent.glob("erp*")) == [sqlite]


def test_a_sources_quota_is_not_the_local_disk(project, url, monkeypatch):
    monkeypatch.setenv("ERP_PASSWORD", PASSWORD)
    with pytest.raises(InputError, match="quota exceeded"), reporting(project.inputs.parent):
        project.load(source(url, "SELECT 'quota exceeded'::integer"))
