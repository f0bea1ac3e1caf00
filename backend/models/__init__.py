"""Finding, downloading, sizing up and loading a model."""
