"""The forecaster interface and registry. A new forecaster is one file and one line here."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from restock.models.demand.panel import Panel
    from restock.models.numerics.arrays import Floats, Ints


class Forecaster(Protocol):
    def fit(self, history: Panel, horizon: int, seed: int) -> None:
        """Learn from all of `history`, for forecasts up to `horizon` periods ahead."""

    def predict(self, panel: Panel, origins: Ints, horizon: int) -> Floats:
        """Mean demand, shaped (series, origin, step), and NaN where the model has nothing to say.

        Step 0 at origin `o` is column `o` of the panel, and may use the demand before it alone.
        The panel may hold later periods and other series than the model was fitted on.
        """


# Named by module and class, so that TensorFlow loads only when a network runs.
FORECASTERS = {
    "naive": "baselines.Naive",
    "seasonal_naive": "baselines.SeasonalNaive",
    "moving_average": "baselines.MovingAverage",
    "ses": "smoothing.Ses",
    "ets": "smoothing.Ets",
    "croston": "croston.Croston",
    "arima": "arima.Arima",
    "svr": "regressions.Svr",
    "random_forest": "regressions.RandomForest",
    "ann": "networks.Ann",
    "lstm": "networks.Lstm",
    "wavelet_ann": "networks.WaveletAnn",
    "wavelet_lstm": "networks.WaveletLstm",
    "atcn": "networks.Atcn",
    "lightgbm": "boosting.LightGbm",
}
ENSEMBLE = "ensemble"
MEMBERS = {"lightgbm": 0.35, "ann": 0.3, "croston": 0.2, "ets": 0.15}
"""What the ensemble blends: models that err in different ways and are quick, with their prior weights."""
NAMES = (*FORECASTERS, ENSEMBLE)


def module_of(name: str) -> str:
    return f"{__name__}.{FORECASTERS[name].partition('.')[0]}"


def create(name: str) -> Forecaster:
    forecaster: Forecaster = getattr(import_module(module_of(name)), FORECASTERS[name].partition(".")[2])()
    return forecaster


def members_of(name: str) -> tuple[str, ...]:
    """The models that have to be trained for this one."""
    return tuple(MEMBERS) if name == ENSEMBLE else (name,)
