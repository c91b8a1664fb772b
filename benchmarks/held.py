"""How many lines a default run holds on data with no known fault, and why."""

from common import RESTOCK, arguments, measure, project, table, with_stock

from restock.pipelines.project import open_project

if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--sets", nargs="+", default=["demo", "vn2", "m5_weekly", "oil"])
    parser.add_argument("--set", action="append", default=[], help="passed on to restock")
    given, rows = parser.parse_args(), []
    for name in given.sets:
        if name == "demo":
            measure(RESTOCK, "demo", folder := given.work / name)
        else:
            folder = with_stock(project(name, given.data, given.work))
        orders = open_project(folder, given.set).load("orders")
        causes = orders["hold_reason"].drop_nulls().str.split(":").list.first()
        rows.append(
            {"set": name, "lines": orders.height, "held": len(causes), "share": len(causes) / orders.height}
        )
        print(rows[-1], dict(causes.value_counts(sort=True).rows()), flush=True)
    table(rows)
