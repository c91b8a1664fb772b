"""The `[supply]` settings."""

from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

Name = Literal["echelon_base_stock", "multi_agent", "independent"]


def as_list(names: Any) -> Any:
    """`--set` gives a list as text with commas."""
    return [name.strip() for name in names.strip("[]").split(",")] if isinstance(names, str) else names


class Supply(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    network_policies: Annotated[tuple[Name, ...], BeforeValidator(as_list)] = Field(
        default=get_args(Name),
        min_length=1,
        description="The network policies that compete. One name forces it.",
    )
    network_series: int = Field(
        default=600,
        ge=20,
        description="On a larger network, they compete on a sample of about this many series.",
    )
