"""The `restock` command. Heavy libraries load inside the commands, so that `--help` is quick."""

import atexit
import gc
import signal
import sys
from datetime import datetime
from pathlib import Path

import click

from restock.assets.common.errors import InputError

folder = click.argument("project", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
overrides = click.option("--set", "overrides", multiple=True, metavar="KEY=VALUE", help="Override a setting.")


@click.group()
@click.version_option(package_name="restock")
def commands() -> None:
    """Demand forecasts, replenishment orders and a KPI report from your sales and ERP files."""


@commands.command()
@folder
def demo(project: Path) -> None:
    """Generate a sample firm in DIR, and plan for it."""
    from restock.pipelines.cli.run import run
    from restock.pipelines.project import write_demo

    write_demo(project)
    run(project)


@commands.command()
@folder
def init(project: Path) -> None:
    """Write commented settings and empty input tables in DIR."""
    from restock.pipelines.project import write_empty

    for path in write_empty(project):
        print(f"Wrote {path}")
    print(f"Put your files in {project / 'inputs'}; only demand is needed. Then: restock run {project}")


@commands.command()
@folder
@click.option("--select", multiple=True, metavar="TABLE", help="Build only this table and what it needs.")
@click.option("--as-of", type=click.DateTime(["%Y-%m-%d"]), metavar="DATE", help="Plan as on this past date.")
@overrides
@click.option("--accept", is_flag=True, help="Publish the plan even if it is worth far more than usual.")
@click.option("--dry-run", is_flag=True, help="Say what would be rebuilt and why, and publish nothing.")
def run(
    project: Path,
    select: tuple[str, ...],
    as_of: datetime | None,
    overrides: tuple[str, ...],
    accept: bool,
    dry_run: bool,
) -> None:
    """Bring the outputs of the project in DIR up to date."""
    from restock.pipelines.cli.run import preview, run

    day = as_of.date() if as_of else None
    if dry_run:
        preview(project, overrides, day, select)
    else:
        run(project, overrides, day, select, accept)


@commands.command()
@folder
@click.argument("item")
@click.option("--location", help="Only this location.")
def explain(project: Path, item: str, location: str | None) -> None:
    """Why ITEM is or is not ordered in the published plan, with its dated ledger."""
    from restock.pipelines.cli.explain import explain

    explain(project, item, location)


@commands.command()
@folder
@overrides
def compare(project: Path, overrides: tuple[str, ...]) -> None:
    """Show what other settings would do to stock, fill rate and cost. The plan is left as it is.

    Try --set what_if.service_level=0.98, what_if.extra_lead_days=7, what_if.demand_factor=1.2 or budget=20000.
    """
    if not overrides:
        raise InputError("Name a change to compare, such as --set what_if.service_level=0.98.")
    from restock.pipelines.cli.compare import compare

    compare(project, overrides)


@commands.command()
@click.argument("file", type=click.Path(exists=True, path_type=Path))
@overrides
def read(file: Path, overrides: tuple[str, ...]) -> None:
    """Print FILE as restock understands it, as CSV. Notes go to stderr."""
    from restock.assets.ingest.assembly.load import read_file
    from restock.pipelines.settings import load_settings

    project = next((p.parent for p in file.absolute().parents if p.name == "inputs"), file.parent)
    table, notes = read_file(file, load_settings(project, overrides).input)
    for note in notes:
        print(note, file=sys.stderr)
    table.write_csv(sys.stdout.buffer, float_scientific=False)


@commands.command()
@folder
@click.option("--port", default=3000, show_default=True, type=click.IntRange(1, 65535))
def ui(project: Path, port: int) -> None:
    """Serve the Dagster UI for DIR on this machine, with the daemon that runs its schedule and sensor."""
    from restock.pipelines.cli.ui import serve

    sys.exit(serve(project, port))


def main() -> None:
    # SIGINT too, as a shell has it ignored in a background job, and Dagster then ignores both.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    gc.set_threshold(100_000)  # collecting while the libraries load takes a quarter of a small run
    atexit.register(gc.freeze)
    try:
        commands()
    except InputError as error:
        print(f"restock: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:  # a full disk, or an output that another program holds open
        print(f"restock: {error}", file=sys.stderr)
        sys.exit(1)
