"""What restock builds: its tables, trained models and report, layer by layer."""
