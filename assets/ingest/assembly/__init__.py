"""From the files' rows to one Parquet file for each input table."""
