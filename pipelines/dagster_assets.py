"""Each step as a Dagster asset, with its metadata and checks."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dagster as dg
import polars as pl

from restock.assets.errors import InputError
from restock.assets.inputs.checks import violations
from restock.assets.inputs.schemas import TABLES
from restock.assets.step import Step
from restock.pipelines.builder import Builder
from restock.pipelines.graph import parents, version_of

CHECK = "matches_schema"


def as_asset(step: Step) -> dg.AssetsDefinition:
    """An asset that is already up to date is reported as such, with the same data version."""
    specs = [
        dg.AssetSpec(
            name,
            deps=parents(step),
            description=text,
            group_name=step.group,
            code_version=version_of(step),
            skippable=True,
        )
        for name, text in step.outputs.items()
    ]
    checks = [
        dg.AssetCheckSpec(CHECK, asset=name, blocking=True, description="Required values, bounds and keys")
        for name in step.outputs
        if name in TABLES
    ]

    @dg.multi_asset(
        name=step.name, specs=specs, check_specs=checks, can_subset=True, required_resource_keys={"builder"}
    )
    def build(context: dg.AssetExecutionContext) -> Iterator[dg.MaterializeResult[Any] | dg.AssetCheckResult]:
        builder: Builder = context.resources.builder
        builder.run_id = context.run.run_id
        selected = [name for name in step.outputs if dg.AssetKey(name) in context.selected_asset_keys]
        if not step.wanted(builder.options):
            for name in selected:
                yield dg.MaterializeResult(asset_key=name, metadata={"status": "left out by the settings"})
            return
        try:
            entry = builder.ensure(step)
        except InputError as error:
            raise dg.Failure(str(error), allow_retries=False) from error
        status = "built" if step.name in builder.built else f"up to date since run {entry.run_id}"
        for name in selected:
            path = builder.path(name)
            metadata = {"status": status, **(_describe(path) if path.suffix == ".parquet" else {})}
            yield dg.MaterializeResult(
                asset_key=name, metadata=metadata, data_version=dg.DataVersion(entry.digests[name])
            )
        for check in sorted(context.selected_asset_check_keys):
            yield _check(builder, check.asset_key.path[-1])

    return build


def _check(builder: Builder, name: str) -> dg.AssetCheckResult:
    broken = builder.memo(
        f"check_{name}", (name,), (violations.__module__,), lambda: violations(name, builder.path(name))
    )
    return dg.AssetCheckResult(
        asset_key=name, check_name=CHECK, passed=not any(broken.values()), metadata=broken
    )


def _describe(path: Path) -> dict[str, Any]:
    table = pl.scan_parquet(path, glob=False)
    head = table.head(5).collect()
    with pl.Config(
        tbl_formatting="ASCII_MARKDOWN", tbl_hide_dataframe_shape=True, tbl_cols=-1, tbl_width_chars=400
    ):
        # Indented as code, so that users' text is not taken for Markdown.
        preview = "".join(f"    {line}\n" for line in str(head).splitlines())
    return {
        "dagster/row_count": table.select(pl.len()).collect().item(),
        "dagster/column_schema": dg.TableSchema(
            [dg.TableColumn(name, str(kind)) for name, kind in head.schema.items()]
        ),
        "preview": dg.MetadataValue.md(preview),
    }
