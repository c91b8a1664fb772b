"""Brings durations into calendar days, and percentages into fractions."""

from restock.assets.ingest.detection.glossary import plain
from restock.assets.ingest.detection.names import some
from restock.assets.ingest.meaning.measures import days_in
from restock.assets.ingest.parsing.parts import Part
from restock.assets.ingest.parsing.sql import literal
from restock.assets.ingest.sources.discovery import toml

_UNITS_OF_TIME = ("days", "working days", "weeks", "months")
_OF_RECIPES = ("scrap", "process_loss", "yield_rate")


def rescale(part: Part) -> None:
    """Converts each of a file's columns of durations and shares."""
    for name in part.layout.columns:
        measure = part.layout.table.fields[name].measure
        if measure == "time":
            _to_days(part, name)
        elif measure == "share":
            _to_fraction(part, name)


def _to_days(part: Part, name: str) -> None:
    """Converts durations. A cell's own unit, as in `2 weeks`, outranks its row's, and that its header's."""
    own = {plain(unit): days for unit, days in part.settings.units.items()}
    header, named = part.layout.heading(name), part.layout.unit(name)
    usual = days_in(named or "days") or own.get(plain(named or ""))
    if usual is None:
        raise part.source.unsettled(
            f"the column {header!r} is in {named!r}, which is no known unit of time.",
            {f"units.{toml(str(named))} = ?": "the calendar days in one"},
        )
    bare = rf"NOT coalesce(regexp_matches({name}_text, '\d\s*\pL\D*$'), false)"
    days = str(usual)
    if column := _unit_column(part, name):
        sizes = {unit: days_in(unit) or own.get(plain(unit)) for unit in part.distinct(column, f"{name} > 0")}
        if unknown := [unit for unit, size in sizes.items() if not size]:
            raise part.source.unsettled(
                f"the column {part.layout.heading(column)!r} has unknown units of time: {some(unknown)}.",
                {f"units.{toml(unit)} = ?": "the calendar days in one" for unit in unknown[:12]},
            )
        if (
            not named
            and set(sizes.values()) - {1}
            and part.count(f"{name} > 0 AND {column} IS NULL AND {bare}")
        ):
            raise part.source.unsettled(
                f"some durations in {header!r} have no unit in {part.layout.heading(column)!r}.",
                _choices(header),
            )
        cases = " ".join(f"WHEN {literal(unit)} THEN {size}" for unit, size in sizes.items())
        days = f"CASE {column} {cases} ELSE {usual} END" if cases else days
    if days != "1.0":
        part.redefine(**{name: f"round({name} * if({bare}, ({days})::DOUBLE, 1), 9)"})
    if column == "unit":
        part.redefine(unit="NULL::VARCHAR")


def _unit_column(part: Part, name: str) -> str | None:
    """The column with a duration's units. One headed just `Unit` is the lead time's if it holds units of time."""
    if (own := name.replace("_days", "_unit")) in part.layout.columns:
        return own
    units = part.distinct("unit") if name == "lead_time_days" and "unit" in part.layout.columns else []
    return "unit" if units and all(len(unit) > 1 and days_in(unit) for unit in units) else None


def _choices(header: str) -> dict[str, str]:
    return {f'column_units.{toml(header)} = "{unit}"': f"if they are in {unit}" for unit in _UNITS_OF_TIME}


def _to_fraction(part: Part, name: str) -> None:
    """Divides numbers without a percent sign by 100 if the header says so, or if no fraction is that large."""
    header, unit = part.layout.heading(name), part.layout.unit(name)
    bare = f"NOT coalesce(contains({name}_text, '%'), false)"
    largest = max(part.distinct(name, bare), default=0)
    if not largest or unit == "fraction":
        return
    large = largest > 1 or (largest == 1 and name in ("scrap", "process_loss"))
    told = header in part.settings.column_units
    # A workbook holds 5% as 0.05, so under `Scrap %` that may be a twentieth or a two-thousandth.
    if unit and not large and not told and name in ("scrap", "process_loss"):
        raise part.source.unsettled(
            f"the column {header!r} has numbers up to {largest:g}, which may be percentages or fractions.",
            {
                f'column_units.{toml(header)} = "percent"': f"if {largest:g} is {largest:g}%",
                f'column_units.{toml(header)} = "fraction"': f"if it is {100 * largest:g}%",
            },
        )
    if (
        name == "yield_rate"
        and large
        and not unit
        and part.count(f"{bare} AND {name} NOT BETWEEN 50 AND 100")
    ):
        raise part.source.unsettled(
            f"the column {header!r} may be a percentage, or the number of units that a batch yields.",
            {
                f'column_units.{toml(header)} = "percent"': "if it is a percentage",
                f"columns.batch_size = {toml(header)}": "if it is a number of units",
            },
        )
    if told or (large and (unit or name in _OF_RECIPES)):
        part.redefine(**{name: f"if({bare}, {name} / 100, {name})"})
