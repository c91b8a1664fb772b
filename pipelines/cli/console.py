"""Numbers and tables for the terminal."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table


def number(value: float | None, decimals: int = 1) -> str:
    return "" if value is None else f"{value:z,.{decimals}f}".rstrip("0").removesuffix(".")


def print_table(title: str, headings: Sequence[str], rows: Sequence[Sequence[str]], left: int = 1) -> None:
    """The first `left` columns are text, and the rest numbers."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for at, heading in enumerate(headings):
        table.add_column(heading, justify="left" if at < left else "right", overflow="fold")
    for row in rows:
        table.add_row(*row)
    print(f"\n{title}")
    Console(markup=False, emoji=False, highlight=False, width=110).print(table)
