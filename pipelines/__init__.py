"""How restock runs: the command line, the settings file and the Dagster definitions."""
