"""Demand forecasts, replenishment orders and a KPI report from sales and ERP files."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from restock.pipelines.notebook import backtest, forecast

__all__ = ["backtest", "forecast"]


def __getattr__(name: str) -> Any:
    """Loads the numerical libraries on first use, so that the command line starts quickly."""
    if name not in __all__:
        raise AttributeError(f"module 'restock' has no attribute {name!r}")
    from restock.pipelines import notebook

    return getattr(notebook, name)
