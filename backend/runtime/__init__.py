"""A loaded model, and how its callers take turns with it."""
