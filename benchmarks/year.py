"""A year in the life: a simulated firm runs restock each week through its files, with and without mishaps.

python benchmarks/year.py WORK [--seeds 0 1 2] [--set KEY=VALUE]

Both years have the same customers and the same real events. In the year with mishaps, a second project gets faultless
files of the same shelves each week, and so gives the undisturbed orders.
"""

import argparse
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
from common import table
from year_firm import YEAR, Firm, monday
from year_mishaps import EVENTS, MISHAPS, Office, draw

from restock.assets.common.keys import KEY
from restock.pipelines.checks import Terms
from restock.pipelines.project import open_project
from restock.pipelines.work import work

QUICK = [
    "forecast.models=ets,croston",
    "policy.policies=lookahead,min_max,base_stock",
    "supply.network_policies=echelon_base_stock",
]
"""Each seed takes about 170 runs, so the learners stay out of the contests."""
col = pl.col


def plan(office: Office, project: Path, settings: list[str]) -> pl.DataFrame:
    """Export, run, and give the lines that order something. A warning about the plan's value is always overruled."""
    (project / "inputs").mkdir(parents=True, exist_ok=True)
    for name, rows in office.files().items():
        rows.write_csv(project / "inputs" / f"{name}.csv")
    builder = open_project(project, [f"today={monday(office.firm.week)}", *settings])
    with builder.locked(print):
        list(work(builder, ["outputs"], Terms(accept=True)))
    lines = builder.load("decisions").filter(col("quantity") > 0)
    return lines.join(builder.load("item_terms").select(*KEY, "unit_cost"), on=KEY)


def settled(office: Office, project: Path, settings: list[str]) -> list[pl.DataFrame]:
    """Each run's lines, until the planner has left none held."""
    runs, seen = [plan(office, project, settings)], set()
    while (held := runs[-1].filter("held")).height:
        for line in held.to_dicts():
            office.settle(
                line, again=(cause := (line["item"], line["location"], line["hold_reason"])) in seen
            )
            seen.add(cause)
        runs.append(plan(office, project, settings))
    return runs


def send(office: Office, lines: pl.DataFrame) -> None:
    for line in lines.to_dicts():
        series = office.firm.by_key[line["item"], line["location"]]
        if line["supplier"] in office.forgotten_suppliers():
            office.unsent.append(series.key | {"week": office.firm.week + series.lead})
        elif series not in office.struck("supplier out"):
            office.firm.place(series, line["quantity"])


def live(seed: int, with_mishaps: bool, folder: Path, settings: list[str]) -> tuple[Office, pl.DataFrame]:
    """The office after a year, and every line that was ever sendable, beside the undisturbed order."""
    shutil.rmtree(folder, ignore_errors=True)
    firm, random, sendable = Firm(seed), np.random.default_rng([seed, 1]), []
    events = draw(EVENTS, firm, random)
    office = Office(
        firm, events + draw(MISHAPS, firm, random) * with_mishaps, records_events=not with_mishaps
    )
    faultless = Office(firm, events, records_events=True)
    for _ in range(YEAR):
        office.happen()
        undisturbed = plan(faultless, folder / "faultless", settings) if with_mishaps else None
        runs = settled(office, folder / "firm", settings)
        send(office, runs[-1])
        if office.now("undated orders"):
            runs += settled(office, folder / "firm", settings)
            send(office, runs[-1])
        for lines in runs:
            value = col("quantity") * col("unit_cost")
            right = (lines if undisturbed is None else undisturbed).select(*KEY, undisturbed="quantity")
            sendable.append(
                lines.filter(~col("held"))
                .select(*KEY, "quantity", "reason", share=value / value.sum(), week=firm.week)
                .join(right, on=KEY, how="left")
            )
        firm.trade(office.struck("shut store"), office.unavailable(), office.struck("short-dated"))
    lines = pl.concat(sendable).with_columns(col("undisturbed").fill_null(0))
    lines.write_csv(folder / "sendable.csv")
    firm.costs().write_csv(folder / "costs.csv")
    return office, lines


def compare(seed: int, folder: Path, settings: list[str]) -> tuple[dict, Counter]:
    """The two years' figures, and the causes for which lines were held."""
    calm, calm_lines = live(seed, False, folder / f"calm_{seed}", settings)
    rough, lines = live(seed, True, folder / f"rough_{seed}", settings)
    costs = [office.firm.costs() for office in (calm, rough)]
    # An order that nobody sent is missed in the week it was due, whatever the next week's plan does.
    beyond_help = pl.DataFrame(rough.unsent).with_columns(kind=pl.lit("shortage"))
    avoidable = [each.join(beyond_help, on=beyond_help.columns, how="anti") for each in costs]
    usual = calm_lines.group_by(KEY).agg(usual=pl.median("quantity"))
    large = lines.filter(col("share") > 0.01, col("quantity") > 3 * col("undisturbed"))
    large = large.join(usual, on=KEY, how="left").with_columns(col("usual").fill_null(0))
    figures = {
        "seed": seed,
        "cost without": costs[0]["cost"].sum(),
        "ratio": costs[1]["cost"].sum() / costs[0]["cost"].sum(),
        "less unsent orders' weeks": avoidable[1]["cost"].sum() / avoidable[0]["cost"].sum(),
        "sendable lines": lines.height,
        "over 3x that day's": large.height,
        "and 3x the usual": large.filter(col("quantity") > 3 * col("usual")).height,
        "held": rough.holds.total(),
    }
    return figures, rough.holds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a scratch folder for the projects")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--set", action="append", default=[], help="passed on to restock")
    given, rows, holds = parser.parse_args(), [], Counter()
    for seed in given.seeds:
        figures, causes = compare(seed, given.work, [*QUICK, *given.set])
        print(figures, flush=True)
        rows, holds = [*rows, figures], holds + causes
    table(rows)
    table([{"held because": why, "lines": count} for why, count in holds.most_common()])
