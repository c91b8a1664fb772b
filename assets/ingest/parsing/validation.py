"""Applies a table's declaration to typed rows, and the few rules that belong to one table."""

from restock.assets.common.errors import InputError
from restock.assets.ingest.detection.glossary import resembles
from restock.assets.ingest.detection.headers import is_vague
from restock.assets.ingest.detection.names import TOTAL
from restock.assets.ingest.meaning import boms, spans, usable_stock
from restock.assets.ingest.parsing.parts import SERIES, Part
from restock.assets.ingest.parsing.sql import one, same
from restock.assets.ingest.sources.discovery import toml


def validate(part: Part) -> None:
    _RULES.get(part.name, _declared)(part)
    spans.check(part)


def _declared(part: Part, but: str = "") -> None:
    table = part.layout.table
    for column in table.fields.values():
        name = column.name
        if name == but or not (name in part.layout.given or column.required):
            continue
        if column.choices:
            part.redefine(**{name: f"lower({name})"})
        if column.required:
            part.reject(f"{name} IS NULL", f"{name} is blank")
        for rule, broken in column.bounds().items():
            if column.dispensable:
                part.leave_blank(name, broken, rule, name)
            else:
                part.reject(broken, rule, name)
    if needed := table.one_of:
        part.reject(" AND ".join(f"{name} IS NULL" for name in needed), f"{' and '.join(needed)} are blank")


def _demand(part: Part) -> None:
    if "reversed" in part.meanings:
        part.ignore("status = 'reversed' AND quantity > 0", "sold and returned")
    if "return" in part.meanings:
        part.redefine(quantity="if(status = 'return', -abs(quantity), quantity)")
    if "returned" in part.layout.columns:
        part.redefine(quantity="if(returned <> 0, coalesce(quantity, 0) - abs(returned), quantity)")
    # A quantity may be unknown, or a return.
    _declared(part, but="quantity")
    if "location" in part.layout.columns and 0 < (nowhere := part.count("location IS NULL")) < part.used:
        part.notes.append(f"{nowhere:,} rows have no location, and are planned apart from those that do.")
    if part.settings.blank == "zero":
        part.redefine(quantity="coalesce(quantity, 0)")
    elif part.settings.blank is None and part.layout.periods and part.count("quantity IS NULL"):
        _refuse_pivot_blanks(part)
    # Among priced sales, a negative line at no price that undoes no free line corrects the stock.
    unpriced = "quantity < 0 AND price = 0"
    if not part.layout.periods and part.count(unpriced) and part.count("price > 0"):
        undone = f"{same(SERIES, 'free', 'this')} AND free.price = 0 AND free.quantity = -this.quantity"
        correction = f"{unpriced} AND NOT EXISTS (FROM {part.rows} free WHERE {undone})"
        part.ignore(correction, "negative at no price: a stock correction")


def _refuse_pivot_blanks(part: Part) -> None:
    known, gaps, zeros = one(
        part.db,
        f"""SELECT count(quantity), count(*) FILTER (quantity IS NULL AND date BETWEEN first AND last),
            count(*) FILTER (quantity = 0)
        FROM {part.rows} JOIN (
            SELECT origin, min(date) AS first, max(date) AS last FROM {part.rows}
            WHERE quantity NOTNULL GROUP BY origin) USING (origin)""",
    )
    if not zeros and gaps > max(3, known / 10):
        raise InputError(
            f"{part.file} has {gaps:,} blank cells between sales and not one zero, as a pivot table has. "
            f'Set blank = "zero" if a blank means no sale, or else blank = "unknown", under {part.section}.'
        )


def _stockouts(part: Part) -> None:
    if part.layout.periods or {"in_stock", "out_of_stock"} & set(part.layout.columns):
        part.ignore("NOT coalesce(out_of_stock, NOT in_stock, false)", "not out of stock")
    _declared(part)


def _items(part: Part) -> None:
    """Reads the word phantom, under `make_or_buy` or a header such as `Item type`, as that flag."""
    names = ["make_or_buy", *(f"other_{index}" for index in part.layout.others.values())]
    if part.count(marked := " OR ".join(f"lower({name}) = 'phantom'" for name in names)):
        part.redefine(phantom=f"phantom OR {marked}", make_or_buy="nullif(lower(make_or_buy), 'phantom')")
    if "discontinued_on" in part.layout.columns:
        # ERPNext gives every item an end of life on 2099-12-31.
        part.redefine(discontinued_on="if(year(discontinued_on) < 2099, discontinued_on, NULL)")
    _declared(part)


