"""The models that can be chosen, and the one that is loaded."""
