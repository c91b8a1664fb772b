"""Stage 9: the warehouse, the report, the order files and the entry in history/."""
