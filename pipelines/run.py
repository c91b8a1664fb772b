"""`restock run`: one Dagster run of whatever is out of date, with progress and a closing summary."""

import time
from pathlib import Path

import polars as pl
from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    SpinnerColumn,
    TextColumn,
    TimeElapsedColumn,
)

from restock.assets.errors import InputError
from restock.assets.publish import folder_of, publishing, write_warehouse
from restock.assets.step import STEPS, Step
from restock.pipelines.builder import Builder
from restock.pipelines.graph import MAKER, PUBLISHED, upstream
from restock.pipelines.project import dagster_home
from restock.pipelines.settings import nearest


def run(builder: Builder, select: tuple[str, ...] = ()) -> None:
    for name in select:
        if name not in PUBLISHED:
            raise InputError(f"There is no table {name} to select. Did you mean {nearest(name, PUBLISHED)}?")
    targets = [MAKER[name] for name in ((*select, "backdated") if select else ("outputs",))]
    console, started = Console(stderr=True, markup=False, highlight=False), time.monotonic()
    with builder.locked(console.print):
        needed = dict.fromkeys(step for target in targets for step in upstream(target, builder.options))
        if stale := [step for step in needed if not builder.current(step)]:
            _materialise(builder, stale, console)
        folder = folder_of(builder.project, builder.load("timeline"), builder.load("backdated"))
        took = f"in {time.monotonic() - started:.0f} s"
        if select:
            tables = {name: builder.path(name) for name in PUBLISHED if builder.current(MAKER[name])}
            with publishing(folder) as stage:
                write_warehouse(stage, tables, builder.lineage(STEPS))
            print(
                f"Published {len(tables)} tables to {folder / 'warehouse.duckdb'} {took}. Other outputs are unchanged."
            )
        else:
            print(
                f"Built {len(builder.built)} steps {took}." if builder.built else "Everything is up to date."
            )
            print(_summary(builder, folder))


def _materialise(builder: Builder, stale: list[Step], console: Console) -> None:
    import dagster as dg

    from restock.pipelines.deployment import JOB, definitions_with

    columns = (
        SpinnerColumn(),
        TextColumn("{task.description:<32}"),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
    )
    with (
        Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress,
        dg.DagsterInstance.from_config(str(dagster_home(builder.project))) as instance,
    ):
        task = progress.add_task("starting", total=len(stale))

        def show(step: Step) -> None:
            progress.update(task, description=step.name, completed=sum(map(builder.known, stale)))
            if not console.is_terminal:
                console.print(f"Building {step.name}")

        builder.on_start = show
        try:
            definitions_with(builder).resolve_job_def(JOB).execute_in_process(
                run_config={"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}},
                instance=instance,
                asset_selection=[dg.AssetKey(name) for step in stale for name in step.outputs],
            )
        except dg.Failure as failure:
            raise (failure.__cause__ or failure) from None


def _summary(builder: Builder, folder: Path) -> str:
    orders: pl.DataFrame = builder.load("orders")
    ready, held = orders.filter(pl.col("hold_reason").is_null()), orders.drop_nulls("hold_reason")
    lines = [f"Plan for {builder.load('timeline')['plan_date'].item()}: {ready.height:,} orders"]
    if (unpriced := ready["value"].null_count()) < ready.height:
        lines[0] += f" worth {ready['value'].sum():,.2f}" + (
            f" ({unpriced:,} have no unit cost)" if unpriced else ""
        )
    lines[0] += "."
    lines += [
        f"{count:,} more are held: {why}."
        for why, count in held["hold_reason"].value_counts().sort("hold_reason").rows()
    ]
    if count := builder.load("exceptions").height:
        lines.append(f"{count:,} exceptions need attention; the report ranks them.")
    if rejected := builder.load("rejected_rows").height:
        lines.append(f"{rejected:,} input rows were rejected; see rejected_rows.")
    lines += builder.load("plan_notes")
    return "\n".join(lines + [f"  {path}" for path in sorted(folder.iterdir()) if path.is_file()])
