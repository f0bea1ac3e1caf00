"""Owns the cache and the graphs. A prompt runs kernel by kernel, and a single token as one replay."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from functools import partial
from typing import cast

import torch

from backend.engines.gpu import graphs
from backend.engines.gpu.cache import CacheCopy, DeviceCache
from backend.engines.gpu.sampling import sample, upload
from backend.engines.marks import Marks
from backend.engines.picture_steps import picture_step, table_rows
from backend.engines.picture_tokens import rope_shift, steps_of, tile_among
from backend.engines.protocol import Draw, Logits, Mark, Penalty, SavedCache
from backend.engines.token_range import check_tokens
from backend.engines.twin.forward import Flow, ForwardPass
from backend.errors import is_out_of_memory, out_of_memory_in_reply

_CACHE_GROWTH = 4096  # the spare positions that a cache gets when it has to grow
_SHORTEST_SPAN = 256


class CudaEngine:
    """An `Engine` that is also a `DeviceSampler` and a `CacheSaver`."""

    name = "cuda"
    keeps_marks = True

    @torch.inference_mode()
    def __init__(
        self, forward_pass: ForwardPass, capacity: int, prompt_step: int, longest_tile: int = 0
    ) -> None:
        """The cache starts with room for `capacity` tokens.

        `longest_tile` is the most tokens of a picture that have to be read in one step.
        """
        self.forward_pass = forward_pass
        self.prompt_step = prompt_step
        self.tokens: list[int] = []
        self._rope_shift = 0  # of those tokens
        self._longest_step = max(prompt_step, longest_tile)
        self._capacity = capacity
        self._device = forward_pass.device
        self._vocabulary_size = forward_pass.architecture.vocabulary_size
        self._cache = DeviceCache(forward_pass, capacity, self._longest_step)
        self._replays: dict[int | None, list[graphs.Step]] = {}  # by span
        self.can_crop = not self._cache.overwrites
        self.slack = 0 if self._cache.is_recurrent else prompt_step
        self.bytes_per_token: float = self._cache.bytes_per_token

        # A mark is copied only when a step is about to overwrite what it needs. Until then it waits here,
        # with whether it is a passing one. In a chat that never fills a ring, nothing is copied.
        self._waiting_marks: dict[int, bool] = {}
        self._marks: Marks[CacheCopy] = Marks()

        # A graph holds addresses, so the inputs and the result of a step always pass through these two.
        # The token, its position, and that for RoPE each have a row of 16 bytes, the alignment for which
        # kernels are compiled.
        self._token_and_position = torch.zeros(3, 2, dtype=torch.int64, device=self._device)
        self._logits = torch.zeros(self._vocabulary_size, dtype=torch.float32, device=self._device)

    def extend(self, tokens: Sequence[int], replay: bool = True) -> Logits:
        self.feed(tokens, replay)
        return self._logits.to("cpu", copy=True).numpy()

    def feed(self, tokens: Sequence[int], replay: bool = True) -> None:
        """Without `replay`, even a single token runs kernel by kernel."""
        check_tokens(tokens, self._vocabulary_size)
        with self._on_device():
            self._make_room(len(self.tokens) + len(tokens))
            for step in steps_of(tokens, self.prompt_step):
                self._run_step(step, replay)

    def sample(self, penalties: Sequence[Penalty], draw: Draw) -> int:
        with self._on_device():
            return sample(self._logits, penalties, draw)

    def mark(self, length: int | None = None, passing: bool = False) -> Mark:
        length = len(self.tokens) if length is None else length
        if length in self._marks or (self._cache.overwrites and self._cache.can_crop_to(length)):
            self._waiting_marks[length] = passing and self._waiting_marks.get(length, True)
        return Mark(length)

    def unmark(self, mark: Mark) -> None:
        self._marks.discard(mark.length)
        self._waiting_marks.pop(mark.length, None)

    def nearest_mark(self, length: int) -> Mark:
        length = min(length, len(self.tokens))
        return Mark(length if self._cache.can_crop_to(length) else self._marks.nearest(length))

    @torch.inference_mode()
    def rewind(self, mark: Mark) -> None:
        length = self.nearest_mark(mark.length).length
        if self._cache.can_crop_to(length):
            self._cache.crop(length)
        else:
            self._cache.restore(self._marks[length])
        self._rope_shift -= rope_shift(self.tokens[length:])
        del self.tokens[length:]
        self._marks.drop_after(length)
        self._waiting_marks = {at: passing for at, passing in self._waiting_marks.items() if at <= length}

    def saved_cache_size(self) -> int:
        return self._cache.whole_copy_size() + self._marks.size + self._waiting_marks_size()

    @torch.inference_mode()
    def save_cache(self) -> SavedCache:
        self._copy_waiting_marks(before=len(self.tokens) + 1)
        contents = (self._cache.copy_whole(), self._marks.copy(CacheCopy.on_host))
        return SavedCache(tuple(self.tokens), self.saved_cache_size(), contents)

    def restore_cache(self, saved: SavedCache) -> None:
        whole, marks = cast(tuple[CacheCopy, Marks[CacheCopy]], saved.contents)
        self.rewind(Mark(0))
        with self._on_device():
            self._make_room(whole.length)
            self._cache.restore(whole)
        self._marks = marks
        self.tokens += saved.tokens
        self._rope_shift = rope_shift(self.tokens)

    def _waiting_marks_size(self) -> int:
        uncopied = [length for length in self._waiting_marks if length and length not in self._marks]
        return sum(self._cache.mark_copy_size(length) for length in uncopied)

    def _copy_waiting_marks(self, before: int) -> None:
        for length in sorted(self._waiting_marks):
            if length < before:
                passing = self._waiting_marks.pop(length)
                self._marks.add(length, partial(self._cache.copy_for_mark, length, passing), passing)

    def _run_step(self, tokens: Sequence[int], replay: bool) -> None:
        if len(tokens) > self._longest_step:
            raise ValueError(f"a step has room for only {self._longest_step} tokens")
        self._copy_waiting_marks(before=self._cache.shortest_crop_after(len(tokens)))
        self._cache.begin_step(len(tokens))
        try:
            self._advance(tokens, replay)
        except BaseException:  # some layers have taken the step, and others have not
            self.rewind(Mark(len(self.tokens)))
            raise
        self.tokens += tokens
        self._rope_shift += rope_shift(tokens)

    def _advance(self, tokens: Sequence[int], replay: bool) -> None:
        if replay and len(tokens) == 1 and not tile_among(tokens):
            self._replay(tokens[0])
        else:
            self._read(tokens)

    def _read(self, tokens: Sequence[int]) -> None:
        end = len(self.tokens) + len(tokens)
        positions = torch.arange(len(self.tokens), end, device=self._device)
        flow = Flow(
            upload(table_rows(tokens), torch.int64, self._device),
            positions,
            self._cache.tensors.first_slots(end),
            rope_positions=positions + self._rope_shift,
            picture=picture_step(tokens),
        )
        self._run_turns(self._turns(flow), len(tokens))
        # Without this wait, all steps of a prompt would be queued at once, and a cancel could stop none.
        torch.get_device_module(self._device).synchronize()

    def _replay(self, token: int) -> None:
        position = len(self.tokens)
        inputs = torch.tensor([[token, 0], [position, 0], [position + self._rope_shift, 0]])
        self._token_and_position.copy_(inputs, non_blocking=True)
        span = self._span_for(position + 1)
        if span not in self._replays:
            self._replays[span] = self._capture(span)
        self._run_turns(self._replays[span], token_count=1)

    def _span_for(self, length: int) -> int | None:
        """How many positions of the cache a graph is given at this length. None stands for all.

        Triton's attention reads only the length in use, so one graph serves. torch's works through all that
        it is given, so it gets the next power of two, and a graph for each.
        """
        if not self.forward_pass.operations.reads_whole_cache:
            return None
        next_power_of_two = 1 << (length - 1).bit_length()
        return max(_SHORTEST_SPAN, next_power_of_two)

    def _capture(self, span: int | None) -> list[graphs.Step]:
        tokens, positions, rope_positions = self._token_and_position[:, :1]
        flow = Flow(tokens, positions, self._cache.tensors.first_slots(span), rope_positions=rope_positions)
        # A capture runs the step. Writing a token's keys twice does no harm, but advancing a state does.
        recurrent = self._cache.tensors.recurrent
        before_capture = recurrent.clone()
        replays = graphs.capture(self._turns(flow))
        recurrent.copy_(before_capture)
        return replays

    def _turns(self, flow: Flow) -> list[graphs.Step]:
        """The card's work in a step. It is one piece, unless a part of the model runs on the CPU."""

        def whole_pass() -> None:
            # A copy, so that the step's activations are let go when it ends.
            self._logits.copy_(self.forward_pass.run_flow(copy(flow))[0])

        return [whole_pass]

    def _run_turns(self, card_turns: Sequence[graphs.Step], token_count: int) -> None:
        for turn in card_turns:
            turn()

    def _make_room(self, length: int) -> None:
        """For a chat whose context is longer than the default, or after the cache was dropped."""
        if length <= self._cache.capacity:
            return
        self._replays.clear()  # they hold the old addresses
        self._cache.resize(self._capacity if length <= self._capacity else length + _CACHE_GROWTH)

    @torch.inference_mode()
    def _drop_grown_cache(self) -> None:
        """A cache that grew until memory ran out would keep the GPU full, and fail every later reply too."""
        if self._cache.capacity != self._capacity:
            self._replays.clear()
            self.rewind(Mark(0))
            self._cache.resize(0)

    @contextmanager
    def _on_device(self) -> Iterator[None]:
        """Makes the engine's GPU the current one, and turns a lack of memory into an error for the user."""
        try:
            with torch.inference_mode(), torch.cuda.device_of(self._logits):
                yield
        except Exception as error:
            if not is_out_of_memory(error):
                raise
            self._drop_grown_cache()
            raise out_of_memory_in_reply() from error
