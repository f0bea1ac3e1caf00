"""CPU kernels, compiled by Numba for the processor in use.

Start at `forward`, which runs the stages of `records`. The kernels work on raw pointers and check no bounds.
"""
