"""How much slower the reference engine is than the CPU engine, beside what Caesura would tell the user."""

import argparse
from functools import partial
from pathlib import Path

from backend.engines.protocol import Engine, Mark
from backend.loading.describe import describe
from backend.loading.slowdown import slowdown_on_cpu
from benchmarks.common import Figures, interleaved, load, prose, seconds
from benchmarks.fit import REAL_MODELS, files_of

PROMPT = 96  # tokens
DECODED = 12


def times_of(engine: Engine, tokens: list[int]) -> Figures:
    """In seconds a token."""
    engine.rewind(Mark(0))
    prefill = seconds(lambda: engine.extend(tokens[:PROMPT]))
    decode = seconds(lambda: [engine.extend([token]) for token in tokens[PROMPT:]])
    return {"prefill": prefill / PROMPT, "decode": decode / DECODED}


def compare(name: str, folder: Path, int8: bool, runs: int) -> None:
    fast = load(str(folder), int8)
    general = load(str(folder), int8, allow_fast=False)
    tokens = fast.vocabulary.encode(prose("objects"))[: PROMPT + DECODED]
    arms = {
        "fast": partial(times_of, fast.engine, tokens),
        "general": partial(times_of, general.engine, tokens),
    }
    times = interleaved(dict(arms), runs)

    print(f"{name}, {'int8' if int8 else general.info.float_format}:")
    for phase in ("decode", "prefill"):
        quick = 1 / times["fast"][phase]
        slow = 1 / times["general"][phase]
        print(f"  {phase}: {slow:.1f} against {quick:.1f} tokens a second, {quick / slow:.1f} times as long")

    fields = describe(folder, name).text_fields
    expected = slowdown_on_cpu(fields, int8, general.info.active_weight_bytes, fast.info.active_weight_bytes)
    print(f"  the estimate for decode: {expected:.1f} times", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*REAL_MODELS, "qwen3.5", "lfm2"])
    parser.add_argument("--int8", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    for name in arguments.names:
        with files_of(name) as folder:
            compare(name, folder, arguments.int8, arguments.runs)


if __name__ == "__main__":
    main()
