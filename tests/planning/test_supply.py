"""Bills of materials and networks, on demand so steady that every order can be worked out by hand."""

import shutil

import numpy as np
import polars as pl
import pytest
from projects import build, shop, weekly_demand, write
from python_calamine import CalamineWorkbook

import restock.gym
from restock.assets.common.errors import InputError
from restock.pipelines.cli.explain import explain

ECHELON = '[supply]\nnetwork_policies = ["echelon_base_stock"]\n'


def part(firm, item, on_hand, **terms):
    firm.add("items", item=item, **{"supplier": "Acme", "unit_cost": 1.0, "lead_time_days": 14} | terms)
    firm.add("stock", item=item, on_hand=on_hand)


def kit(firm, item, on_hand, parts, **terms):
    firm.item(item, on_hand, **{"lead_time_days": 7} | terms)
    for component, quantity in parts.items():
        firm.add("bom", parent=item, component=component, quantity=quantity)


def ordered(firm, item):
    return firm.line(item)["quantity"]


@pytest.fixture(scope="module")
def maker(new_firm):
    firm = new_firm()
    kit(firm, "bike", 10, {"wheel": 2, "glue": 0.25})
    firm.add("bom", parent="wheel", component="spoke", quantity=30)
    part(firm, "wheel", 20, lead_time_days=7)
    part(firm, "spoke", 1500)
    part(firm, "glue", 5, lead_time_days=10)
    kit(firm, "set", 10, {"consumed": 2, "spare": 2, "both": 2, "stated": 2})
    for item, sells in {"consumed": 20, "spare": 5, "both": 30}.items():
        firm.item(item, 65, sells)
    firm.item("stated", 125, 30, includes_usage=False)
    firm.rows["stock"][-4]["on_hand"] = 45
    kit(firm, "bought", 10, {"unused": 1}, make_or_buy="buy")
    kit(firm, "open", 500, {"issued": 1})
    part(firm, "issued", 0)
    for days, more in ((14, {}), (3, {}), (2, {"issued": False}), (21, {"issued": True})):
        firm.add("open_orders", item="open", quantity=days, due_date=firm.day(days), **more)
    kit(firm, "forced", 10, {"scarce": 3})
    firm.add("overrides", item="forced", kind="order", value=50, to_date=firm.day(1))
    part(firm, "scarce", 60)
    kit(firm, "uncounted", None, {"guessed": 1})
    part(firm, "guessed", 0)
    kit(firm, "changing", 10, {})
    firm.add("bom", parent="changing", component="old", quantity=1, to_date=firm.day(6))
    firm.add("bom", parent="changing", component="new", quantity=1, from_date=firm.day(7))
    part(firm, "old", 10)
    part(firm, "new", 0, lead_time_days=7)
    firm.add("bom", parent="unsold", component="retired", quantity=5)
    firm.add("open_orders", item="unsold", quantity=7, due_date=firm.day(21))
    part(firm, "unsold", 0)
    part(firm, "heir", 0, replaces="retired")
    return firm.plan()


def test_orders_explode_through_every_level_net_of_stock(maker):
    # Today's and next week's bikes take 40 wheels. Three weeks' wheels take 1,800 spokes.
    assert [ordered(maker, item) for item in ("bike", "wheel", "spoke", "glue")] == [10, 20, 300, 2.5]
    spokes = maker["requirements"].filter(component="spoke")
    assert spokes["date"].head(13).to_list() == [maker.day(7 * k) for k in range(13)]
    assert set(spokes["quantity"]) == {600} and set(spokes["parent"]) == {"wheel"}
    assert "1800 are for wheel (1800)" in maker.line("spoke")["reason"]
    assert set(maker["planned_orders"].filter(item="spoke", today=False)["quantity"]) == {600}
    assert (
        not maker.flags("spoke") and maker["sku_classes"].filter(item="spoke")["pattern"].item() == "smooth"
    )


def test_recorded_consumption_is_not_counted_twice(maker):
    needs = {item: maker.line(item)["expected_demand"] for item in ("consumed", "spare", "both", "stated")}
    assert needs == pytest.approx({"consumed": 60, "spare": 75, "both": 90, "stated": 150})
    assert [ordered(maker, item) for item in needs] == [15, 10, 25, 25]
    assert "is not counted again" in maker.line("consumed")["reason"]
    assert maker["exceptions"].filter(kind="unclear_demand")["item"].to_list() == ["both"]


