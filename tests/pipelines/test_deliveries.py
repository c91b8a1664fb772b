"""From deliveries and open orders to delay risk, lead times and the plan."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from projects import MONDAY, build, restock, shop, warehouse, weekly_demand, write

from restock.assets.common.errors import InputError

col = pl.col
TODAY = MONDAY + timedelta(weeks=80)
CODES = ["000", "001", "002"]
ITEMS = {
    "item": CODES,
    "supplier": ["Prompt", "Slow", "Slow"],
    "unit_cost": 4.0,
    "price": 7.0,
    "lead_time_days": 14,
}


def day(days):
    return TODAY + timedelta(days)


def load(project, asset, *settings):
    return build(project, *settings, asset=asset).load(asset)


def undated(count=700):
    random = np.random.default_rng(0)
    port, weight = random.choice(["Near", "Far"], count), random.integers(1, 2000, count)
    late = random.random(count) < 0.05 + 0.5 * (port == "Far") + 0.3 * (weight > 1000)
    lines = {"order_id": [f"{k:04}" for k in range(count)], "item": "A", "quantity": 5, "late": late}
    return pl.DataFrame(lines | {"Port": port, "weight": weight})


def deliveries(weeks=range(78), items=CODES, delay=lambda week: 21 * (week % 3 == 0)):
    """Every order placed in these weeks, whether or not it has come by `TODAY`."""
    return pl.DataFrame(
        {
            "order_id": f"{item}-{week}",
            "item": item,
            "quantity": 10,
            "order_date": (placed := MONDAY + timedelta(weeks=week)),
            "promised_date": placed + timedelta(14),
            "received_date": placed + timedelta(14 + delay(week) * (item != "000")),
        }
        for item in items
        for week in weeks
    )


def as_on(today, orders):
    waiting = orders.filter(col("received_date") >= today, col("order_date") < today)
    return {
        "deliveries": orders.filter(col("received_date") < today),
        "open_orders": waiting.drop("received_date").rename({"promised_date": "due_date"}),
    }


def test_delay_risk_needs_no_demand_no_dates_and_no_supplier(tmp_path):
    opened = {
        "order_id": ["a", "b", "c"],
        "item": ["A", "A", "new"],
        "quantity": 5,
        "port": ["Far", "Near", None],
    }
    write(tmp_path, deliveries=undated(), open_orders=opened | {"weight": [1900, 10, None]})
    assert restock("run", tmp_path, "--select", "delay_risk").returncode == 0
    tables = warehouse(tmp_path)
    risk = dict(tables["delay_risk"].select("order_id", "probability_late").rows())
    assert risk["a"] > 0.65 > risk["c"] > 0 and risk["b"] < 0.2
    assert tables["delay_scores"]["model"].to_list() == ["past_rate", "logistic", "boosting", "ensemble"]
    assert tables["delay_scores"]["auc"][-1] > 0.75
    with pytest.raises(InputError, match="no demand"):
        build(tmp_path)


@pytest.mark.parametrize("open_orders", [True, False])
def test_nothing_known_only_after_ordering_is_a_feature(tmp_path, open_orders):
    late = col("late")
    past = undated().with_columns(
        DaysLate=late * 4,
        booked_in=pl.lit(MONDAY) + pl.duration(days=late * 9),
        claim=pl.when(late).then(pl.lit("filed")),
        slip=late * col("weight") / 7,
        freight=col("weight") * 1.5,
        docket=pl.format("D{}", "order_id"),
    )
    opened = (
        past.head(30).drop("late", "freight").with_columns(claim=None, slip=0, order_id="x" + col("order_id"))
    )
    write(tmp_path, deliveries=past, **{"open_orders": opened} if open_orders else {})
    used = dict(load(tmp_path, "delay_columns").drop_nulls("used_as").select("column", "used_as").rows())
    assert used == {"Port": "category", "weight": "number"} | ({} if open_orders else {"freight": "number"})


def test_a_column_that_settles_lateness_is_used_if_open_orders_have_it(tmp_path):
    past = undated().with_columns(late=col("Port") == "Far")
    write(tmp_path, deliveries=past, open_orders={"item": ["A", "B"], "quantity": 1, "Port": ["Far", "Near"]})
    assert load(tmp_path, "delay_risk")["probability_late"].to_list() == pytest.approx([1, 0], abs=0.1)


def test_examples_hold_overdue_orders_whole_orders_and_only_earlier_records(tmp_path):
    orders = deliveries(delay=lambda week: 21 * (week % 3 == 0) + 90 * (week == 70))
    halves = pl.concat([orders, orders.with_columns(col("received_date") + timedelta(1))]).filter(
        col("item") != "000"
    )
    tables = as_on(TODAY, pl.concat([halves, orders.filter(item="000")]))
    vague = pl.DataFrame({"item": ["001"], "quantity": 3, "order_id": "undated"})
    tables["open_orders"] = pl.concat([tables["open_orders"], vague], how="diagonal_relaxed")
    shop(tmp_path, items=ITEMS, **tables)
    examples = load(tmp_path, "delay_examples", "retrain_days=1").orders
    # Every line due by today, and no other; an order's parts stay together, with its whole quantity.
    assert len(examples) == 78 * 5 and examples.late.sum() == 78 * 2 + 27 * 2
    assert np.count_nonzero(np.diff(examples.order)) + 1 == len(set(examples.order)) == 78 * 3
    assert set(np.expm1(examples.numbers[:, 0]).round()) == {10, 20}
    prompt = examples.tally[examples.numbers[:, 0] < np.log1p(15)]
    assert prompt[:, 1].tolist() == [0, 0, *range(76)]  # what came on the day of an order was not yet known
    risk = load(tmp_path, "delay_risk")
    assert risk.height == tables["open_orders"].height
    assert risk.filter(col("due_date") < TODAY)["probability_late"].unique().to_list() == [1]
    assert 0 < risk.filter(order_id="undated")["probability_late"].item() < 1


@pytest.fixture(scope="module")
def plans(tmp_path_factory):
    """One firm, planned without its deliveries and with them."""
    tables = as_on(TODAY, deliveries(range(76)))
    due = {
        "order_id": ["late", "soon"],
        "item": ["001", "002"],
        "quantity": [12, 120],
        "due_date": [day(-7), day(7)],
    }
    given = {"items": ITEMS, "stock": {"item": CODES, "on_hand": [2, 2, 50]}, "open_orders": due}
    return [
        build(shop(tmp_path_factory.mktemp("firm"), **given, **more))
        for more in ({}, {"deliveries": tables["deliveries"]})
    ]


def test_delays_raise_the_orders_of_the_late_supplier_alone(plans):
    before, after = (each.load("decisions") for each in plans)
    assert (after["quantity"] > before["quantity"]).to_list() == [False, True, True]
    assert (after["reorder_point"] > before["reorder_point"]).to_list() == [False, True, True]
    assert ["Late deliveries" in reason for reason in after["reason"]] == [False, True, True]
    leads = plans[1].load("lead_times")
    assert leads["q95"].to_list() == pytest.approx([None, 35, 35], abs=1)
    assert leads["probability_late"][1] == pytest.approx(1 / 3, abs=0.03)
    assert "no delivery was late" in leads["basis"][0] and "no delivery was late" in plans[1].load("report")
    assert "Supplier scorecard" not in plans[0].load("report")


def test_delays_reach_the_backtest_the_projection_and_the_exceptions(plans):
    before, after = plans
    assert before.load("scenarios").test.leads is None
    assert {2, 5} <= set(after.load("scenarios").test.leads.ravel())
    short = [each.load("projection").filter(item="002")["stockout_probability"][1] for each in plans]
    assert short[0] == 0 and short[1] > 0.1
    assert (after.load("incoming")["expected_date"][0] - TODAY).days == pytest.approx(14, abs=1)


def test_an_order_that_is_likely_late_is_flagged_and_not_placed_twice(tmp_path):
    orders = deliveries(range(70), delay=lambda week: 14 * (week % 10 > 0))
    due = {"order_id": ["thin", "ample"], "item": ["001", "002"], "quantity": [30, 900], "due_date": day(7)}
    stock = {"item": CODES, "on_hand": [2, 12, 130]}
    builder = build(shop(tmp_path, items=ITEMS, deliveries=orders, open_orders=due, stock=stock))
    flagged = builder.load("exceptions").filter(kind="likely_late")
    assert flagged["item"].to_list() == ["001"] and "order thin" in flagged["message"].item()
    assert set(builder.load("incoming")["expected_date"]) == {day(21)}
    assert "002" not in builder.load("orders")["item"]


def test_a_new_delivery_retrains_nothing(tmp_path):
    orders, built = deliveries(range(90)), []
    for weeks in (81, 82):
        today = MONDAY + timedelta(weeks=weeks)
        shop(tmp_path, items=ITEMS, demand=weekly_demand(weeks), **as_on(today, orders))
        built.append(set(build(tmp_path, asset="orders").built))
    trained = {"delay_training", "scenarios", "trained_policies"}
    assert trained <= built[0] and not trained & built[1] and "delay_risk" in built[1]


def test_the_report_windows_deliveries_are_unknown_to_the_policies_tried_on_it(tmp_path):
    orders = deliveries(range(70), delay=lambda week: 7 * (week % 3 == 0) + 28 * (week > 62))
    scenarios = load(shop(tmp_path, items=ITEMS, **as_on(TODAY, orders)), "scenarios")
    assert scenarios.test.items["delays"].max() < 2 < scenarios.whole.items["delays"].max()


@pytest.mark.parametrize(
    "past", [deliveries(range(4), ["001"]), undated(20).with_columns(item=pl.lit("001"))]
)
def test_the_stated_lead_time_stands_where_deliveries_cannot_tell(tmp_path, past):
    shop(tmp_path, items=ITEMS, deliveries=past, open_orders={"item": ["001"], "quantity": 1})
    assert load(tmp_path, "item_terms")["delay_days"].count() == 0
    assert "too few" in load(tmp_path, "lead_times")["basis"][1]
    assert load(tmp_path, "delay_risk")["probability_late"].item() == pytest.approx(0.5, abs=0.15)


def test_a_measured_lead_time_does_not_count_the_usual_delay_twice(tmp_path):
    items = ITEMS | {"lead_time_days": [7, None, 14]}
    shop(tmp_path, items=items, deliveries=deliveries(range(60), delay=lambda week: 7))
    assert load(tmp_path, "item_terms")["lead_time_days"].to_list() == [7, 21, 14]
    assert load(tmp_path, "lead_times")["q95"].to_list() == [None, 21, 21]
    assert load(tmp_path, "exceptions").filter(kind="lead_time")["item"].to_list() == ["000"]


def test_made_items_take_no_suppliers_delays(tmp_path):
    bom = {"parent": ["002"], "component": "001", "quantity": 1}
    overdue = {"item": ["002"], "quantity": 9, "due_date": day(-60)}
    shop(tmp_path, items=ITEMS, deliveries=deliveries(range(60), ["001"]), bom=bom, open_orders=overdue)
    assert load(tmp_path, "item_terms")["delay_days"].is_not_null().to_list() == [False, True, False]
    assert load(tmp_path, "supplier_scorecard").select("supplier", "overdue").rows() == [("Slow", 0)]
