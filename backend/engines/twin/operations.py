"""Each operation of `backend.engines.operations` in plain torch.

The residual stream is float32. All other activations, and the cache, are in `dtype`. An operation that
feeds a matrix gives its result *prepared*, which means as that matrix's format wants its inputs.

For a single token, no operation reads a tensor's value on the host, so all can be captured in a CUDA graph.
"""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import gelu, silu, softplus

from backend.architectures.architecture import DenseFeedForward, Experts, Linear, RmsNorm
from backend.architectures.tensors import Matrix
from backend.engines.operations import (
    Activate,
    AddAndNormalize,
    AddSharedExpert,
    ApplyDeltaRule,
    Attend,
    ComputeLogits,
    Convolve,
    Embed,
    EmbedPerLayer,
    GateLayerInput,
    MixExperts,
    StoreKeysAndValues,
)
from backend.engines.twin.attention import apply_rope, attend, grow_queries, soft_cap
from backend.engines.twin.recurrent import convolve, delta_rule, unit_length
from backend.engines.twin.weights import Weights
from backend.weights.formats.format import EncodedRows, Format, MixedFormat
from backend.weights.formats.mixed import only_format

# These two bound the temporary tensors of a step. Larger work is done in pieces.
_UNPACKED_ELEMENTS = 1 << 27  # enough for the largest matrix in a layer of an 8B model
_SCORE_ELEMENTS = 1 << 25
_ROW_ALIGNMENT = 64  # of the pieces of a matrix, so that they suit the tiles of a GPU's products

_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "silu": silu,
    "gelu_pytorch_tanh": partial(gelu, approximate="tanh"),
}


