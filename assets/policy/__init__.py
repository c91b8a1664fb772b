"""Stage 5: the policies' contest, and the champions' training."""
