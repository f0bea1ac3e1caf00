"""The open chat's stop list, its preview, and the lists that are kept."""
