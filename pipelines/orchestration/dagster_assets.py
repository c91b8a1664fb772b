"""The steps as Dagster assets and checks, and the job that plans for a past date.

One op builds all of a project's assets. So under any executor a run is one process, which holds the project's
lock and sees one state of its inputs.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import date
from typing import Any

import dagster as dg
import numpy as np
from pydantic import Field

from restock.assets.common.errors import InputError
from restock.assets.common.keys import Calendar
from restock.assets.common.step import STEPS, Step
from restock.pipelines.cache import changes
from restock.pipelines.cache.builder import Builder
from restock.pipelines.cache.graph import parents, upstream, version_of
from restock.pipelines.checks import CHECKS, Check, CheckResult, Terms
from restock.pipelines.orchestration import metadata
from restock.pipelines.summary import summary
from restock.pipelines.work import OUTPUTS, work

Context = dg.AssetExecutionContext | dg.OpExecutionContext
Opener = Callable[[Context, date | None], AbstractContextManager[Builder]]
"""Gives a run its builder, with the project's lock held."""
PAST_PERIODS = 400
"""The partitions on offer reach this far back."""


class Plan(dg.Config):
    accept: bool = Field(default=False, description="Publish even a plan that is worth far more than usual.")


@dataclass(frozen=True)
class Names:
    prefix: str | None

    def __call__(self, name: str) -> str:
        return f"{self.prefix}_{name}" if self.prefix else name

    def key(self, asset: str) -> dg.AssetKey:
        return dg.AssetKey([self.prefix, asset] if self.prefix else asset)


@contextmanager
def _opened(opener: Opener, context: Context, as_of: date | None = None) -> Iterator[Builder]:
    try:
        with opener(context, as_of) as builder:
            show, builder.run_id = builder.on_start, context.run.run_id

            def log(step: Step) -> None:
                show(step)
                context.log.info(f"Building {step.name}: {changes.reason(builder, step)}")

            builder.on_start = log
            yield builder
    except InputError as error:
        raise dg.Failure(str(error), allow_retries=False) from error


def assets(named: Names, opener: Opener) -> dg.AssetsDefinition:
    specs = [
        dg.AssetSpec(
            named.key(name),
            deps=[named.key(parent) for parent in parents(step)],
            description=text,
            group_name=named(step.stage),
            code_version=version_of(step),
            skippable=True,
        )
        for step in STEPS
        for name, text in step.outputs.items()
    ]
    checks = [
        dg.AssetCheckSpec(each.name, asset=named.key(each.asset), blocking=True, description=each.description)
        for each in CHECKS
    ]

    @dg.multi_asset(name=named("build"), specs=specs, check_specs=checks, can_subset=True)
    def build(context: dg.AssetExecutionContext, config: Plan) -> Iterator[Any]:
        """Builds the selected assets and what they rest on, where those are out of date."""
        chosen, checked = context.selected_asset_keys, context.selected_asset_check_keys
        names = sorted({key.path[-1] for key in (*chosen, *(check.asset_key for check in checked))})
        terms = Terms("dagster/schedule_name" in context.run.tags, config.accept, not chosen)
        with _opened(opener, context) as builder:
            started = time.monotonic()
            for done in work(builder, names, terms):
                if isinstance(done, Step):
                    yield from _materialised(builder, named, done, chosen, time.monotonic() - started)
                elif dg.AssetCheckKey(named.key(done[0].asset), done[0].name) in checked:
                    yield _result(named, *done)
                started = time.monotonic()
            if "outputs" in names:
                _offer_dates(context.instance, named, builder)

    return build


def _materialised(
    builder: Builder, named: Names, step: Step, chosen: Any, seconds: float
) -> Iterator[dg.MaterializeResult[Any] | dg.AssetMaterialization]:
    """An asset that was up to date keeps its data version. One that was built without being asked for is told too."""
    entry, built = builder.ensure(step), step.name in builder.built
    status: dict[str, Any] = {"status": f"up to date since run {entry.run_id}"}
    if built:
        status = {"status": f"built: {changes.reason(builder, step)}", "seconds": round(seconds, 2)}
    for name in step.outputs:
        key, version = named.key(name), entry.digests[name]
        if key in chosen or built:
            about = status | metadata.describe(builder, name, named.key)
            if key in chosen:
                yield dg.MaterializeResult(
                    asset_key=key, metadata=about, data_version=dg.DataVersion(version)
                )
            else:
                yield dg.AssetMaterialization(key, metadata=about, tags={"dagster/data_version": version})


def _result(named: Names, check: Check, outcome: CheckResult) -> dg.AssetCheckResult:
    return dg.AssetCheckResult(
        asset_key=named.key(check.asset),
        check_name=check.name,
        passed=not outcome.fault,
        severity=dg.AssetCheckSeverity.WARN
        if outcome.fault and not outcome.stops
        else dg.AssetCheckSeverity.ERROR,
        description=outcome.fault and metadata.verbatim(outcome.fault),
        metadata=outcome.figures,
    )


def dates(named: Names) -> dg.DynamicPartitionsDefinition:
    """Which dates can be planned for depends on the data, so each plan adds those that it finds."""
    return dg.DynamicPartitionsDefinition(name=named("plan_dates"))


def _offer_dates(instance: dg.DagsterInstance, named: Names, builder: Builder) -> None:
    period, _, plan_date = calendar = Calendar.of(builder.load("timeline"))
    starts = period.start(period.index(plan_date) - np.arange(min(calendar.periods, PAST_PERIODS)))
    instance.add_dynamic_partitions(named("plan_dates"), sorted({*map(str, starts), str(plan_date)}))


def past_plans(named: Names, opener: Opener, select: tuple[str, ...] = ()) -> dg.JobDefinition:
    """It reports no assets, as those stand for today's plan."""

    @dg.op(name=named("plan_as_of"))
    def plan_as_of(context: dg.OpExecutionContext, config: Plan) -> None:
        with _opened(opener, context, date.fromisoformat(context.partition_key)) as builder:
            list(work(builder, select or ["outputs"], Terms(accept=config.accept)))
            context.log.info(str(builder.folder) if select else summary(builder))

    @dg.job(name=named("past_plans"), partitions_def=dates(named), executor_def=dg.in_process_executor)
    def job() -> None:
        """The plan of a past date from what was known then, in outputs/as-of/."""
        plan_as_of()

    return job


def plan_job(named: Names) -> Any:
    needed = [named.key(name) for step in upstream([OUTPUTS]) for name in step.outputs]
    return dg.define_asset_job(
        named("plan"),
        needed,
        description="Bring the project's outputs up to date.",
        executor_def=dg.in_process_executor,
    )
