"""The IncOS-RFFI paper: its system, its baselines and its experiments."""
