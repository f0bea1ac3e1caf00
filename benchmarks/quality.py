"""Mean KL divergence from float32, beside llama.cpp on the same tokens: int8 against Q8_0, or GGUF files."""

import inspect
import textwrap
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForCausalLM

from backend import Chat, Settings
from backend.engines.protocol import DraftChecker, Mark
from backend.loading.info import LoadedParts
from backend.runtime.local_model import LocalModel
from benchmarks.common import argument_parser, folder_of, load, prose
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


def true_log_probabilities(folder: Path, samples: dict[str, list[int]]) -> dict[str, torch.Tensor]:
    network = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    with torch.inference_mode():
        return {
            kind: network(torch.tensor([tokens])).logits[0].log_softmax(-1)
            for kind, tokens in samples.items()
        }


def divergence(logits: np.ndarray, truth: torch.Tensor) -> float:
    """`truth` holds the log-probabilities after each token."""
    found = torch.from_numpy(logits).log_softmax(-1)
    at_each_token = (truth.exp() * (truth - found)).sum(-1)
    return float(at_each_token.mean())


def logits_one_by_one(peer: LlamaCpp, tokens: list[int]) -> np.ndarray:
    """As in a reply."""
    peer.rewind(Mark(0))
    return np.stack([peer.extend([token]) for token in tokens])


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="GGUF files of the model, which both sides run")
    arguments = parser.parse_args()
    folder = folder_of(arguments.model)
    in_int8 = load(arguments.model)
    samples = texts(in_int8)
    truths = true_log_probabilities(folder, samples)

    for source in arguments.files or [folder]:
        engine = load(str(source.resolve())).engine if source.is_file() else in_int8.engine
        assert isinstance(engine, DraftChecker)
        peer = LlamaCpp(source, flash_attention=False)
        print(peer.path.name)
        for kind, tokens in samples.items():
            # The CPU engine's logits do not depend on how many tokens it reads at a time.
            engine.rewind(Mark(0))
            ours = divergence(engine.extend_scoring_each(tokens), truths[kind])
            theirs = divergence(logits_one_by_one(peer, tokens), truths[kind])
            print(f"  {kind}: Caesura {ours:.5f}, llama.cpp {theirs:.5f}, ratio {ours / theirs:.2f}")


if __name__ == "__main__":
    main()
