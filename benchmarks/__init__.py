"""Measurements beside peers in the same run (docs/performance.md). They are not part of the package."""
