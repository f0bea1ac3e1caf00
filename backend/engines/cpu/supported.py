"""Which formats the CPU kernels read. The plan asks here, before Numba is imported."""

CPU_FORMATS = frozenset({"bfloat16", "int8", "mxfp4"})  # by `Format.name`
CPU_MIXES_FORMATS = False  # among the parts of one matrix
