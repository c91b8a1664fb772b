"""Applies a table's declaration to typed rows, and the few rules that belong to one table."""

from restock.assets.errors import InputError
from restock.assets.inputs.names import TOTAL, header_key, some
from restock.assets.inputs.parts import SERIES, Part
from restock.assets.inputs.schemas import TABLES
from restock.assets.inputs.sql import one, same, values

_NOT_ORDERED = "cancell?ed|void(ed)?|draft|quote|quotation"
_RETURN = "return|refund|credit (note|memo)"
_NOT_SALE = "purchase|transfer|adjust|scrap|forecast|budget"
_FINISHED = "closed|completed?|received|fully received|delivered|done"


def validate(part: Part) -> None:
    if "status" in part.layout.columns:
        part.ignore(f"regexp_full_match(status, '{_NOT_ORDERED}', 'i')", "cancelled, or not yet an order")
        if part.name != "demand":
            part.ignore(f"regexp_full_match(status, '{_FINISHED}', 'i')", "no longer open")
    _RULES.get(part.name, _declared)(part)


def _declared(part: Part, but: str = "") -> None:
    table = TABLES[part.name]
    for column in table.columns:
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
    _tell_sales(part)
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


def _tell_sales(part: Part) -> None:
    """Turns lines marked as returns negative, and refuses a file that seems to hold more than sales."""
    chosen = {header_key(header) for header in (*part.settings.only, *part.settings.skip)}
    for name in sorted({"movement", "type"} & set(part.layout.columns)):
        header = part.layout.heading(name)
        returned = f"regexp_matches({name}, '{_RETURN}', 'i')"
        part.redefine(quantity=f"if({returned}, -abs(quantity), quantity)")
        other = f"regexp_matches({name}, '{_NOT_SALE}', 'i')"
        # A movement type is taken for a sale only if it says so.
        if name == "movement":
            other += f" OR NOT ({returned} OR regexp_matches({name}, 'sale|invoice|order', 'i'))"
        if header_key(header) not in chosen and part.count(other):
            found = values(
                part.db, f"SELECT DISTINCT {name} FROM {part.rows} WHERE {name} NOTNULL ORDER BY 1"
            )
            raise InputError(
                f"{part.file}: the column {header!r} ({some(found)}) suggests that not every row is a sale. "
                f'Name those that are, as in only."{header}" = ["{found[0]}"] under {part.section}.'
            )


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


def _stock(part: Part) -> None:
    # The item is left without a count, so its order is held.
    part.ignore("on_hand IS NULL AND item NOTNULL", "on_hand is blank")
    _declared(part)
    if part.rejected:
        faulty = f"EXISTS (FROM {part.rejects} bad WHERE {same(SERIES, 'bad', 'this')})"
        part.reject(faulty, "another row of this item's stock is faulty")
    if "as_of" in part.layout.columns:
        later = f"{same((*SERIES, 'expiry_date'), 'later', 'this')} AND later.as_of > this.as_of"
        part.ignore(f"EXISTS (FROM {part.rows} later WHERE {later})", "counted again later")


def _orders(part: Part) -> None:
    left = "if(received > 0 AND quantity >= 0, greatest(quantity - received, 0), quantity)"
    part.redefine(quantity=f"coalesce(outstanding, {left})")
    part.ignore("quantity = 0" + " OR quantity IS NULL" * part.aside, "nothing on order")
    _declared(part)


def _deliveries(part: Part) -> None:
    _declared(part)
    part.reject("received_date < order_date", "received before it was ordered", "received_date")


def _bom(part: Part) -> None:
    part.ignore("parent IS NULL AND component NOTNULL", "an end item, with no parent")
    part.ignore(f"component IS NULL AND regexp_full_match(parent, '{TOTAL}:?', 'i')", "total row")
    _declared(part)


def _network(part: Part) -> None:
    part.ignore(f"source IS NULL AND regexp_full_match(location, '{TOTAL}:?', 'i')", "total row")
    _declared(part)


def _prices(part: Part) -> None:
    part.ignore("price IS NULL", "price is blank")
    _declared(part)


_RULES = {
    "demand": _demand,
    "stockouts": _stockouts,
    "stock": _stock,
    "open_orders": _orders,
    "customer_orders": _orders,
    "deliveries": _deliveries,
    "bom": _bom,
    "network": _network,
    "prices": _prices,
}
