"""Trees of locations: their simulation, and the policies that order for all of a tree at once."""
