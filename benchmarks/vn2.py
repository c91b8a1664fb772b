"""VN2's six orders, each placed by `restock run`, on three windows of the history, beside the organiser's rule."""

import shutil
from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
from common import RESTOCK, arguments, measure, table, vn2

from restock.assets.common.keys import KEY

WINDOWS = ["2023-04-17", "2023-09-04", "2024-02-19"]


def play(sales: np.ndarray, in_stock: np.ndarray, first: int, order) -> float:
    """The cost of weeks 3 to 8. `order(week, state, sales, in_stock)` sees what the shelves let through."""
    sales, in_stock, recent = sales.copy(), in_stock.copy(), slice(first - 8, first)
    usual = np.rint((sales * in_stock)[:, recent].sum(1) / in_stock[:, recent].sum(1).clip(1))
    state, cost = np.stack([usual] * 3), 0.0
    for week in range(first, first + 8):
        placed = order(week, state, sales[:, :week], in_stock[:, :week]) if week < first + 6 else 0 * usual
        shelf, demand = state[0] + state[1], sales[:, week].copy()
        sales[:, week], in_stock[:, week] = np.minimum(shelf, demand), in_stock[:, week] & (demand <= shelf)
        state = np.stack([shelf - sales[:, week], state[2], placed])
        cost += (week >= first + 2) * (0.2 * state[0].sum() + (demand - sales[:, week]).sum())
    return cost


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--windows", nargs="+", default=WINDOWS)
    parser.add_argument("--set", action="append", default=[], help="passed on to restock")
    given = parser.parse_args()
    challenge, folder = vn2.read(given.data / "vn2"), given.work / "vn2_replay"
    keys = challenge.weeks.select(KEY).unique(maintain_order=True)
    dates = challenge.weeks["date"].unique().sort()
    grid = [challenge.weeks[name].to_numpy().reshape(keys.height, -1) for name in ("quantity", "in_stock")]
    of_year = dates.dt.week().to_numpy()

    def organiser(week, state, sales, in_stock):
        """Four weeks of the last thirteen's mean, with one set of calendar-week factors for all."""
        seen = np.ma.array(sales, mask=~in_stock)
        by_week = np.array([seen.mean(0)[of_year[:week] == k].mean() for k in range(1, 53)])
        factors = (by_week / by_week.mean())[of_year.clip(max=52) - 1]
        level = (seen / factors[:week])[:, -13:].mean(1).filled(0)
        return np.rint(level * factors[week : week + 4].mean() * 4 - state.sum(0)).clip(0)

    def restock(week, state, sales, in_stock):
        weeks = keys.join(dates[:week].to_frame(), how="cross", maintain_order="left_right")
        weeks = weeks.with_columns(quantity=sales.ravel(), in_stock=in_stock.ravel())
        vn2.write(
            replace(
                challenge,
                weeks=weeks,
                state=keys.with_columns(on_hand=state[0], first=state[1], second=state[2]),
            ),
            folder,
        )
        seconds = measure(RESTOCK, "run", folder, "--accept", *(f"--set={each}" for each in given.set))[0]
        print(f"{dates[week]}: {seconds:.0f} s", flush=True)
        orders = pl.read_csv(folder / "outputs" / "orders.csv", infer_schema=False).filter(
            pl.col("hold_reason").is_null()
        )
        return (
            keys.join(orders, on=KEY, how="left", maintain_order="left")["quantity"]
            .cast(float)
            .fill_null(0)
            .to_numpy()
        )

    rows = []
    for start in given.windows:
        shutil.rmtree(folder, ignore_errors=True)
        first = dates.index_of(date.fromisoformat(start))
        rows.append(
            {
                "from": start,
                "organiser": play(*grid, first, organiser),
                "restock": play(*grid, first, restock),
            }
        )
        print(rows[-1], flush=True)
    total = {name: sum(row[name] for row in rows) for name in ("organiser", "restock")}
    table([row | {"ratio": row["restock"] / row["organiser"]} for row in (*rows, {"from": "all"} | total)])
