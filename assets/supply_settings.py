"""The `[supply]` settings."""

from typing import Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, field_validator

Name = Literal["echelon_base_stock", "multi_agent", "independent"]


class Supply(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    network_policies: tuple[Name, ...] = Field(
        default=get_args(Name),
        min_length=1,
        description="The network policies that compete. One name forces it.",
    )
    network_series: int = Field(
        default=600,
        ge=20,
        description="On a larger network, they compete on a sample of about this many series.",
    )

    @field_validator("network_policies", mode="before")
    @classmethod
    def _listed(cls, names: object) -> object:
        return [name.strip() for name in names.strip("[]").split(",")] if isinstance(names, str) else names