def _stock(part: Part) -> None:
    usable_stock.less_unusable(part)
    # The item is left without a count, so its order is held. Its blocked lots would pass for a count of zero.
    if "unusable" in part.meanings:
        blank = f"EXISTS (FROM {part.rows} lot WHERE {same(SERIES, 'lot', 'this')} AND lot.on_hand IS NULL)"
        part.ignore(f"status = 'unusable' AND {blank}", "unusable, beside a blank count")
    part.ignore("on_hand IS NULL AND item NOTNULL", "on_hand is blank")
    _declared(part)
    if part.rejected:
        faulty = f"EXISTS (FROM {part.rejects} bad WHERE {same(SERIES, 'bad', 'this')})"
        part.reject(faulty, "another row of this item's stock is faulty")
    if "as_of" in part.layout.columns:
        later = f"{same((*SERIES, 'expiry_date'), 'later', 'this')} AND later.as_of > this.as_of"
        part.ignore(f"EXISTS (FROM {part.rows} later WHERE {later})", "counted again later")


def _orders(part: Part) -> None:
    """Leaves each order with what is still to come."""
    layout, uncounted = part.layout, "received IS NULL AND outstanding IS NULL"
    if "received_date" in layout.columns:
        header = layout.heading("received_date")
        doubtful = is_vague(layout.table.fields["received_date"], header) and "due_date" not in layout.columns
        if doubtful and "received_date" not in part.settings.columns and part.count("received_date NOTNULL"):
            raise part.source.unsettled(
                f"the column {header!r} may say when an order is due, or when it came.",
                {
                    f"columns.due_date = {toml(header)}": "if it is when the order is due",
                    f"columns.received_date = {toml(header)}": "if it is filled in once the order has come",
                },
            )
        part.ignore(f"received_date NOTNULL AND status IS NULL AND {uncounted}", "delivered")
    header = layout.heading("quantity")
    begun = f"(status = 'partial' OR received_date NOTNULL) AND {uncounted}"
    if resembles(header, "order") and (items := part.distinct("item", begun)):
        raise part.source.unsettled(
            f"some of the order for item {items[0]} has been delivered, and no column says how much. Export the "
            "quantity received too.",
            {f"columns.outstanding = {toml(header)}": "only if it holds what is still to come"},
        )
    done = "greatest(received, 0) + greatest(cancelled_quantity, 0)"
    part.redefine(
        quantity=f"coalesce(outstanding, if(quantity >= 0, greatest(quantity - ({done}), 0), quantity))"
    )
    part.ignore("quantity = 0" + " OR quantity IS NULL" * part.aside, "nothing on order")
    _declared(part)


def _deliveries(part: Part) -> None:
    _declared(part)
    part.reject("received_date < order_date", "received before it was ordered", "received_date")


def _bom(part: Part) -> None:
    part.ignore("parent IS NULL AND component NOTNULL", "an end item, with no parent")
    part.ignore(f"component IS NULL AND regexp_full_match(parent, '{TOTAL}:?', 'i')", "total row")
    _declared(part)
    boms.per_good_unit(part)


def _odoo_rules(part: Part) -> None:
    _declared(part)
    if part.count(r"regexp_full_match(rule_id, '\d+')"):
        raise InputError(
            f"{part.file}: the column {part.layout.heading('rule_id')!r} holds database IDs, by which Odoo would "
            'not find its rules. Export them again with "I want to update data" ticked.'
        )


def _network(part: Part) -> None:
    part.ignore(f"source IS NULL AND regexp_full_match(location, '{TOTAL}:?', 'i')", "total row")
    _declared(part)


def _prices(part: Part) -> None:
    part.ignore("price IS NULL", "price is blank")
    _declared(part)


_RULES = {
    "demand": _demand,
    "stockouts": _stockouts,
    "items": _items,
    "stock": _stock,
    "open_orders": _orders,
    "customer_orders": _orders,
    "deliveries": _deliveries,
    "bom": _bom,
    "odoo_rules": _odoo_rules,
    "network": _network,
    "prices": _prices,
}
