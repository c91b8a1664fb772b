"""Stage 4: the forecasters' contest, and the champions' forecasts."""
