"""From a model's files to a running engine."""
