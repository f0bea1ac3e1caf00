"""Decode and prefill on the CPU, beside llama.cpp, transformers.generate and a plain read of memory."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForCausalLM

from benchmarks.common import Figures, folder_of, interleaved, load, parse_arguments, seconds
from benchmarks.llama_cpp_peer import LlamaCpp
from benchmarks.plain_read import PlainRead

PROMPT = np.random.default_rng(0).integers(100, 30_000, 2048).tolist()
SHORT = 16
DECODED = 48


def decode(engine: Any) -> float:
    def write() -> None:
        token = PROMPT[0]
        for _ in range(DECODED):
            token = int(engine.extend([token]).argmax())

    return DECODED / seconds(write)


def short_decode(engine: Any) -> Figures:
    engine.crop(0)
    engine.extend(PROMPT[:SHORT])
    return {"decode": decode(engine)}


def long_prompt(engine: Any) -> Figures:
    engine.crop(0)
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
    network.generate(torch.tensor([PROMPT[:SHORT]]), min_new_tokens=17, max_new_tokens=17, streamer=clock)
    return {"decode": 16 / (clock.times[-1] - clock.times[1])}


def show(figures: dict[str, Figures]) -> None:
    for arm, found in figures.items():
        print(f"  {arm:28}", "  ".join(f"{key} {value:.1f}" for key, value in found.items()), flush=True)


def decode_speeds(arms: dict[str, Callable[[], Figures]], runs: int) -> dict[str, Figures]:
    interleaved(arms, 1)  # warms up
    return interleaved(arms, 2 * runs - 1)


def beside_llama_cpp(name: str, runs: int) -> None:
    ours = load(name)
    peers = {
        "llama.cpp": LlamaCpp(folder_of(name), flash_attention=False),
        "llama.cpp, flash attention": LlamaCpp(folder_of(name), flash_attention=True),
    }
    engines = {"Caesura int8": ours.engine, **peers}
    arms: dict[str, Callable[[], Figures]] = {arm: partial(short_decode, e) for arm, e in engines.items()}
    figures = decode_speeds(arms | {"plain read": PlainRead(ours.info.weight_bytes)}, runs)
    for arm, found in interleaved({arm: partial(long_prompt, e) for arm, e in engines.items()}, runs).items():
        figures[arm] |= found
    show(figures)
    mine = figures["Caesura int8"]
    limit = figures["plain read"]["decode"]
    for key, value in mine.items():
        print(f"{key}: {value / max(figures[peer][key] for peer in peers):.2f} times llama.cpp")
    size = ours.info.weight_bytes / 1e9
    print(
        f"decode: {mine['decode'] * size:.1f} GB/s, {mine['decode'] / limit:.0%} of {limit * size:.1f} GB/s"
    )


def beside_generate(name: str, runs: int) -> None:
    engines = {
        "Caesura int8": load(name).engine,
        "Caesura bfloat16": load(name, int8=False).engine,
        "reference engine, int8": load(name, allow_fast=False).engine,
    }
    arms: dict[str, Callable[[], Figures]] = {arm: partial(short_decode, e) for arm, e in engines.items()}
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
    (beside_generate if arguments.peer == "generate" else beside_llama_cpp)(arguments.model, arguments.runs)


if __name__ == "__main__":
    main()
