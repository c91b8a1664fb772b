"""Stage 8: what needs attention, and how earlier plans turned out."""
