"""Times a reply."""

import time


class Clock:
    def __init__(self) -> None:
        self.tokens_taken_back = 0  # they took time, but are no part of the reply
        self._started = 0.0
        self._token_times: set[float] = set()  # the pieces of one chunk from a server count once
        self._reasoning_since: float | None = None
        self._earlier_reasoning = 0.0  # seconds

    def start(self) -> None:
        self._started = time.perf_counter()

    def count_token(self, arrived: float) -> None:
        self._token_times.add(arrived)

    def forget_tokens(self) -> None:
        self._token_times.clear()

    def note_part(self, is_reasoning: bool) -> None:
        """Is told of each text that is shown."""
        if not is_reasoning:
            self._earlier_reasoning = self.reasoning_seconds()
            self._reasoning_since = None
        elif self._reasoning_since is None:
            self._reasoning_since = time.perf_counter()

    def reasoning_seconds(self) -> float:
        if self._reasoning_since is None:
            return self._earlier_reasoning
        return self._earlier_reasoning + time.perf_counter() - self._reasoning_since

    def first_token_seconds(self) -> float | None:
        return min(self._token_times) - self._started if self._token_times else None

    def tokens_per_second(self) -> float | None:
        times = self._token_times
        steps = len(times) - self.tokens_taken_back - 1
        return steps / (max(times) - min(times)) if steps > 0 else None
