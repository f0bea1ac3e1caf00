"""Launches Triton kernels in place of the twin's operations. Importing this package imports Triton.

A launch's grid and tiles depend only on the shapes of tensors, and no value is read on the host. Which
kernels are compiled depends on whether a step has one token, a few or many, but not on their exact number.
"""

from backend.engines.gpu.fused.attention import FusedAttention
from backend.engines.gpu.fused.experts import FusedExperts
from backend.engines.gpu.fused.recurrent import FusedRecurrence


class FusedOperations(FusedAttention, FusedExperts, FusedRecurrence):
    """All operations that have kernels."""
