"""restock.toml, and `--set` on top of it."""

import os
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, get_args
from zoneinfo import available_timezones

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator

from restock.assets.common.errors import InputError
from restock.assets.common.what_if import WhatIf
from restock.assets.ingest.schema.schemas import TABLES, check_default
from restock.assets.ingest.schema.settings import InputSettings
from restock.assets.policy.supply_settings import Supply, as_list
from restock.models.forecasters import NAMES
from restock.models.policies import HINDSIGHT, POLICIES

FILE = "restock.toml"


def nearest(word: str, known: Iterable[str]) -> str:
    return get_close_matches(word, list(known), n=1, cutoff=0)[0]


def _some_of(known: Iterable[str]) -> BeforeValidator:
    def check(value: Any) -> tuple[str, ...]:
        names = as_list(value)
        if not isinstance(names, list | tuple) or not names:
            raise ValueError(f"list at least one of {', '.join(known)}")
        for name in names:
            if name not in tuple(known):
                raise ValueError(f"there is no {name!r}; did you mean {nearest(str(name), known)!r}?")
        return tuple(name for name in known if name in names)

    return BeforeValidator(check)


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Forecast(Section):
    models: Annotated[tuple[str, ...], _some_of(NAMES)] = Field(
        default=NAMES, description="The forecasters that compete. One name forces it."
    )


