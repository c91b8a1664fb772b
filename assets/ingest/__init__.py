"""Stage 1: from the files that planners have to the cleaned input tables, and the plan date.

A file passes through the sub-folders in this order: sources, detection, parsing, erp, meaning, assembly, quality.
"""
