"""Times the CPU engine's attention nearly alone: a model keeps its layers and heads, but is 64 wide.

python -m benchmarks.attention [NAME…]
"""

import argparse
import statistics
from functools import partial

from backend.architectures.architecture import Architecture, Attention
from backend.engines.cpu.engine import CpuEngine
from benchmarks.common import Figures, interleaved, seconds
from benchmarks.plain_read import PlainRead
from benchmarks.shapes import architecture_of, random_weights

_NARROW = {"hidden_size": 64, "intermediate_size": 64, "vocab_size": 256, "pad_token_id": 0}
_CONTEXT = 4096
_READ_BYTES = 800_000_000  # too many for the processor's cache, as a real model's weights are
_DRAFT = 4  # tokens in a step that checks guesses


def _multiply_adds(architecture: Architecture) -> float:
    """Of a prefill. The last layer attends only for the last token of each step, so it is left out."""
    mixers = [layer.mixer for layer in architecture.layers[:-1]]
    widths = sum(mixer.heads * mixer.head_size for mixer in mixers if isinstance(mixer, Attention))
    return 2 * widths * _CONTEXT**2 / 2


def _step_seconds(engine: CpuEngine, tokens: int) -> float:
    start = engine.mark()
    elapsed = seconds(partial(engine.extend_scoring_each, [1] * tokens))
    engine.rewind(start)
    return elapsed


def _cold_step_seconds(engine: CpuEngine, read: PlainRead) -> float:
    read()  # pushes the weights out of the processor's cache, as in `_decode`
    return _step_seconds(engine, 1)


def _decode(engine: CpuEngine, read: PlainRead, without_cache: float) -> Figures:
    """The memory's speed drifts within seconds, so each round has ratios of its own."""
    plain_bandwidth = read()["decode"] * _READ_BYTES
    bandwidth = _CONTEXT * engine.bytes_per_token / (_step_seconds(engine, 1) - without_cache)
    draft = _step_seconds(engine, _DRAFT) / _step_seconds(engine, 1)
    return {"bandwidth": bandwidth, "of a plain read": bandwidth / plain_bandwidth, "draft": draft}


def _measure(name: str, prompt_step: int, read: PlainRead, runs: int) -> None:
    architecture = architecture_of(name, **_NARROW)
    engine = CpuEngine(architecture, random_weights(architecture), prompt_step)
    without_cache = statistics.median(_cold_step_seconds(engine, read) for _ in range(3))
    prefill = seconds(partial(engine.extend, [1] * _CONTEXT))
    engine.extend([1])  # so that no step below has to start a page
    decode = interleaved({name: partial(_decode, engine, read, without_cache)}, runs)[name]

    print(f"{name}, {_CONTEXT} tokens, a cache of {_CONTEXT * engine.bytes_per_token / 1e6:.0f} MB")
    print(
        f"  prefill: {prefill:.2f} s, {_multiply_adds(architecture) / prefill / 1e9:.0f} billion products/s"
    )
    print(f"  decode: {decode['bandwidth'] / 1e9:.1f} GB/s, {decode['of a plain read']:.0%} of a plain read")
    print(f"  a step of {_DRAFT} tokens: {decode['draft']:.2f} times as long as one")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    names = ["SmolLM2-1.7B", "Granite-MoE", "SmolLM3-3B"]
    parser.add_argument("names", nargs="*", default=names, metavar="NAME", help=", ".join(names))
    parser.add_argument("--step", type=int, default=72, help="tokens in a step of the prefill")
    parser.add_argument("--runs", type=int, default=15)
    arguments = parser.parse_args()
    read = PlainRead(_READ_BYTES)
    for name in arguments.names:
        _measure(name, arguments.step, read, arguments.runs)


if __name__ == "__main__":
    main()
