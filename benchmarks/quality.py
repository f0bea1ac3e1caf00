"""Mean KL divergence from float32, beside llama.cpp's Q8_0 on the same tokens."""

import inspect
import textwrap
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForCausalLM

from backend import Chat, Settings
from backend.engines.protocol import Mark
from backend.loading.info import LoadedParts
from backend.runtime.local_model import LocalModel
from benchmarks.common import folder_of, load, parse_arguments, prose
from benchmarks.llama_cpp_peer import LlamaCpp

TOKENS = 768
QUESTIONS = (
    "I have a free weekend in Lisbon. What should I do?",
    "Tell me a short story about a lighthouse keeper.",
    "Why is the sky blue?",
    "Write a polite email asking for a day off.",
    "What is 17 times 23? Show your steps.",
    "How do I keep basil alive indoors?",
)


def texts(parts: LoadedParts) -> dict[str, list[int]]:
    """Prose and code come from Python's own library, and the chat from the model itself."""
    chat = Chat(settings=Settings(temperature=1, seed=0, max_tokens=160))
    model = LocalModel(parts)
    for question in QUESTIONS:
        list(model.reply(chat, question))

    code = inspect.getsource(textwrap.TextWrapper._wrap_chunks)
    return {
        "prose": parts.vocabulary.encode(prose("objects"))[:TOKENS],
        "code": parts.vocabulary.encode(code)[:TOKENS],
        "chat": parts.engine.tokens[:TOKENS],
    }


def divergence(engine: Any, tokens: list[int], truth: torch.Tensor) -> float:
    """`truth` holds the log-probabilities after each token. The engine reads one at a time, as in a reply."""
    engine.rewind(Mark(0))
    logits = np.stack([engine.extend([token]) for token in tokens])
    found = torch.from_numpy(logits).log_softmax(-1)
    at_each_token = (truth.exp() * (truth - found)).sum(-1)
    return float(at_each_token.mean())


def main() -> None:
    name = parse_arguments(__doc__).model
    parts = load(name)
    peer = LlamaCpp(folder_of(name), flash_attention=False)
    network = AutoModelForCausalLM.from_pretrained(folder_of(name), dtype=torch.float32)
    for kind, tokens in texts(parts).items():
        with torch.inference_mode():
            truth = network(torch.tensor([tokens])).logits[0].log_softmax(-1)
        ours = divergence(parts.engine, tokens, truth)
        theirs = divergence(peer, tokens, truth)
        print(
            f"{kind}, {len(tokens)} tokens: Caesura {ours:.5f}, Q8_0 {theirs:.5f}, ratio {ours / theirs:.2f}"
        )


if __name__ == "__main__":
    main()
