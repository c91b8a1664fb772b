"""A project's folder: making one, and opening one for a run."""

import json
from collections.abc import Sequence
from datetime import date
from pathlib import Path

from pydantic import BaseModel

from restock.assets.common.errors import InputError
from restock.assets.ingest.schema.schemas import TABLES
from restock.pipelines.cache.builder import Builder
from restock.pipelines.settings import FILE, Settings, load_settings, sound_settings

TEMPLATES = tuple(name for name in TABLES if name not in ("open_orders", "odoo_rules"))
"""An empty open_orders table would say that nothing is on order, and odoo_rules comes from Odoo."""
DEMO_MARK = "# A demo: restock generated this firm and all its data.\n"
PINNED = (
    "# Its data does not grow, so its date stands still. Remove this before you plan with data of your own.\n"
)


def open_project(project: Path, overrides: Sequence[str] = (), as_of: date | None = None) -> Builder:
    settings = load_settings(project, overrides)
    if not (project / "inputs").is_dir() and not settings.input.sql:
        raise InputError(
            f"{project} has no inputs/ folder. Run `restock init {project}` to make a project there."
        )
    # A what-if that is written in restock.toml is how the firm plans.
    trial = bool(overrides) and settings.what_if != sound_settings(project).what_if
    return Builder(project.absolute(), settings.options() | {"as_of": as_of, "trial": trial})


def _commented(section: type[BaseModel]) -> str:
    text = ""
    for name, field in section.model_fields.items():
        example = field.examples[0] if field.examples else field.default
        if name == "input":
            continue
        if isinstance(example, BaseModel):
            text += f"[{name}]\n{_commented(type(example))}"
        elif isinstance(example, dict):
            text += f"[{name}]\n# {field.description}\n" + "".join(
                f"# {k} = {v}\n" for k, v in example.items()
            )
        else:
            text += f"# {field.description}\n# {name} = {json.dumps(example)}\n\n"
    return text


def write_empty(project: Path) -> list[Path]:
    """Commented settings and header-only tables. Files that exist are left as they are."""
    files = {project / FILE: _commented(Settings)}
    if not any(project.glob("inputs/*")):
        for name in TEMPLATES:
            files[project / "inputs" / f"{name}.csv"] = ",".join(c.name for c in TABLES[name].columns) + "\n"
    (project / "inputs").mkdir(parents=True, exist_ok=True)
    files = {path: text for path, text in files.items() if not path.exists()}
    for path, text in files.items():
        path.write_text(text, "utf-8")
    return list(files)


def write_demo(project: Path) -> None:
    """Generate the demo, unless it is there already. Any other project is left alone."""
    settings = project / FILE
    if settings.exists() and settings.read_bytes().startswith(DEMO_MARK.strip().encode()):
        return
    if project.exists() and (project.is_file() or any(p.name != ".restock" for p in project.iterdir())):
        raise InputError(f"{project} is not empty and is not a demo. Name a new folder.")
    from restock.pipelines.demo import generate

    today = load_settings(project).today or date.today()
    tables = generate(today)
    (project / "inputs").mkdir(parents=True)
    for name, table in tables.items():
        table.write_csv(project / "inputs" / f"{name}.csv")
    settings.write_text(f"{DEMO_MARK}{PINNED}today = {today}\n\n{_commented(Settings)}", "utf-8")
