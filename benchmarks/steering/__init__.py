"""Benchmarks for steering a reply. docs/steering.md has their figures."""
