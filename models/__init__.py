"""The mathematics, on arrays: no Dagster, no files, no settings."""