class Policy(Section):
    policies: Annotated[tuple[str, ...], _some_of(POLICIES)] = Field(
        default=tuple(POLICIES), description="The policies that compete. One name forces it."
    )

    @field_validator("policies")
    @classmethod
    def _can_order(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if set(names) <= set(HINDSIGHT):
            raise ValueError(f"{' and '.join(names)} cannot write orders; add a policy such as lookahead")
        return names


class Settings(Section):
    period: Literal["day", "week", "month"] | None = Field(
        None, description="day, week or month. Default: the data's own spacing.", examples=["week"]
    )
    horizon: int | None = Field(
        None,
        ge=1,
        le=750,
        description="Periods published. Default: 28 days, 13 weeks or 12 months.",
        examples=[13],
    )
    seed: int = Field(0, ge=0, lt=2**31, description="Seeds all training.")
    retrain_days: int = Field(
        28, ge=1, description="Days between retrainings. Newer demand is used without one."
    )
    tournament_series: int = Field(
        1000, ge=20, description="On a larger catalogue, candidates compete on a sample."
    )
    shard_series: int = Field(
        10_000,
        ge=20,
        description="A larger catalogue is forecast in shards of at most about this many series.",
    )
    cluster: str | None = Field(
        None,
        description="A Dask scheduler to send the shards to. Default: none.",
        examples=["tcp://127.0.0.1:8786"],
    )
    missing_stock: Literal["hold", "zero"] = Field(
        "hold", description='"hold" or "zero", for an item with no stock row.'
    )
    budget: float | None = Field(
        None,
        ge=0,
        description="The most that one plan's orders may cost. Default: no limit.",
        examples=[50000],
    )
    variability_cuts: tuple[float, float] = Field(
        (0.5, 1.0), description="The CVs between low, medium and high."
    )
    order_value_factor: float = Field(
        3, ge=1, description="A plan worth over this many times the largest recent one waits for --accept."
    )
    odoo_version: int | None = Field(
        None, ge=14, description="The Odoo that the reordering rules are written for.", examples=[18]
    )
    today: date | None = Field(
        None,
        description="Pins today's date, for a study of old data. RESTOCK_TODAY also sets it. Default: the real date.",
        examples=["2024-04-15"],
    )
    timezone: str = Field("UTC", description="Of the schedule, and of today's date.")
    schedule: str = Field(
        "0 5 * * *", pattern=r"^\S+( \S+){4}$", description="When Dagster starts the plan, in cron's form."
    )
    settle_seconds: int = Field(
        60, ge=1, description="How long changed input files must lie still before Dagster starts a plan."
    )
    webhook: str | None = Field(
        None,
        pattern=r"^https?://\S+$",
        description="Where to post a failed run. RESTOCK_WEBHOOK in the environment also sets it.",
        examples=["https://example.com/hook"],
    )
    prefix: str | None = Field(
        None,
        pattern=r"^[A-Za-z][A-Za-z0-9_]*$",
        description="Put before the names of assets and jobs, in a Dagster deployment with other projects.",
        examples=["north"],
    )
    forecast: Forecast = Forecast()
    policy: Policy = Policy()
    what_if: WhatIf = WhatIf()
    supply: Supply = Supply()
    defaults: dict[str, Any] = Field(
        {},
        description="Any column of items, for rows that leave it blank.",
        examples=[{"lead_time_days": 14}],
    )
    input: InputSettings = InputSettings()

    @field_validator("defaults")
    @classmethod
    def _item_columns(cls, given: dict[str, Any]) -> dict[str, Any]:
        if "replaces" in given:
            raise ValueError("replaces is about one item, so it takes no default")
        return {column: check_default(column, value) for column, value in sorted(given.items())}

    @field_validator("variability_cuts")
    @classmethod
    def _rising(cls, cuts: tuple[float, float]) -> tuple[float, float]:
        if not 0 < cuts[0] < cuts[1]:
            raise ValueError("give two rising positive numbers, such as [0.5, 1.0]")
        return cuts

    @field_validator("today", mode="before")
    @classmethod
    def _iso_date(cls, given: Any) -> date:
        # Left to itself, pydantic would take a number for seconds since 1970.
        try:
            return date.fromisoformat(str(given))
        except ValueError:
            raise ValueError(f"write it, or RESTOCK_TODAY, like 2024-04-15, not {given!s}") from None

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        if name not in (zones := available_timezones() | {"UTC"}):
            raise ValueError(f"there is no {name!r}; did you mean {nearest(name, zones)!r}?")
        return name

    def options(self) -> dict[str, Any]:
        """Every setting under the name by which assets ask for it."""
        return dict(self) | dict(self.forecast) | dict(self.policy)


def load_settings(project: Path, overrides: Iterable[str] = ()) -> Settings:
    return settings_from(_given(project, overrides))


def sound_settings(project: Path, overrides: Iterable[str] = ()) -> Settings:
    """With defaults for any that are wrong. The graph must still show, and the failure still be posted."""
    sound: dict[str, Any] = {}
    with suppress(InputError, OSError):
        for key, value in _given(project, overrides).items():
            with suppress(InputError):
                settings_from({key: value})
                sound[key] = value
    return settings_from(sound)


def _given(project: Path, overrides: Iterable[str]) -> dict[str, Any]:
    given: dict[str, Any] = {}
    if (project / FILE).exists():
        try:
            given = tomllib.loads((project / FILE).read_text("utf-8-sig"))
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise InputError(
                f"{FILE}: {error}. Save it as TOML in UTF-8, with text in double quotes."
            ) from None
    if today := os.environ.get("RESTOCK_TODAY"):
        given["today"] = today
    for override in overrides:
        _apply(given, override)
    return given


def settings_from(given: dict[str, Any]) -> Settings:
    try:
        return Settings.model_validate(given)
    except ValidationError as error:
        raise InputError("\n".join(map(_explain, error.errors()))) from None


def _apply(given: dict[str, Any], override: str) -> None:
    key, equals, text = override.partition("=")
    *sections, name = key.strip().split(".")
    for section in sections:
        given = given.setdefault(section, {}) if isinstance(given, dict) else given
    if not equals or not isinstance(given, dict):
        raise InputError(f"--set {override}: write KEY=VALUE, such as defaults.lead_time_days=14.")
    given[name] = text
    with suppress(tomllib.TOMLDecodeError):
        given[name] = tomllib.loads(f"value = {text}")["value"]


def _keys(model: Any) -> list[str]:
    """The dotted keys of a section, or of whatever sections a type holds."""
    if not (isinstance(model, type) and issubclass(model, BaseModel)):
        return [key for inner in get_args(model) for key in _keys(inner)]
    inner = {name: _keys(field.annotation) for name, field in model.model_fields.items()}
    return [key for name, keys in inner.items() for key in (name, *(f"{name}.{k}" for k in keys))]


def _explain(error: Any) -> str:
    key = ".".join(map(str, error["loc"]))
    if error["type"] == "string_pattern_mismatch" and (field := Settings.model_fields.get(key)):
        return f'Setting {key}: write it like "{(field.examples or [field.default])[0]}".'
    if error["type"] != "extra_forbidden":
        return f"Setting {key}: {error['msg'].removeprefix('Value error, ')}"
    known = _keys(Settings) + [f"defaults.{column.name}" for column in TABLES["items"].columns]
    # A right name in the wrong section is as likely as a misspelling.
    misplaced = [each for each in known if each.rpartition(".")[2] == error["loc"][-1]]
    return f"There is no setting {key}. Did you mean {nearest(key, misplaced or known)}?"
