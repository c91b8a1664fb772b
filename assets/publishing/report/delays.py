"""Late deliveries: the open orders at risk, each supplier's record, and how well lateness is predicted."""

from typing import Any

import polars as pl

from restock.assets.publishing.report.grid import Tables, grid

READS = (
    "delay_risk",
    "supplier_scorecard",
    "lead_times",
    "delay_scores",
    "delay_calibration",
    "delay_columns",
)
MOST_ROWS = 500
HEADINGS = {
    "delay_risk": {
        "order_id": "Order",
        "item": "Item|item",
        "location": "Location",
        "supplier": "Supplier",
        "quantity": "Quantity|number",
        "due_date": "Due",
        "probability_late": "Chance of being late|percent",
    },
    "supplier_scorecard": {
        "supplier": "Supplier",
        "deliveries": "Lines delivered|whole",
        "late": "Late|percent",
        "late_last_year": "Late, last year|percent",
        "days_late": "Days late, when late|whole",
        "days_late_q95": "95% within, days|whole",
        "promised_days": "Days promised|whole",
        "lead_days": "Days taken|whole",
        "open_orders": "Open|whole",
        "overdue": "Overdue|whole",
    },
    "lead_times": {
        "item": "Item|item",
        "location": "Location",
        "supplier": "Supplier",
        "deliveries": "Deliveries|whole",
        "probability_late": "Late|percent",
        "lead_time_days": "Stated days|whole",
        "q50": "Half within|whole",
        "q95": "95% within|whole",
        "q99": "99% within|whole",
        "basis": "From|prose",
    },
    "delay_scores": {
        "model": "Model",
        "auc": "AUC|fine",
        "gauc": "GAUC|fine",
        "log_loss": "Log loss|fine",
        "predicted": "Predicted late|percent",
        "weight": "Weight|money",
    },
    "delay_calibration": {
        "lines": "Lines|whole",
        "predicted": "Predicted late|percent",
        "observed": "Were late|percent",
    },
    "delay_columns": {"column": "Column", "used_as": "Used as", "left_out_because": "Left out because|prose"},
}


def content(tables: Tables) -> dict[str, Any]:
    risk, scores, leads = tables["delay_risk"], tables["delay_scores"], tables["lead_times"]
    due = risk.filter(pl.col("basis") != "overdue").drop_nulls("probability_late")
    shown = tables | {
        "delay_risk": due.sort("probability_late", descending=True, maintain_order=True),
        "supplier_scorecard": tables["supplier_scorecard"].with_columns(
            pl.col("supplier").fill_null("not named")
        ),
        "lead_times": leads.sort(
            pl.col("lead_time_days") - pl.col("q95"), nulls_last=True, maintain_order=True
        ),
        "delay_calibration": tables["delay_calibration"].filter(model="ensemble"),
    }
    return {
        "title": "Deliveries" if tables["supplier_scorecard"].height else None,
        "grids": {name: grid(shown[name], columns, MOST_ROWS) for name, columns in HEADINGS.items()},
        "data": {},
        "open": due.height,
        "expected_late": due["probability_late"].sum(),
        "overdue": risk.filter(basis="overdue").height,
        "bases": leads["basis"].value_counts().sort("count", "basis", descending=True).rows(),
        "test": scores.row(-1, named=True) if scores.height else None,
    }
