"""Measures a model on the user's own machine, through the same loop that writes replies."""

import statistics
import sys
from bisect import bisect_left
from itertools import cycle, islice
from typing import Any

import psutil

from backend.chat.chat import Chat
from backend.chat.events import Finished
from backend.chat.settings import Settings
from backend.errors import CaesuraError
from backend.runtime.local_model import LocalModel
from backend.runtime.model import Model

_PROMPT_RUNS = 3
_PROMPT_TOKENS = 512
# Varied text, since one word over and over would go to the same few experts and be read too quickly.
_PARAGRAPH = (
    "The ferry left at dawn with forty crates of lemons, a piano and two vets. By noon the wind had turned, "
    "so the captain checked her charts, cut the speed to 9 knots and asked the cook for soup. Nobody knew "
    "why the radio played only opera. A student on deck solved equations, then wrote to his aunt about "
    "glaciers, taxes and the price of wool. When night fell they saw the harbour lights, green and red."
)
_REPLY_TOKENS = 64
_OPENINGS = (
    "The history of the river begins",
    "Once upon a time, a young sailor",
    "To bake a loaf of bread, first",
)
_REPORT = (
    "{model}, {format} on {device}, {engine} engine\n"
    "Load              {load_seconds:.1f} s\n"
    "Reading a prompt  {prefill_tokens_per_second:.0f} tokens/s\n"
    "Writing a reply   {decode_tokens_per_second:.1f} tokens/s "
    "({decode_gigabytes_per_second:.1f} GB/s of weights)\n"
    "Memory            {weight_gigabytes:.2f} GB of weights, {peak_gigabytes:.2f} GB of RAM at the peak"
)


def peak_memory() -> int:
    """Of this process, in bytes."""
    if sys.platform == "win32":
        return int(psutil.Process().memory_info().peak_wset)
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024  # Linux counts in kibibytes


def measure(model: Model, load_seconds: float) -> dict[str, Any]:
    """The figures, under the names that `bench --json` prints."""
    if isinstance(model, LocalModel):
        model.speculate = False  # or the speed would depend on how much the reply repeats
    prefill = _prefill_speed(model)
    decode = _decode_speed(model)

    info = model.info
    return {
        "model": info.name,
        "engine": info.engine,
        "device": info.device,
        "format": info.weight_format,
        "load_seconds": load_seconds,
        "prefill_tokens_per_second": prefill,
        "decode_tokens_per_second": decode,
        "decode_gigabytes_per_second": decode * info.active_weight_bytes / 1e9,
        "weight_bytes": info.weight_bytes,
        "peak_memory_bytes": peak_memory(),
        "notes": info.notes,
    }


def as_text(result: dict[str, Any]) -> str:
    weight_gigabytes = result["weight_bytes"] / 1e9
    peak_gigabytes = result["peak_memory_bytes"] / 1e9
    return _REPORT.format(**result, weight_gigabytes=weight_gigabytes, peak_gigabytes=peak_gigabytes)


def _prefill_speed(model: Model) -> float:
    text = _text_of_length(model, min(_PROMPT_TOKENS, model.info.context_length // 4))
    speeds = []
    for run in range(_PROMPT_RUNS):
        # Each prompt starts differently, so that none finds the last one in the cache.
        ending = _run(model, f"{run} {text}", tokens=1)
        if ending.first_token_seconds:
            speeds.append(ending.prompt_tokens / ending.first_token_seconds)
    return _median(speeds, model)


def _text_of_length(model: Model, tokens: int) -> str:
    """The shortest run of the paragraph's words, repeated as needed, that has this many tokens."""
    words = list(islice(cycle(_PARAGRAPH.split()), tokens))
    count = bisect_left(range(tokens), tokens, key=lambda count: model.count_tokens(" ".join(words[:count])))
    return " ".join(words[:count])


def _decode_speed(model: Model) -> float:
    endings = [_run(model, opening, _REPLY_TOKENS) for opening in _OPENINGS]
    speeds = [ending.tokens_per_second for ending in endings if ending.tokens_per_second]
    return _median(speeds, model)


def _median(speeds: list[float], model: Model) -> float:
    if not speeds:
        raise CaesuraError(
            f"{model.info.name} ended every reply at once, so it cannot be timed; choose another model."
        )
    return statistics.median(speeds)


def _run(model: Model, prompt: str, tokens: int) -> Finished:
    # Every run is the same chat to the model, or it would spend time on setting the last one's cache aside.
    chat = Chat(id="bench", settings=Settings(max_tokens=tokens, temperature=1, seed=0))
    *_, ending = model.reply(chat, prompt, raw=True)
    assert isinstance(ending, Finished)
    if ending.error:
        raise CaesuraError(ending.error)
    return ending
