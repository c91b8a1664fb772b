import tomllib
from datetime import date, timedelta

import polars as pl
import pytest
import xlsxwriter

from restock.assets.common.errors import InputError
from restock.assets.ingest.assembly.load import load, read_file
from restock.assets.ingest.quality.checks import violations
from restock.assets.ingest.schema.schemas import TABLES
from restock.assets.ingest.schema.settings import InputSettings


class Project:
    """A folder of inputs, and the tables last loaded from it."""

    def __init__(self, root):
        self.inputs, self.out = root / "inputs", root / "out"
        self.inputs.mkdir()

    def write(self, name, content):
        path = self.inputs / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return self

    def workbook(self, name, **sheets):
        with xlsxwriter.Workbook(self.inputs / name, {"default_date_format": "dd/mm/yyyy"}) as book:
            for title, rows in sheets.items():
                sheet = book.add_worksheet(title)
                for index, row in enumerate(rows):
                    sheet.write_row(index, 0, row)
        return self

    def sales(self, more="", days=70, items=("A",), step=1):
        """Five units of each item a day from Monday 2024-01-01, then `more` lines."""
        dates = [date(2024, 1, 1) + timedelta(day) for day in range(0, days, step)]
        lines = "".join(f"{day},{item},5\n" for day in dates for item in items)
        return self.write("demand.csv", f"date,item,quantity\n{lines}{more}")

    def load(self, toml="", period=None, as_of=None):
        load(self.inputs, self.out, InputSettings(**tomllib.loads(toml)), period, as_of)
        return self

    def refusal(self, *args, **kwargs):
        with pytest.raises(InputError) as raised:
            self.load(*args, **kwargs)
        return str(raised.value)

    def follow(self, message, line, **options):
        """Loads with the one line of a refusal's advice that holds this text, under the advice's heading."""
        heading = next(each for each in message.splitlines() if each.startswith("[input."))
        (chosen,) = (each for each in message.splitlines()[1:] if line in each)
        settings = InputSettings(**tomllib.loads(f"{heading}\n{chosen}")["input"])
        load(self.inputs, self.out, settings, options.get("period"), None)
        return self

    def read(self, name, toml=""):
        return read_file(self.inputs / name, InputSettings(**tomllib.loads(toml)))

    def table(self, name):
        return pl.read_parquet(self.out / f"{name}.parquet")

    def rows(self, name, *columns):
        """With dates as text, to keep expectations short."""
        return self.table(name).select(columns or pl.all()).with_columns(pl.col(pl.Date).cast(str)).rows()

    @property
    def demand(self):
        """Quantity by date, of a project with one series."""
        return dict(self.rows("demand", "date", "quantity"))

    @property
    def total(self):
        return self.table("demand")["quantity"].sum()

    @property
    def timeline(self):
        return self.rows("data_span", "period", "first_date", "plan_date")[0]

    @property
    def notes(self):
        return "\n".join(self.table("input_notes")["message"])

    def account(self, file):
        rows = self.table("data_quality").filter(file=file)
        return {reason or table: count for _, table, _, reason, count in rows.rows()}

    def broken_rules(self):
        found = {name: violations(name, self.out / f"{name}.parquet") for name in TABLES}
        return {(name, rule): rows for name in found for rule, rows in found[name].items() if rows}


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)
