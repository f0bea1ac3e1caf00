"""For families whose RoPE pairs each dimension with its neighbour, and not with one in the other half."""

from dataclasses import replace

from backend.architectures.architecture import Attention
from backend.architectures.builders import Parts, with_parts
from backend.architectures.checks import check_head_size
from backend.architectures.tensors import Interleaving


def with_neighbour_rope(attention: Attention) -> Attention:
    """Reads the rows of each query and key head in the order in which the engines pair them.

    A score is the same in any order, as long as queries and keys share it.
    """
    head_size = attention.head_size
    check_head_size(head_size)
    rotated = min(attention.rope.size, head_size) if attention.rope else 0
    order = (*range(0, rotated, 2), *range(1, rotated, 2), *range(rotated, head_size))
    by_head = Interleaving(run=head_size, period=head_size, order=order)

    def reordered(parts: Parts) -> Parts:
        queries, keys, values = parts
        return replace(queries, interleaving=by_head), replace(keys, interleaving=by_head), values

    return replace(attention, qkv=with_parts(attention.qkv, reordered))
