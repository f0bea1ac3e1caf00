"""The forward pass in plain torch. It runs on any device, and is the oracle for the engines' kernels."""
