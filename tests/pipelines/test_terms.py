"""From the input tables to what the models see."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from projects import MONDAY, build, shop, weekly_demand, write

from restock.assets.common.errors import InputError


def items_of(project, *overrides):
    return build(project, *overrides, asset="history_items").load("history_items")


def test_blanks_take_their_defaults_and_are_listed(tmp_path):
    items = {
        "item": ["000", "001"],
        "unit_cost": [73.0, 73.0],
        "price": [100, None],
        "lead_time_days": [0, None],
    }
    records = items_of(shop(tmp_path, items=items))
    assert records["holding"] == pytest.approx([0.35, 0.35, np.nan], nan_ok=True)
    assert records["lead"].tolist() == [0, 2, 2] and records["underage"][0] == 27
    assert records["service_level"] == pytest.approx([np.nan, 0.95, 0.95], nan_ok=True)
    assumed = dict(build(tmp_path, asset="assumptions").load("assumptions").select("column", "series").rows())
    assert assumed == {
        "lead_time_days": 2,
        "review_days": 3,
        "holding_rate": 2,
        "pack_size": 3,
        "service_level": 2,
    }


def test_a_location_row_outranks_the_items_row_which_outranks_defaults(tmp_path):
    demand = pl.concat(weekly_demand(20, [5, 5]).with_columns(location=pl.lit(place)) for place in "NS")
    items = {
        "item": ["000", "000"],
        "location": [None, "S"],
        "lead_time_days": [7, 21],
        "pack_size": [6, None],
    }
    records = items_of(shop(tmp_path, demand=demand, items=items, stock=None), "defaults.lead_time_days=35")
    assert records["lead"].tolist() == [1, 3, 5, 5] and records["pack"].tolist() == [6, 6, 1, 1]


def test_part_of_a_month_stays_a_fraction(tmp_path):
    months = pl.date_range(date(2023, 1, 1), date(2024, 6, 1), "1mo", eager=True)
    demand = pl.concat(pl.DataFrame({"date": months, "item": item, "quantity": 5}) for item in "ab")
    write(tmp_path, demand=demand, items={"item": ["a", "b"], "lead_time_days": [14, 30]})
    assert items_of(tmp_path)["lead"] == pytest.approx([14 * 12 / 365, 1])


def test_a_successor_takes_over_the_history_and_the_orders(tmp_path):
    items = {"item": ["002", "next"], "replaces": [None, "002"], "lead_time_days": 7}
    builder = build(shop(tmp_path, items=items, stock={"item": ["002", "next"], "on_hand": 0}))
    assert builder.load("forecasts").filter(item="next")["mean"].mean() == pytest.approx(40, rel=0.15)
    assert "next" in builder.load("orders")["item"] and "002" not in builder.load("orders")["item"]
    write(tmp_path, items={"item": ["002", "next"], "replaces": ["next", "002"]})
    with pytest.raises(InputError, match="circle"):
        build(tmp_path)


def test_an_export_that_ends_on_a_tuesday_does_not_lower_the_forecast(tmp_path):
    days = [MONDAY + timedelta(day) for day in range(7 * 30 + 2)]
    write(tmp_path, demand={"date": days, "item": "a", "quantity": 10})
    assert build(tmp_path, "period=week", asset="forecasts").load("forecasts")["mean"].unique().to_list() == [
        70
    ]


@pytest.mark.parametrize("weeks", [2, 7])
@pytest.mark.parametrize("rates", [(0,), (0, 9)])
def test_a_short_or_empty_history_gets_the_default_and_claims_no_saving(tmp_path, weeks, rates):
    builder = build(shop(tmp_path, demand=weekly_demand(weeks, rates)))
    assert builder.load("savings").is_empty() and set(builder.load("champions")["policy"]) == {"lookahead"}
    assert builder.load("orders")["item"].to_list() == ["001"] * (len(rates) - 1)


def test_recorded_receipts_are_replayed_and_become_the_baseline(tmp_path):
    receipts = weekly_demand().filter(item="002").gather_every(8).with_columns(quantity=400)
    builder = build(shop(tmp_path, receipts=receipts), "policy.policies=['actual', 'lookahead']")
    actual = builder.load("policy_scores").filter(policy="actual")
    assert actual.select("item", "procured", "fill_rate").rows() == [("002", 400, 1)]
    saved = builder.load("savings").filter(baseline="actual").row(0, named=True)
    plan = builder.load("policy_scores").filter(policy="lookahead", item="002")
    assert saved["saving"] == pytest.approx(plan["profit"].item() - actual["profit"].item())
    assert saved["low"] < saved["saving"] < saved["high"]


def test_slow_movers_get_exact_costs(tmp_path):
    builder = build(shop(tmp_path, demand=weekly_demand(rates=(0.5, 1, 900))), asset="markov_costs")
    costs, states = builder.load("markov_costs"), builder.load("markov_states")
    assert costs["item"].to_list() == ["000", "001"] and (costs["cost"] >= costs["least_cost"] - 1e-6).all()
    assert states.group_by("item").agg(pl.sum("probability"))["probability"].to_list() == pytest.approx(
        [1, 1]
    )
