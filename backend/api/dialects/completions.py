"""OpenAI's Completions: the prompt as it is, without a chat template."""

from dataclasses import dataclass, field, replace

from backend.api.dialects.choices import HARMLESS, ChoicesWriter, finish_fields
from backend.api.dialects.fields import Fields
from backend.api.dialects.order import (
    MAX_CHOICES,
    Likeliest,
    Order,
    choices_of,
    read_choice_count,
    read_logit_bias,
)
from backend.api.dialects.scores import PendingScores, logprob_of, text_of
from backend.api.dialects.settings import SettingsReader
from backend.api.dialects.writer import Accepted, Ended, Json
from backend.chat.events import Event, Scored, Text
from backend.chat.settings import Settings
from backend.generation.request import Request, Turn

_USUAL_LIMIT = 16  # tokens, as at OpenAI; a base model would otherwise write until its context is full


def read(body: Fields, preset: Settings) -> Order:
    model = body.need("model", str)
    body.refuse({"suffix": "put it in the prompt, with the model's own fill-in-the-middle tokens"})
    prompts = _prompts(body)
    count = read_choice_count(body)
    if len(prompts) * count > MAX_CHOICES:
        raise body.invalid("prompt", f"A request can ask for at most {MAX_CHOICES} replies; split it up.")
    if body.get("best_of", int, 1) not in (1, count):
        raise body.unsupported("best_of", "use “n”, and choose among the replies")

    likeliest = body.get("logprobs", Likeliest)
    echoes = body.get("echo", bool, False)
    if echoes and likeliest is not None:
        raise body.unsupported("echo", "the prompt's tokens are not scored, so leave out this or “logprobs”")

    reader = SettingsReader(body, replace(preset, system_prompt=""))
    reader.read_limit("max_completion_tokens")
    reader.read_stop("stop")
    reader.read_format(body.inner("response_format"))
    if body.get("max_tokens", int) is None:
        reader.put_if_unset("max_tokens", _USUAL_LIMIT)

    without_prompt = Request(
        turns=(),
        settings=reader.settings,
        raw=True,
        is_guest=True,
        may_drop_turns=False,
        logprobs=likeliest,
        logit_bias=read_logit_bias(body),
    )
    requests = []
    for prompt in prompts:
        requests += choices_of(replace(without_prompt, turns=(Turn("user", prompt),)), count)

    writer = CompletionWriter(body, requests, echoes)
    is_streamed = body.get("stream", bool, False)
    body.refuse_unread(HARMLESS)
    return Order(model, requests, writer, is_streamed, choices_per_prompt=count)


def _prompts(body: Fields) -> list[str]:
    given = body.need("prompt", str | list)
    prompts = [given] if isinstance(given, str) else given
    if not all(isinstance(prompt, str) for prompt in prompts):
        raise body.invalid("prompt", "It holds something other than text, such as token ids; send text.")
    if not prompts or not all(prompts):
        raise body.invalid("prompt", "It is empty; give some text to go on from.")
    return prompts


@dataclass
class _Choice:
    texts: list[str]  # the first is the echo of the prompt, or empty
    offset: int  # of the next token, in characters from the start of the prompt
    scores: list[tuple[int, Scored]] = field(default_factory=list)  # with their offsets
    pending: PendingScores = field(default_factory=PendingScores)
    finish: Json = field(default_factory=dict)

    def place(self, scores: list[Scored]) -> list[tuple[int, Scored]]:
        placed = []
        for scored in scores:
            placed.append((self.offset, scored))
            self.offset += _characters_begun(scored.token.utf8)
        self.scores += placed
        return placed


class CompletionWriter(ChoicesWriter):
    id_prefix = "cmpl-"
    whole_object = "text_completion"
    chunk_object = "text_completion"

    def __init__(self, body: Fields, requests: list[Request], echoes: bool) -> None:
        super().__init__(body)
        prompts = [request.turns[0].content for request in requests]
        self._choices = [_Choice([prompt if echoes else ""], len(prompt)) for prompt in prompts]
        self._has_scores = requests[0].logprobs is not None

    def _open(self, accepted: Accepted) -> bytes:
        echoes = [written.texts[0] for written in self._choices]
        return b"".join(self._chunk(index, text=echo) for index, echo in enumerate(echoes) if echo)

    def write(self, choice: int, event: Event | Ended) -> bytes:
        written = self._choices[choice]
        match event:
            case Text():
                written.texts.append(event.text)
                logprobs = self._logprobs(written.place(written.pending.take()))
                return self._chunk(choice, text=event.text, logprobs=logprobs)
            case Scored():
                written.pending.add(event)
            case Ended():
                written.finish = finish_fields(event.ending)
                logprobs = self._logprobs(written.place(written.pending.take_last(event.ending)))
                return self._chunk(choice, text="", logprobs=logprobs, **written.finish)
        return b""

    def _logprobs(self, placed: list[tuple[int, Scored]]) -> Json | None:
        if not self._has_scores:
            return None
        return {
            "tokens": [text_of(scored.token) for _, scored in placed],
            "token_logprobs": [logprob_of(scored.token) for _, scored in placed],
            "top_logprobs": [_likeliest_and_chosen(scored) for _, scored in placed],
            "text_offset": [offset for offset, _ in placed],
        }

    def _whole_choices(self) -> list[Json]:
        choices = []
        for index, written in enumerate(self._choices):
            logprobs = self._logprobs(written.scores)
            choices.append(
                {"index": index, "text": "".join(written.texts), "logprobs": logprobs, **written.finish}
            )
        return choices


def _likeliest_and_chosen(scored: Scored) -> dict[str, float]:
    return {text_of(token): logprob_of(token) for token in (*scored.likeliest, scored.token)}


def _characters_begun(utf8: bytes) -> int:
    return sum(byte & 0b1100_0000 != 0b1000_0000 for byte in utf8)
