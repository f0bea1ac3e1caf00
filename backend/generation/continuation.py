"""Turns a stored reply back into the tokens that the model would have written."""

from dataclasses import replace

from backend.chat.message import Message
from backend.engines.protocol import shared_length
from backend.generation.reasoning import TAGS, opened_by
from backend.generation.token_writer import Request
from backend.generation.vocabulary import Vocabulary


def continuing(request: Request, message: Message, vocabulary: Vocabulary) -> Request:
    prompt = request.prompt
    answer = vocabulary.as_text(message.full_text)
    start = "" if request.raw else _before_answer(prompt.text, message, vocabulary)
    tokens = vocabulary.encode_prompt(prompt.text + start + answer)
    # The prompt's last token can merge with the reply's first.
    shared = shared_length(prompt.tokens, tokens)
    return replace(request, prompt=replace(prompt, tokens=tokens[:shared]), written=tokens[shared:])


def _before_answer(prompt: str, message: Message, vocabulary: Vocabulary) -> str:
    opened = opened_by(prompt)
    has_answer = bool(message.full_text)
    if not (opened or message.reasoning):
        return " " if has_answer and prompt.endswith(":") else ""  # the loop dropped it after "Assistant:"
    opening = opened or next((tag for tag in TAGS if tag in vocabulary.control.values()), "<think>")
    thought = ("" if opened else f"{opening}\n") + vocabulary.as_text(message.reasoning)
    is_closed = has_answer or (message.ending and not message.ending.in_thought)
    return f"{thought}{TAGS[opening]}\n\n" if is_closed else thought
