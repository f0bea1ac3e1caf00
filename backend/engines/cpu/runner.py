"""Owns the working memory, and makes the one kernel call that carries out a list of operations."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from backend.engines.cpu.cache import Addresses
from backend.engines.cpu.kernels.forward import COUNTERS_PER_STAGE, forward
from backend.engines.cpu.kernels.records import STAGE, STEP, Step, Threads
from backend.engines.cpu.kernels.threads import parallel_lock, shortest_sleep, start_threads
from backend.engines.cpu.program import Program
from backend.engines.cpu.weights import CpuWeights
from backend.engines.cpu.workspace import Workspace, aligned_zeros
from backend.engines.operations import Operation
from backend.engines.picture_steps import PictureStep, table_rows
from backend.engines.picture_tokens import LookAhead

_NO_CACHE = Addresses(0, 0, 0)


class Segment(NamedTuple):
    """One sequence's tokens in a step."""

    tokens: Sequence[int]
    scored: int  # how many of them, from the end, go through the last layer and get logits
    position: int = 0
    cache: Addresses = _NO_CACHE
    rope_shift: int = 0  # what earlier pictures add to its position, for RoPE alone
    picture: PictureStep | None = None


class Runner:
    """Each list becomes a program. They share their working memory, so they run one at a time."""

    def __init__(
        self,
        lists: Sequence[Sequence[Operation]],
        weights: CpuWeights,
        most_tokens: int,
        threads: int | None = None,
    ) -> None:
        self.threads = Threads(threads or start_threads(), *shortest_sleep())
        self.programs = [Program(operations, weights, most_tokens, self.threads.size) for operations in lists]
        self._stages = [np.array(program.stages, STAGE) for program in self.programs]
        self._counters = aligned_zeros(max(map(len, self._stages)) * COUNTERS_PER_STAGE, np.int64)

        all_stages = [stage for program in self.programs for stage in program.stages]
        all_plans = [plan for program in self.programs for plan in program.plans]
        self.workspace = Workspace(all_stages, all_plans, most_tokens, self.threads.size)

    def run(
        self, program: int, segments: Sequence[Segment], logits: NDArray[np.float32] | None = None
    ) -> None:
        """`logits` gets a row for each scored token.

        The segments after the first are *joiners*. They are short, and all of their tokens are scored.
        """
        stages = self._stages[program]
        ropes = self.programs[program].rope_table

        # The records hold only addresses, so these names keep the arrays alive during the call.
        token_ids = np.array(
            [token for segment in segments for token in table_rows(segment.tokens)], np.int64
        )
        rope_tables = [
            ropes.rows(segment.position + segment.rope_shift, len(segment.tokens), segment.picture)
            for segment in segments
        ]
        picture_embeddings, picture_depths = _picture_addresses(segments)

        steps: list[Step] = []
        first_token = 0
        for segment, rope_table in zip(segments, rope_tables, strict=True):
            workspace = self.workspace
            buffers = workspace.buffers_of_joiner(len(steps) - 1, first_token) if steps else workspace.buffers
            look_ahead = segment.picture.tile.look_ahead if segment.picture else LookAhead.NOWHERE
            step = Step(
                tokens=len(segment.tokens),
                scored=segment.scored,
                position=segment.position,
                token_ids=token_ids.ctypes.data + first_token * token_ids.itemsize,
                page_tables=segment.cache.page_tables,
                state=segment.cache.state,
                state_copies=segment.cache.state_copies,
                rope_table=rope_table.ctypes.data,
                rope_table_pairs=ropes.pairs,
                logits=0 if logits is None else logits.ctypes.data,
                buffers=buffers,
                threads=self.threads,
                looks_ahead_in_window=look_ahead is not LookAhead.NOWHERE,
                looks_ahead_in_full=look_ahead is LookAhead.EVERYWHERE,
            )
            steps.append(step)
            first_token += step.tokens

        if len(steps) > 1:
            scored = sum(step.scored for step in steps)
            steps.insert(0, steps[0]._replace(tokens=len(token_ids), scored=scored, sequences=len(steps)))
        if picture_depths:  # only the stages that take all sequences at once read them
            address = picture_embeddings.ctypes.data
            steps[0] = steps[0]._replace(picture_embeddings=address, picture_depths=picture_depths)
        self._counters[: len(stages) * COUNTERS_PER_STAGE] = 0
        with parallel_lock:
            forward(np.array(steps, STEP), stages, self._counters, self.threads.size)


def _picture_addresses(segments: Sequence[Segment]) -> tuple[NDArray[np.int64], int]:
    """For each token, the address of its picture's embeddings or 0. And how many depths those have."""
    addresses = np.zeros(sum(len(segment.tokens) for segment in segments), np.int64)
    depths = 0
    first_token = 0
    for segment in segments:
        if picture := segment.picture:
            depths = picture.embeddings.shape[1]
            for place, embeddings in zip(picture.places, picture.embeddings, strict=True):
                addresses[first_token + place] = embeddings.ctypes.data
        first_token += len(segment.tokens)
    return addresses, depths
