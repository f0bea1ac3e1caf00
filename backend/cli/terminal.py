"""Shows loading and replies. Standard output gets the answer alone; the rest goes to standard error."""

import json
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict

from backend.chat.endings import describe_dropped, describe_ending, describe_steering
from backend.chat.events import Finished, FinishReason, Reasoning, Retracted, Text
from backend.chat.excerpt_notes import describe_excerpts
from backend.chat.fields import fields_of
from backend.chat.message import Message
from backend.chat.reasoning_choices import ReasoningChoices
from backend.cli.notes import note
from backend.cli.options import Options
from backend.cli.progress_bars import progress_bar
from backend.runtime.entry import load_model
from backend.runtime.model import Model
from backend.runtime.reply import Reply


def load_with_progress(options: Options) -> Model:
    names = f"{options.model} and its draft" if options.draft_model else options.model
    with progress_bar(names) as show:
        model = load_model(
            options.model,
            device=options.device,
            int8=options.int8,
            draft=options.draft_model,
            on_progress=show,
        )

    if model.info.repetition_note and options.reduce_repetition:
        note(f"Reduce repetition: {model.info.repetition_note}")
    note(*_unmet_reasoning_options(options, model.info.reasoning))
    note(*model.info.notes)
    if model.info.notice:
        note(model.info.notice)
    return model


def _unmet_reasoning_options(options: Options, choices: ReasoningChoices) -> Iterator[str]:
    effort = options.reasoning_effort
    if effort and effort not in choices.efforts:
        offered = f"only {' and '.join(choices.efforts)}" if choices.efforts else "no levels of"
        yield f"This model has {offered} effort, so --reasoning-effort {effort} has no effect."
    if options.reasoning is False and choices.always_reasons:
        yield "This model always reasons; --no-reasoning only makes its lowest effort the default."


def show_reply(reply: Reply, as_json: bool, after_event: Callable[[], None] = lambda: None) -> Finished:
    """Runs the reply to its end. Ctrl+C ends it early and keeps what was written."""
    with _cancelled_by_ctrl_c(reply):
        if as_json:
            for _ in reply:
                after_event()
        else:
            _stream(reply, after_event)

    ending = reply.message.ending
    assert ending is not None
    if as_json:
        print(_as_json(reply.message, ending), flush=True)
    else:
        print(flush=True)
    _note_ending(ending, as_json)
    return ending


@contextmanager
def _cancelled_by_ctrl_c(reply: Reply) -> Iterator[None]:
    previous_handler = signal.signal(signal.SIGINT, lambda *_: reply.cancel())
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous_handler)


def _stream(reply: Reply, after_event: Callable[[], None]) -> None:
    has_printed = False
    for event in reply:
        if isinstance(event, Text):
            print(event.text, end="", flush=True)
            has_printed = True
        elif isinstance(event, Retracted) and has_printed:
            print(flush=True)
            note("The text above was the model's reasoning; its answer follows.")
        elif isinstance(event, Reasoning) and sys.stderr.isatty():
            print(event.text, end="", file=sys.stderr, flush=True)
        after_event()


def _note_ending(ending: Finished, as_json: bool) -> None:
    if ending.dropped_messages:
        note(describe_dropped(ending.dropped_messages))
    note(*describe_excerpts(ending.excerpts))
    if ending.error:
        note(ending.error)
    elif ending.reason is FinishReason.NO_WAY_ROUND:
        note(f"{describe_ending(ending)}, so the reply ends there; ask in another way, or allow the phrase.")
    elif ending.reason is FinishReason.TOOL_CALLS:
        note("The model asked for a tool, and the command line has none; use the window for tools.")
    elif sys.stderr.isatty() and not as_json:
        speed = f"{ending.tokens_per_second:.0f} tok/s" if ending.tokens_per_second else ""
        facts = [describe_ending(ending), describe_steering(ending), speed]
        note(f"[{' · '.join(filter(None, facts))}]")


def _as_json(message: Message, ending: Finished) -> str:
    fields = {
        "text": message.text,
        "reasoning": message.reasoning,
        "finish_reason": ending.reason,
        "keyword": ending.hit.keyword.text if ending.hit else None,
        "avoided": ending.avoided,
        "detours": [fields_of(detour) for detour in ending.detours],
        "excerpts": [asdict(excerpts) for excerpts in ending.excerpts],
        "prompt_tokens": ending.prompt_tokens,
        "cached_tokens": ending.cached_tokens,
        "reply_tokens": ending.reply_tokens,
        "first_token_seconds": ending.first_token_seconds,
        "tokens_per_second": ending.tokens_per_second,
        "engine": ending.engine,
    }
    return json.dumps(fields, ensure_ascii=False)
