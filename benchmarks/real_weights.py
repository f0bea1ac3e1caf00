"""Checks the CPU engine on published models, in int8 and bfloat16, against transformers in float32.

It reads a prompt, decodes, rewinds and decodes again. The status is 1 if the logits are too far apart.
"""

import argparse
import sys
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from benchmarks.common import folder_of, load, prose

MODELS = ("ibm-granite/granite-3.1-1b-a400m-instruct", "HuggingFaceTB/SmolLM3-3B")
PROMPT = 96  # tokens
DECODED = 32
# The mean KL divergence that is allowed. In bfloat16 the weights are exact, and only the cache is rounded.
LIMITS = {"int8": 0.01, "bfloat16": 0.0001}


def true_log_probabilities(name: str, tokens: list[int]) -> torch.Tensor:
    """Each module is in float32 only while it runs, so that a model of 3B does not take 12 GB."""
    network = AutoModelForCausalLM.from_pretrained(folder_of(name), dtype=torch.bfloat16)
    for module in network.modules():
        _widen_while_running(module)
    with torch.no_grad():
        logits: torch.Tensor = network(torch.tensor([tokens]), use_cache=False).logits[0]
    return logits.log_softmax(-1)


def _widen_while_running(module: torch.nn.Module) -> None:
    stored = {weight: weight.data for weight in module.parameters(recurse=False)}

    def widen(*_: object) -> None:
        for weight, data in stored.items():
            weight.data = data.float()

    def restore(*_: object) -> None:
        for weight, data in stored.items():
            weight.data = data

    module.register_forward_pre_hook(widen)
    module.register_forward_hook(restore)


def logits_by_phase(engine: Any, tokens: list[int]) -> dict[str, np.ndarray]:
    prefill = engine.extend_scoring_each(tokens[:PROMPT])
    after_prompt = engine.mark()
    decode = np.stack([engine.extend([token]) for token in tokens[PROMPT:]])
    engine.rewind(after_prompt)
    rewound = np.stack([engine.extend([token]) for token in tokens[PROMPT:]])
    return {"prefill": prefill, "decode": decode, "after a rewind": rewound}


def agrees(name: str, number_format: str, tokens: list[int], truth: torch.Tensor) -> bool:
    """Prints a line for each phase."""
    engine = load(name, int8=number_format == "int8").engine
    divergences = []
    for phase, logits in logits_by_phase(engine, tokens).items():
        expected = truth[:PROMPT] if phase == "prefill" else truth[PROMPT:]
        found = torch.from_numpy(logits).log_softmax(-1)
        divergence = float((expected.exp() * (expected - found)).sum(-1).mean())
        same_choices = int((found.argmax(-1) == expected.argmax(-1)).sum())
        print(
            f"{name}, {engine.name} engine, {number_format}, {phase}: KL {divergence:.2g}, "
            f"the same best token at {same_choices} of {len(found)}",
            flush=True,
        )
        divergences.append(divergence)
    return all(divergence <= LIMITS[number_format] for divergence in divergences)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=MODELS)
    outcomes = []
    for name in parser.parse_args().names:
        tokenizer = AutoTokenizer.from_pretrained(folder_of(name))
        tokens = tokenizer.encode(prose("objects"))[: PROMPT + DECODED]
        truth = true_log_probabilities(name, tokens)
        outcomes += [agrees(name, number_format, tokens, truth) for number_format in LIMITS]
    sys.exit(0 if all(outcomes) else 1)


if __name__ == "__main__":
    main()
