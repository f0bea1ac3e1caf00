"""A whole model on the CPU, with one kernel call for each step."""

from collections.abc import Sequence
from copy import copy
from itertools import count

import numpy as np

from backend.architectures.architecture import Architecture
from backend.engines.cpu.batcher import ROOM_FOR_JOINERS, USERS_LANE, Batcher
from backend.engines.cpu.cache import CpuCache
from backend.engines.cpu.kernels.ranking import best_tokens
from backend.engines.cpu.network import Network
from backend.engines.cpu.runner import Segment
from backend.engines.cpu.weights import CpuWeights
from backend.engines.picture_steps import picture_step
from backend.engines.picture_tokens import step_end, steps_of
from backend.engines.protocol import Logits
from backend.engines.token_range import check_tokens
from backend.weights.formats.floats import FLOAT32


class CpuEngine(CpuCache):
    """An `Engine` that is also a `DraftChecker`, a `Ranker`, a `StepSharer` and a `MidStepMarker`."""

    name = "cpu"

    def __init__(
        self,
        architecture: Architecture,
        weights: CpuWeights,
        prompt_step: int,
        threads: int | None = None,
        longest_tile: int = 0,
    ) -> None:
        """`longest_tile` is the most tokens of a picture that have to be read in one step."""
        most_tokens = max(prompt_step, longest_tile) + ROOM_FOR_JOINERS
        self.prompt_step = prompt_step
        self._network = Network(architecture, weights, most_tokens, threads)
        self._batcher = Batcher(self._network.run_step, most_tokens)
        self._lane_numbers = count(USERS_LANE)
        self._start_lane()

    @property
    def sharers(self) -> int:
        return self._batcher.sharers

    def new_lane(self) -> "CpuEngine":
        lane = copy(self)
        lane._start_lane()
        return lane

    def leave(self) -> None:
        self._batcher.leave(self._lane)

    def extend(self, tokens: Sequence[int]) -> Logits:
        for step in steps_of(tokens, self.prompt_step):
            logits = self._run_step(step, scored=1)
        return logits[0]  # type: ignore[no-any-return]

    def extend_scoring_each(self, tokens: Sequence[int]) -> Logits:
        step = tokens[: step_end(tokens, 0, self.prompt_step)]
        rest = tokens[len(step) :]
        logits = self._run_step(step, scored=len(step))
        return np.concatenate([logits, self.extend_scoring_each(rest)]) if rest else logits

    @staticmethod
    def best_tokens(logits: Logits, count: int) -> list[int]:
        return best_tokens(logits, count).tolist()  # type: ignore[no-any-return]

    def _start_lane(self) -> None:
        """Sets all that an engine does not share with its other lanes."""
        program = self._network.program
        self._lane = next(self._lane_numbers)
        super().__init__(program.cache_layout.groups, program.state_floats * FLOAT32.number_bytes)

    def _run_step(self, tokens: Sequence[int], scored: int) -> Logits:
        """Reads the tokens of one step, and gives a row of logits for each of the last `scored`."""
        check_tokens(tokens, self._network.vocabulary_size)
        position = len(self.tokens)
        shift = self._rope_shift
        picture = picture_step(tokens)
        with self._adding(tokens) as cache:
            return self._batcher.read(self._lane, Segment(tokens, scored, position, cache, shift, picture))
