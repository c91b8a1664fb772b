"""Which table a source holds, and which column is which."""
