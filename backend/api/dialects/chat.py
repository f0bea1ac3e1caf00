"""OpenAI's Chat Completions."""

import json
from dataclasses import dataclass, field, replace
from typing import Literal

from backend.api.dialects.choices import HARMLESS, ChoicesWriter, finish_fields
from backend.api.dialects.conversation import Conversation
from backend.api.dialects.fields import Fields
from backend.api.dialects.order import Likeliest, Order, choices_of, read_choice_count, read_logit_bias
from backend.api.dialects.scores import PendingScores, as_entries
from backend.api.dialects.settings import SettingsReader
from backend.api.dialects.tools import Toolbox, read_tool
from backend.api.dialects.writer import Accepted, Ended, Json
from backend.chat.events import Called, Event, Reasoning, Scored, Text
from backend.chat.parts import ToolCall
from backend.chat.settings import Settings

_Role = Literal["system", "developer", "user", "assistant", "tool"]


def read(body: Fields, preset: Settings) -> Order:
    model = body.need("model", str)
    body.refuse({"functions": "use “tools”", "function_call": "use “tool_choice”"})
    if body.has("web_search_options", dict):  # even an empty one
        raise body.unsupported("web_search_options", "offer a search tool of your own")
    if body.get("modalities", list[str], []) not in ([], ["text"]):
        raise body.unsupported("modalities", "ask only for text")

    reader = SettingsReader(body, preset)
    reader.read_limit("max_completion_tokens")
    reader.read_stop("stop")
    reader.read_format(body.inner("response_format"))

    request = _conversation(body).request(reader.settings, body, "messages")
    request = _toolbox(body).offered_as_openai_does(request)
    request = replace(request, logprobs=_likeliest(body), logit_bias=read_logit_bias(body))

    count = read_choice_count(body)
    writer = ChatWriter(body, count, has_scores=request.logprobs is not None)
    is_streamed = body.get("stream", bool, False)
    body.refuse_unread(HARMLESS)
    return Order(model, choices_of(request, count), writer, is_streamed, choices_per_prompt=count)


def _conversation(body: Fields) -> Conversation:
    conversation = Conversation()
    body.need("messages", list)
    for message in body.each("messages"):
        message.refuse({"audio": "send only text and pictures", "function_call": "use “tool_calls”"})
        role = message.need("role", _Role)
        if role == "tool":
            conversation.add_result(message, "tool_call_id", "content")
            continue
        if role == "assistant":
            conversation.add_reasoning(message.text("reasoning_content") or message.text("reasoning"))
            for call in message.each("tool_calls"):
                conversation.add_call(_call(call))
        conversation.add_message(role, message, "content")
    return conversation


def _call(call: Fields) -> ToolCall:
    function = call.inner("function")
    arguments = function.get("arguments", str | dict) or "{}"  # Ollama's clients send an object
    text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    return ToolCall(call.need("id", str), function.need("name", str), text)


def _toolbox(body: Fields) -> Toolbox:
    toolbox = Toolbox(body)
    for tool in body.each("tools"):
        if tool.text("type") not in ("", "function"):
            raise tool.unsupported_value("type", "offer a “function”")
        toolbox.add(read_tool(tool.inner("function"), "parameters"))
    return toolbox


def _likeliest(body: Fields) -> int | None:
    count: int = body.get("top_logprobs", Likeliest, 0)
    return count if body.get("logprobs", bool) or count else None


@dataclass
class _Choice:
    texts: list[str] = field(default_factory=list)
    thoughts: list[str] = field(default_factory=list)
    calls: list[Json] = field(default_factory=list)
    scores: list[Json] = field(default_factory=list)
    pending: PendingScores = field(default_factory=PendingScores)
    finish: Json = field(default_factory=dict)

    def message(self) -> Json:
        content = "".join(self.texts)
        message: Json = {"role": "assistant", "content": content, "refusal": None, "annotations": []}
        if self.thoughts:
            message["reasoning_content"] = "".join(self.thoughts)
        if self.calls:
            message |= {"content": content or None, "tool_calls": self.calls}
        return message


class ChatWriter(ChoicesWriter):
    id_prefix = "chatcmpl-"
    whole_object = "chat.completion"
    chunk_object = "chat.completion.chunk"

    def __init__(self, body: Fields, count: int, has_scores: bool) -> None:
        super().__init__(body)
        self._choices = [_Choice() for _ in range(count)]
        self._has_scores = has_scores

    def _open(self, accepted: Accepted) -> bytes:
        delta = {"role": "assistant", "content": ""}
        return b"".join(self._chunk(index, delta=delta) for index in range(len(self._choices)))

    def write(self, choice: int, event: Event | Ended) -> bytes:
        written = self._choices[choice]
        match event:
            case Text():
                written.texts.append(event.text)
                logprobs = self._logprobs(written, written.pending.take())
                return self._chunk(choice, delta={"content": event.text}, logprobs=logprobs)
            case Reasoning():
                written.thoughts.append(event.text)
                return self._chunk(choice, delta={"reasoning_content": event.text})
            case Scored():
                written.pending.add(event)
            case Called() if event.call.name:
                function = {"name": event.call.name, "arguments": event.call.arguments}
                call = {"id": event.call.id, "type": "function", "function": function}
                written.calls.append(call)
                return self._chunk(choice, delta={"tool_calls": [{"index": len(written.calls) - 1, **call}]})
            case Ended():
                written.finish = finish_fields(event.ending)
                logprobs = self._logprobs(written, written.pending.take_last(event.ending))
                return self._chunk(choice, delta={}, logprobs=logprobs, **written.finish)
        return b""

    def _logprobs(self, written: _Choice, scores: list[Scored]) -> Json | None:
        entries = as_entries(scores)
        written.scores += entries
        return {"content": entries, "refusal": None} if entries else None

    def _whole_choices(self) -> list[Json]:
        choices = []
        for index, written in enumerate(self._choices):
            logprobs = {"content": written.scores, "refusal": None} if self._has_scores else None
            choices.append(
                {"index": index, "message": written.message(), "logprobs": logprobs, **written.finish}
            )
        return choices
