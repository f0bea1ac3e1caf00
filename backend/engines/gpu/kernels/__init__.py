"""Triton kernels, on contiguous tensors. `backend.engines.gpu.operations` has the plain twin of each."""
