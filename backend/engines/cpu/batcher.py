"""Joins the steps that several threads ask for, so that the weights are read once for all of them.

Each reply runs on a thread of its own, and knows nothing of the others. After a step, its threads need a
moment to draw their tokens, so the next step waits briefly for them. One that is late misses that step only.

A step with a part of a prompt takes many times as long as one without. So a lane with more to read then
gives way: to the other lanes for as long as that step took, and to the user's own for as long as it has work.
"""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from time import perf_counter

from backend.engines.cpu.runner import Segment
from backend.engines.cpu.workspace import MOST_JOINING_TOKENS
from backend.engines.protocol import Logits

USERS_LANE = 0
ROOM_FOR_JOINERS = 32  # the tokens that a step can have beyond a whole step of a prompt

# A step waits for the lanes of the last one for this share of that one's time, within these seconds.
_PATIENCE = 0.25
_LEAST_PATIENCE = 0.005
_MOST_PATIENCE = 0.05

RunStep = Callable[[Sequence[Segment]], list[Logits]]


@dataclass(eq=False)
class _Order:
    lane: int
    segment: Segment
    is_done: bool = False
    logits: "Logits | None" = None  # None if its step failed


class Batcher:
    def __init__(self, run_step: RunStep, most_tokens: int) -> None:
        self.sharers = 1  # of the latest step
        self._run_step = run_step
        self._most_tokens = most_tokens
        self._changed = threading.Condition()
        self._waiting: list[_Order] = []  # the oldest first
        self._in_step: list[_Order] = []
        self._expected: set[int] = set()  # the lanes of the last step that have not come back yet
        self._deadline = 0.0  # for those
        self._resting_until: dict[int, float] = {}  # for each lane whose last step read a prompt

    def read(self, lane: int, segment: Segment) -> Logits:
        """Returns when the segment has been through a step, on this thread or another."""
        if len(segment.tokens) > self._most_tokens:  # it would wait for good
            raise ValueError(f"a step has room for only {self._most_tokens} tokens")
        order = _Order(lane, segment)
        with self._changed:
            try:
                self._waiting.append(order)
                self._expect_no_longer(lane)
                while not order.is_done:
                    self._step_or_wait(order)
            finally:
                self._withdraw(order)
        if order.logits is None:
            raise RuntimeError("a step that it shared with another reply failed")
        return order.logits

    def leave(self, lane: int) -> None:
        """No step waits for this lane any more."""
        with self._changed:
            self._resting_until.pop(lane, None)
            self._expect_no_longer(lane)

    def _expect_no_longer(self, lane: int) -> None:
        self._expected.discard(lane)
        if not self._expected:
            self._changed.notify_all()

    def _step_or_wait(self, order: _Order) -> None:
        """The oldest lane's thread runs every step. OpenMP keeps a pool for each thread that calls it, and
        a pool spins for a while after its work, so changing threads would take cores from the step.
        """
        patience = self._deadline - perf_counter()
        if self._in_step or order.lane != min(waiting.lane for waiting in self._waiting):
            self._changed.wait()
        elif self._expected and patience > 0:
            self._changed.wait(patience)
        else:
            self._step()

    def _step(self) -> None:
        urgent = [order for order in self._waiting if not self._gives_way(order)]
        orders = _next_step(urgent or self._waiting, self._most_tokens)
        self._waiting = [order for order in self._waiting if order not in orders]
        self._in_step = orders
        self._expected = {order.lane for order in orders}
        self.sharers = len(orders)

        started = perf_counter()
        self._changed.release()  # so that others can order meanwhile
        try:
            logits_of_each = self._run_step([order.segment for order in orders])
            for order, logits in zip(orders, logits_of_each, strict=True):
                order.logits = logits
        finally:
            self._changed.acquire()
            ended = perf_counter()
            self._deadline = ended + min(max(_PATIENCE * (ended - started), _LEAST_PATIENCE), _MOST_PATIENCE)
            self._in_step = []
            for order in orders:
                order.is_done = True
                self._resting_until.pop(order.lane, None)
            if not _can_join(orders[0].segment) and orders[0].lane != USERS_LANE:
                self._resting_until[orders[0].lane] = ended + (ended - started)
            self._changed.notify_all()

    def _gives_way(self, order: _Order) -> bool:
        if _can_join(order.segment) or order.lane not in self._resting_until:
            return False
        is_user_waiting = any(waiting.lane == USERS_LANE for waiting in self._waiting)
        return is_user_waiting or perf_counter() < self._resting_until[order.lane]

    def _withdraw(self, order: _Order) -> None:
        """After Ctrl+C, a caller must not go on and free a cache to which the kernels still write."""
        if order in self._waiting:
            self._waiting.remove(order)
            self._changed.notify_all()
        while order in self._in_step:
            self._changed.wait()


def _next_step(waiting: list[_Order], most_tokens: int) -> list[_Order]:
    """The oldest orders that fit. At most one reads a prompt, and that comes first, as the runner needs."""
    step: list[_Order] = []
    room = most_tokens
    for order in waiting:
        tokens = len(order.segment.tokens)
        has_prompt = bool(step) and not _can_join(step[0].segment)
        if tokens > room or (has_prompt and not _can_join(order.segment)):
            continue
        step.insert(len(step) if _can_join(order.segment) else 0, order)
        room -= tokens
    return step


def _can_join(segment: Segment) -> bool:
    return segment.scored == len(segment.tokens) <= MOST_JOINING_TOKENS
