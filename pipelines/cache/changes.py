"""Why a step is rebuilt: how its basis differs from that of the published plan."""

from collections.abc import Iterable

from restock.assets.common.step import Step
from restock.pipelines.cache.builder import SETTING, Builder
from restock.pipelines.cache.graph import MAKER, parents

LONGEST_VALUE = 24


def listed(names: Iterable[str], most: int = 6) -> str:
    names = list(dict.fromkeys(names))
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")


def _ready(builder: Builder, step: Step) -> bool:
    return all(builder.current(MAKER[parent]) for parent in parents(step, builder.options))


def changed(builder: Builder, step: Step) -> list[str]:
    """The files, settings, code and assets that are known to differ."""
    if not (last := builder.cache.published(step.name)):
        return []
    old, new, found = last.basis, builder.basis(step), []
    for name in (new | old) if _ready(builder, step) else new:
        values = old.get(name), new.get(name)
        if values[0] != values[1]:
            short = name.startswith(SETTING) and all(0 < len(each or "") <= LONGEST_VALUE for each in values)
            found.append(f"{name} ({values[0]} to {values[1]})" if short else name)
    return found


def reason(builder: Builder, step: Step) -> str:
    """For a step whose parents are up to date."""
    if not builder.cache.published(step.name):
        return "no stored result"
    return (
        f"{listed(names, 3)} changed" if (names := changed(builder, step)) else "a file is missing or altered"
    )


def causes(builder: Builder, steps: list[Step]) -> str:
    """What changed outside the graph, in one line."""
    if outside := [name for step in steps for name in changed(builder, step) if name not in MAKER]:
        return f"Changed: {listed(outside)}."
    stale = [step for step in steps if not builder.current(step)]
    if not any(builder.cache.published(step.name) for step in stale):
        return "Nothing is stored from an earlier plan."
    return f"Out of date: {listed(step.name for step in stale if _ready(builder, step))}."


def outline(builder: Builder, stale: list[Step]) -> list[str]:
    """The steps that will be rebuilt, and by stage those that will be if what they read comes out different."""
    sure = {step: reason(builder, step) for step in stale if _ready(builder, step) or changed(builder, step)}
    stages: dict[str, list[str]] = {}
    for step in stale:
        if step not in sure:
            stages.setdefault(step.stage, []).append(step.name)
    lines = ["Will rebuild:", *(f"  {step.name}: {why}" for step, why in sure.items())]
    lines += ["Then, where what they read comes out different:"] * bool(stages)
    return lines + [f"  {stage}: {listed(names)}" for stage, names in stages.items()]