def test_open_production_needs_what_is_not_yet_issued(maker):
    assert maker["requirements"].filter(component="issued").select("date", "quantity").rows() == [
        (maker.today, 2),
        (maker.day(7), 14),
    ]
    assert ordered(maker, "issued") == 16
    assert ordered(maker, "heir") == 35  # for a parent that never sold, in place of a replaced component


def test_overrides_holds_and_dates_of_a_parent_reach_its_components(maker):
    assert ordered(maker, "scarce") == 90  # production waits for what is missing today
    assert "scarce (60 in stock, 150 needed)" in maker.flags("forced")["components_short"]["message"]
    assert "parents whose lines are held" in maker.line("guessed")["hold_reason"]
    assert (ordered(maker, "old"), ordered(maker, "new")) == (0, 10)
    assert "unused" not in maker["series"]["item"] and maker.line("bought")["route"] == "buy"


def test_made_items_cost_no_cash_and_stay_off_supplier_sheets(maker, capsys):
    orders = maker["orders"]
    assert orders.filter(route="make").select(pl.col("supplier", "value").is_null().all()).row(0) == (
        True,
        True,
    )
    counted = orders.filter(route="buy")["value"].sum()
    assert maker["cash_need"]["todays_orders"].sum() == pytest.approx(counted)
    maker["outputs"]
    book = CalamineWorkbook.from_path(maker.root / "outputs" / "orders.xlsx")
    first = {
        name: {row[0] for row in book.get_sheet_by_name(name, load_merged_cells=False).to_python()}
        for name in book.sheet_names
    }
    assert "spoke" in first["Acme"] and "bike" not in first["Acme"] and "bike" in first["Production"]
    explain(maker.root, "wheel")
    assert "make 20" in (printed := capsys.readouterr().out) and "For bike" in printed


