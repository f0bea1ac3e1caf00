"""The open branch of the open chat."""
