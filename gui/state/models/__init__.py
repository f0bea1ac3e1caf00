"""The model that is loaded or on its way, and the models that can be chosen."""
