"""The declarations of the input tables, and the settings and limits of reading."""
