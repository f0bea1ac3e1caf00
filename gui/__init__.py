"""The window. It holds all the Qt code, and leaves torch to the worker thread."""
