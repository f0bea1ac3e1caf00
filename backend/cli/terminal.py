"""Shows loading and replies. Standard output gets the answer alone; the rest goes to standard error."""

import json
import signal
import sys
from collections.abc import Callable

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from backend.chat.endings import describe_dropped, describe_ending
from backend.chat.events import Finished, Reasoning, Retracted, Text
from backend.cli.notes import note
from backend.cli.options import Options
from backend.generation.reply import Reply
from backend.progress import LoadProgress
from backend.runtime.entry import load_model
from backend.runtime.model import Model

_STAGES = {"download": "Downloading", "load": "Loading", "compile": "Compiling kernels for"}


def load_with_progress(options: Options) -> Model:
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    with Progress(
        *columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
    ) as bar:
        task = bar.add_task("", total=None)

        def show(progress: LoadProgress) -> None:
            description = f"{_STAGES[progress.stage]} {options.model}"
            bar.update(task, description=description, completed=progress.done, total=progress.total or None)

        model = load_model(options.model, device=options.device, int8=options.int8, on_progress=show)
    if model.info.repetition_note and options.reduce_repetition:
        note(f"Reduce repetition: {model.info.repetition_note}")
    if model.info.notice:
        note(model.info.notice)
    return model


def show_reply(reply: Reply, as_json: bool, after_event: Callable[[], None] = lambda: None) -> Finished:
    """Ctrl+C ends the reply and keeps what was written."""
    previous = signal.signal(signal.SIGINT, lambda *_: reply.cancel())
    has_printed = False
    try:
        for event in reply:
            if isinstance(event, Text) and not as_json:
                print(event.text, end="", flush=True)
                has_printed = True
            elif isinstance(event, Retracted) and has_printed:
                print(flush=True)
                note("The text above was the model's reasoning; its answer follows.")
            elif isinstance(event, Reasoning) and not as_json and sys.stderr.isatty():
                print(event.text, end="", file=sys.stderr, flush=True)
            after_event()
    finally:
        signal.signal(signal.SIGINT, previous)
    ending = reply.message.ending
    assert ending is not None
    print(_as_json(reply.message.text, ending) if as_json else "", flush=True)
    if ending.dropped_messages:
        note(describe_dropped(ending.dropped_messages))
    if ending.error:
        note(ending.error)
    elif sys.stderr.isatty() and not as_json:
        speed = f" · {ending.tokens_per_second:.0f} tok/s" if ending.tokens_per_second else ""
        note(f"[{describe_ending(ending)}{speed}]")
    return ending


def _as_json(text: str, ending: Finished) -> str:
    fields = {
        "text": text,
        "finish_reason": ending.reason,
        "keyword": ending.hit.keyword.text if ending.hit else None,
        "prompt_tokens": ending.prompt_tokens,
        "reply_tokens": ending.reply_tokens,
        "first_token_seconds": ending.first_token_seconds,
        "tokens_per_second": ending.tokens_per_second,
        "engine": ending.engine,
    }
    return json.dumps(fields, ensure_ascii=False)
