"""The two records through which Python describes a forward pass to the kernels.

Buffers appear as addresses, so a call passes two arrays however many there are. Their owner,
`backend.engines.cpu.engine`, keeps them alive.
"""

from enum import IntEnum

import numpy as np

PAGE = 128  # positions in one page of the cache
ATTENTION_ROWS = 36  # query rows that one task takes through the cache together


class Work(IntEnum):
    EMBED = 0
    ADD_AND_NORMALIZE = 1
    MULTIPLY = 2
    STORE_KEYS_AND_VALUES = 3
    ATTEND = 4
    MERGE_ATTENTION = 5
    ACTIVATE = 6


def _record(integers: str, floats: str = "") -> np.dtype[np.void]:
    fields = [(name, "i8") for name in integers.split()] + [(name, "f4") for name in floats.split()]
    return np.dtype(fields, align=True)


# One stage of the pass. Its tasks can run in any order, once the stage before it is done.
STAGE = _record(
    "work"
    " only_scored"  # it is needed only for the tokens whose logits are wanted
    " is_last weights bias panels width"  # a matrix; `width` is its padded number of columns
    " norm second_norm"  # addresses, or 0 for none
    " layer window rope"  # `window` is 0 for full attention; `rope` picks a table, or is -1 for none
)

PASS = _record(
    "int8 hidden intermediate heads key_heads head_size rotary_size uses_gelu"
    " key_start value_start up_start"  # columns of the fused products
    " head_bytes"  # of one key head in one page
    " tokens scored position splits"  # this call: counts, the first position, parts of each attention row
    " threads sleep sleep_argument"
    " token_ids pages angles logits logit_stride"
    " stream inputs input_scales input_stride outputs output_stride queries partials scratch scratch_stride",
    "epsilon embedding_scale residual_scale attention_scale attention_cap",
)
