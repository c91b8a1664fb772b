"""Sets aside the rows of a file that are not data, and those that are faulty."""

import re

from restock.assets.errors import InputError
from restock.assets.inputs import spellings
from restock.assets.inputs.layouts import TOTAL
from restock.assets.inputs.parts import Part, some, union
from restock.assets.inputs.schemas import TABLES
from restock.assets.inputs.sql import among, literal, one, values

_NOUNS = {"number": "a number", "date": "a date", "flag": "true or false"}
_NOT_ORDERED = "cancell?ed|void(ed)?|draft|quote|quotation"
_FINISHED = "closed|completed?|received|fully received|delivered|done"


def clean(part: Part) -> None:
    """Types every cell. Totals go before the numbers are read, since only they may have thousands marks."""
    part.ignore("unwanted", "left out by the settings")
    spellings.read_text(part)
    spellings.read_dates(part)
    spellings.read_flags(part)
    if "item" in part.layout.columns:
        _ignore_non_data(part)
    spellings.read_numbers(part)
    if part.layout.sheet.repaired:
        part.reject("excess IS NOT NULL", "more cells than the header has; is a separator unquoted?")
    _reject_unreadable(part)


def _ignore_non_data(part: Part) -> None:
    layout = part.layout
    fields = layout.table.fields
    stored = part.db.table(part.store).columns
    cells = [
        f'"{c}"' for c in stored if c != "item" and (c.removesuffix("_text") in fields or c[:6] == "other_")
    ]
    if layout.periods:
        value = layout.table.wide
        bare = f"origin NOT IN (SELECT origin FROM {part.rows} WHERE {value} IS NOT NULL OR {value}_text IS NOT NULL)"
    else:
        bare = " AND ".join(f"{cell} IS NULL" for cell in cells) or "item IS NULL"
    dated = "date" in layout.columns

    items = set(values(part.db, f"SELECT DISTINCT item FROM {part.store}"))
    if None in items:
        part.ignore(f"item IS NULL AND {bare}", "empty row")
    codes = {"item": items - {None}}
    if "location" in layout.columns:
        codes["location"] = set(values(part.db, f"SELECT DISTINCT location FROM {part.store}")) - {None}
    heading = layout.sheet.header[layout.columns["item"]]
    part.ignore(among("item", {heading} & items), "repeated header")
    for name, found in codes.items():
        part.ignore(among(name, _totals(found)), "total row")
    if dated:
        part.ignore(rf"date_text IS NOT NULL AND regexp_matches(date_text, '\b{TOTAL}\b', 'i')", "total row")
    if fields["item"].required or layout.format:
        if dated:
            part.ignore("date IS NULL AND item IS NULL", "total or note")
            part.ignore(f"date IS NULL AND {bare}", "total or note")
        else:
            if any(" " in item for item in codes["item"]):
                part.ignore(f"contains(item, ' ') AND {bare}", "total or note")
            last = f"(SELECT max(origin) FROM {part.rows} WHERE item IS NOT NULL)"
            part.ignore(f"item IS NULL AND origin > {last}" if None in items else "false", "total or note")
    # Excel turns long codes into 4.00638E+12, and different items into one.
    mangled = (item for item in codes["item"] if re.fullmatch(r"\d[.,]\d+E\+\d+", item))
    part.reject(among("item", mangled), "item code was rounded by a spreadsheet", "item")


def _totals(codes: set[str]) -> list[str]:
    """`Total`, or a subtotal such as `A-17 Total`. `Total Care 250ml` is a product."""
    label = re.compile(
        rf"{TOTAL}(?::|:? (?:for |of )?(?P<after>.+))?|(?P<before>.+) {TOTAL}:?", re.IGNORECASE
    )
    found = ((code, match["after"] or match["before"]) for code in codes if (match := label.fullmatch(code)))
    return [code for code, subject in found if subject is None or subject in codes]


def _reject_unreadable(part: Part) -> None:
    for type_, noun in _NOUNS.items():
        for name in spellings.columns_of(part, type_) + ["date"] * (
            type_ == "date" and bool(part.layout.periods)
        ):
            unread = f"{name} IS NULL AND {name}_text IS NOT NULL"
            if not part.layout.table.fields[name].dispensable:
                part.reject(unread, f"{name} is not {noun}", f"{name}_text")
            else:
                _leave_blank(part, name, unread, f"is not {noun}", f"{name}_text")


def _leave_blank(part: Part, name: str, where: str, fault: str, shown: str) -> None:
    query = f"SELECT count(*), min(origin), arg_min({shown}, origin) FROM {part.rows} WHERE {where}"
    rows, origin, example = one(part.db, query)
    if rows:
        line = part.lines([origin])[origin]
        part.notes.append(
            f"{name} was left blank on {rows:,} rows, where it {fault}: {example!r} on line {line} is the first."
        )
        part.redefine(**{name: f"CASE WHEN {where} THEN NULL ELSE {name} END"})


