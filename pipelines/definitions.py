"""What `dagster dev` loads: the project in RESTOCK_PROJECT, or else the demo."""

import os
from pathlib import Path

from restock.pipelines.deployment import build_definitions

_named = os.environ.get("RESTOCK_PROJECT")
defs = build_definitions(Path(_named or "demo"), demo=not _named)
