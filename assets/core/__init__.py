"""Stage 2: the series that are planned, with their history, terms, stock and earlier plans."""
