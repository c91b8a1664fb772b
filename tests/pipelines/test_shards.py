import os
import signal
import socket
from dataclasses import fields
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from distributed import Client, LocalCluster, WorkerPlugin
from polars.testing import assert_frame_equal
from projects import MONDAY, build, write

from restock.assets.common.errors import InputError
from restock.pipelines.cache import cluster as clusters

SETTINGS = """
[forecast]
models = ["lightgbm"]
[policy]
policies = ["base_stock"]
[defaults]
lead_time_days = 7
"""
ITEMS, STORES, WEEKS, CLOSED = 40, ("north", "south"), 70, 40
SMALL = "shard_series=20"


def chain(folder):
    """One store is closed for a week, one item replaces another, and one launches after the cut-off."""
    random = np.random.default_rng(0)
    rows = [
        {"date": MONDAY + timedelta(weeks=week), "item": f"i{k}", "location": store, "quantity": int(units)}
        for k in range(ITEMS)
        for store in STORES
        for week, units in enumerate(random.poisson(2 + k, WEEKS))
        if (store, week) != ("north", CLOSED) and (k or week == WEEKS - 1)
    ]
    return write(
        folder,
        SETTINGS,
        demand=rows,
        items={"item": ["new"], "replaces": ["i7"]},
        stock=pl.DataFrame(rows).select("item", "location", on_hand=5).unique(maintain_order=True),
        events={"date": [MONDAY + timedelta(weeks=w) for w in (20, 30, WEEKS)], "name": "sale", "item": "i9"},
        prices={"date": MONDAY, "item": ["i3", "i4"], "price": [2.5, 4.0]},
    )


def test_the_panel_is_the_same_in_any_number_of_shards(tmp_path):
    for asset in ("panel", "history"):
        whole, parts = (build(chain(tmp_path), *sets, asset=asset).load(asset) for sets in ((), (SMALL,)))
        assert (len(whole.numbers), len(parts.numbers)) == (1, 8)
        rows = np.random.default_rng(0).permutation(len(whole))
        for one, other in ((whole.take(rows), parts.take(rows)), (whole.traits, parts.traits)):
            for field in fields(one):
                np.testing.assert_array_equal(getattr(one, field.name), getattr(other, field.name))
        assert np.array_equal(parts.take(rows).ids, whole.ids[rows])
        assert np.isnan(parts.take(rows).actual[:, CLOSED]).sum() >= ITEMS - 1


def test_each_series_keeps_its_own_forecast_in_shards(tmp_path):
    made = build(chain(tmp_path), SMALL, asset="forecasts").load("forecasts")
    usual = made.filter(pl.col("item").str.contains(r"^i[123]\d$")).group_by("item").agg(pl.mean("mean"))
    rates = usual["item"].str.slice(1).cast(int) + 2
    assert len(rates) == 30 and np.allclose(usual["mean"], rates, rtol=0.15)


@pytest.fixture(scope="module")
def cluster():
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, scheduler_kwargs=quiet
    ) as started:
        yield started


def test_a_cluster_gives_the_in_process_plan_though_a_worker_is_killed(tmp_path, cluster):
    class Dies(WorkerPlugin):
        """The first worker to start its third task is killed."""

        started = 0

        def transition(self, key, start, finish, **kwargs):
            self.started += finish == "executing"
            if self.started == 3 and not (tmp_path / "killed").exists():
                (tmp_path / "killed").touch()
                os.kill(os.getpid(), signal.SIGKILL)

    with Client(cluster, set_as_default=False) as client:
        client.register_plugin(Dies())
    here = build(chain(tmp_path / "here"), SMALL, asset="projection")
    there = build(
        chain(tmp_path / "there"), SMALL, f"cluster={cluster.scheduler_address}", asset="projection"
    )
    assert (tmp_path / "killed").exists()
    for table in ("forecasts", "orders", "projection"):
        assert here.load(table).height
        assert_frame_equal(here.load(table), there.load(table), check_exact=True)
    assert not build(tmp_path / "there", SMALL, asset="projection").built


def test_a_worker_with_other_code_is_refused(cluster, monkeypatch):
    monkeypatch.setattr(clusters, "_installed", lambda: "another")
    with pytest.raises(InputError, match="another version"):
        list(clusters.Cluster(cluster.scheduler_address)(abs, [-1]))


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setattr(clusters, "CONNECT_SECONDS", 0.5)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(ConnectionError, match=address):
            list(clusters.Cluster(address)(abs, [-1]))
