"""Late deliveries: which orders will be late, and by how much."""
