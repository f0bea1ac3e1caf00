"""What Chat Completions and Completions share: an answer that is a list of choices."""

from abc import abstractmethod

from backend.api.dialects.fields import Fields
from backend.api.dialects.writer import Json, ReplyWriter, frame, new_id
from backend.api.errors import ApiError
from backend.chat.events import Finished, FinishReason

# They concern an account, a store or a cache that is not here, or only hint at how to be faster.
HARMLESS = {
    "cache_prompt",
    "cache_salt",
    "client_metadata",
    "include_reasoning",
    "keep_alive",
    "metadata",
    "prediction",
    "prompt_cache_key",
    "prompt_cache_options",
    "prompt_cache_retention",
    "return_progress",
    "safety_identifier",
    "service_tier",
    "skip_special_tokens",
    "store",
    "timings_per_token",
    "usage",
    "user",
    "verbosity",
}
_FINISH_REASONS = {
    FinishReason.TOOL_CALLS: "tool_calls",
    FinishReason.LENGTH: "length",
    FinishReason.CONTEXT_FULL: "length",
    FinishReason.NO_WAY_ROUND: "content_filter",
}


class ChoicesWriter(ReplyWriter):
    id_prefix: str
    whole_object: str
    chunk_object: str

    def __init__(self, body: Fields) -> None:
        super().__init__()
        self._id = new_id(self.id_prefix)
        self._streams_usage = body.inner("stream_options").get("include_usage", bool, False)

    def closing(self) -> bytes:
        usage = self._envelope(self.chunk_object, []) | {"usage": self._usage()}
        return (frame(usage) if self._streams_usage else b"") + b"data: [DONE]\n\n"

    def failure(self, error: ApiError) -> bytes:
        return frame(error.for_openai())

    def whole(self) -> Json:
        return self._envelope(self.whole_object, self._whole_choices()) | {"usage": self._usage()}

    @abstractmethod
    def _whole_choices(self) -> list[Json]: ...

    def _chunk(self, index: int, **fields: object) -> bytes:
        choice = {"index": index, "logprobs": None, "finish_reason": None, **fields}
        return frame(self._envelope(self.chunk_object, [choice]))

    def _envelope(self, kind: str, choices: list[Json]) -> Json:
        return {
            "id": self._id,
            "object": kind,
            "created": self.created,
            "model": self.model,
            "choices": choices,
        }

    def _usage(self) -> Json:
        usage = self.usage
        return {
            "prompt_tokens": usage.prompt,
            "completion_tokens": usage.reply,
            "total_tokens": usage.prompt + usage.reply,
            "prompt_tokens_details": {"cached_tokens": usage.cached},
            "completion_tokens_details": {"reasoning_tokens": usage.reasoning},
        }


def finish_fields(ending: Finished) -> Json:
    """`stop_reason` is vLLM's field for the keyword that hit."""
    return {
        "finish_reason": _FINISH_REASONS.get(ending.reason, "stop"),
        "stop_reason": ending.hit.keyword.text if ending.hit else None,
    }
