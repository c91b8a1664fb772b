"""The `[input]` section of restock.toml."""

import codecs
from fnmatch import fnmatchcase
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, field_validator

from restock.assets.inputs.schemas import TABLES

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
        default=None, description="Encoding of text files, such as cp1252. Default: UTF-8."
    )
    blank: Literal["unknown", "zero"] | None = Field(
        default=None, description="What a blank demand cell means. Default: unknown."
    )
    movements: dict[str, Literal["demand", "receipt", "transfer", "adjustment", "opening", "ignore"]] = Field(
        default={}, description="What a ledger's own movement types mean."
    )
    units: dict[str, PositiveFloat] = Field(
        default={}, description="Base units in one of each unit of measure."
    )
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

    def of(self, name: str) -> FileSettings:
        """The settings of one file: the first section that matches its name, over the general ones."""
        sections = (own for pattern, own in self.files.items() if matches(name, pattern))
        return self.under(next(sections, FileSettings()))

    def under(self, own: FileSettings) -> FileSettings:
        unset = (field for field in Reading.model_fields if getattr(own, field) in (None, {}))
        return own.model_copy(update={field: getattr(self, field) for field in unset})


def matches(name: str, pattern: str) -> bool:
    """Whether a pattern names a file, or a folder, archive or workbook on its path."""
    name, pattern = f"/{name.lower()}/", f"/{pattern.lower().strip('/')}/"
    return pattern in name or fnmatchcase(name, f"*{pattern}*")
