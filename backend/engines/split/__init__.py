"""Runs a model that is too large for the GPU on the CUDA engine and the CPU engine together (docs/gpu.md)."""
