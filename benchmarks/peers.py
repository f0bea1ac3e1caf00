"""Decode and prefill of a GGUF file on the CPU, beside other engines' `llama-bench` on the same file.

    python -m benchmarks.peers model.gguf path/to/llama-bench path/to/another/llama-bench

A short trial finds each program's best settings for each measure. The measures then run in turn.
"""

import argparse
import random
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Protocol

import torch

from backend.engines.protocol import CacheSaver, Mark
from benchmarks.common import Arms, Figures, interleaved, load, seconds
from benchmarks.llama_bench import LlamaBench, at_every_setting
from benchmarks.plain_read import PlainRead

# In tokens.
SHORT_PROMPT = 16
PROMPT = 512
LONG_PROMPT = 4096
DECODED = 32
_DECODED_IN_A_TRIAL = 16
# A peer that reads 512 tokens at under this share of the best peer's speed is spared the long prompt.
_WITHIN_REACH = 0.75
_OURS = "Caesura"


class Runner(Protocol):
    """Its figures are tokens a second."""

    def prefill(self, length: int) -> float: ...

    def decode(self, depth: int, count: int) -> float: ...


Measure = Callable[[Runner], float]


class Caesura:
    """Like `llama-bench`, it reads random tokens and draws none."""

    def __init__(self, name: str) -> None:
        parts = load(name)
        assert isinstance(parts.engine, CacheSaver), parts.info.notes
        self._engine = parts.engine
        self._weight_bytes = parts.info.active_weight_bytes
        vocabulary = range(len(parts.vocabulary.tokenizer))
        self._tokens = random.Random(0).choices(vocabulary, k=LONG_PROMPT + DECODED)
        self.decode(PROMPT, DECODED)  # brings the weights into memory

    def prefill(self, length: int) -> float:
        self._engine.rewind(Mark(0))
        return length / seconds(lambda: self._engine.extend(self._tokens[:length]))

    def decode(self, depth: int, count: int) -> float:
        if len(self._engine.tokens) < depth:
            self.prefill(depth)
        self._engine.rewind(Mark(depth))
        tokens = self._tokens[depth : depth + count]
        return count / seconds(lambda: [self._engine.extend([token]) for token in tokens])

    def bytes_read(self, depth: int) -> int:
        """By one token: its weights and the cache."""
        return self._weight_bytes + round(depth * self._engine.bytes_per_token)


def prefill_of(length: int) -> Measure:
    return lambda runner: runner.prefill(length)


def decode_after(depth: int, count: int = DECODED) -> Measure:
    return lambda runner: runner.decode(depth, count)


def at_their_best(peers: list[list[LlamaBench]], trial: Measure) -> list[LlamaBench]:
    return [max(settings, key=trial) for settings in peers]


def compare(
    title: str, measure: Measure, ours: Caesura, peers: list[LlamaBench], runs: int, read_bytes: int = 0
) -> dict[LlamaBench, float]:
    """Prints the figures, and gives those of the peers. `read_bytes` adds a plain read of so many."""

    def figures_of(runner: Runner) -> Figures:
        return {"speed": measure(runner)}

    arms: Arms = {_OURS: partial(figures_of, ours)}
    arms |= {str(peer): partial(figures_of, peer) for peer in peers}
    if read_bytes:
        read = PlainRead(read_bytes)
        arms["plain read"] = lambda: {"speed": read()["decode"]}
    speeds = {arm: figures["speed"] for arm, figures in interleaved(arms, runs).items()}

    of_peers = {peer: speeds[str(peer)] for peer in peers}
    verdict = f"{title}: {speeds[_OURS] / max(of_peers.values()):.2f} times the faster peer"
    if read_bytes:
        verdict += f", {speeds[_OURS] / speeds['plain read']:.0%} of a plain read"
    print(verdict, *(f"  {speed:7.1f}  {arm}" for arm, speed in speeds.items()), sep="\n", flush=True)
    return of_peers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("programs", type=Path, nargs="+", metavar="llama-bench")
    parser.add_argument("--model", help="what Caesura runs in int8, in place of the file")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--long-runs", type=int, default=1, help=f"of the measures at {LONG_PROMPT} tokens")
    arguments = parser.parse_args()

    ours = Caesura(arguments.model or str(arguments.file.resolve()))
    peers = [at_every_setting(program, arguments.file) for program in arguments.programs]
    print(f"{arguments.file.name}, {torch.get_num_threads()} threads, tokens a second", flush=True)

    decoders = at_their_best(peers, decode_after(SHORT_PROMPT, _DECODED_IN_A_TRIAL))
    short_decode = decode_after(SHORT_PROMPT)
    compare("decode", short_decode, ours, decoders, arguments.runs, ours.bytes_read(SHORT_PROMPT))

    readers = at_their_best(peers, prefill_of(PROMPT))
    speeds = compare(f"prefill {PROMPT}", prefill_of(PROMPT), ours, readers, arguments.runs)
    if not arguments.long_runs:
        return

    # This comes first so that our cache has its memory, as that of `llama-bench` has, when prefill is timed.
    decoders = at_their_best(peers, decode_after(PROMPT, _DECODED_IN_A_TRIAL))
    long_decode = decode_after(LONG_PROMPT)
    read_bytes = ours.bytes_read(LONG_PROMPT)
    compare(f"decode after {LONG_PROMPT}", long_decode, ours, decoders, arguments.long_runs, read_bytes)

    readers = [peer for peer in readers if speeds[peer] >= _WITHIN_REACH * max(speeds.values())]
    compare(f"prefill {LONG_PROMPT}", prefill_of(LONG_PROMPT), ours, readers, arguments.long_runs)


if __name__ == "__main__":
    main()
