"""Formats for people to read. They hold the open branch, and can be read back."""
