"""Stage 7: stock and cash over the horizon, if the plan is followed."""
