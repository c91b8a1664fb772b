"""The exports of particular systems: ERP ledgers and listings, and the M5 layout."""
