"""One reply of a request, from `model.generate` to the inbox. Each is written on a thread of its own."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager

from backend.api.dialects.writer import Accepted, Ended, Usage
from backend.api.errors import CANNOT_SEE, TOO_LONG, ApiError, cannot_see, model_unloaded, unexpected
from backend.api.inbox import Inbox, Letter
from backend.api.options import ModelHost
from backend.chat.events import Finished, FinishReason, PromptProgress, Reasoning
from backend.errors import CaesuraError, NotEnoughMemoryError, PromptTooLongError
from backend.generation.generation import Generation
from backend.generation.local_generation import LocalGeneration
from backend.generation.request import Request
from backend.remote.failures import PicturesRefusedError
from backend.runtime.model import Model

_log = logging.getLogger(__name__)


class Job:
    def __init__(
        self, request: Request, model_name: str | None, choice: int, inbox: Inbox, host: ModelHost
    ) -> None:
        self.request = request
        self.model_name = model_name  # None for whichever is loaded
        self.choice = choice
        self._inbox = inbox
        self._host = host
        self._generation: Generation | None = None
        self._is_cancelled = False

    def check(self, model: Model) -> None:
        """Posts whether the model accepts the request, and writes nothing."""
        with self.posting_failures():
            self._accept(model)

    def run(self, model: Model) -> None:
        with self.posting_failures(), closing(self._accept(model)) as generation:
            self._generation = generation
            if not self._is_cancelled:
                self._write(generation, model)
        self._generation = None  # a client that reads slowly must not keep the model in memory

    def cancel(self) -> None:
        """Safe from any thread."""
        self._is_cancelled = True
        if generation := self._generation:
            generation.cancel()

    def fail(self, error: ApiError) -> None:
        """Safe from any thread."""
        self._inbox.post(Letter(self.choice, error))
        self.cancel()

    @contextmanager
    def posting_failures(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.fail(as_api_error(error))

    def _accept(self, model: Model) -> Generation:
        if unmet := model.unmet_settings(self.request.settings):
            raise ApiError(400, " ".join(unmet), code="unsupported_parameter")
        if not model.info.sees and any(turn.images for turn in self.request.turns):
            raise cannot_see(model.info.name, model.info.text_only_note)
        try:
            generation = model.generate(self.request)
        except CaesuraError as error:
            if self._host.model is not model:
                raise model_unloaded() from error
            raise ApiError(400, str(error), code=_code_of(error)) from error

        prompt_tokens = _prompt_tokens(generation, self.request, model)
        self._inbox.post(Letter(self.choice, Accepted(model.info.name, prompt_tokens, generation.settings)))
        return generation

    def _write(self, generation: Generation, model: Model) -> None:
        reasoning = []
        for event in generation:
            if isinstance(event, Reasoning):
                reasoning.append(event.text)
            if isinstance(event, Finished):
                self._check_ending(event, generation, model)
                usage = _usage(event, generation, model.count_tokens("".join(reasoning)) if reasoning else 0)
                self._inbox.post(Letter(self.choice, Ended(event, usage)))
            elif not isinstance(event, PromptProgress):
                self._inbox.post(Letter(self.choice, event))

    def _check_ending(self, ending: Finished, generation: Generation, model: Model) -> None:
        """If the server itself cancelled the reply, its client has an error already and reads no further."""
        was_interrupted = ending.error and self._host.model is not model
        if was_interrupted or ending.reason is FinishReason.CANCELLED:
            raise model_unloaded()
        if ending.error:
            code = _code_of(generation.failure)
            # Another server tells of these only once it has the request.
            status = 400 if code in (TOO_LONG, CANNOT_SEE) else 500
            raise ApiError(status, ending.error, code=code)


class CountingJob(Job):
    """It waits in the queue only for its model to be loaded."""

    def check(self, model: Model) -> None:
        super().check(model)
        self._inbox.post(Letter(self.choice, Ended(Finished(reason=FinishReason.LENGTH), Usage())))

    def run(self, model: Model) -> None:
        self.check(model)


def as_api_error(error: Exception) -> ApiError:
    """It is a new one, as a traceback would keep the model in memory."""
    if isinstance(error, ApiError):
        return ApiError(error.status, str(error), param=error.param, code=error.code, headers=error.headers)
    if isinstance(error, CaesuraError):
        return ApiError(500, str(error), code=_code_of(error))
    _log.error("A request failed", exc_info=error)
    return ApiError(500, unexpected(error))


def _code_of(error: CaesuraError | None) -> str | None:
    if isinstance(error, PromptTooLongError):
        return TOO_LONG
    if isinstance(error, PicturesRefusedError):
        return CANNOT_SEE
    return "not_enough_memory" if isinstance(error, NotEnoughMemoryError) else None


def _prompt_tokens(generation: Generation, request: Request, model: Model) -> int:
    """For a model on another server, an estimate."""
    if isinstance(generation, LocalGeneration):
        return len(generation.prompt.tokens) + len(generation.prompt.reply_start)
    texts = [request.settings.system_prompt]
    texts += [tool.description + tool.parameters.text for tool in request.tools]
    for turn in request.turns:
        texts += turn.texts
    in_pictures = sum(model.count_picture_tokens(image) for turn in request.turns for image in turn.images)
    return model.count_tokens("\n".join(texts)) + in_pictures


def _usage(ending: Finished, generation: Generation, reasoning_tokens: int) -> Usage:
    """To Caesura the given start of a reply is part of the reply. To a client it is part of the prompt."""
    given = len(generation.prompt.reply_start) if isinstance(generation, LocalGeneration) else 0
    written = ending.reply_tokens - given
    return Usage(ending.prompt_tokens + given, ending.cached_tokens, written, min(reasoning_tokens, written))