@pytest.fixture(scope="module")
def chain(new_firm):
    firm = new_firm(settings=ECHELON)
    for store in ("North", "South"):
        firm.add("network", location=store, source="DC", lead_time_days=7)
    firm.add("network", location="Far", source="Hub", lead_time_days=7)
    firm.add("network", location="Hub", source="DC", lead_time_days=7)
    firm.add("network", location="North", item="direct")
    firm.add("suppliers", supplier="Acme", order_weekdays="Tue")
    firm.add("suppliers", supplier="Idle")

    def stocked(item, stock, **terms):
        firm.add(
            "items",
            item=item,
            **{"supplier": "Idle", "unit_cost": 10.0, "price": 20.0, "lead_time_days": 14} | terms,
        )
        for location, units in stock.items():
            if units is not None:
                firm.add("stock", item=item, location=location, on_hand=units)
            for back in range(1, 53) if location not in ("DC", "Hub") else ():
                firm.add("demand", date=firm.day(-7 * back), item=item, location=location, quantity=10)

    stocked("plenty", {"North": 10, "South": 15, "DC": 50}, min_order=20)
    stocked("scarce", {"North": 10, "South": 10, "DC": 12})
    firm.add("open_orders", item="scarce", location="DC", quantity=100, due_date=firm.day(2))
    stocked("packed", {"North": 10, "South": 12, "DC": 20}, pack_size=6, supplier="Acme")
    stocked("promised", {"North": 10, "South": 10, "DC": 30})
    firm.add(
        "open_orders",
        item="promised",
        location="South",
        quantity=10,
        due_date=firm.day(7),
        order_date=firm.day(-1),
    )
    firm.add("customer_orders", item="promised", location="DC", quantity=16, due_date=firm.day(3))
    stocked("due today", {"North": 10, "South": 10, "DC": 0})
    firm.add("open_orders", item="due today", location="DC", quantity=50, due_date=firm.today)
    stocked("expiring", {"North": 10, "South": 10, "DC": None}, shelf_life_days=70)
    firm.add("stock", item="expiring", location="DC", on_hand=1000, expiry_date=firm.day(2))
    for item, swing in [("own sales", 5), ("shipments", 0)]:
        stocked(item, {"North": 20, "South": 20, "DC": 20})
        for back in range(1, 53):
            firm.add(
                "demand",
                date=firm.day(-7 * back),
                item=item,
                location="DC",
                quantity=20 + swing * (-1) ** (back // 3),
            )
    stocked("deep", {"Far": 10, "Hub": 10, "DC": 20})
    stocked("uncounted", {"North": 0, "DC": None})
    stocked("glut", {"North": 10, "South": 900, "DC": 20})
    stocked("direct", {"North": 20})
    firm.add("network", location="North", source="DC", item="slow")
    stocked("slow", {"North": 0, "DC": 0})
    return firm.plan()


def sent(firm, item):
    return dict(firm["orders"].filter(item=item).select("location", "quantity").rows())


def test_stores_draw_on_their_source_which_buys_for_the_echelon(chain):
    assert sent(chain, "plenty") == {"North": 10, "South": 5, "DC": 20}
    north = chain["orders"].filter(item="plenty", location="North").row(0, named=True)
    assert (north["route"], north["source"], north["supplier"], north["due_date"]) == (
        "transfer",
        "DC",
        None,
        chain.day(7),
    )
    assert sent(chain, "deep") == {"Far": 10, "Hub": 10, "DC": 10}
    assert sent(chain, "glut") == {"North": 10, "DC": 10}
    assert chain["orders"].filter(item="direct").select("route", "quantity").rows() == [("buy", 10)]
    assert chain["exceptions"].filter(kind="dead_stock").is_empty()


def test_transfers_are_rationed_within_the_sources_free_stock(chain):
    assert sent(chain, "scarce") == {"North": 6, "South": 6}
    assert "Rationed: DC has 12 free against requests for 20" in chain.line("scarce", "North")["reason"]
    assert "rationed" in chain.flags("scarce")
    packed = sent(chain, "packed")
    assert (packed["North"], packed["South"]) == (12, 6)
    assert sent(chain, "promised")["North"] == 4 and "South" not in sent(chain, "promised")
    assert "no lead time given for a location" in chain.line("slow", "DC")["hold_reason"]
    assert "its source has no row in stock" in chain.line("uncounted", "North")["hold_reason"]


def test_a_source_sends_what_is_due_today_and_not_what_would_expire_on_the_way(chain):
    assert {"North": 10, "South": 10}.items() <= sent(chain, "due today").items()
    assert list(sent(chain, "expiring")) == ["DC"] and sent(chain, "expiring")["DC"] >= 20


def test_a_sources_sales_are_its_own_unless_they_match_its_shipments(chain):
    own, shipments = chain.line("own sales", "DC"), chain.line("shipments", "DC")
    assert own["expected_demand"] == pytest.approx(60, abs=6) and "includes_usage" in own["hold_reason"]
    assert shipments["expected_demand"] == 0 and not shipments["held"]


def test_a_sources_projected_demand_is_its_childrens_orders(chain):
    planned = (
        chain["planned_orders"]
        .filter(item="plenty", source="DC")
        .group_by("order_date")
        .agg(pl.sum("quantity"))
    )
    demand = chain["projection"].filter(item="plenty", location="DC")
    assert demand["planned_demand"].to_list() == planned.sort("order_date")["quantity"].to_list()
    assert chain["projection"].filter(item="plenty")["planned_lost"].sum() == 0
    assert chain["projection"].filter(item="scarce", location="North")["planned_lost"].to_list()[:3] == [
        0,
        4,
        0,
    ]


def test_a_projects_network_is_an_environment(chain):
    env = restock.gym.parallel_env(**restock.gym.network_from_project(chain.root, "deep"))
    assert {name: seen[-1] for name, seen in env.reset(seed=0)[0].items()} == {"DC": 10, "Far": 10, "Hub": 10}


def test_a_new_week_trains_no_network_policy_and_gives_a_clean_runs_tables(tmp_path):
    def sales(weeks):
        return pl.concat(weekly_demand(weeks).with_columns(location=pl.lit(store)) for store in "AB")

    network = {"location": ["A", "B"], "source": "DC", "lead_time_days": 3}
    stock = {"item": "002", "location": ["A", "B", "DC"], "on_hand": 30}
    bom = {"parent": ["002"], "component": "001", "quantity": 2}
    kept = shop(tmp_path / "kept", demand=sales(81), network=network, stock=stock, bom=bom)
    assert "network_contest" in build(kept, asset="orders").built
    again = build(write(kept, demand=sales(82)), asset="orders")
    assert "network_contest" not in again.built
    clean = build(
        shutil.copytree(kept, tmp_path / "clean", ignore=shutil.ignore_patterns(".restock")), asset="orders"
    )
    assert all(
        again.load(name).equals(clean.load(name)) for name in ("decisions", "requirements", "network_scores")
    )


@pytest.mark.parametrize("policy", ["echelon_base_stock", "multi_agent"])
def test_a_mixed_plan_keeps_within_stock_and_is_not_proposed_twice(new_firm, policy):
    firm = new_firm(settings=f'budget = 1500\n[supply]\nnetwork_policies = ["{policy}"]\n')
    random = np.random.default_rng(0)
    for location, source, days in (("A", "Hub", 3), ("B", "Hub", 7), ("C", "DC", 10), ("Hub", "DC", 7)):
        firm.add("network", location=location, source=source, lead_time_days=days)
    for k in range(12):
        terms = {
            "includes_usage": False,
            "pack_size": [1, 6, 4][k % 3],
            "order_cost": [0, 3][k % 2],
            "lead_time_days": int(random.integers(0, 20)),
        }
        firm.add("items", item=f"I{k}", supplier="Acme", unit_cost=2.0, price=5.0, **terms)
        for component in random.choice(np.arange(k + 1, 12), 2, replace=False) if k < 6 else ():
            firm.add("bom", parent=f"I{k}", component=f"I{component}", quantity=int(random.integers(1, 4)))
        for location in ("A", "B", "C", "Hub", "DC"):
            firm.add("stock", item=f"I{k}", location=location, on_hand=int(random.integers(0, 40)))
            for back, units in enumerate(random.poisson(8, 52) if random.random() < 0.6 else (), 1):
                firm.add(
                    "demand", date=firm.day(-7 * back), item=f"I{k}", location=location, quantity=int(units)
                )
    orders, lines = firm.plan()["orders"], firm["decisions"]
    assert (
        set(orders["route"]) == {"buy", "make", "transfer"}
        and lines["rationed"].sum() > 0 < lines["cut"].sum()
    )
    assert orders["hold_reason"].is_null().all() and orders["value"].sum() <= 1500
    leaving = orders.filter(route="transfer").group_by("item", location="source").agg(pl.sum("quantity"))
    assert (
        leaving.join(firm["stock"], on=["item", "location"])
        .select(pl.col("quantity") <= pl.col("on_hand"))
        .min()
        .item()
    )
    assert (
        orders.join(firm["item_terms"], on=["item", "location"])
        .select(pl.col("quantity") % pl.col("pack_size"))
        .max()
        .item()
    ) == 0
    # The components were planned on the very orders that the whole plan has.
    made = firm["planned_orders"].filter(route="make").join(firm["bom"], left_on="item", right_on="parent")
    expected = made.select("component", "item", "order_date", pl.col("quantity") * pl.col("quantity_right"))
    found = (
        firm["requirements"]
        .filter(pl.col("date") < firm.day(91))
        .select("component", "parent", "date", "quantity")
    )
    assert sorted(found.rows()) == sorted(expected.rows())
    firm.place(orders, "location", "due_date", "order_date")
    assert firm.plan()["orders"].is_empty()


@pytest.mark.parametrize(
    ("table", "rows", "message"),
    [
        ("bom", [("a", "b"), ("b", "c"), ("c", "a")], "bom has a cycle: a -> b -> c -> a"),
        ("bom", [("a", "a")], "a -> a"),
        ("network", [("X", "Y"), ("Y", "X")], "network has a cycle: X -> Y -> X"),
        ("network", [("X", "Y"), ("X", "Z")], "'X' has rows with different sources"),
    ],
)
def test_cycles_and_conflicts_are_refused(new_firm, table, rows, message):
    firm = new_firm()
    firm.item("a")
    for first, second in rows:
        pair = {"parent": first, "component": second, "quantity": 1}
        firm.add(table, **(pair if table == "bom" else {"location": first, "source": second}))
    with pytest.raises(InputError, match=message):
        firm.plan()["series"]
