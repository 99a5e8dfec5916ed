"""Public data sets, whose layouts tell each burst's device, day and receiver."""
