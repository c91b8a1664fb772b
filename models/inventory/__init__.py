"""Stock: the items, the simulator, and what is measured on it."""
