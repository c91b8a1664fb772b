"""One run, whoever starts it: each step in order, the checks on it, and then publishing."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from restock.assets.common.errors import InputError
from restock.assets.common.step import STEPS, Step
from restock.assets.ingest import folder
from restock.assets.publishing.publish import publishing, write_warehouse
from restock.pipelines.cache.builder import Builder
from restock.pipelines.cache.graph import MAKER, PUBLISHED, upstream
from restock.pipelines.cache.store import key_of
from restock.pipelines.checks import CHECKS, Check, CheckResult, Terms

OUTPUTS = MAKER["outputs"]


def steps_for(builder: Builder, assets: Sequence[str]) -> list[Step]:
    """Old data stops a scheduled plan before anything is trained, and publishing comes last."""
    whole = "outputs" in assets
    names = ["timeline", *["stale_data"] * whole, *sorted(assets, key=lambda name: name == "outputs")]
    return upstream([MAKER[name] for name in names if MAKER[name].wanted(builder.options)], builder.options)


def work(builder: Builder, assets: Sequence[str], terms: Terms) -> Iterator[Step | tuple[Check, CheckResult]]:
    """Without `outputs` among the assets, only a warehouse of the current tables is published."""
    today = builder.options["as_of"] is None
    if today and "outputs" in assets:
        _seen(builder.project).write_text(input_stamp(builder.project))
    steps = steps_for(builder, assets)
    for step in steps:
        builder.ensure(step)
        yield step
        for check in CHECKS:
            if check.asset in step.outputs:
                yield check, (outcome := check.judge(builder, terms))
                if outcome.stops:
                    raise InputError(f"{outcome.fault} Nothing was published.")
    if "outputs" in assets:
        if today:
            builder.cache.keep(list(map(builder.ensure, steps)), _names())
        return
    builder.look_again()
    if not (terms.checks_only or builder.current(OUTPUTS)):
        tables = {name: builder.path(name) for name in PUBLISHED if builder.current(MAKER[name])}
        with publishing(builder.folder) as stage:
            write_warehouse(stage, tables, builder.lineage(STEPS))


def _names() -> set[str]:
    return {step.name for step in STEPS} | {f"{check.name}_{check.asset}" for check in CHECKS}


def input_stamp(project: Path, data_only: bool = True) -> str:
    return key_of({name: str(stamp) for name, stamp in folder.stamps(project, data_only).items()})


def _seen(project: Path) -> Path:
    return project / ".restock" / "seen"


def has_new_inputs(project: Path) -> bool:
    """Whether the input files have been touched since a run last set out to plan from them."""
    seen = _seen(project).read_bytes() if _seen(project).exists() else b""
    return bool(folder.stamps(project)) and seen != input_stamp(project).encode()
