"""Building each asset only when its code, settings or inputs have changed."""
