"""How an asset is declared: a plain function, whose parameters name the assets and settings that it reads."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, TypeVar, cast

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])
Options = Mapping[str, Any]
STAGES = (
    "ingest",
    "core",
    "supplier_risk",
    "forecasting",
    "policy",
    "planning",
    "projection",
    "monitoring",
    "publishing",
)
"""The folders of `assets/`, in the order in which data flows. A step reads only its own stage and earlier ones."""


class Memo(Protocol):
    def __call__(
        self, name: str, reads: tuple[str, ...], code: tuple[str, ...], make: Callable[[], T], *extra: object
    ) -> T:
        """The stored result of `make`, until the assets in `reads`, the modules in `code` or `extra` change."""


class ParallelMap(Protocol):
    def __call__(self, function: Callable[..., T], /, *iterables: Iterable[Any]) -> Iterator[T]:
        """Like `map`, on the cluster if there is one."""


in_process = cast(ParallelMap, map)


@dataclass(frozen=True, eq=False)
class Step:
    """A function that returns one asset, or a dict of several.

    Its parameters are filled by name: with an asset, a setting, or a family's assets by member.
    Besides, `project` is the project's folder, `memo` is a `Memo`, `parallel_map` is a `ParallelMap`, `watched` is
    what `watch` gave, `out` is a folder for files that the function writes itself, `tables` maps the assets
    in `reads` to their Parquet files, `given` maps the assets and settings in `reads` to their values,
    `published` maps every warehouse table to its file, and `lineage` tells how each upstream asset was made.
    """

    name: str
    function: Callable[..., Any]
    outputs: dict[str, str]
    """Each asset's description."""
    publish: tuple[str, ...] = ()
    """The outputs that are tables of the warehouse."""
    family: str | None = None
    member: str | None = None
    """Passed to the function as `name`."""
    uses: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The members that it needs of a family, where not all."""
    reads: tuple[str, ...] = ()
    code: tuple[str, ...] = ()
    """Modules that the function loads by name, which its imports do not show."""
    wanted: Callable[[Options], bool] = lambda options: True
    watch: Callable[[Path, Options, Callable[[str], Any]], dict[str, str]] | None = None
    """A fingerprint of each thing that it reads outside the graph, given project, settings and a reader of assets."""
    intact: Callable[[Path, Any], bool] | None = None
    """Whether what it wrote outside the cache is still there, given the project and its result."""

    @property
    def stage(self) -> str:
        """The folder that it is declared in, which is also its group in Dagster."""
        return self.function.__module__.split(".")[2]

    @cached_property
    def parameters(self) -> Mapping[str, inspect.Parameter]:
        return inspect.signature(self.function).parameters


STEPS: list[Step] = []


def step(
    outputs: dict[str, str] | None = None, publish: bool | tuple[str, ...] = (), **options: Any
) -> Callable[[F], F]:
    """Declare an asset named after the function and described by its docstring, or those in `outputs`."""

    def register(function: F) -> F:
        name, text = function.__name__, inspect.getdoc(function) or ""
        if "name" in inspect.signature(function).parameters:
            name, text = f"{name}_{options['member']}", text.format(name=options["member"])
        made = outputs or {name: text}
        STEPS.append(Step(name, function, made, tuple(made) if publish is True else publish or (), **options))
        return function

    return register