class TorchOperations:
    reads_whole_cache = True  # `attend` works through all of the cache that it is given, in use or not

    def __init__(self, weights: Weights, dtype: torch.dtype) -> None:
        self.weights = weights
        self.dtype = dtype

    def embed(self, operation: Embed, tokens: Tensor) -> Tensor:
        """Gives the residual stream, [tokens, hidden size]."""
        table = operation.table
        rows = self.weights.matrices[table][tokens]
        format = only_format(self.weights.formats[table])
        return format.decode(rows, table.columns).contiguous() * operation.scale

    def add_and_normalize(self, operation: AddAndNormalize, residual: Tensor, result: Tensor) -> Tensor:
        """Changes `residual` in place. `result` is read only if the operation has an update."""
        update = operation.update
        if update is not None:
            residual.add_(self._normalize(result.float(), update.norm), alpha=update.scale)
            if update.stream_scale is not None:
                residual.mul_(self.weights.vectors[update.stream_scale])
        return self._prepare(self._normalize(residual, operation.norm), operation.feeds)

    def multiply(self, linear: Linear, inputs: Tensor) -> Tensor:
        """From prepared inputs to [tokens, the matrix's rows]."""
        outputs = self._product(linear.weight, inputs)
        if linear.bias is not None:
            outputs.add_(self.weights.vectors[linear.bias])
        return outputs

    def store_keys_and_values(
        self,
        operation: StoreKeysAndValues,
        qkv: Tensor,
        positions: Tensor,
        rope_table: Tensor | None,
        cache: Tensor,
    ) -> Tensor:
        """Writes to the slots of `positions`, and gives the queries as [tokens, heads, head size]."""
        attention = operation.attention
        heads = qkv.float().view(len(qkv), -1, attention.head_size)
        if attention.cache_of is None:
            keys_and_values = heads[:, attention.heads : attention.heads + 2 * attention.kv_heads]
            keys, values = keys_and_values.chunk(2, 1)
            keys = apply_rope(self._normalize(keys, attention.key_norm), rope_table)
            values = self._normalize(values, attention.value_norm)
            cache.index_copy_(0, positions % len(cache), torch.stack([keys, values], 1).to(self.dtype))

        queries = apply_rope(self._normalize(heads[:, : attention.heads], attention.query_norm), rope_table)
        return grow_queries(queries, positions, attention.query_growth).to(self.dtype)

    def attend(
        self, operation: Attend, queries: Tensor, positions: Tensor, cache: Tensor, qkv: Tensor | None = None
    ) -> Tensor:
        """`qkv` is the product that the queries came from. Output gates are its last columns.

        The unused part of `cache` is masked, but it must be finite: a weight of 0 times NaN is NaN.
        """
        return self.attend_up_to(positions, operation, queries, positions, cache, qkv)

    def attend_up_to(
        self,
        last_seen: Tensor,
        operation: Attend,
        queries: Tensor,
        positions: Tensor,
        cache: Tensor,
        qkv: Tensor | None,
    ) -> Tensor:
        """Each token sees up to its position in `last_seen`. No engine has a GPU kernel for this."""
        attention = operation.attention
        sinks = self.weights.vectors[attention.sinks] if attention.sinks else None
        tokens_at_once = max(1, _SCORE_ELEMENTS // attention.heads // len(cache))
        batches = zip(
            queries.split(tokens_at_once),
            positions.split(tokens_at_once),
            last_seen.split(tokens_at_once),
            strict=True,
        )
        outputs = torch.cat([attend(attention, *batch, cache, sinks) for batch in batches])
        if attention.has_output_gate:
            assert qkv is not None
            outputs = outputs * qkv[:, -outputs.shape[1] :].float().sigmoid()
        return self._prepare(outputs, operation.feeds)

    def apply_delta_rule(
        self, operation: ApplyDeltaRule, projected: Tensor, history: Tensor, state: Tensor
    ) -> Tensor:
        """Advances `history` and `state` in place."""
        net = operation.delta_net
        vectors = self.weights.vectors
        key_width = net.key_heads * net.key_size
        value_width = net.value_heads * net.value_size
        widths = [2 * key_width + value_width, value_width, net.value_heads, net.value_heads]
        qkv, gates, strengths, time_steps = projected.float().split(widths, 1)

        convolved = silu(convolve(qkv, [vectors[tap] for tap in net.taps], history))
        queries, keys, values = convolved.split([key_width, key_width, value_width], 1)
        key_heads = torch.arange(net.value_heads, device=keys.device) // net.key_head_run % net.key_heads
        queries = unit_length(queries.unflatten(1, (net.key_heads, -1))) * net.key_size**-0.5
        keys = unit_length(keys.unflatten(1, (net.key_heads, -1)))
        decay_rates = vectors[net.log_decay_rate].exp()
        outputs = delta_rule(
            queries=queries.index_select(1, key_heads),
            keys=keys.index_select(1, key_heads),
            values=values.unflatten(1, (net.value_heads, -1)),
            decays=(-decay_rates * softplus(time_steps + vectors[net.time_step_bias])).exp(),
            strengths=strengths.sigmoid(),
            state=state,
        )
        return self._prepare(self._normalize(outputs, net.norm).flatten(1) * silu(gates), operation.feeds)

    def convolve(self, operation: Convolve, projected: Tensor, history: Tensor) -> Tensor:
        """Advances `history` in place."""
        convolution = operation.convolution
        input_gates, output_gates, values = projected.float().chunk(3, 1)
        taps = [self.weights.vectors[tap] for tap in convolution.taps]
        convolved = convolve(input_gates * values, taps, history)
        if convolution.bias is not None:
            convolved += self.weights.vectors[convolution.bias]
        return self._prepare(output_gates * convolved, operation.feeds)

    def activate(self, operation: Activate, gate_up: Tensor) -> Tensor:
        return self._prepare(_activate(operation.feed_forward, gate_up.float()), operation.feeds)

    def mix_experts(self, operation: MixExperts, residual: Tensor, inputs: Tensor) -> Tensor:
        """From the residual stream and prepared inputs to [tokens, hidden size]."""
        experts = operation.experts
        chosen, weights = self.route(experts, residual)
        mixed = torch.zeros_like(residual)
        if len(inputs) == 1:
            for expert, weight in zip(chosen[0], weights[0], strict=True):
                mixed += self._run_expert(experts.feed_forward, expert, inputs) * weight
        else:
            for expert in chosen.unique():
                tokens, ranks = (chosen == expert).nonzero(as_tuple=True)
                outputs = self._run_expert(experts.feed_forward, expert, inputs[tokens])
                mixed[tokens] += outputs * weights[tokens, ranks, None]
        return mixed.to(self.dtype)

    def route(self, experts: Experts, residual: Tensor) -> tuple[Tensor, Tensor]:
        """Each token's experts and their weights, both as [tokens, experts per token]."""
        router = experts.router
        vectors = self.weights.vectors
        matrix = router.linear.weight
        format = only_format(self.weights.formats[matrix])
        inputs = format.prepare_inputs(self._normalize(residual, router.norm))
        logits = format.multiply(inputs, self.weights.matrices[matrix])
        if router.linear.bias is not None:
            logits += vectors[router.linear.bias]

        scores = logits.softmax(1) if router.scoring == "softmax" else logits.sigmoid()
        preferences = scores + vectors[router.selection_bias] if router.selection_bias else scores
        chosen = preferences.topk(experts.per_token).indices
        weights = scores.gather(1, chosen)
        if router.normalizes:
            weights = weights / weights.sum(1, keepdim=True)
        if router.expert_scales is not None:
            weights = weights * vectors[router.expert_scales][chosen]
        return chosen, weights * router.scale

    def add_shared_expert(self, operation: AddSharedExpert, set_aside: Tensor, mixed: Tensor) -> Tensor:
        shared = operation.shared
        of_shared = self._normalize(set_aside.float(), shared.output_norm)
        of_experts = self._normalize(mixed.float(), shared.experts_output_norm)
        return (of_shared + of_experts).to(self.dtype)

    def embed_per_layer(self, operation: EmbedPerLayer, tokens: Tensor, projected: Tensor) -> Tensor:
        """Gives float32 [tokens, layers, size]."""
        embeddings = operation.embeddings
        by_layer = (len(tokens), -1, embeddings.size)
        looked_up = self.embed(Embed(embeddings.table, embeddings.table_scale), tokens).view(by_layer)
        scaled = projected.float().view(by_layer) * embeddings.projection_scale
        return (self._normalize(scaled, embeddings.norm) + looked_up) * embeddings.scale

    def gate_layer_input(self, operation: GateLayerInput, gates: Tensor, layer_inputs: Tensor) -> Tensor:
        activated = _ACTIVATIONS[operation.activation](gates.float())
        return self._prepare(activated * layer_inputs[:, operation.layer], operation.feeds)

    def compute_logits(self, operation: ComputeLogits, inputs: Tensor) -> Tensor:
        """Gives float32 [tokens, vocabulary size]."""
        logits = self.multiply(Linear(operation.head), inputs).float() * operation.scale
        return soft_cap(logits, operation.cap)

    def _run_expert(self, feed_forward: DenseFeedForward, expert: Tensor, inputs: Tensor) -> Tensor:
        gate_up = self._multiply_by_expert(feed_forward.gate_up, expert, inputs)
        activated = self._prepare(_activate(feed_forward, gate_up), feed_forward.down.weight)
        return self._multiply_by_expert(feed_forward.down, expert, activated)

    def _multiply_by_expert(self, linear: Linear, expert: Tensor, inputs: Tensor) -> Tensor:
        """`expert` is a number on the device. The outputs are float32."""
        matrix = linear.weight
        outputs = self._expert_product(matrix, inputs, expert).float()
        if linear.bias is None:
            return outputs
        return outputs + self.weights.vectors[linear.bias][_rows_of(expert, matrix)]

    def _expert_product(self, matrix: Matrix, inputs: Tensor, expert: Tensor) -> Tensor:
        format = self.weights.formats[matrix]
        if isinstance(format, MixedFormat):
            return self._by_section(format, inputs, partial(self._expert_product, expert=expert))
        return format.multiply(inputs, self.weights.matrices[matrix][_rows_of(expert, matrix)])

    def _by_section(
        self, format: MixedFormat, inputs: Tensor, product: Callable[[Matrix, Tensor], Tensor]
    ) -> Tensor:
        """The inputs to a mixed matrix are still unprepared."""
        matrices = [section.matrix for section in format.sections]
        return torch.cat([product(matrix, self._prepare(inputs, matrix)) for matrix in matrices], 1)

    def _product(self, matrix: Matrix, inputs: Tensor) -> Tensor:
        format = self.weights.formats[matrix]
        if isinstance(format, MixedFormat):
            return self._by_section(format, inputs, self._product)

        rows = self.weights.matrices[matrix]
        if rows.values.dtype == self.dtype:  # nothing has to be unpacked
            return format.multiply(inputs, rows)

        slab_rows = max(1, _UNPACKED_ELEMENTS // inputs.shape[1] // _ROW_ALIGNMENT) * _ROW_ALIGNMENT
        if matrix.rows <= slab_rows:
            return self._unpack_and_multiply(format, rows, inputs)
        slabs = [rows[first_row : first_row + slab_rows] for first_row in range(0, matrix.rows, slab_rows)]
        return torch.cat([self._unpack_and_multiply(format, slab, inputs) for slab in slabs], 1)

    def _unpack_and_multiply(self, format: Format, rows: EncodedRows, inputs: Tensor) -> Tensor:
        return format.multiply(inputs, rows)

    def _normalize(self, values: Tensor, norm: RmsNorm | None) -> Tensor:
        if norm is None:
            return values
        inverse_rms = (values.square().mean(-1, keepdim=True) + norm.epsilon).rsqrt()
        return values * inverse_rms * self.weights.vectors[norm.weight]

    def _prepare(self, values: Tensor, feeds: Matrix) -> Tensor:
        return self.weights.formats[feeds].prepare_inputs(values).to(self.dtype)


def _rows_of(expert: Tensor, matrix: Matrix) -> Tensor:
    return expert * matrix.rows_per_expert + torch.arange(matrix.rows_per_expert, device=expert.device)


def _activate(feed_forward: DenseFeedForward, gate_up: Tensor) -> Tensor:
    size = feed_forward.size
    gate = gate_up[:, :size]
    up = gate_up[:, size : 2 * size]
    clamping = feed_forward.clamping
    if clamping is None:
        activated = _ACTIVATIONS[feed_forward.activation](gate) * up
    else:
        gate = gate.clamp(max=clamping.limit)
        up = up.clamp(-clamping.limit, clamping.limit)
        activated = gate * (clamping.slope * gate).sigmoid() * (up + 1)
    return activated * gate_up[:, -1:].sigmoid() if feed_forward.has_output_gate else activated
