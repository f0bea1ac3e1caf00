"""CPU kernels, compiled by Numba for the processor in use."""
