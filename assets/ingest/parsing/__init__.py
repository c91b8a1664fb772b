"""From cells to typed rows in DuckDB, with an account of those that are set aside."""
