"""Benchmarks for the HTTP server. docs/serving.md has their figures."""
