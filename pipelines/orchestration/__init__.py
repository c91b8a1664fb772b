"""The steps as Dagster assets and jobs, and the Dagster instance that records their runs."""
