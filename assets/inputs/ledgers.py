"""One reader for every ERP export: sorts its movements by the rules of its format."""

import re

import pyarrow as pa

from restock.assets.errors import InputError
from restock.assets.inputs.formats import Format, Rule
from restock.assets.inputs.names import plain, some
from restock.assets.inputs.parts import Part
from restock.assets.inputs.sql import among, literal, one, same, values

IS_OPEN = among("kind", ("open_orders", "customer_orders"))
UNKNOWN_SHARE = 0.1
"""How much may leave the stock by unknown movements, as a share of demand, before the run stops."""

_FEEDS = {
    "demand": ("demand", "date, -quantity AS quantity, price"),
    "receipt": ("receipts", "date, quantity"),
    "open_orders": ("open_orders", "quantity, due_date, reference AS order_id"),
    "customer_orders": ("customer_orders", "-quantity AS quantity, due_date"),
}
_STOCK_ONLY = {
    "transfer": "transfer",
    "adjustment": "adjustment",
    "opening": "opening stock",
    "unknown": "unknown movement type",
}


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
    ruled = _with_rules(part, known)
    part.signs_lost = known.signed and not part.count("quantity < 0 OR out < 0")
    sign = "sign" if part.signs_lost or not known.signed else "1"

    def code(name: str) -> str:
        if name not in known.extract:
            return name
        return f"coalesce(nullif(regexp_extract({name}, {literal(known.extract[name])}, 1), ''), {name})"

    query = f"""
        SELECT origin, kind, {code("item")} AS item, unit, reference, balance,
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
                nullif(abs(amount / nullif(quantity, 0)), 0)) AS price,
            concat_ws(' > ', type, source, target, if(type IS NULL AND source IS NULL, status, NULL)) AS type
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


def _with_rules(part: Part, known: Format) -> str:
    """The rows, with the `kind` and `sign` of the rule that each falls under."""
    telling = sorted({name for rule in known.rules for name in rule.when})
    cases = part.db.sql(f"SELECT DISTINCT {', '.join(telling)} FROM {part.rows}").to_arrow_table()
    rules = [_rule_for(part, known, case) for case in cases.to_pylist()]
    cases = cases.append_column("kind", pa.array([rule.kind for rule in rules], pa.string()))
    part.db.register(
        "ruling", cases.append_column("sign", pa.array([rule.sign for rule in rules], pa.int8()))
    )
    return (
        f"(SELECT this.*, kind, sign FROM {part.rows} this JOIN ruling ON {same(telling, 'this', 'ruling')})"
    )


def _rule_for(part: Part, known: Format, case: dict[str, str | None]) -> Rule:
    keys = {name: _key(text or "") for name, text in case.items()}
    fitting = (
        rule
        for rule in known.rules
        if all(re.fullmatch(form, keys[name]) for name, form in rule.when.items())
    )
    rule = next(fitting, Rule("unknown", {}))
    # The settings may name a movement type or a place, but cannot make an open or cancelled row count.
    if rule.kind in ("demand", "receipt", *_STOCK_ONLY):
        own = {_key(text): kind for text, kind in part.settings.movements.items()}
        for name in ("type", "target", "source"):
            if (kind := own.get(keys.get(name, "?"))) and kind != rule.kind:
                outward = name == "target" or kind == "transfer" or (name == "type" and kind == "demand")
                return Rule(
                    "left out by the settings" if kind == "ignore" else kind, {}, -1 if outward else 1
                )
    return rule


def _key(text: str) -> str:
    return "/".join(map(plain, text.split("/")))


def split(ledger: Part) -> list[Part]:
    """Hands each movement to the table that it feeds, and sets the rest aside."""
    _report_unknown(ledger)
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


def _report_unknown(part: Part) -> None:
    types = values(part.db, f"SELECT DISTINCT type FROM {part.rows} WHERE kind = 'unknown' ORDER BY 1")
    if not types:
        return
    advice = (
        f"Unknown movement types were not counted: {some([each or '(blank)' for each in types])}. Say what "
        f'each is, as in movements."{types[0].rpartition(" > ")[2]}" = "demand" (or receipt, transfer or '
        f"adjustment) under {part.section}."
    )
    taken = "sum(abs(quantity))" if part.signs_lost else "greatest(0, -sum(quantity))"
    unknown, demand = one(
        part.db,
        f"""SELECT sum(taken) FILTER (kind = 'unknown'), sum(taken) FILTER (kind = 'demand')
        FROM (SELECT kind, {taken} AS taken FROM {part.rows} GROUP BY kind, item)""",
    )
    if (unknown or 0) > UNKNOWN_SHARE * (demand or 0):
        raise InputError(f"{part.file}: {unknown:,.10g} units left the stock, and may be demand. {advice}")
    part.notes.append(advice)
