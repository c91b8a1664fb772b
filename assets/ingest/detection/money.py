"""Keeps money from being read as units."""

from restock.assets.common.errors import InputError
from restock.assets.ingest.detection.glossary import resembles
from restock.assets.ingest.detection.headers import is_vague
from restock.assets.ingest.parsing.numbers import is_money
from restock.assets.ingest.parsing.parts import Part
from restock.assets.ingest.sources.discovery import toml

_CURRENCY_HEADERS = {"currency", "currencycode", "wahrung", "devise", "moneda"}


def refuse_money(part: Part, name: str, texts: list[str]) -> None:
    """Stops if a column of quantities holds money. `texts` are its cells that are no plain numbers."""
    layout = part.layout
    wide = layout.periods and name == layout.table.wide
    places = list(layout.periods) if wide else [layout.columns[name]]
    header = layout.sheet.header[places[0]]
    if example := next(filter(is_money, texts), None):
        raise InputError(
            f"{part.file}: the column {header!r} holds money, such as {example.strip()!r}, and restock plans in "
            f'units. Export those too, and name them with columns.{name} = "their header" under {part.section}.'
        )
    if name in part.settings.columns or layout.unit(name):
        return
    if sign := "a currency format" if part.source.money.issuperset(places) else _sign_of_money(part, name):
        line = f'column_units.{name} = "stock unit"' if wide else f"columns.{name} = {toml(header)}"
        raise part.source.unsettled(
            f"the column {header!r} has {sign}, as money does. If it is money, export the units too.",
            {line: "only if it holds units"},
        )


def _sign_of_money(part: Part, name: str) -> str | None:
    """What shows a column under a header such as `Sales`, which fits both, to hold money and not units."""
    layout, header = part.layout, part.layout.heading(name)
    if not (resembles(header, "sale|balance") and is_vague(layout.table.fields[name], header)):
        return None
    if "price" not in layout.columns and _CURRENCY_HEADERS & set(layout.sheet.places):
        return "a currency beside it"
    cents = f"{name} % 1 <> 0 AND abs({name} * 100 - round({name} * 100)) < 1e-6"
    return "cents" if 2 * part.count(cents) > part.count(f"{name} <> 0") else None
