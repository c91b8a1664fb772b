"""Damaged and senseless files are read into sound tables, or refused. None gives a traceback."""

import random

import polars as pl
import pytest

from restock.assets.common.errors import InputError
from restock.assets.ingest.schema.schemas import TABLES

USUAL = {
    "text": ["A", "B", "EA", "Open", "Active"],
    "number": ["1", "12", "0.5"],
    "date": ["2024-01-08", "2024-02-05"],
    "flag": ["1", "0"],
}
ODD = [
    "",
    "-1",
    "1e308",
    "nan",
    "'",
    "{0}",
    "2199-12-31",
    "Q1 2024",
    "Box of 0",
    "150%",
    "$3",
    "phantom",
    "²",
]


def senseless(rng, table):
    """Some of a table's columns, with a few cells that do not belong there."""
    columns = [column for column in table.fields.values() if column.required or rng.random() < 0.15]
    return pl.DataFrame(
        {column.name: rng.choice(ODD if rng.random() < 0.1 else USUAL[column.type]) for column in columns}
        for _ in range(3)
    )


@pytest.mark.parametrize("seed", range(60))
def test_any_file_is_read_soundly_or_refused(project, seed):
    rng, name = random.Random(seed), list(TABLES)[seed % len(TABLES)]
    rows, kind = senseless(rng, TABLES[name]), rng.choice(["csv", "parquet", "excel"])
    path = project.sales(step=7).inputs / f"{name}.{kind.replace('excel', 'xlsx')}"
    getattr(rows, f"write_{kind}")(path)
    if rng.random() < 0.3:
        content = bytearray(path.read_bytes())
        content[rng.randrange(len(content))] = rng.randrange(256)
        path.write_bytes(content)
    try:
        project.load("max_rejected = 1")
    except InputError as error:
        assert name in str(error)
    else:
        assert not project.broken_rules()
