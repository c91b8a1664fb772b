"""report.html: one file that loads nothing from anywhere."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from restock.assets.common.shards import Catalogue
from restock.assets.common.step import step
from restock.assets.publishing.report import catalogue, delays, desk, proof, supply, track_record
from restock.assets.publishing.report.grid import Grid, Tables, grid
from restock.assets.publishing.report.sources import source_of

SECTIONS = {"supply": supply, "delays": delays, "track_record": track_record}
"""Each has a template of its name, and shows only where its `content` has a title."""
READS = (
    *("timeline", "input_files", "data_quality", "input_notes", "rejected_rows", "item_terms", "assumptions"),
    *("sku_classes", "diagnostics", "decomposition", "forecasts", "decisions", "orders"),
    *("windows", "forecast_scores", "policy_scores", "learning_curves", "champions", "savings", "tradeoff"),
    *("series_overrides", "projection", "cash_need", "exceptions"),
    *(name for section in SECTIONS.values() for name in section.READS),
)


@step(reads=READS)
def report(
    tables: Mapping[str, Path],
    panel: Catalogue,
    history_keys: pl.DataFrame,
    plan_notes: list[str],
    lineage: pl.DataFrame,
) -> str:
    """The KPI report."""
    from jinja2 import Environment, FileSystemLoader, StrictUndefined
    from plotly.offline import get_plotlyjs

    read = {name: pl.read_parquet(path, glob=False) for name, path in tables.items()}
    pages = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
    )
    pages.policies["json.dumps_kwargs"] = {
        "separators": (",", ":"),
        "ensure_ascii": False,
        "allow_nan": False,
    }
    grids = desk.order_lists(read) | desk.exception_lists(read) | _appendix(read, lineage)
    grids |= {"policies": proof.policies(read), "items": catalogue.listing(read)}
    sections = {name: made for name, each in SECTIONS.items() if (made := each.content(read))["title"]}
    grids |= {name: table for section in sections.values() for name, table in section["grids"].items()}
    classes = read["sku_classes"]
    return pages.get_template("report.html").render(
        timeline=read["timeline"].row(0, named=True),
        notes=plan_notes,
        sections=sections,
        series=len(panel),
        competed=read["champions"]["series"].sum(),
        sampled=read["champions"]["series"].sum() < len(history_keys),
        windows={name: dates for name, *dates in read["windows"].rows()},
        totals=desk.totals(read),
        savings=proof.savings(read),
        left_out=proof.left_out(read),
        matrices=[
            catalogue.matrix(classes, "abc", "variability"),
            catalogue.matrix(classes, "speed", "pattern"),
        ],
        source_of=lambda asset: source_of(asset, read, lineage),
        data={
            **{name: section["data"] for name, section in sections.items()},
            "grids": grids,
            "league": proof.league(read),
            "cash": read["cash_need"].with_columns(pl.col("date").cast(pl.String)).to_dict(as_series=False),
            "tradeoff": proof.tradeoff(read),
            "curves": proof.curves(read),
            "details": catalogue.details(read, panel),
        },
        plotly=get_plotlyjs(),
    )


def _appendix(tables: Tables, lineage: pl.DataFrame) -> dict[str, Grid]:
    made = lineage.with_columns(
        pl.col("reads", "settings").list.join(", "),
        pl.col("run_id", "code_version").str.head(8),
        pl.col("built_at").str.head(16).str.replace("T", " "),
    )
    headings = {
        "champions": {"class": "Class", "series": "Series|whole", "model": "Forecaster", "policy": "Policy"},
        "assumptions": {"column": "Not given", "value": "Taken to be", "series": "Series|whole"},
        "data_quality": {
            "file": "File",
            "table": "Read as",
            "outcome": "Outcome",
            "reason": "Reason",
            "rows": "Rows|whole",
        },
        "input_notes": {"file": "File", "message": "Note|prose"},
        "rejected_rows": {"file": "File", "line": "Line|whole", "reason": "Reason|prose"},
        "lineage": {
            "asset": "Asset",
            "reads": "Made from|prose",
            "settings": "Settings|prose",
            "code_version": "Code",
            "run_id": "Run",
            "built_at": "Built (UTC)",
        },
    }
    return {
        name: grid((tables | {"lineage": made})[name], columns, 500) for name, columns in headings.items()
    }
