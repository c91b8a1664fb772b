"""The demo's deliveries: suppliers that differ in how often they are late, and that have bad spells."""

import numpy as np
import polars as pl
from scipy.signal import lfilter
from scipy.special import expit

from restock.models.numerics.arrays import Array, Ints

# Supplier: log odds of being late, mean days late when it is, and its usual and its other way of shipping.
HABITS = {
    "Electrical Wholesale": (-3.2, 4, "road", "parcel"),
    "Fastener Works": (-30, 3, "road", "parcel"),
    "Garden Imports": (-1.2, 12, "sea", "air"),
    "Heating Supply": (-2.0, 8, "road", "parcel"),
    "Paint Factory": (-2.4, 6, "road", "parcel"),
    "Pump Parts": (-1.8, 10, "road", "air"),
    "Tool Importers": (-0.6, 16, "sea", "air"),
}


def shipments(suppliers: pl.Series, weeks: int, seed: int) -> tuple[Ints, Array]:
    """(item, week): by how many days a line ordered then comes late, and how it is shipped."""
    random = np.random.default_rng([seed, 1])
    whose = suppliers.cast(pl.Enum(list(HABITS))).to_physical().to_numpy()
    odds, days, usual, other = (np.array(each)[whose, None] for each in zip(*HABITS.values(), strict=True))
    spell = lfilter([0.3], [1, -0.96], random.normal(size=(len(HABITS), weeks)))[whose]
    hurried = (random.random((len(HABITS), weeks)) < 0.2)[whose]
    chance = expit(odds + spell - 1.5 * hurried + random.normal(0, 0.6, (len(whose), 1)))
    delay = np.ceil(random.gamma(1.5, days / 1.5, chance.shape)) * (random.random(chance.shape) < chance)
    return delay.astype(int), np.where(hurried, other, usual)


def extend(tables: dict[str, pl.DataFrame], seed: int) -> dict[str, pl.DataFrame]:
    """Moves the orders that have come from `open_orders` to `deliveries`."""
    orders, received = tables["open_orders"], pl.col("received_date").is_not_null()
    return tables | {
        "deliveries": orders.filter(received).rename({"due_date": "promised_date"}),
        "open_orders": orders.filter(~received).drop("received_date"),
    }
