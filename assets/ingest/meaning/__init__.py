"""What statuses, units, variants and calendars make of a row."""
