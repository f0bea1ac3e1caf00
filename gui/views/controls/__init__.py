"""The right-hand panel, which shapes the open chat's replies."""
