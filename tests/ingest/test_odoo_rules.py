"""The reordering rules that are written for Odoo."""

import polars as pl

from restock.assets.publishing.exports import write_odoo_rules

ITEMS = ["-100", "=1+1", "A", "A"]
EXISTING = """id,product_id,location_id,product_min_qty,product_max_qty
__export__.shelf,[A] Desk,WH2/Lager/Shelf,1,2
__export__.top,[A] Desk,WH2/Lager,1,2
"""


def written(project, version=None):
    levels = pl.DataFrame(
        {
            "item": ITEMS,
            "location": ["WH", "WH", "WH/Shop", "WH2"],
            "reorder_point": 10.0,
            "order_up_to": 14.0,
        }
    )
    terms = pl.DataFrame({"series_id": [1, 2, 3, 4], "pack_size": [12.0, None, 1.0, 1.0]})
    project.sales().write("stock.warehouse.orderpoint.csv", EXISTING).load()
    write_odoo_rules(levels, terms, project.table("odoo_rules"), version, path := project.out / "rules.csv")
    return pl.read_csv(path)


def test_rules_name_the_stock_location_the_multiple_and_the_rule_that_they_update(project):
    assert written(project).select("id", "product_id", "location_id", "qty_multiple").rows() == [
        ("restock_1", "-100", "WH/Stock", 12),
        ("restock_2", "[=1+1]", "WH/Stock", 0),
        ("restock_3", "A", "WH/Shop", 1),
        ("__export__.top", "A", "WH2/Lager", 1),
    ]


def test_odoo_18_which_rounds_down_orders_what_the_levels_ask_for(project):
    rule = written(project, 18).row(0, named=True)
    for position in range(10):
        assert (rule["product_max_qty"] - position) // 12 == -((position - 14) // 12)


def test_odoo_19_has_no_numeric_multiple(project):
    assert "qty_multiple" not in written(project, 19).columns


def test_database_ids_are_refused(project):
    project.sales().write("rules.csv", "ID,Product,Location,Min Quantity\n7,Desk,WH/Stock,1\n")
    assert "database IDs" in project.refusal()
