"""One reader for every ERP export: sorts its movements by the rules of its format."""

from restock.assets.ingest.erp.movement_rules import refuse_unknown, with_rules
from restock.assets.ingest.erp.movements import IN_TRANSIT
from restock.assets.ingest.parsing.parts import SERIES, Part
from restock.assets.ingest.parsing.sql import among, extracted, values
from restock.assets.ingest.schema.fields import VARIANTS

IS_OPEN = among("kind", ("open_orders", "customer_orders"))

_FEEDS = {
    "demand": ("demand", "date, -quantity AS quantity, price"),
    "receipt": ("receipts", "date, quantity"),
    "open_orders": ("open_orders", "quantity, due_date, reference AS order_id"),
    "customer_orders": ("customer_orders", "-quantity AS quantity, due_date"),
}
_STOCK_ONLY = {
    "transfer": "transfer",
    IN_TRANSIT: "transfer",
    "adjustment": "adjustment",
    "opening": "opening stock",
    "unknown": "unknown movement type",
}
_TIME = r"""coalesce(try_strptime(regexp_extract(time, '\d\d?:\d\d(:\d\d)?(\.\d+)?( [AP]M)?'),
    ['%H:%M:%S', '%H:%M:%S.%f', '%H:%M', '%I:%M:%S %p', '%I:%M %p'])::TIME, TIME '00:00')"""


def classify(part: Part) -> None:
    """Gives each row its `kind`, its own location, and a quantity that is positive into stock."""
    known, columns = part.layout.format, part.layout.columns
    assert known
    for name in known.per_document:
        part.redefine(**{name: f"if(reference NOTNULL, max({name}) OVER (PARTITION BY reference), {name})"})
    if "description" in columns:
        least, most = (f"{end}(item) OVER (PARTITION BY description)" for end in ("min", "max"))
        part.redefine(
            item=f"coalesce(item, if({least} = {most} AND description NOTNULL, {least}, description))"
        )
    ruled = with_rules(part, known)
    part.signs_lost = known.signed and not part.count("quantity < 0 OR out < 0")
    sign = "sign" if part.signs_lost or not known.signed else "1"

    def code(name: str) -> str:
        return extracted(name, known.extract[name]) if name in known.extract else name

    variants = "".join(f"{column.name}, " for column in VARIANTS if column.name in columns)

    query = f"""
        SELECT origin, kind, {code("item")} AS item, {variants}unit, reference, order_id, balance, usable, arrives,
            {_TIME if "time" in columns else "NULL::TIME"} AS time,
            coalesce(location, if(sign < 0, {code("source")}, {code("target")})) AS location,
            if(kind = 'transfer', {code("target")}, NULL) AS target,
            coalesce(date, invoice_date) AS date,
            if({IS_OPEN}, coalesce(due_date, date), NULL) AS due_date,
            {sign} * CASE
                WHEN {IS_OPEN} THEN coalesce(planned, quantity)
                WHEN out NOTNULL THEN coalesce(quantity, 0) - abs(out)
                ELSE quantity END AS quantity,
            coalesce(
                price * (1 - coalesce(percent_off, 0) / 100) - coalesce(discount / nullif(quantity, 0), 0),
                nullif(abs(amount / nullif(coalesce(invoiced, quantity), 0)), 0)) AS price,
            unknown AS type
        FROM {ruled} ORDER BY origin"""
    classified = Part.create(part.db, part.layout, "ledger", query)
    part.db.execute(f"INSERT INTO {classified.rejects} FROM {part.rejects}")
    part.store, part.rows = classified.store, classified.rows

    for kind in set(values(part.db, f"SELECT DISTINCT kind FROM {part.rows}")) - {*_FEEDS, *_STOCK_ONLY}:
        part.ignore(among("kind", [kind]), kind)
    part.reject("item IS NULL", "item is blank")
    part.reject("quantity IS NULL AND balance IS NULL", "quantity is blank")
    part.reject(f"date IS NULL AND NOT {IS_OPEN}", "date is blank")
    if columns["quantity"] == columns.get("planned"):
        part.notes.append("It has requested quantities only. Export the Quantity column to use those moved.")


def share_codes(parts: list[Part]) -> None:
    """Shortens the codes in the other files as in the ledger: Odoo's `[A] Desk` is `A`, and `WH/Stock` is `WH`."""
    patterns = {
        {"source": "location"}.get(name, name): pattern
        for part in parts
        if part.layout.format
        for name, pattern in part.layout.format.extract.items()
    }
    for part in (part for part in parts if not (part.layout.format or part.layout.listing)):
        for name in patterns.keys() & part.layout.columns.keys() & set(SERIES):
            part.redefine(**{name: extracted(name, patterns[name])})


def split(ledger: Part) -> list[Part]:
    """Hands each movement to the table that it feeds, and sets the rest aside."""
    refuse_unknown(ledger)
    ledger.ignore(
        f"{IS_OPEN} AND if(kind = 'open_orders', quantity, -quantity) <= 0", "return not yet posted"
    )
    parts = []
    for kind, (name, columns) in _FEEDS.items():
        query = f"SELECT origin, item, location, {columns} FROM {ledger.rows} WHERE kind = '{kind}'"
        parts.append(Part.create(ledger.db, ledger.layout, name, query, ledger.file_rows))
        ledger.read -= ledger.remove(f"kind = '{kind}'")
    for kind, reason in _STOCK_ONLY.items():
        ledger.ignore(f"kind = '{kind}'", reason)
    return [part for part in parts if part.read]
