"""A model's weights and program on the CPU. All of its lanes share them."""

from collections.abc import Sequence

import numpy as np

from backend.architectures.architecture import Architecture
from backend.engines.cpu.runner import Runner, Segment
from backend.engines.cpu.weights import CpuWeights
from backend.engines.lowering import lower
from backend.engines.protocol import Logits
from backend.weights.memory import stored_rows


class Network:
    def __init__(
        self, architecture: Architecture, weights: CpuWeights, most_tokens: int, threads: int | None
    ) -> None:
        self.vocabulary_size = architecture.vocabulary_size
        self.runner = Runner([lower(architecture)], weights, most_tokens, threads)
        self.program = self.runner.programs[0]
        self._padded_vocabulary_size = stored_rows(architecture.head, in_panels=True)

    def run_step(self, segments: Sequence[Segment]) -> list[Logits]:
        """For each segment, a row of logits for each of its scored tokens."""
        rows = sum(segment.scored for segment in segments)
        padded = np.empty((rows, self._padded_vocabulary_size), np.float32)
        self.runner.run(0, segments, padded)
        logits = self._scale_and_cap(padded[:, : self.vocabulary_size])

        of_each = []
        for segment in segments:
            of_each.append(logits[: segment.scored])
            logits = logits[segment.scored :]
        return of_each

    def _scale_and_cap(self, logits: Logits) -> Logits:
        scale = self.program.logits.scale
        cap = self.program.logits.cap
        if scale != 1:
            logits *= scale
        return np.tanh(logits / cap) * cap if cap else logits
