"""Dialogs. None of them blocks the window."""
