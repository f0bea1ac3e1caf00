"""Steers a local reply: avoided phrases, a given start, a bound on reasoning, and a JSON schema.

docs/steering.md has the rules. `steering.py` is the place to start reading.
"""
