"""The open chat's stop list and avoid list, their preview, and the lists that are kept."""
