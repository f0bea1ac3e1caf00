"""Times the CPU engine's attention nearly alone: a model keeps its layers and heads, but is 64 wide.

python -m benchmarks.attention [NAME…]
"""

import argparse
import statistics
from functools import partial

from backend.architectures.architecture import Architecture, Attention
from backend.engines.cpu.engine import CpuEngine
from backend.engines.protocol import Mark
from benchmarks.common import Figures, interleaved, seconds
from benchmarks.plain_read import PlainRead
from benchmarks.shapes import architecture_of, random_weights

_NARROW = {"hidden_size": 64, "intermediate_size": 64, "vocab_size": 256, "pad_token_id": 0}
_CONTEXT = 4096
_DECODED = 16
_DRAFT = 4  # tokens in a step that checks guesses


def _multiply_adds(architecture: Architecture) -> float:
    """Of a prefill. The last layer attends only for the last token of each step, so it is left out."""
    mixers = [layer.mixer for layer in architecture.layers[:-1]]
    widths = sum(mixer.heads * mixer.head_size for mixer in mixers if isinstance(mixer, Attention))
    return 2 * widths * _CONTEXT**2 / 2


def _step_seconds(engine: CpuEngine, tokens: int) -> float:
    start = engine.mark()
    times = [seconds(partial(engine.extend_scoring_each, [1] * tokens)) for _ in range(_DECODED)]
    engine.rewind(start)
    return statistics.median(times)


def _decode(engine: CpuEngine) -> Figures:
    return {"decode": _step_seconds(engine, 1), "draft": _step_seconds(engine, _DRAFT)}


def _measure(name: str, prompt_step: int, runs: int) -> None:
    architecture = architecture_of(name, **_NARROW)
    engine = CpuEngine(architecture, random_weights(architecture), prompt_step)
    without_cache = _step_seconds(engine, 1)
    engine.rewind(Mark(0))
    prefill = seconds(partial(engine.extend, [token % 256 for token in range(_CONTEXT)]))
    size = engine.cache_bytes
    found = interleaved({"engine": partial(_decode, engine), "read": PlainRead(size)}, runs)

    decode = found["engine"]["decode"] - without_cache
    share = 1 / found["read"]["decode"] / decode
    print(f"{name}, {_CONTEXT} tokens, a cache of {size / 1e6:.0f} MB")
    print(
        f"  prefill: {prefill:.2f} s, {_multiply_adds(architecture) / prefill / 1e9:.0f} billion products/s"
    )
    print(f"  decode:  {decode * 1000:.1f} ms, {size / decode / 1e9:.1f} GB/s, {share:.0%} of a plain read")
    print(
        f"  {_DRAFT} tokens: {found['engine']['draft'] / found['engine']['decode']:.2f} times as long as one"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    names = ["SmolLM2-1.7B", "Granite-MoE", "SmolLM3-3B"]
    parser.add_argument("names", nargs="*", default=names, metavar="NAME", help=", ".join(names))
    parser.add_argument("--step", type=int, default=48, help="tokens in a step of the prefill")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    for name in arguments.names:
        _measure(name, arguments.step, arguments.runs)


if __name__ == "__main__":
    main()
