"""SQL sources, against a real PostgreSQL on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest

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
