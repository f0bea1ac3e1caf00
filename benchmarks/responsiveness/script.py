"""A model that writes given text at a given pace, and the text for it."""

import json
import random
import re
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from backend import Chat, Finished, FinishReason, Model, Settings, StopKeyword
from backend.generation.cutting import Cut
from backend.generation.generation import Generation
from backend.generation.reasoning import ReasoningSplitter
from backend.generation.request import Request
from backend.generation.writer import Piece, Pieces
from backend.loading.info import ModelInfo

TOKENS_A_SECOND = 500
_chance = random.Random(0)
_LETTERS = "eeettaaooinnsshrdlucmwfgypb"
_WORDS = ["".join(_chance.choices(_LETTERS, k=_chance.randint(2, 8))) for _ in range(20_000)]
# Cumulative weights, by which a few words are common and most are rare.
_RANKS = [rank**0.1 for rank in range(1, len(_WORDS) + 1)]
_TOKEN = r" ?\w+|\s+|."
_FEWEST_TOKENS_A_LINE = 8


def words(count: int) -> str:
    """Made-up words, after a first "the" that gives a search something to find everywhere."""
    return " ".join(["the", *_chance.choices(_WORDS, cum_weights=_RANKS, k=count - 1)])


def _paragraph(_number: int) -> str:
    return f"{words(30)} **{words(2)}** {words(30)}.\n\n"


def _function(number: int) -> str:
    return f'def step_{number}(value):\n    return value * {number} + len("{words(2)}")  # {words(3)}\n'


def _table_row(number: int) -> str:
    return f"| {words(2)} | {number} | {words(5)} |\n"


# For each kind of reply: how it opens, and what it then repeats.
_KINDS = {
    "prose": ("", _paragraph),
    "code": ("```python\n", _function),
    "table": ("| Name | Count | Note |\n|---|--:|---|\n", _table_row),
}


def tokens_of(kind: str, count: int) -> list[str]:
    opening, make_line = _KINDS[kind]
    lines = [make_line(number) for number in range(count // _FEWEST_TOKENS_A_LINE)]
    return re.findall(_TOKEN, opening + "".join(lines))[:count]


def long_chat(messages: int) -> Chat:
    chat = Chat()
    ending = Finished(reason=FinishReason.END_OF_TURN, first_token_seconds=0.1, engine="scripted")
    for _ in range(messages // 2):
        chat.add("user", f"{words(12)}?")
        reply = chat.add("assistant", f"{words(40)}.\n\n{words(40)}.")
        reply.model = "scripted"
        reply.settings = chat.settings
        reply.ending = ending
    return chat


@dataclass
class ScriptedWriter:
    """It writes `at_once`, waits for `go`, and then writes `paced`."""

    at_once: list[str]
    paced: list[str]
    go: threading.Event = field(default_factory=threading.Event)
    settings: Settings = field(default_factory=Settings)
    format_stops: tuple[StopKeyword, ...] = ()
    engine_name: str = "scripted"
    prompt_tokens: int = 0
    cached_tokens: int = 0
    reply_tokens: int = 0
    cut: Cut = field(default_factory=Cut)

    def splitter(self) -> ReasoningSplitter:
        return ReasoningSplitter()

    def write(self, cancelled: threading.Event) -> Pieces:
        yield Piece("".join(self.at_once))
        self.go.wait()
        started = time.perf_counter()
        for count, token in enumerate(self.paced):
            due = started + count / TOKENS_A_SECOND
            time.sleep(max(0, due - time.perf_counter()))
            yield Piece(token)
        yield FinishReason.END_OF_TURN


class ScriptedModel(Model):
    def __init__(self) -> None:
        info = ModelInfo(
            name="scripted",
            engine="scripted",
            device="cpu",
            int8=False,
            float_format="none",
            weight_bytes=0,
            context_length=8192,
            max_context_length=8192,
            defaults=Settings(),
        )
        super().__init__(info)
        self.next_writer = ScriptedWriter([], [])

    def count_tokens(self, text: str) -> int:
        return len(text.split())

    def tokens_in_use(self, chat: Chat) -> int:
        return 0

    def prompt_of(self, chat: Chat) -> tuple[str, bool]:
        return "", False

    def inspect(self, chat: Chat) -> Iterator[None]:
        return iter(())

    def generate(self, request: Request) -> Generation:
        return Generation(self.next_writer)


def write_chatgpt_export(path: Path, megabytes: int) -> None:
    """About half of it is text, and the rest what ChatGPT notes about each message."""
    texts = [words(150) for _ in range(2000)]
    with path.open("w") as file:
        separator = "["
        while file.tell() < megabytes * 1e6:
            file.write(separator + json.dumps(_chatgpt_conversation(file.tell(), texts)))
            separator = ","
        file.write("]")


def _chatgpt_conversation(place_in_file: int, texts: list[str]) -> dict[str, object]:
    """Its place gives it an id and a date of its own."""
    mapping = {}
    for number in range(20):
        message = {
            "author": {"role": "assistant" if number % 2 else "user"},
            "create_time": 1_700_000_000 + place_in_file / 100 + number,
            "content": {"content_type": "text", "parts": [_chance.choice(texts)]},
            "metadata": {"model_slug": "gpt", "request_id": "0" * 600},
        }
        mapping[str(number)] = {"parent": str(number - 1), "message": message}
    return {"id": str(place_in_file), "mapping": mapping}
