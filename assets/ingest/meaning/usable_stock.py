"""The part of the stock on hand that new demand can draw on."""

from restock.assets.ingest.parsing.parts import Part, feeding, union
from restock.assets.ingest.parsing.sql import same
from restock.assets.ingest.sources.discovery import toml


def less_unusable(part: Part) -> None:
    """Makes `on_hand` the stock that is not blocked, and `reserved` the part of that which is set aside."""
    layout = part.layout
    if not part.meanings and not {"unusable", "unrestricted", "available"} & set(layout.columns):
        return
    unusable = " + ".join(f"coalesce({name}, 0)" for name in layout.each("unusable")) or "0"
    if items := part.distinct("item", f"unrestricted IS NULL AND {unusable} > greatest(on_hand, 0)"):
        header = layout.heading("on_hand")
        raise part.source.unsettled(
            f"item {items[0]} has more units in {layout.heading('unusable')!r} and its like than in {header!r}.",
            {f"columns.unrestricted = {toml(header)}": "if it leaves out the units that cannot be used"},
        )
    sound = f"coalesce(unrestricted, on_hand - ({unusable}), available + coalesce(reserved, 0))"
    part.redefine(on_hand=f"if(status = 'unusable', 0, {sound})")
    part.redefine(
        reserved="""CASE status WHEN 'unusable' THEN 0 WHEN 'reserved' THEN on_hand
            ELSE greatest(reserved, on_hand - available, 0) END"""
    )


def less_reserved(parts: list[Part]) -> None:
    """Takes off what is reserved, except for customer orders that are in the inputs: the plan covers those."""
    orders = [part for part in feeding(parts, "customer_orders") if part.used]
    for part in feeding(parts, "stock"):
        if not part.count("reserved > 0"):
            continue
        placed = not any(each.count("location IS NULL") for each in (part, *orders))
        key = ("item", "location") if placed else ("item",)
        booked = "0"
        if orders:
            rows = union(orders, "item, location, quantity")
            booked = f"(SELECT coalesce(sum(quantity), 0) FROM {rows} booking WHERE {same(key, 'booking', 'this')})"
        so_far = f"sum(reserved) OVER (PARTITION BY {', '.join(key)} ORDER BY expiry_date, id)"
        taken = f"least(coalesce(reserved, 0), greatest({so_far} - {booked}, 0))"
        part.rebuild(
            f"SELECT * REPLACE (round(on_hand - {taken}, 9) AS on_hand) FROM {part.rows} this ORDER BY id"
        )
