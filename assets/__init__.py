"""What restock builds: its tables, trained models and report, in stages. `common/step.py` lists them."""
