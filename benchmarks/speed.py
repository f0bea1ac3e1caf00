"""Decode and prefill on the CPU, beside llama.cpp, transformers.generate and a plain read of memory."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForCausalLM

from backend.engines.protocol import Mark
from benchmarks.common import Arms, Figures, folder_of, interleaved, load, parse_arguments, seconds
from benchmarks.llama_cpp_peer import LlamaCpp
from benchmarks.plain_read import PlainRead

PROMPT = np.random.default_rng(0).integers(100, 30_000, 2048).tolist()
# In tokens.
SHORT_PROMPT = 16
DECODED = 48
DECODED_BY_GENERATE = 16  # fewer, as it is much slower


def decode(engine: Any) -> float:
    """Tokens a second, going on from whatever the cache holds."""

    def write() -> None:
        token = PROMPT[0]
        for _ in range(DECODED):
            token = int(engine.extend([token]).argmax())

    return DECODED / seconds(write)


def short_decode(engine: Any) -> Figures:
    engine.rewind(Mark(0))
    engine.extend(PROMPT[:SHORT_PROMPT])
    return {"decode": decode(engine)}


def long_prompt(engine: Any) -> Figures:
    engine.rewind(Mark(0))
    first = seconds(lambda: engine.extend(PROMPT[:512]))
    rest = seconds(lambda: engine.extend(PROMPT[512:]))
    return {
        "prefill 512": 512 / first,
        "prefill 2048": 2048 / (first + rest),
        "decode after 2048": decode(engine),
    }


class _Clock:
    """A streamer for `generate` that notes when each token comes, so that its prefill is not counted."""

    def __init__(self) -> None:
        self.times: list[float] = []

    def put(self, _tokens: object) -> None:
        self.times.append(time.perf_counter())

    def end(self) -> None:
        pass


def generate(network: Any) -> Figures:
    clock = _Clock()
    prompt = torch.tensor([PROMPT[:SHORT_PROMPT]])
    count = DECODED_BY_GENERATE + 1  # the first token comes from the prefill
    network.generate(prompt, min_new_tokens=count, max_new_tokens=count, streamer=clock)
    _prompt_time, first_token_time, *_, last_token_time = clock.times
    return {"decode": DECODED_BY_GENERATE / (last_token_time - first_token_time)}


def show(figures: dict[str, Figures]) -> None:
    for arm, found in figures.items():
        print(f"  {arm:28}", "  ".join(f"{key} {value:.1f}" for key, value in found.items()), flush=True)


def arms_of(engines: dict[str, Any], measure: Callable[[Any], Figures]) -> Arms:
    return {name: partial(measure, engine) for name, engine in engines.items()}


def decode_speeds(arms: Arms, runs: int) -> dict[str, Figures]:
    interleaved(arms, 1)  # warms up
    return interleaved(arms, 2 * runs - 1)


def beside_llama_cpp(name: str, runs: int) -> None:
    ours = load(name)
    peers = {
        "llama.cpp": LlamaCpp(folder_of(name), flash_attention=False),
        "llama.cpp, flash attention": LlamaCpp(folder_of(name), flash_attention=True),
    }
    engines = {"Caesura int8": ours.engine, **peers}

    arms = arms_of(engines, short_decode)
    arms["plain read"] = PlainRead(ours.info.weight_bytes)
    figures = decode_speeds(arms, runs)
    for arm, found in interleaved(arms_of(engines, long_prompt), runs).items():
        figures[arm] |= found
    show(figures)

    our_figures = figures["Caesura int8"]
    for figure, value in our_figures.items():
        best_of_peers = max(figures[peer][figure] for peer in peers)
        print(f"{figure}: {value / best_of_peers:.2f} times llama.cpp")

    gigabytes = ours.info.weight_bytes / 1e9
    bandwidth = our_figures["decode"] * gigabytes
    limit = figures["plain read"]["decode"] * gigabytes
    print(f"decode: {bandwidth:.1f} GB/s, {bandwidth / limit:.0%} of {limit:.1f} GB/s")


def beside_generate(name: str, runs: int) -> None:
    engines = {
        "Caesura int8": load(name).engine,
        "Caesura bfloat16": load(name, int8=False).engine,
        "reference engine, int8": load(name, allow_fast=False).engine,
    }
    arms = arms_of(engines, short_decode)
    for dtype in (torch.float32, torch.bfloat16):
        network = AutoModelForCausalLM.from_pretrained(folder_of(name), dtype=dtype)
        arms[f"generate, {dtype}"] = partial(generate, network)
    figures = decode_speeds(arms, runs)
    show(figures)

    best = max(found["decode"] for arm, found in figures.items() if arm not in engines)
    for arm in engines:
        print(f"{arm}: {figures[arm]['decode'] / best:.2f} times generate")


def main() -> None:
    arguments = parse_arguments(__doc__, peers=("llama.cpp", "generate"))
    print(f"{arguments.model}, {torch.get_num_threads()} threads, tokens a second")
    # One peer at a time, because all the copies of a large model do not fit in memory together.
    if arguments.peer == "generate":
        beside_generate(arguments.model, arguments.runs)
    else:
        beside_llama_cpp(arguments.model, arguments.runs)


if __name__ == "__main__":
    main()
