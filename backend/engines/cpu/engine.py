"""A whole model on the CPU, with one kernel call for each step."""

from collections.abc import Sequence

import numpy as np

from backend.architectures.architecture import Architecture
from backend.engines.cpu.cache import CpuCache
from backend.engines.cpu.kernels.ranking import best_tokens
from backend.engines.cpu.runner import Runner
from backend.engines.cpu.weights import CpuWeights
from backend.engines.lowering import lower
from backend.engines.protocol import Logits
from backend.engines.token_range import check_tokens
from backend.weights.formats.floats import FLOAT32
from backend.weights.memory import stored_rows


class CpuEngine(CpuCache):
    """An `Engine` that is also a `DraftChecker`, a `Ranker`, a `CacheSaver` and a `MidStepMarker`."""

    name = "cpu"

    def __init__(
        self, architecture: Architecture, weights: CpuWeights, prompt_step: int, threads: int | None = None
    ) -> None:
        self.prompt_step = prompt_step
        self._vocabulary_size = architecture.vocabulary_size
        self._padded_vocabulary_size = stored_rows(architecture.head, in_panels=True)
        self._runner = Runner([lower(architecture)], weights, prompt_step, threads)
        program = self._runner.programs[0]
        self._program = program
        super().__init__(program.cache_layout.groups, program.state_floats * FLOAT32.number_bytes)

    def extend(self, tokens: Sequence[int]) -> Logits:
        for first in range(0, len(tokens), self.prompt_step):
            logits = self._run_step(tokens[first : first + self.prompt_step], scored=1)
        return logits[0]  # type: ignore[no-any-return]

    def extend_scoring_each(self, tokens: Sequence[int]) -> Logits:
        step = tokens[: self.prompt_step]
        rest = tokens[self.prompt_step :]
        logits = self._run_step(step, scored=len(step))
        return np.concatenate([logits, self.extend_scoring_each(rest)]) if rest else logits

    @staticmethod
    def best_tokens(logits: Logits, count: int) -> list[int]:
        return best_tokens(logits, count).tolist()  # type: ignore[no-any-return]

    def _run_step(self, tokens: Sequence[int], scored: int) -> Logits:
        """Reads up to `prompt_step` tokens, and gives a row of logits for each of the last `scored`."""
        check_tokens(tokens, self._vocabulary_size)
        position = len(self.tokens)
        logits = np.empty((scored, self._padded_vocabulary_size), np.float32)
        with self._adding(tokens) as cache:
            self._runner.run(0, tokens, position, cache, logits)
        return self._scale_and_cap(logits[:, : self._vocabulary_size])

    def _scale_and_cap(self, logits: Logits) -> Logits:
        scale = self._program.logits.scale
        cap = self._program.logits.cap
        if scale != 1:
            logits *= scale
        return np.tanh(logits / cap) * cap if cap else logits
