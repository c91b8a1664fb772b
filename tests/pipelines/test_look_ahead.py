"""What happens after a window changes nothing in it, whichever file records it."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from projects import MONDAY, build, shop, weekly_demand, write

WEEKS = 120
SETTINGS = '[forecast]\nmodels = ["ses"]\n[policy]\npolicies = ["actual", "min_max"]\n'
DEMAND = weekly_demand(WEEKS)
col = pl.col


def day(week):
    return MONDAY + timedelta(weeks=week)


def a_return(week):
    """Of more than the week's own sales, so that it reaches back to earlier ones."""
    here = (col("date") == day(week)) & (col("item") == "002")
    return {"demand": DEMAND.with_columns(quantity=pl.when(here).then(-900).otherwise("quantity"))}


def more_sales_than_receipts(week):
    return {"demand": DEMAND.with_columns(col("quantity") + 40 * (col("date") >= day(week)))}


def delays(week):
    placed = pl.Series([day(k) for k in range(WEEKS - 8)])
    late = pl.Series([timedelta(7 * (k % 3 == 0) + 28 * (k >= week)) for k in range(len(placed))])
    dates = {"order_date": placed, "promised_date": placed + timedelta(14)}
    return {
        "deliveries": {"item": "002", "quantity": 40, **dates, "received_date": placed + timedelta(14) + late}
    }


def project(folder, **changed):
    receipts = DEMAND.filter(item="002").gather_every(4).with_columns(quantity=160)
    return shop(folder, SETTINGS, **({"demand": DEMAND, "receipts": receipts} | delays(WEEKS) | changed))


def costs(folder):
    """The week in which the report window starts, and each policy's costs before it and in it."""
    built = build(folder, asset="policy_scores")
    split = built.load("split")
    each = np.stack([built.load(f"trial_{name}").costs for name in ("actual", "min_max")])
    return split.report, each[:, split.selecting], each[:, split.reporting]


@pytest.fixture(scope="module")
def usual(tmp_path_factory):
    return costs(project(tmp_path_factory.mktemp("usual")))


@pytest.mark.parametrize("change", [a_return, more_sales_than_receipts, delays])
def test_the_select_window_is_blind_to_the_report_window(tmp_path, usual, change):
    report, selecting, reporting = usual
    _, selected, reported = costs(project(tmp_path / "later", **change(report)))
    assert (selected == selecting).all() and (reported != reporting).any()
    # The same change does show when it comes in time.
    assert (costs(project(tmp_path / "earlier", **change(report - 20)))[1] != selecting).any()


def test_a_return_of_an_old_sale_retrains_nothing(tmp_path):
    before = build(shop(tmp_path, demand=weekly_demand(81))).load("demand")
    returned = weekly_demand(82).with_columns(
        quantity=pl.when(col("date") == day(81), col("item") == "002").then(-500).otherwise("quantity")
    )
    built = build(write(tmp_path, demand=returned))
    assert not [name for name in built.built if name.startswith(("backtest", "trial", "trained"))]
    sold = [rows.filter(item="002")["quantity"].sum() for rows in (before, built.load("demand"))]
    assert sold[1] == sold[0] - 500
