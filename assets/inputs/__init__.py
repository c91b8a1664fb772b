"""From the files that planners have to the cleaned input tables."""
