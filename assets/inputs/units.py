"""Units of measure, which are converted as the settings say and never guessed."""

from restock.assets.inputs.names import some
from restock.assets.inputs.parts import Part, union
from restock.assets.inputs.sql import literal, values

_COUNTED = ("quantity", "on_hand", "received", "outstanding", "balance")


def convert(parts: list[Part]) -> None:
    """Applies the `units` setting, then rejects rows that are not in their item's usual unit."""
    measured = [part for part in parts if "unit" in part.layout.columns]
    if not measured:
        return
    for part in measured:
        cases = [f"WHEN {literal(unit.lower())} THEN {size}" for unit, size in part.settings.units.items()]
        size = f"CASE lower(unit) {' '.join(cases)} END" if cases else "NULL"
        changes = {name: f"{name} * coalesce({size}, 1)" for name in _COUNTED if name in part.columns}
        if "price" in part.columns:
            changes["price"] = f"price / coalesce({size}, 1)"
        part.redefine(**changes, unit=f"if({size} NOTNULL, 'base unit', lower(unit))")

    db = measured[0].db
    db.execute(
        f"""CREATE TABLE mixed AS
        SELECT item, first(unit ORDER BY rows DESC, unit) AS usual, string_agg(unit, ', ' ORDER BY unit) AS units
        FROM (SELECT item, unit, count(*) AS rows FROM {union(measured, "item, unit")} GROUP BY ALL)
        WHERE unit NOTNULL GROUP BY item HAVING count(*) > 1"""
    )
    for part in measured:
        query = f"SELECT DISTINCT item || ' (' || units || ')' FROM {part.rows} JOIN mixed USING (item)"
        if items := values(db, f"{query} WHERE unit <> usual ORDER BY 1"):
            part.notes.append(
                f"Items counted in mixed units: {some(items)}. Give the size of every one of those units, "
                "as in units = { each = 1, carton = 24 } under [input] in restock.toml."
            )
            part.reject("unit <> (SELECT usual FROM mixed WHERE item = this.item)", "mixed units", "unit")
