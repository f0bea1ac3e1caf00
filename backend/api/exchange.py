"""One request for replies, from its place in the queue to the last byte of its answer."""

import asyncio
from collections.abc import AsyncIterator

import msgspec
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from backend.api.dialects.order import Order
from backend.api.dialects.writer import Accepted, Ended
from backend.api.errors import ApiError, hung_up
from backend.api.inbox import Inbox, Letter
from backend.api.job import CountingJob, Job
from backend.api.options import ModelHost
from backend.api.queue import JobQueue
from backend.api.tally import Tally
from backend.chat.events import Retracted

KEEP_ALIVE_SECONDS = 5.0
_STREAM_HEADERS = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}


class Exchange:
    """An ASGI response. Until it has sent anything, it fails by raising `ApiError`."""

    def __init__(
        self, order: Order, model_name: str | None, host: ModelHost, queue: JobQueue, tally: Tally
    ) -> None:
        self._order = order
        self._writer = order.writer
        self._queue = queue
        self._tally = tally
        self._inbox = Inbox()
        job_class = CountingJob if order.only_counts else Job
        self._jobs = [
            job_class(request, model_name, choice, self._inbox, host)
            for choice, request in enumerate(order.requests)
        ]
        self._unfinished = len(self._jobs)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        watching = asyncio.create_task(self._watch_for_hang_up(receive))
        try:
            await self._join_queue()
            if self._order.is_streamed:
                await self._send_stream(send)
            else:
                await json_response(await self._whole_answer())(scope, receive, send)
        finally:
            watching.cancel()
            self._queue.withdraw(self._jobs)

    async def _watch_for_hang_up(self, receive: Receive) -> None:
        await receive()  # the body has been read, so nothing else can come
        self._inbox.post(Letter(0, hung_up()))
        self._queue.withdraw(self._jobs)

    async def _join_queue(self) -> None:
        """A request that must wait is checked now, so that it does not wait only to be refused."""
        first = self._jobs[0]
        if self._order.only_counts and (model := self._queue.loaded_model_for(first)):
            await asyncio.to_thread(first.check, model)
            return

        self._queue.add(self._jobs)
        for job in self._jobs[:: self._order.choices_per_prompt]:
            if self._queue.is_waiting(job) and (model := self._queue.loaded_model_for(job)):
                await asyncio.to_thread(job.check, model)

    async def _whole_answer(self) -> object:
        letters: list[Letter] = []
        while self._unfinished:
            for letter in await self._inbox.until_an_end():
                self._note(letter)
                if isinstance(letter.content, Retracted):
                    letters = [earlier for earlier in letters if not _is_void(earlier, letter.choice)]
                else:
                    letters.append(letter)
        for letter in letters:
            self._frames_for(letter)
        return self._writer.whole()

    async def _send_stream(self, send: Send) -> None:
        """The status is held back until there is something to send, so that an early error gets its own."""
        first = b""
        while not first:
            first = await self._next_frames()
        frames = self._stream(self._writer.opening + first)
        await StreamingResponse(frames, 200, _STREAM_HEADERS, "text/event-stream").stream_response(send)

    async def _stream(self, first: bytes) -> AsyncIterator[bytes]:
        yield first
        while self._unfinished:
            await self._inbox.let_letters_gather()
            if frames := await self._next_frames(has_begun=True):
                yield frames

    async def _next_frames(self, has_begun: bool = False) -> bytes:
        letters = await self._inbox.until_any(KEEP_ALIVE_SECONDS)
        if not letters:
            return self._writer.keep_alive() if self._writer.accepted else b""

        frames = []
        try:
            for letter in letters:
                self._note(letter)
                frames.append(self._frames_for(letter))
                if not self._unfinished:
                    frames.append(self._writer.closing())
                    break
        except ApiError as error:
            if not has_begun and not any(frames):
                raise
            self._tally.status = error.status
            self._unfinished = 0
            self._queue.withdraw(self._jobs)
            frames.append(self._writer.failure(error))
        return b"".join(frames)

    def _note(self, letter: Letter) -> None:
        match letter.content:
            case ApiError() as error:
                raise error
            case Accepted() as accepted:
                self._tally.model = accepted.model
            case Ended() as ended:
                self._unfinished -= 1
                shares_prompt = letter.choice % self._order.choices_per_prompt != 0
                self._writer.usage += ended.usage.without_prompt() if shares_prompt else ended.usage
                self._tally.usage = self._writer.usage

    def _frames_for(self, letter: Letter) -> bytes:
        match letter.content:
            case Accepted() as accepted:
                self._writer.accept(accepted)
                return b""
            case Retracted():
                raise _cannot_take_back()
            case ApiError() as error:
                raise error
            case event:
                return self._writer.write(letter.choice, event)


def json_response(body: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(body), status, headers, "application/json")


def _is_void(letter: Letter, retracted_choice: int) -> bool:
    return letter.choice == retracted_choice and not isinstance(letter.content, Accepted)


def _cannot_take_back() -> ApiError:
    return ApiError(502, "The model's own server sent its reasoning as the answer; send the request again.")
