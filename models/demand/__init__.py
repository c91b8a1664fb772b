"""The demand history as models see it, and the distribution of the demand to come."""
