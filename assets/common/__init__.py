"""What several stages use, and which declares no asset."""
