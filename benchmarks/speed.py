"""Decode and prefill on the CPU, beside llama.cpp, transformers.generate and a plain read of memory."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from transformers import AutoModelForCausalLM

from backend.engines.protocol import Mark
from backend.loading.info import LoadedParts
from benchmarks.common import Arms, Figures, argument_parser, folder_of, interleaved, load, prose, seconds
from benchmarks.plain_read import PlainRead

# In tokens.
SHORT_PROMPT = 16
PROMPT = 512
LONG_PROMPT = 2048
DECODED = 48
DECODED_BY_GENERATE = 16  # fewer, as it is much slower

Measure = Callable[[Any, list[int]], Figures]  # takes an engine, and the tokens of a text


def text_for(parts: LoadedParts) -> list[int]:
    """Real text, since the text decides how evenly a prompt is spread over the experts."""
    return parts.vocabulary.encode(prose("objects", "execmodel"))[:LONG_PROMPT]


def decode(engine: Any, text: list[int]) -> float:
    """Tokens a second, going on from whatever the cache holds. Every engine is given the same tokens."""

    def write() -> None:
        for token in text[SHORT_PROMPT : SHORT_PROMPT + DECODED]:
            engine.extend([token]).argmax()

    return DECODED / seconds(write)


def short_decode(engine: Any, text: list[int]) -> Figures:
    engine.rewind(Mark(0))
    engine.extend(text[:SHORT_PROMPT])
    return {"decode": decode(engine, text)}


def prefill(engine: Any, text: list[int]) -> float:
    engine.rewind(Mark(0))
    return len(text) / seconds(lambda: engine.extend(text))


def short_prefill(engine: Any, text: list[int]) -> Figures:
    return {f"prefill {PROMPT}": prefill(engine, text[:PROMPT])}


def long_prompt(engine: Any, text: list[int]) -> Figures:
    return {f"prefill {len(text)}": prefill(engine, text), f"decode after {len(text)}": decode(engine, text)}


class _Clock:
    """A streamer for `generate` that notes when each token comes, so that its prefill is not counted."""

    def __init__(self) -> None:
        self.times: list[float] = []

    def put(self, _tokens: object) -> None:
        self.times.append(time.perf_counter())

    def end(self) -> None:
        pass


def generate(network: Any, text: list[int]) -> Figures:
    clock = _Clock()
    prompt = torch.tensor([text[:SHORT_PROMPT]])
    count = DECODED_BY_GENERATE + 1  # the first token comes from the prefill
    network.generate(prompt, min_new_tokens=count, max_new_tokens=count, streamer=clock)
    _prompt_time, first_token_time, *_, last_token_time = clock.times
    return {"decode": DECODED_BY_GENERATE / (last_token_time - first_token_time)}


def show(figures: dict[str, Figures]) -> None:
    for arm, found in figures.items():
        print(f"  {arm:28}", "  ".join(f"{key} {value:.1f}" for key, value in found.items()), flush=True)


def arms_of(engines: dict[str, Any], measure: Measure, text: list[int]) -> Arms:
    return {name: partial(measure, engine, text) for name, engine in engines.items()}


def decode_speeds(arms: Arms, runs: int) -> dict[str, Figures]:
    interleaved(arms, 1)  # warms up
    return interleaved(arms, 2 * runs - 1)


def beside_llama_cpp(name: str, runs: int, prompts: list[Measure]) -> None:
    from benchmarks.llama_cpp_peer import LlamaCpp  # it has to be compiled, and only this peer needs it

    ours = load(name)
    text = text_for(ours)
    peers = {
        "llama.cpp": LlamaCpp(folder_of(name), flash_attention=False),
        "llama.cpp, flash attention": LlamaCpp(folder_of(name), flash_attention=True),
    }
    engines = {"Caesura int8": ours.engine, **peers}

    arms = arms_of(engines, short_decode, text)
    arms["plain read"] = PlainRead(ours.info.active_weight_bytes)
    figures = decode_speeds(arms, runs)
    for measure in prompts:
        for arm, found in interleaved(arms_of(engines, measure, text), runs).items():
            figures[arm] |= found
    show(figures)

    our_figures = figures["Caesura int8"]
    for figure, value in our_figures.items():
        best_of_peers = max(figures[peer][figure] for peer in peers)
        print(f"{figure}: {value / best_of_peers:.2f} times llama.cpp")

    gigabytes = ours.info.active_weight_bytes / 1e9
    bandwidth = our_figures["decode"] * gigabytes
    limit = figures["plain read"]["decode"] * gigabytes
    print(f"decode: {bandwidth:.1f} GB/s, {bandwidth / limit:.0%} of {limit:.1f} GB/s")


def beside_generate(name: str, runs: int) -> None:
    ours = load(name)
    text = text_for(ours)
    engines = {
        "Caesura int8": ours.engine,
        "Caesura bfloat16": load(name, int8=False).engine,
        "reference engine, int8": load(name, allow_fast=False).engine,
    }
    arms = arms_of(engines, short_decode, text)
    for dtype in (torch.float32, torch.bfloat16):
        network = AutoModelForCausalLM.from_pretrained(folder_of(name), dtype=dtype)
        arms[f"generate, {dtype}"] = partial(generate, network, text)
    figures = decode_speeds(arms, runs)
    show(figures)

    best = max(found["decode"] for arm, found in figures.items() if arm not in engines)
    for arm in engines:
        print(f"{arm}: {figures[arm]['decode'] / best:.2f} times generate")


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--peer", choices=("llama.cpp", "generate"), default="llama.cpp")
    parser.add_argument("--short", action="store_true", help=f"leave out the prompt of {LONG_PROMPT} tokens")
    arguments = parser.parse_args()
    print(f"{arguments.model}, {torch.get_num_threads()} threads, tokens a second")
    # One peer at a time, because all the copies of a large model do not fit in memory together.
    if arguments.peer == "generate":
        beside_generate(arguments.model, arguments.runs)
    else:
        prompts: list[Measure] = [short_prefill] if arguments.short else [short_prefill, long_prompt]
        beside_llama_cpp(arguments.model, arguments.runs, prompts)


if __name__ == "__main__":
    main()
