"""The kernels of each weight format, one module each. `dispatch` says what a module provides."""
