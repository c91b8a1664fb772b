"""The asset graph: every declared step, what each reads, and a fingerprint of its code."""

import hashlib
import re
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from importlib.metadata import distributions
from pathlib import Path
from pkgutil import iter_modules

import restock.assets
from restock.assets.common.step import STAGES, STEPS, Options, Step

for _stage in STAGES:
    for _module in iter_modules(import_module(f"restock.assets.{_stage}").__path__):
        import_module(f"restock.assets.{_stage}.{_module.name}")
STEPS.sort(key=lambda step: step.function.__module__)  # whatever was imported first

MAKER = {asset: step for step in STEPS for asset in step.outputs}
PUBLISHED = tuple(sorted(asset for step in STEPS for asset in step.publish))
CODE_OF_SHARDS = sorted(
    {
        name
        for step in STEPS
        if "parallel_map" in step.parameters
        for name in (step.function.__module__, *step.code)
    }
)
"""The modules that a cluster's workers run."""
LIBRARIES = (
    *(
        "duckdb",
        "polars",
        "pyarrow",
        "python-calamine",
        "rapidfuzz",
        "numba",
        "numpy",
        "scipy",
        "statsmodels",
    ),
    *("keras", "tensorflow", "tensorflow-cpu", "lightgbm", "pywavelets", "scikit-learn"),
)
PRESENTERS = ("jinja2", "plotly", "xlsxwriter")
"""These shape only the files in outputs/, so a new version retrains nothing."""
_IMPORT = re.compile(r"^\s*from (restock[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_ROOT = Path(restock.assets.__file__).parents[1]


def members(step: Step, family: str, options: Options | None) -> dict[str, str]:
    """The assets of a family that a step reads, by member; with `options`, only those wanted."""
    return {
        str(other.member): other.name
        for other in STEPS
        if other.family == family and other.member in step.uses.get(family, [other.member])
        if options is None or other.wanted(options)
    }


def parents(step: Step, options: Options | None = None) -> list[str]:
    named = [name for name in (*step.parameters, *step.reads) if name in MAKER]
    named += PUBLISHED if "published" in step.parameters else ()
    return list(
        dict.fromkeys(named + [a for name in step.parameters for a in members(step, name, options).values()])
    )


def upstream(steps: Iterable[Step], options: Options | None = None) -> list[Step]:
    """These steps and all that they need, each after its parents."""
    found: dict[Step, None] = {}

    def visit(each: Step) -> None:
        if each not in found:
            for parent in parents(each, options):
                visit(MAKER[parent])
            found[each] = None

    for step in steps:
        visit(step)
    return list(found)


@cache
def _source(module: str) -> tuple[bytes, frozenset[str]]:
    """A module's digest, with any templates beside it, and the names that it imports."""
    base = _ROOT.joinpath(*module.split(".")[1:])
    path = base / "__init__.py" if base.is_dir() else base.with_suffix(".py")
    if not path.is_file():
        return b"", frozenset()
    text = path.read_text("utf-8")
    beside = [p.read_bytes() for p in sorted(path.parent.glob("templates/*")) if p.is_file()]
    imports = [(package, re.findall(r"\w+", names)) for package, names in _IMPORT.findall(text)]
    names = {
        each for package, names in imports for each in (package, *(f"{package}.{name}" for name in names))
    }
    return hashlib.sha256(b"".join([text.encode(), *beside])).digest(), frozenset(names)


@cache
def _libraries(names: tuple[str, ...] = LIBRARIES) -> bytes:
    return str([[each.version for each in distributions(name=name)][:1] for name in names]).encode()


@cache
def code_version(*modules: str) -> str:
    """A hash of these modules, all of restock that they import, and the libraries that compute."""
    seen, waiting = set(), set(modules)
    while waiting:
        seen |= waiting
        waiting = {name for module in waiting for name in _source(module)[1]} - seen
    digests = (_source(name)[0] for name in sorted(seen))
    return hashlib.sha256(b"".join([_libraries(), *digests])).hexdigest()[:16]


def version_of(step: Step) -> str:
    version = code_version(step.function.__module__, *step.code)
    if step.stage == "publishing":
        return hashlib.sha256(version.encode() + _libraries(PRESENTERS)).hexdigest()[:16]
    return version
