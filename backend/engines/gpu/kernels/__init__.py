"""Triton kernels. `backend.engines.twin.operations` says in plain torch what each must compute.

All tensors are contiguous. A parameter in capitals is fixed when the kernel is compiled, and so is whether
a pointer is None. Triton's ranges must be powers of two, so a BLOCK is often larger than what it covers,
and a mask such as `in_row` leaves out the rest.
"""
