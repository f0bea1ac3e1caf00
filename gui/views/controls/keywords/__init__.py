"""The keyword editor, which serves both the stop list and the avoid list."""
