"""The `[input]` section of restock.toml."""

import codecs
from fnmatch import fnmatchcase
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from restock.assets.ingest.schema.declarations import LARGEST
from restock.assets.ingest.schema.schemas import TABLES

DateOrder = Literal["dmy", "mdy", "ymd"]
Mark = Literal[".", ","]


class Reading(BaseModel):
    """Settings for all files, which the section of one file may override."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    date_order: DateOrder | None = Field(
        default=None, description="How to read 01/02/03. Default: from the dates."
    )
    decimal: Mark | None = Field(default=None, description="The decimal mark. Default: from the numbers.")
    encoding: str | None = Field(
        default=None, description="Encoding of text files, such as cp1250. Default: Unicode or cp1252."
    )
    blank: Literal["unknown", "zero"] | None = Field(
        default=None, description="What a blank demand cell means. Default: unknown."
    )
    movements: dict[str, Literal["demand", "receipt", "transfer", "adjustment", "opening", "ignore"]] = Field(
        default={}, description="What a ledger's own movement types mean."
    )
    statuses: dict[str, str] = Field(default={}, description="What the firm's own statuses mean.")
    units: dict[str, Annotated[float, Field(gt=0, le=LARGEST)]] = Field(
        default={}, description="Stock units in one of each unit of measure, or days in a unit of time."
    )
    spacing: Literal["day", "week", "month", "quarter", "fiscal"] | None = Field(
        default=None, description="What a row of demand is the total of. Default: from the dates."
    )
    repeats: Literal["add", "drop"] | None = Field(
        default=None, description="Whether equal weekly or monthly totals in one file add up."
    )
    versions: dict[str, str] = Field(default={}, description="The version of each parent's recipe to use.")
    opening_balance: bool | None = Field(
        default=None,
        description="Whether a ledger's movements add up to the stock. Default: from its first rows.",
    )

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            "".encode(codec := codecs.lookup(name or "utf-8").name)
        except LookupError:
            raise ValueError(f"{name!r} is not a text encoding; try cp1252 or utf-16") from None
        return name and codec


class FileSettings(Reading):
    table: str | None = Field(default=None, description='The table that the file holds, or "ignore".')
    columns: dict[str, str] = Field(
        default={}, description='The header of each column; "" leaves a column out.'
    )
    attributes: list[str] = Field(
        default=[], description="Headers of columns that have no bearing on the plan."
    )
    column_units: dict[str, str] = Field(default={}, description="The unit of the numbers under a header.")
    only: dict[str, list[str]] = Field(
        default={}, description="Read only rows with these values under a header."
    )
    skip: dict[str, list[str]] = Field(
        default={}, description="Leave out rows with these values under a header."
    )
    incoming: dict[str, int] = Field(
        default={},
        description="Headers of a stock file that hold quantities on order, with days until they arrive.",
    )

    @field_validator("table")
    @classmethod
    def _known_table(cls, name: str | None) -> str | None:
        if name not in (None, "ignore", *TABLES):
            raise ValueError(f"{name!r} is not a table; use ignore or one of {', '.join(TABLES)}")
        return name


class Query(FileSettings):
    url: str = Field(default="", description="SQLAlchemy URL of the database, without the password.")
    query: str = Field(default="", description="A SELECT statement.")
    password_env: str | None = Field(
        default=None, description="The environment variable that holds the password."
    )


class InputSettings(Reading):
    files: dict[str, FileSettings] = Field(default={}, description="Settings by file name or pattern.")
    sql: dict[str, Query] = Field(default={}, description="Queries, each read like a file of that name.")
    overlap: Literal["add", "replace"] | None = Field(
        default=None, description="Whether files that cover the same dates add up. Default: from their lines."
    )
    max_rejected: float = Field(
        default=0.02, ge=0, le=1, description="The share of a file's rows or quantity that may be rejected."
    )

    def pattern_of(self, name: str) -> str | None:
        """The first section that matches a file's name."""
        return next((pattern for pattern in self.files if matches(name, pattern)), None)

    def of(self, name: str) -> FileSettings:
        """The settings of one file: its section, over the general ones."""
        pattern = self.pattern_of(name)
        return self.under(FileSettings() if pattern is None else self.files[pattern])

    def under(self, own: FileSettings) -> FileSettings:
        """`own`, with the general settings where it has none."""
        merged = {}
        for field in Reading.model_fields:
            general, given = getattr(self, field), getattr(own, field)
            merged[field] = (
                general | given if isinstance(given, dict) else general if given is None else given
            )
        return own.model_copy(update=merged)


def matches(name: str, pattern: str) -> bool:
    """Whether a pattern names a file, or a folder, archive or workbook on its path."""
    name, pattern = f"/{name.lower()}/", f"/{pattern.lower().strip('/')}/"
    return pattern in name or fnmatchcase(name, f"*{pattern}*")
