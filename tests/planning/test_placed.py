"""A proposal is not an order, and an order that was placed counts once."""

import numpy as np
import pytest


@pytest.fixture
def fortnightly(new_firm):
    """It has just proposed 30 of A, to last until the review after next."""
    firm = new_firm()
    firm.item("A", 20, review_days=21, lead_time_days=14)
    firm.item("B", 500, review_days=21)
    firm.add("open_orders", item="B", quantity=1, due_date=firm.day(90))
    assert firm.plan().sendable().select("item", "quantity").rows() == [("A", 30)]
    return firm


def test_a_proposal_that_nobody_sent_is_made_again(fortnightly):
    fortnightly.pass_time(7, {"A": 10, "B": 490})
    assert fortnightly.plan().line("A")["quantity"] == 30
    assert not fortnightly.line("B")["reviewed"]  # its review needed nothing, and so counts


@pytest.mark.parametrize("where", ["on order", "on the shelf"])
def test_a_placed_order_waits_for_the_next_review(fortnightly, where):
    fortnightly.pass_time(7, {"A": 10 if where == "on order" else 40, "B": 490})
    if where == "on order":
        fortnightly.add("open_orders", item="A", quantity=30, due_date=fortnightly.day(9))
    line = fortnightly.plan().line("A")
    assert not line["reviewed"] and line["quantity"] == 0


@pytest.mark.parametrize("days_later", [-3, 0, 2, 6, None])
@pytest.mark.parametrize("published", [False, True])
def test_orders_entered_with_no_order_date_are_not_sent_twice(new_firm, days_later, published):
    firm = new_firm()
    for k, rate in enumerate((3, 20, 150)):
        firm.item(f"A{k}", rate, np.random.default_rng(k).poisson(rate, 52), order_cost=20.0 * k)
    firm.add("open_orders", item="A0", quantity=1, due_date=firm.day(3))
    first = firm.plan().sendable()
    if published:
        firm["outputs"]
    for item, quantity in first.select("item", "quantity").rows():
        due = None if days_later is None else firm.day(14 + days_later)
        firm.add("open_orders", item=item, quantity=quantity, due_date=due)
    assert first.height == 3 and firm.plan().sendable().is_empty()


def test_an_undated_order_of_another_size_holds_the_rest(new_firm):
    firm = new_firm()
    firm.item("A", 200, 100)
    firm.add("open_orders", item="A", quantity=40, due_date=firm.day(23))
    line = firm.plan().line("A")
    assert line["quantity"] == 100 and "give it its order_date" in line["hold_reason"]


@pytest.mark.parametrize("dated", [False, True])
@pytest.mark.parametrize(("entered", "more"), [(97, 0), (60, 40)])
def test_an_order_that_was_rounded_on_entry_leaves_no_remainder(new_firm, dated, entered, more):
    firm = new_firm()
    firm.item("A", 200, 100)
    dates = {"due_date": firm.day(14)} | ({"order_date": firm.today} if dated else {})
    firm.add("open_orders", item="A", quantity=entered, **dates)
    assert firm.plan().line("A")["quantity"] == more
