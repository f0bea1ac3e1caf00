"""A model as data: its layers, and the tensors that each one reads. Nothing here imports torch."""
