"""How an asset is declared: a plain function, whose parameters name the assets and settings that it reads."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, TypeVar

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])
Options = Mapping[str, Any]


class Memo(Protocol):
    def __call__(
        self, name: str, reads: tuple[str, ...], code: str, make: Callable[[], T], *extra: object
    ) -> T:
        """The stored result of `make`, until the assets in `reads`, the module `code` or `extra` change."""


@dataclass(frozen=True, eq=False)
class Step:
    """A function that returns one asset, or a dict of several. Polars frames become warehouse tables.

    Its parameters are filled by name: with an asset, a setting, or a family's assets by member.
    Besides, `project` is the project's folder, `memo` is a `Memo`, `watched` is what `watch` gave,
    `out` is a folder for Parquet files that the function writes itself, `tables` maps the assets in
    `reads` to their Parquet files, and `lineage` is a table of how every upstream asset was made.
    """

    name: str
    function: Callable[..., Any]
    group: str
    outputs: dict[str, str]
    """Each asset's description."""
    family: str | None = None
    member: str | None = None
    """Passed to the function as `name`."""
    uses: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The members that it needs of a family, where not all."""
    reads: tuple[str, ...] = ()
    code: tuple[str, ...] = ()
    """Modules that the function loads by name, which its imports do not show."""
    wanted: Callable[[Options], bool] = lambda options: True
    watch: Callable[[Path, Options, Callable[[str], Any]], str] | None = None
    """A fingerprint of what it reads outside the graph, given the project, settings and a reader of assets."""
    intact: Callable[[Path, Any], bool] | None = None
    """Whether what it wrote outside the cache is still there, given the project and its result."""

    @cached_property
    def parameters(self) -> Mapping[str, inspect.Parameter]:
        return inspect.signature(self.function).parameters


STEPS: list[Step] = []


def step(group: str, outputs: dict[str, str] | None = None, **options: Any) -> Callable[[F], F]:
    """Declare an asset named after the function and described by its docstring, or those in `outputs`."""

    def register(function: F) -> F:
        name, text = function.__name__, inspect.getdoc(function) or ""
        if "name" in inspect.signature(function).parameters:
            name, text = f"{name}_{options['member']}", text.format(name=options["member"])
        STEPS.append(Step(name, function, group, outputs or {name: text}, **options))
        return function

    return register
