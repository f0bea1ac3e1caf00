"""Measures a model on the user's own machine, through the same loop that writes replies."""

import statistics
import sys
from typing import Any

import psutil

from backend.chat.chat import Chat
from backend.chat.events import Finished
from backend.chat.settings import Settings
from backend.errors import CaesuraError
from backend.runtime.local_model import LocalModel
from backend.runtime.model import Model

_RUNS = 3
_PROMPT_WORDS = 512
_REPLY_TOKENS = 64
_OPENINGS = (
    "The history of the river begins",
    "Once upon a time, a young sailor",
    "To bake a loaf of bread, first",
)


def peak_memory() -> int:
    """Of this process, in bytes."""
    if sys.platform == "win32":
        return int(psutil.Process().memory_info().peak_wset)
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def measure(model: Model, load_seconds: float) -> dict[str, Any]:
    info = model.info
    if isinstance(model, LocalModel):
        model.speculate = False
    words = min(_PROMPT_WORDS, info.context_length // 4)
    # Each prompt starts differently, so that none finds the last one in the cache.
    prompts = [_run(model, f"{run}" + " a" * words, 1) for run in range(_RUNS)]
    replies = [_run(model, opening, _REPLY_TOKENS) for opening in _OPENINGS]
    speeds = [reply.tokens_per_second for reply in replies if reply.tokens_per_second]
    if not speeds:
        raise CaesuraError(
            f"{info.name} ended every reply at once, so it cannot be timed; choose another model."
        )
    decode = statistics.median(speeds)
    return {
        "model": info.name,
        "engine": info.engine,
        "device": info.device,
        "format": "int8" if info.int8 else info.float_format,
        "load_seconds": load_seconds,
        "prefill_tokens_per_second": statistics.median(
            prompt.prompt_tokens / prompt.first_token_seconds
            for prompt in prompts
            if prompt.first_token_seconds
        ),
        "decode_tokens_per_second": decode,
        "decode_gigabytes_per_second": decode * info.weight_bytes / 1e9,
        "weight_bytes": info.weight_bytes,
        "peak_memory_bytes": peak_memory(),
        "notes": info.notes,
    }


def as_text(result: dict[str, Any]) -> str:
    figures = (
        "{model}, {format} on {device}, {engine} engine\n"
        "Load              {load_seconds:.1f} s\n"
        "Reading a prompt  {prefill_tokens_per_second:.0f} tokens/s\n"
        "Writing a reply   {decode_tokens_per_second:.1f} tokens/s "
        "({decode_gigabytes_per_second:.1f} GB/s of weights)\n"
        "Memory            {weights:.2f} GB of weights, {peak:.2f} GB of RAM at the peak"
    ).format(**result, weights=result["weight_bytes"] / 1e9, peak=result["peak_memory_bytes"] / 1e9)
    return "\n".join([figures, *result["notes"]])


def _run(model: Model, prompt: str, tokens: int) -> Finished:
    chat = Chat(settings=Settings(max_tokens=tokens, temperature=1, seed=0))
    *_, ending = model.reply(chat, prompt, raw=True)
    assert isinstance(ending, Finished)
    if ending.error:
        raise CaesuraError(ending.error)
    return ending
