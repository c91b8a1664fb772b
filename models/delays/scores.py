"""How well chances of lateness were predicted."""

import numpy as np

from restock.models.numerics.arrays import Floats, Ints, ratio


def auc(late: Floats, chance: Floats, groups: Ints | None = None) -> float:
    """The chance that a late line ranks above one on time, with ties as half.

    With `groups` it is GAUC: the AUC within each group that has both, weighted by its lines.
    """
    group = np.zeros(len(late), int) if groups is None else np.unique(groups, return_inverse=True)[1]
    keys = group * len(late) + np.unique(chance, return_inverse=True)[1]
    _, place, tied = np.unique(keys, return_inverse=True, return_counts=True)
    lines, lates = np.bincount(group), np.bincount(group, late)
    ranks = (tied.cumsum() - (tied - 1) / 2)[place] - (lines.cumsum() - lines)[group]
    each = ratio(np.bincount(group, ranks * late) - lates * (lates + 1) / 2, lates * (lines - lates))
    return float(ratio(np.nansum(each * lines), lines[~np.isnan(each)].sum()))


def log_loss(late: Floats, chance: Floats) -> float:
    return float(-np.log(np.where(late > 0, chance, 1 - chance).clip(1e-9)).mean())


def calibration(late: Floats, chance: Floats) -> Floats:
    """(bin, 3): lines, mean chance and share late, in up to ten bins of about equally many lines."""
    bins = np.unique(
        np.searchsorted(np.quantile(chance, np.arange(1, 10) / 10), chance), return_inverse=True
    )[1]
    lines = np.bincount(bins)
    return np.stack([lines, np.bincount(bins, chance) / lines, np.bincount(bins, late) / lines], 1)
