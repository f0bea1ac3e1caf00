"""The CPU's part of a model that is split with a GPU: its first layers, and the experts of later ones."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from backend.engines.cpu.cache import CpuCache
from backend.engines.cpu.runner import Runner, Segment
from backend.engines.cpu.weights import CpuWeights
from backend.engines.operations import Operation
from backend.engines.picture_steps import picture_step
from backend.engines.protocol import Mark
from backend.weights.formats.floats import FLOAT32


class PartialEngine(CpuCache):
    """`residual` and `layer_inputs` are the kernels' own memory, with a row for each token of a step."""

    def __init__(
        self,
        first_layers: Sequence[Operation],
        mixtures: Sequence[Sequence[Operation]],
        weights: CpuWeights,
        prompt_step: int,
    ) -> None:
        """`first_layers` may be empty. Each of the `mixtures` ends with `MixExperts`, and uses no cache."""
        self._runner = Runner([first_layers, *mixtures], weights, prompt_step)
        self._has_first_layers = bool(first_layers)
        workspace = self._runner.workspace
        self.residual = workspace.rows_at(workspace.buffers.residual)
        self.layer_inputs = workspace.rows_at(workspace.buffers.layer_inputs)
        self._results = workspace.rows_at(workspace.buffers.results)[:, : self.residual.shape[1]]
        program = self._runner.programs[0]
        super().__init__(program.cache_layout.groups, program.state_floats * FLOAT32.number_bytes)

        if mixtures:  # so that the kernels are read in now, whichever of the two parts there is
            self.mix_experts(0, token_count=1)
        self.read([0])
        self.rewind(Mark(0))

    def read(self, tokens: Sequence[int]) -> None:
        """Takes a step through the first layers, which fills `residual` and `layer_inputs`."""
        position = len(self.tokens)
        shift = self._rope_shift
        picture = picture_step(tokens)
        with self._adding(tokens) as cache:
            if self._has_first_layers:
                self._runner.run(0, [Segment(tokens, len(tokens), position, cache, shift, picture)])

    def mix_experts(self, mixture: int, token_count: int) -> NDArray[np.float32]:
        """For the first rows of `residual`. The next call overwrites the result."""
        self._runner.run(1 + mixture, [Segment([0] * token_count, scored=token_count)])
        return self._results[:token_count]
