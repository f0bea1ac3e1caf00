"""Runs a `llama-bench` program, of llama.cpp or of a fork, as a peer."""

import json
import subprocess
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import torch

# The options that decide its speed on a CPU. Each is tried both ways, if the program has it.
_SWITCHES = ("--flash-attn", "--run-time-repack")


@dataclass(frozen=True)
class LlamaBench:
    """One program, at one choice of settings. Each measurement is a process of its own."""

    program: Path
    file: Path
    options: tuple[str, ...]
    takes_depth: bool  # llama.cpp has --n-depth where ik_llama.cpp has -gp

    def __str__(self) -> str:
        return " ".join((str(self.program), *self.options))

    def prefill(self, length: int) -> float:
        return self._tokens_a_second("-p", length, "-n", 0)

    def decode(self, depth: int, count: int) -> float:
        """After a prompt of `depth` tokens, which is not timed."""
        if self.takes_depth:
            return self._tokens_a_second("-p", 0, "-n", count, "--n-depth", depth)
        return self._tokens_a_second("-p", 0, "-n", 0, "-gp", f"{depth},{count}")

    def _tokens_a_second(self, *test: object) -> float:
        common = ("-m", self.file, "-t", torch.get_num_threads(), "-r", 1, "-o", "json")
        command = [str(word) for word in (self.program, *common, *self.options, *test)]
        finished = subprocess.run(command, capture_output=True, text=True, check=True)
        # ik_llama.cpp prints notes before its results.
        results, _end = json.JSONDecoder().raw_decode(finished.stdout, finished.stdout.index("[\n"))
        return float(results[0]["avg_ts"])


def at_every_setting(program: Path, file: Path) -> list[LlamaBench]:
    usage = subprocess.run([program, "--help"], capture_output=True, text=True, check=False).stdout
    choices = [[(switch, "0"), (switch, "1")] for switch in _SWITCHES if switch in usage]
    return [
        LlamaBench(program, file, sum(chosen, ()), takes_depth="--n-depth" in usage)
        for chosen in product(*choices)
    ]
