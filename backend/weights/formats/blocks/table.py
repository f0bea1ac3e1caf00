"""The block formats that run as they are."""

from backend.weights.formats.blocks import unpacking
from backend.weights.formats.blocks.block_format import BlockFormat

# The levels stand closer together near zero, where most weights are.
IQ4_CODEBOOK = (-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113)

Q4_0 = BlockFormat(
    name="Q4_0",
    block_columns=32,
    block_bytes=18,
    group_columns=32,
    code_bits=4,
    zero_code=8,
    float_places=(0,),
    unpack_blocks=unpacking.q4_0,
)
Q4_1 = BlockFormat(
    name="Q4_1",
    block_columns=32,
    block_bytes=20,
    group_columns=32,
    code_bits=4,
    has_offset=True,
    float_places=(0, 2),
    unpack_blocks=unpacking.q4_1,
)
Q5_0 = BlockFormat(
    name="Q5_0",
    block_columns=32,
    block_bytes=22,
    group_columns=32,
    code_bits=5,
    zero_code=16,
    float_places=(0,),
    unpack_blocks=unpacking.q5_0,
)
Q5_1 = BlockFormat(
    name="Q5_1",
    block_columns=32,
    block_bytes=24,
    group_columns=32,
    code_bits=5,
    has_offset=True,
    float_places=(0, 2),
    unpack_blocks=unpacking.q5_1,
)
Q8_0 = BlockFormat(
    name="Q8_0",
    block_columns=32,
    block_bytes=34,
    group_columns=32,
    code_bits=8,
    zero_code=128,
    float_places=(0,),
    unpack_blocks=unpacking.q8_0,
)
Q2_K = BlockFormat(
    name="Q2_K",
    block_columns=256,
    block_bytes=84,
    group_columns=16,
    code_bits=2,
    has_offset=True,
    float_places=(80, 82),
    unpack_blocks=unpacking.q2_k,
)
Q3_K = BlockFormat(
    name="Q3_K",
    block_columns=256,
    block_bytes=110,
    group_columns=16,
    code_bits=3,
    zero_code=4,
    float_places=(108,),
    unpack_blocks=unpacking.q3_k,
)
Q4_K = BlockFormat(
    name="Q4_K",
    block_columns=256,
    block_bytes=144,
    group_columns=32,
    code_bits=4,
    has_offset=True,
    float_places=(0, 2),
    unpack_blocks=unpacking.q4_k,
)
Q5_K = BlockFormat(
    name="Q5_K",
    block_columns=256,
    block_bytes=176,
    group_columns=32,
    code_bits=5,
    has_offset=True,
    float_places=(0, 2),
    unpack_blocks=unpacking.q5_k,
)
Q6_K = BlockFormat(
    name="Q6_K",
    block_columns=256,
    block_bytes=210,
    group_columns=16,
    code_bits=6,
    zero_code=32,
    float_places=(208,),
    unpack_blocks=unpacking.q6_k,
)
IQ4_NL = BlockFormat(
    name="IQ4_NL",
    block_columns=32,
    block_bytes=18,
    group_columns=32,
    code_bits=4,
    codebook=IQ4_CODEBOOK,
    float_places=(0,),
    unpack_blocks=unpacking.q4_0,
)
IQ4_XS = BlockFormat(
    name="IQ4_XS",
    block_columns=256,
    block_bytes=136,
    group_columns=32,
    code_bits=4,
    codebook=IQ4_CODEBOOK,
    float_places=(0,),
    unpack_blocks=unpacking.iq4_xs,
)

BLOCK_FORMATS = {
    format.name: format
    for format in (Q4_0, Q4_1, Q5_0, Q5_1, Q8_0, Q2_K, Q3_K, Q4_K, Q5_K, Q6_K, IQ4_NL, IQ4_XS)
}
