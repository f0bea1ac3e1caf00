"""The CUDA engine with a part of its work on the CPU. It keeps the caches of the two devices in step."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import cast

import torch
from torch import Tensor

from backend.engines.cpu.partial import PartialEngine
from backend.engines.cpu.weights import CpuWeights
from backend.engines.gpu.engine import CudaEngine
from backend.engines.gpu.graphs import Step
from backend.engines.protocol import Mark, SavedCache
from backend.engines.split import turns
from backend.engines.split.shares import Split
from backend.engines.twin.forward import Flow, ForwardPass


class SplitEngine(CudaEngine):
    """Each of the card's turns is a graph of its own. Only rows of the hidden size pass between devices."""

    name = "split"

    @torch.inference_mode()
    def __init__(
        self,
        split: Split,
        forward_pass: ForwardPass,
        cpu_weights: CpuWeights,
        capacity: int,
        prompt_step: int,
        longest_tile: int = 0,
    ) -> None:
        """`forward_pass` is that of the card's share."""
        super().__init__(forward_pass, capacity, prompt_step, longest_tile)
        self._cpu_layers = split.cpu_layers
        self._card_turns = turns.on_card(split, forward_pass.lowered)
        self._cpu = PartialEngine(
            turns.first_layers_on_cpu(split), turns.experts_on_cpu(split), cpu_weights, self._longest_step
        )
        self.can_crop = self.can_crop and self._cpu.can_crop
        self.slack = min(self.slack, self._cpu.slack)
        self.bytes_per_token += self._cpu.bytes_per_token

        # A graph holds addresses, so all that crosses passes through these. The card only reads what comes
        # from the CPU, so a capture, which runs the card's turns for nothing, leaves it as it was.
        on_card = partial(torch.zeros, self._longest_step, dtype=torch.float32, device=self._device)
        self._to_cpu = on_card(split.architecture.hidden_size)
        self._from_cpu = on_card(split.architecture.hidden_size)
        self._layer_inputs: Tensor | None = None
        if split.cpu_layers and (embeddings := split.architecture.per_layer_embeddings):
            self._layer_inputs = on_card(len(forward_pass.architecture.layers), embeddings.size)

    def mark(self, length: int | None = None, passing: bool = False) -> Mark:
        self._cpu.mark(length, passing)
        return super().mark(length, passing)

    def unmark(self, mark: Mark) -> None:
        self._cpu.unmark(mark)
        super().unmark(mark)

    def nearest_mark(self, length: int) -> Mark:
        """The last that both devices have. Each forgets marks on its own."""
        while True:
            on_card = super().nearest_mark(length)
            on_cpu = self._cpu.nearest_mark(on_card.length)
            if on_cpu == on_card:
                return on_card
            length = on_cpu.length

    def rewind(self, mark: Mark) -> None:
        super().rewind(mark)
        self._cpu.rewind(Mark(len(self.tokens)))

    def saved_cache_size(self) -> int:
        return super().saved_cache_size() + self._cpu.saved_cache_size()

    def save_cache(self) -> SavedCache:
        contents = (super().save_cache(), self._cpu.save_cache())
        return SavedCache(tuple(self.tokens), self.saved_cache_size(), contents)

    def restore_cache(self, saved: SavedCache) -> None:
        of_card, of_cpu = cast(tuple[SavedCache, SavedCache], saved.contents)
        super().restore_cache(of_card)  # first, as only this one can run out of memory
        self._cpu.restore_cache(of_cpu)

    def _advance(self, tokens: Sequence[int], replay: bool) -> None:
        self._cpu.read(tokens)
        count = len(tokens)
        if self._cpu_layers:
            self._from_cpu[:count] = torch.from_numpy(self._cpu.residual[:count])
        if self._layer_inputs is not None:
            of_all_layers = torch.from_numpy(self._cpu.layer_inputs[:count])
            by_layer = of_all_layers.view(count, -1, self._layer_inputs.shape[2])
            self._layer_inputs[:count] = by_layer[:, self._cpu_layers :]
        super()._advance(tokens, replay)

    def _turns(self, flow: Flow) -> list[Step]:
        return [partial(self._take_turn, turn, flow) for turn in range(len(self._card_turns))]

    def _take_turn(self, turn: int, flow: Flow) -> None:
        count = len(flow.tokens)
        if turn == 0:
            self._begin(flow)
        else:
            flow.result = self._from_cpu[:count].to(self.forward_pass.operations.dtype)

        self.forward_pass.carry_out(self._card_turns[turn], flow)

        if turn == len(self._card_turns) - 1:
            self._logits.copy_(flow.result[0])
        else:
            self._to_cpu[:count] = flow.residual

    def _begin(self, flow: Flow) -> None:
        count = len(flow.tokens)
        self.forward_pass.begin(flow)
        if flow.picture:  # the card counts its layers from the first that it has
            flow.picture = replace(flow.picture, embeddings=flow.picture.embeddings[:, self._cpu_layers :])
        if self._cpu_layers:
            flow.residual = self._from_cpu[:count].clone()
        if self._layer_inputs is not None:
            flow.layer_inputs = self._layer_inputs[:count]

    def _run_turns(self, card_turns: Sequence[Step], token_count: int) -> None:
        *before_experts, last = card_turns
        residual = torch.from_numpy(self._cpu.residual[:token_count])
        for mixture, turn in enumerate(before_experts):
            turn()
            residual.copy_(self._to_cpu[:token_count])  # this waits for the card
            self._from_cpu[:token_count] = torch.from_numpy(self._cpu.mix_experts(mixture, token_count))
        last()
