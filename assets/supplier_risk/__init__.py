"""Stage 3: which open orders will be late."""
