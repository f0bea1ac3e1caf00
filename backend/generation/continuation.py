"""Turns a stored reply back into the tokens that the model would have written."""

from dataclasses import replace

from backend.engines.protocol import shared_length
from backend.generation.pictures import picture_tokens_in, with_picture_tokens
from backend.generation.processor import ChatProcessor
from backend.generation.prompt import Prompt
from backend.generation.request import Continuation, Request


def with_reply_start(
    prompt: Prompt, reply: Continuation, request: Request, processor: ChatProcessor
) -> Prompt:
    vocabulary = processor.vocabulary
    before_answer = "" if request.raw else _before_answer(prompt.text, reply, request, processor)
    offer = processor.offer_for(request)
    written = offer.spelled_to_go_on(reply) if offer else vocabulary.as_text(reply.full_text)
    tokens = vocabulary.encode_prompt(prompt.text + before_answer + written)
    tokens = with_picture_tokens(tokens, picture_tokens_in(prompt.tokens))

    # The prompt's last token can merge with the reply's first.
    shared = shared_length(prompt.tokens, tokens)
    return replace(prompt, tokens=tokens[:shared], reply_start=tokens[shared:])


def _before_answer(prompt: str, reply: Continuation, request: Request, processor: ChatProcessor) -> str:
    """What the model wrote between the prompt and its answer, with the markers that were not stored."""
    opened = processor.grammar.opened_by(prompt)
    grammar = opened or processor.grammar
    has_answer = bool(reply.full_text or reply.calls)
    if not opened and grammar.is_closed_by(prompt):
        return ""  # the switch is off by now, which leaves no place for the reasoning that was written
    if not opened and not reply.reasoning:
        # A base model writes a space after "Assistant:", which was dropped from its answer.
        space = " " if prompt.endswith(":") else ""
        return space + grammar.before_lone_answer if has_answer else ""

    reasoning = processor.vocabulary.as_text(reply.reasoning)
    if not opened:
        reasoning = grammar.before_reasoning + reasoning

    ended_after_reasoning = reply.ending is not None and not reply.ending.in_thought
    if has_answer or ended_after_reasoning or processor.is_switched_off(request):
        return reasoning + grammar.after_reasoning
    return reasoning
