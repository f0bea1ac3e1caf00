"""The mixers that keep a state: for a token, a short convolution is one launch and a DeltaNet three."""

from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor
from triton import cdiv, next_power_of_2

from backend.architectures.architecture import GatedDeltaNet
from backend.architectures.tensors import Vector
from backend.engines.gpu.fused.dense import FEW_TOKENS, SMALLEST_DOT_SIZE, FusedDense
from backend.engines.gpu.kernels import convolution as convolution_kernels
from backend.engines.gpu.kernels import delta_chunks as chunk_kernels
from backend.engines.gpu.kernels import delta_rule as delta_kernels
from backend.engines.operations import ApplyDeltaRule, Convolve

_CONVOLVED_TOKENS = 8  # by one program
_CHANNEL_BLOCK = 256  # for one warp
_STATE_TILE = {"COLUMNS": 8, "num_warps": 1}
_CHUNK_TOKENS = 32
_CHUNKED_STATE_TILE = {"COLUMNS": 16, "num_warps": 4, "num_stages": 2}  # more columns would spill registers


class _DeltaInputs(NamedTuple):
    qkv: Tensor  # [tokens, channels]
    log_decays: Tensor  # [tokens, value heads]
    strengths: Tensor  # [tokens, value heads]


class FusedRecurrence(FusedDense):
    def convolve(self, operation: Convolve, projected: Tensor, history: Tensor) -> Tensor:
        convolution = operation.convolution
        token_count = len(projected)
        out = self._empty_inputs(operation.feeds, token_count)
        tile_tokens = _tokens_in_a_tile(history)
        convolution_kernels.convolve_gated[
            cdiv(token_count, tile_tokens), cdiv(out.shape[1], _CHANNEL_BLOCK)
        ](
            projected=projected,
            taps=self._taps(convolution.taps),
            bias=self._vector(convolution.bias),
            history=history,
            token_count=token_count,
            CHANNELS=convolution.channels,
            TOKENS=tile_tokens,
            BLOCK=_CHANNEL_BLOCK,
            num_warps=1,
            **self._output_arguments(out, operation.feeds),
        )
        return out

    def apply_delta_rule(
        self, operation: ApplyDeltaRule, projected: Tensor, history: Tensor, state: Tensor
    ) -> Tensor:
        net = operation.delta_net
        inputs = self._convolve_heads(net, projected, history)
        in_chunks = len(projected) > FEW_TOKENS and self._has_tensor_cores
        advance = _advance_by_chunks if in_chunks else _advance_by_tokens
        outputs = advance(net, inputs, state)
        return self._normalize_and_gate(operation, outputs, projected)

    def _convolve_heads(self, net: GatedDeltaNet, projected: Tensor, history: Tensor) -> _DeltaInputs:
        token_count, stride = projected.shape
        inputs = _DeltaInputs(
            qkv=history.new_empty(token_count, _channels(net)),
            log_decays=history.new_empty(token_count, net.value_heads),
            strengths=history.new_empty(token_count, net.value_heads),
        )
        tile_tokens = _tokens_in_a_tile(history)
        delta_kernels.convolve_heads[cdiv(token_count, tile_tokens), 2 * net.key_heads + net.value_heads](
            projected=projected,
            taps=self._taps(net.taps),
            history=history,
            log_decay_rate=self._vector(net.log_decay_rate),
            time_step_bias=self._vector(net.time_step_bias),
            token_count=token_count,
            STRIDE=stride,
            TOKENS=tile_tokens,
            BLOCK=next_power_of_2(max(net.key_size, net.value_size)),
            num_warps=1,
            **inputs._asdict(),
            **_head_constants(net),
        )
        return inputs

    def _normalize_and_gate(self, operation: ApplyDeltaRule, outputs: Tensor, projected: Tensor) -> Tensor:
        net = operation.delta_net
        token_count, stride = projected.shape
        norm, epsilon = self._norm_arguments(net.norm)
        out = self._empty_inputs(operation.feeds, token_count)
        cut_heads = 2 if _CHANNEL_BLOCK % net.value_size else 0  # one at each end of a block
        delta_kernels.normalize_and_gate[token_count, cdiv(out.shape[1], _CHANNEL_BLOCK)](
            outputs=outputs,
            projected=projected,
            norm=norm,
            epsilon=epsilon,
            VALUE_HEADS=net.value_heads,
            VALUE_SIZE=net.value_size,
            CHANNELS=_channels(net),
            STRIDE=stride,
            HEADS=next_power_of_2(_CHANNEL_BLOCK // net.value_size + cut_heads),
            HEAD_BLOCK=next_power_of_2(net.value_size),
            BLOCK=_CHANNEL_BLOCK,
            num_warps=1,
            **self._output_arguments(out, operation.feeds),
        )
        return out

    def _taps(self, taps: Sequence[Vector]) -> tuple[Tensor, ...]:
        return tuple(self.weights.vectors[tap] for tap in taps)


def _advance_by_tokens(net: GatedDeltaNet, inputs: _DeltaInputs, state: Tensor) -> Tensor:
    token_count = len(inputs.qkv)
    outputs = state.new_empty(token_count, net.value_heads, net.value_size)
    delta_kernels.advance_by_tokens[cdiv(net.value_size, _STATE_TILE["COLUMNS"]), net.value_heads](
        state=state,
        outputs=outputs,
        token_count=token_count,
        KEY_HEAD_RUN=net.key_head_run,
        ROWS=next_power_of_2(net.key_size),
        **inputs._asdict(),
        **_head_constants(net),
        **_STATE_TILE,
    )
    return outputs


def _advance_by_chunks(net: GatedDeltaNet, inputs: _DeltaInputs, state: Tensor) -> Tensor:
    token_count = len(inputs.qkv)
    chunk_count = cdiv(token_count, _CHUNK_TOKENS)
    shape = (chunk_count, net.value_heads, _CHUNK_TOKENS)
    shared_arguments = {
        "solvers": state.new_empty(*shape, _CHUNK_TOKENS),
        "readers": state.new_empty(*shape, _CHUNK_TOKENS),
        "log_kept": state.new_empty(shape),
        "token_count": token_count,
        "CHUNK": _CHUNK_TOKENS,
        "KEY_HEAD_RUN": net.key_head_run,
        "KEY_BLOCK": max(SMALLEST_DOT_SIZE, next_power_of_2(net.key_size)),
        **_head_constants(net),
    }
    chunk_kernels.relate_tokens[chunk_count, net.value_heads](
        LOG2_CHUNK=_CHUNK_TOKENS.bit_length() - 1, **inputs._asdict(), **shared_arguments
    )

    outputs = state.new_empty(token_count, net.value_heads, net.value_size)
    chunk_kernels.advance_by_chunks[cdiv(net.value_size, _CHUNKED_STATE_TILE["COLUMNS"]), net.value_heads](
        qkv=inputs.qkv, state=state, outputs=outputs, **shared_arguments, **_CHUNKED_STATE_TILE
    )
    return outputs


def _tokens_in_a_tile(history: Tensor) -> int:
    """The first tile must have all tokens that reach back into the history, as its program overwrites it."""
    return max(_CONVOLVED_TOKENS, len(history))


def _channels(net: GatedDeltaNet) -> int:
    return 2 * net.key_heads * net.key_size + net.value_heads * net.value_size


def _head_constants(net: GatedDeltaNet) -> dict[str, int]:
    return {
        "KEY_HEADS": net.key_heads,
        "KEY_SIZE": net.key_size,
        "VALUE_HEADS": net.value_heads,
        "VALUE_SIZE": net.value_size,
        "CHANNELS": _channels(net),
    }
