"""Turns a stored reply back into the tokens that the model would have written."""

from dataclasses import replace

from backend.engines.protocol import shared_length
from backend.generation.processor import ChatProcessor
from backend.generation.prompt import Prompt
from backend.generation.request import Continuation


def with_reply_start(prompt: Prompt, reply: Continuation, processor: ChatProcessor, raw: bool) -> Prompt:
    vocabulary = processor.vocabulary
    before_answer = "" if raw else _before_answer(prompt.text, reply, processor)
    tokens = vocabulary.encode_prompt(prompt.text + before_answer + vocabulary.as_text(reply.full_text))

    # The prompt's last token can merge with the reply's first.
    shared = shared_length(prompt.tokens, tokens)
    return replace(prompt, tokens=tokens[:shared], reply_start=tokens[shared:])


def _before_answer(prompt: str, reply: Continuation, processor: ChatProcessor) -> str:
    """What the model wrote between the prompt and its answer, with the tags that were not stored."""
    opened = processor.grammar.opened_by(prompt)
    has_answer = bool(reply.full_text)
    if not opened and not reply.reasoning:
        # A base model writes a space after "Assistant:", which was dropped from its answer.
        return " " if has_answer and prompt.endswith(":") else ""

    tags = opened or processor.grammar.reasoning
    reasoning = processor.vocabulary.as_text(reply.reasoning)
    if not opened:
        reasoning = f"{tags.opening}\n{reasoning}"

    ended_after_reasoning = reply.ending is not None and not reply.ending.in_thought
    if has_answer or ended_after_reasoning:
        return f"{reasoning}{tags.closing}\n\n"
    return reasoning
