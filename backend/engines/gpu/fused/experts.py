"""A mixture of experts: five launches for a few tokens, and some more for a prompt."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor
from triton import cdiv, next_power_of_2

from backend.architectures.architecture import Experts, Linear, Router
from backend.engines.gpu.fused.dense import FEW_TOKENS, ROW_BLOCK, whole_row
from backend.engines.gpu.fused.products import FusedProducts, planes_if_any
from backend.engines.gpu.kernels import experts as kernels
from backend.engines.gpu.kernels import routing
from backend.engines.operations import Activate, AddAndNormalize, MixExperts
from backend.weights.formats.format import MixedFormat

_GROUPING_BLOCK = 1024  # choices
_GROUP_TILE = {"CHOICES": 64, "ROWS": 128, "COLUMNS": 64, "num_warps": 4, "num_stages": 3}
_GROUP_TILE_WITHOUT_TENSOR_CORES = {"CHOICES": 32, "ROWS": 32, "COLUMNS": 32, "num_warps": 8, "num_stages": 1}


class _Groups(NamedTuple):
    choices: Tensor  # [experts, tokens]; a row begins with the choices that fell on its expert
    sizes: Tensor  # [experts]
    choice_count: int


class FusedExperts(FusedProducts):
    def mix_experts(self, operation: MixExperts, residual: Tensor, inputs: Tensor) -> Tensor:
        feed_forward = operation.experts.feed_forward
        activation = Activate(feed_forward, feeds=feed_forward.down.weight)
        chosen, shares = self.route(operation.experts, residual)
        if len(inputs) <= FEW_TOKENS:  # they seldom share an expert, so grouping them would save little
            product = partial(self._multiply_each, chosen=chosen)
            gate_up = self._in_any_format(product, feed_forward.gate_up, inputs, chosen)
            return self._multiply_each(feed_forward.down, self.activate(activation, gate_up), chosen, shares)

        groups = _group_by_expert(chosen, operation.experts.count)
        product = partial(self._multiply_groups, groups=groups)
        gate_up = self._in_any_format(product, feed_forward.gate_up, inputs, chosen)
        outputs = self._multiply_groups(feed_forward.down, self.activate(activation, gate_up), groups)
        return _sum_choices(outputs, shares)

    def route(self, experts: Experts, residual: Tensor) -> tuple[Tensor, Tensor]:
        router = experts.router
        token_count = len(residual)
        chosen = residual.new_empty(token_count, experts.per_token, dtype=torch.int32)
        shares = residual.new_empty(token_count, experts.per_token)
        routing.choose[(token_count,)](
            logits=self._router_logits(router, residual),
            bias=self._vector(router.linear.bias),
            selection_bias=self._vector(router.selection_bias),
            expert_scales=self._vector(router.expert_scales),
            scale=float(router.scale),
            chosen=chosen,
            shares=shares,
            SCORING=router.scoring,
            NORMALIZES=router.normalizes,
            EXPERTS=experts.count,
            PER_TOKEN=experts.per_token,
            BLOCK=next_power_of_2(experts.count),
            num_warps=1,  # its many small reductions need no shared memory within one warp
        )
        return chosen, shares

    def _router_logits(self, router: Router, residual: Tensor) -> Tensor:
        """In float32, and without the bias."""
        token_count, width = residual.shape
        matrix = router.linear.weight
        weights = self.weights.matrices[matrix].values
        if token_count > FEW_TOKENS:
            inputs = torch.empty_like(residual)
            normalization = AddAndNormalize(update=None, norm=router.norm, feeds=matrix)
            self._add_and_normalize_into(inputs, normalization, residual, result=None)
            return torch.nn.functional.linear(inputs, weights.float())

        norm, epsilon = self._norm_arguments(router.norm)
        logits = residual.new_empty(token_count, matrix.rows)
        routing.compute_logits[matrix.rows, token_count](
            residual=residual,
            norm=norm,
            epsilon=epsilon,
            weights=weights,
            logits=logits,
            EXPERTS=matrix.rows,
            WIDTH=width,
            **whole_row(width),
        )
        return logits

    def _in_any_format(
        self, product: Callable[[Linear, Tensor], Tensor], linear: Linear, inputs: Tensor, chosen: Tensor
    ) -> Tensor:
        """`product` gives a row for each choice, from a matrix that is all in one format."""
        format = self.weights.formats[linear.weight]
        if not isinstance(format, MixedFormat):
            return product(linear, inputs)
        out = self._by_section(format, inputs, lambda matrix, prepared: product(Linear(matrix), prepared))
        if linear.bias:
            out += self.weights.vectors[linear.bias].view(-1, out.shape[1]).index_select(0, chosen.flatten())
        return out

    def _multiply_groups(self, linear: Linear, inputs: Tensor, groups: _Groups) -> Tensor:
        """Gives a row for each choice."""
        matrix = linear.weight
        rows = self.weights.matrices[matrix]
        expert_count, token_count = groups.choices.shape
        out = inputs.new_empty(groups.choice_count, matrix.rows_per_expert)
        tile = _GROUP_TILE if self._has_tensor_cores else _GROUP_TILE_WITHOUT_TENSOR_CORES
        # Each group that has any choices can end with a tile that is not full.
        most_tiles = len(out) // tile["CHOICES"] + min(expert_count, len(out))
        kernels.multiply_groups[cdiv(out.shape[1], tile["ROWS"]), most_tiles](
            inputs=inputs,
            weights=rows.values,
            scales=rows.scales,
            bias=self._vector(linear.bias),
            groups=groups.choices,
            group_sizes=groups.sizes,
            out=out,
            token_count=token_count,
            PLANES=planes_if_any(self.weights.formats[matrix], matrix.columns),
            ROW_COUNT=matrix.rows_per_expert,
            WIDTH=inputs.shape[1],
            CHOICES_PER_INPUT=groups.choice_count // len(inputs),
            EXPERTS=expert_count,
            EXPERTS_BLOCK=next_power_of_2(expert_count),
            **tile,
        )
        return out


def _group_by_expert(chosen: Tensor, expert_count: int) -> _Groups:
    token_count, per_token = chosen.shape
    groups = _Groups(
        choices=chosen.new_empty(expert_count, token_count),
        sizes=chosen.new_empty(expert_count),
        choice_count=chosen.numel(),
    )
    routing.group_by_expert[(expert_count,)](
        chosen=chosen,
        groups=groups.choices,
        group_sizes=groups.sizes,
        token_count=token_count,
        PER_TOKEN=per_token,
        BLOCK=_GROUPING_BLOCK,
    )
    return groups


def _sum_choices(outputs: Tensor, shares: Tensor) -> Tensor:
    token_count, per_token = shares.shape
    width = outputs.shape[1]
    out = outputs.new_empty(token_count, width)
    kernels.sum_choices[token_count, cdiv(width, ROW_BLOCK)](
        outputs=outputs, shares=shares, out=out, WIDTH=width, PER_TOKEN=per_token, BLOCK=ROW_BLOCK
    )
    return out