def validate(part: Part) -> None:
    """Applies the table's declaration, and what its hint columns say."""
    table = TABLES[part.name]
    if "status" in part.layout.columns and not part.layout.format:
        part.ignore(f"regexp_full_match(status, '{_NOT_ORDERED}', 'i')", "cancelled, or not yet an order")
        if part.name != "demand":
            part.ignore(f"regexp_full_match(status, '{_FINISHED}', 'i')", "no longer open")
    if part.name == "open_orders":
        left = "CASE WHEN received > 0 THEN greatest(quantity - received, 0) ELSE quantity END"
        part.redefine(quantity=f"coalesce(outstanding, {left})")
        part.ignore("quantity = 0" + " OR quantity IS NULL" * part.aside, "nothing on order")
    if part.name == "stockouts" and (
        part.layout.periods or {"in_stock", "out_of_stock"} & set(part.layout.columns)
    ):
        part.ignore("NOT coalesce(out_of_stock, NOT in_stock, false)", "not out of stock")
    if part.name == "prices":
        part.ignore("price IS NULL", "no price")
    for column in table.columns:
        name = column.name
        # Demand may be unknown, or a return.
        if (part.name, name) == ("demand", "quantity"):
            continue
        if column.choices:
            part.redefine(**{name: f"lower({name})"})
        if column.required:
            part.reject(f"{name} IS NULL", f"{name} is blank")
        for rule, broken in column.bounds().items():
            if column.dispensable:
                _leave_blank(part, name, broken, f"breaks the rule that {rule}", name)
            else:
                part.reject(broken, rule, name)
    if table.one_of:
        part.reject(
            " AND ".join(f"{name} IS NULL" for name in table.one_of),
            f"{' and '.join(table.one_of)} are blank",
        )
    if part.name == "demand":
        _settle_blanks(part)
    if part.name == "stock":
        faulty = f"SELECT (item, location) FROM {part.rejects} WHERE item IS NOT NULL"
        part.reject(
            f"(item, location) IN ({faulty})" if part.rejected else "false",
            "another count of this item is faulty",
        )


def _settle_blanks(part: Part) -> None:
    if part.settings.blank == "zero":
        part.redefine(quantity="coalesce(quantity, 0)")
    elif part.settings.blank is None and part.layout.periods and part.count("quantity IS NULL"):
        known, gaps, zeros = one(
            part.db,
            f"""SELECT count(quantity), count(*) FILTER (quantity IS NULL AND date BETWEEN first AND last),
                count(*) FILTER (quantity = 0)
            FROM {part.rows} JOIN (SELECT origin, min(date) AS first, max(date) AS last FROM {part.rows}
                WHERE quantity IS NOT NULL GROUP BY origin) USING (origin)""",
        )
        if not zeros and gaps > max(3, known / 10):
            raise InputError(
                f"{part.file} has {gaps:,} blank cells between sales and not one zero, as a pivot table has. "
                f'Set blank = "zero" if a blank means no sale, or blank = "unknown", under {part.section}.'
            )


def convert_units(parts: list[Part]) -> None:
    """Applies the `units` setting, and rejects rows in a unit that is not their item's usual one."""
    measured = [part for part in parts if "unit" in part.layout.columns]
    for part in measured:
        cases = " ".join(
            f"WHEN {literal(unit.lower())} THEN {size}" for unit, size in part.settings.units.items()
        )
        size = f"CASE lower(unit) {cases} END" if cases else "NULL"
        counted = [
            name
            for name in ("quantity", "on_hand", "received", "outstanding")
            if name in part.layout.table.fields
        ]
        changes = {name: f"{name} * coalesce({size}, 1)" for name in counted}
        if "price" in part.layout.table.fields:
            changes["price"] = f"price / coalesce({size}, 1)"
        part.redefine(**changes, unit=f"CASE WHEN {size} IS NOT NULL THEN 'base unit' ELSE lower(unit) END")
    if not measured:
        return
    db = measured[0].db
    db.execute(
        f"""CREATE TABLE usual_unit AS
        SELECT item, first(unit ORDER BY rows DESC, unit) AS unit, string_agg(unit, ', ' ORDER BY unit) AS units
        FROM (SELECT item, unit, count(*) AS rows FROM {union(measured, "item, unit")} WHERE unit IS NOT NULL GROUP BY ALL)
        GROUP BY item HAVING count(*) > 1"""
    )
    for part in measured:
        odd = "unit <> (SELECT unit FROM usual_unit WHERE item = this.item)"
        if mixed := values(
            db,
            f"SELECT item || ' (' || units || ')' FROM usual_unit WHERE item IN (SELECT item FROM {part.rows} this WHERE {odd}) ORDER BY 1",
        ):
            part.notes.append(
                f"Items counted in mixed units: {some(mixed)}. Give the size of every one of them, as in "
                f"units = {{ each = 1, carton = 24 }} under {part.section}."
            )
            part.reject(odd, "mixed units, which need the units setting", "unit")
