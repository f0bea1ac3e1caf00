"""How often a model gets short factual questions right, and how much retries vary, under several samplings.

python -m benchmarks.starter_sampling [--model NAME] [--seeds N]
"""

import argparse
import re
from dataclasses import replace

from backend import Chat, Model, Settings, load_model
from backend.catalog.names import QUICK_START_MODEL
from backend.loading.defaults import recommended_settings

# Each with a pattern that a right answer holds.
_FACTS = {
    "What is the capital of France?": "Paris",
    "What is the capital of Japan?": "Tokyo",
    "Who wrote Romeo and Juliet?": "Shakespeare",
    "What is the largest planet?": "Jupiter",
    "What is the chemical symbol for gold?": r"\bAu\b",
    "How many days are in a week?": r"\b7\b|seven",
    "What is 2 + 2?": r"\b4\b|four",
    "What is the largest ocean?": "Pacific",
}
_OPEN_REQUESTS = ("Tell me a story.", "Write a poem about rain.", "Suggest something to cook tonight.")
_REPLY_TOKENS = 24


def answers(model: Model, question: str, sampling: Settings, seeds: int) -> list[str]:
    texts = []
    for seed in range(seeds):
        chat = Chat(settings=replace(sampling, seed=seed, max_tokens=_REPLY_TOKENS))
        list(model.reply(chat, question))
        texts.append(chat.messages[-1].text)
    return texts


def report(model: Model, label: str, sampling: Settings, seeds: int) -> None:
    right = 0
    for question, pattern in _FACTS.items():
        texts = answers(model, question, sampling, seeds)
        right += sum(bool(re.search(pattern, text, re.IGNORECASE)) for text in texts)

    distinct = 0
    for request in _OPEN_REQUESTS:
        distinct += len(set(answers(model, request, sampling, seeds)))

    print(
        f"{label}: {right} of {len(_FACTS) * seeds} right, "
        f"{distinct} of {len(_OPEN_REQUESTS) * seeds} open replies distinct",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=QUICK_START_MODEL)
    parser.add_argument("--seeds", type=int, default=12)
    options = parser.parse_args()
    model = load_model(options.model)
    report(model, "General defaults", recommended_settings({}), options.seeds)
    report(model, "This model's defaults", Settings(), options.seeds)


if __name__ == "__main__":
    main()
