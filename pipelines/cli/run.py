"""`restock run`: one Dagster run, if anything is out of date, with its causes, progress and a summary."""

import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from datetime import date
from pathlib import Path

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    SpinnerColumn,
    TextColumn,
    TimeElapsedColumn,
)

from restock.assets.common.errors import InputError
from restock.assets.common.step import Step
from restock.pipelines.cache import changes
from restock.pipelines.cache.builder import Builder
from restock.pipelines.cache.graph import MAKER, PUBLISHED
from restock.pipelines.failures import out_of_room, reporting
from restock.pipelines.orchestration.instance import marker, on_record, open_instance, reset_if_damaged
from restock.pipelines.project import open_project
from restock.pipelines.settings import nearest
from restock.pipelines.summary import summary
from restock.pipelines.work import steps_for

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def _needed(builder: Builder, select: tuple[str, ...]) -> list[Step]:
    for name in select:
        if name not in PUBLISHED:
            raise InputError(f"There is no table {name} to select. Did you mean {nearest(name, PUBLISHED)}?")
    return steps_for(builder, select or ["outputs"])


def _stale(builder: Builder, steps: list[Step]) -> list[Step]:
    return [step for step in steps if not builder.current(step)]


def preview(project: Path, overrides: Sequence[str], as_of: date | None, select: tuple[str, ...]) -> None:
    """It reads changed files into the cache, to see which tables really differ."""
    builder = open_project(project, overrides, as_of)
    with builder.locked(console.print):
        if stale := _stale(builder, needed := _needed(builder, select)):
            print(changes.causes(builder, needed))
            builder.run_id = "dry-run"
            builder.ensure(MAKER["timeline"])
            builder.look_again()
            stale = _stale(builder, needed)
        print("\n".join(changes.outline(builder, stale)) if stale else "Everything is up to date.")


def run(
    project: Path,
    overrides: Sequence[str] = (),
    as_of: date | None = None,
    select: tuple[str, ...] = (),
    accept: bool = False,
) -> None:
    started = time.monotonic()
    with reporting(project, overrides):
        builder = open_project(project, overrides, as_of)
        with builder.locked(console.print):
            if stale := _stale(builder, needed := _needed(builder, select)):
                console.print(f"{changes.causes(builder, needed)} Up to {len(stale)} steps to build.")
            if stale or select or marker(project).exists():
                with _progress(builder, stale):
                    _mending(builder, select, accept)
            took = f"in {time.monotonic() - started:.0f} s"
            print(
                f"Built {len(builder.built)} steps {took}." if builder.built else "Everything is up to date."
            )
            if select:
                path = builder.folder / "warehouse.duckdb"
                print(f"The current tables are in {path}. Other outputs are unchanged.")
            else:
                print(summary(builder))


@contextmanager
def _progress(builder: Builder, stale: list[Step]) -> Iterator[None]:
    columns = (
        SpinnerColumn(),
        TextColumn("{task.description:<32}"),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
    )
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("starting", total=len(stale))

        def show(step: Step) -> None:
            progress.update(
                task, description=step.name, completed=stale.index(step) if step in stale else None
            )
            if not console.is_terminal:
                console.print(f"Building {step.name}: {changes.reason(builder, step)}")

        builder.on_start = show
        yield


def _mending(builder: Builder, select: tuple[str, ...], accept: bool) -> None:
    try:
        _materialise(builder, select, accept)
    except Exception as error:
        known = isinstance(error, InputError) or out_of_room(builder.project, error)
        if known or not reset_if_damaged(builder.project):
            raise
        console.print("Dagster's run history was damaged, and starts afresh.")
        _materialise(builder, select, accept)


def _materialise(builder: Builder, select: tuple[str, ...], accept: bool) -> None:
    import dagster as dg

    from restock.pipelines.orchestration.dagster_assets import Names, assets, past_plans, plan_job

    named, as_of, run_id = Names(builder.options["prefix"]), builder.options["as_of"], str(uuid.uuid4())
    if as_of:
        job = past_plans(named, lambda *_: nullcontext(builder), select)
    else:
        built = assets(named, lambda *_: nullcontext(builder))
        job = dg.Definitions([built], jobs=[plan_job(named)]).resolve_job_def(named("plan"))
    config = {
        "ops": {job.nodes[0].name: {"config": {"accept": accept}}},
        "loggers": {"console": {"config": {"log_level": "CRITICAL"}}},
    }
    with open_instance(builder.project) as instance, on_record(builder.project, instance, run_id):
        if as_of:
            instance.add_dynamic_partitions(named("plan_dates"), [str(as_of)])
        try:
            job.execute_in_process(
                config,
                instance,
                partition_key=as_of and str(as_of),
                asset_selection=[named.key(name) for name in select if not as_of] or None,
                run_id=run_id,
            )
        except dg.Failure as failure:
            raise (failure.__cause__ or failure) from None
        except dg.DagsterExecutionInterruptedError:
            raise KeyboardInterrupt from None
