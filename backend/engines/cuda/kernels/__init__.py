"""Triton kernels, on contiguous tensors. `backend.engines.cuda.operations` has the plain twin of each."""
