"""Tokens a second of several HTTP clients together, against those of one after the other.

It fails if a client's greedy reply differs from the one that it gets alone. Each run starts with no cache.
"""

import argparse
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from openai import OpenAI

from backend.api.options import ServerOptions
from backend.api.server import Server
from backend.runtime.local_model import LocalModel
from benchmarks.common import load, prose
from benchmarks.replies import OPEN_CHAT
from benchmarks.serving.common import OneModel

PROMPTS = (
    *OPEN_CHAT,
    "I feel stuck in my job. Any advice?",
    "Write a Python function that merges two sorted lists, and explain it.",
    "Describe the water cycle to a child.",
    "Plan a weekend in Lisbon.",
    "What are the rules of chess?",
)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-1.7B-Instruct")
    parser.add_argument("--clients", type=int, default=4, choices=range(2, len(PROMPTS) + 1))
    parser.add_argument("--tokens", type=int, default=128, help="of each reply")
    parser.add_argument("--context", type=int, default=0, help="words of a shared system prompt")
    parser.add_argument("--runs", type=int, default=3)
    return parser.parse_args()


def ask(client: OpenAI, system: str, most_tokens: int, prompt: str) -> tuple[str, int]:
    """The streamed reply, and its length in tokens."""
    chunks = client.chat.completions.create(
        model="default",
        messages=[{"role": "system", "content": system}, {"role": "user", "content": prompt}],
        temperature=0,
        max_tokens=most_tokens,
        stream=True,
        stream_options={"include_usage": True},
    )
    *with_text, last = chunks
    assert last.usage
    return "".join(chunk.choices[0].delta.content or "" for chunk in with_text), last.usage.completion_tokens


def main() -> None:
    arguments = parse_arguments()
    parts = load(arguments.model)
    host = OneModel(LocalModel(parts))
    server = Server(host, ServerOptions(port=0))
    server.start()
    system = " ".join(prose("types", "specialnames").split()[: arguments.context])
    ask_one = partial(ask, OpenAI(base_url=server.url, api_key="none"), system, arguments.tokens)
    ask_one("Hi")  # so that the weights are in memory

    def run(at_once: int) -> tuple[list[tuple[str, int]], float]:
        host.model = LocalModel(parts)
        started = time.perf_counter()
        with ThreadPoolExecutor(at_once) as pool:
            replies = list(pool.map(ask_one, PROMPTS[: arguments.clients]))
        return replies, sum(tokens for _, tokens in replies) / (time.perf_counter() - started)

    ratios = []
    for _ in range(arguments.runs):
        alone, speed_alone = run(at_once=1)
        together, speed_together = run(at_once=arguments.clients)
        if together != alone:
            sys.exit("A client's reply was not the one that it gets alone.")
        ratios.append(speed_together / speed_alone)
        print(f"{speed_alone:.1f} tokens/s for one client, {speed_together:.1f} together", flush=True)
    print(
        f"{statistics.median(ratios):.2f} times ({min(ratios):.2f} to {max(ratios):.2f}), with equal replies"
    )
    server.stop()


if __name__ == "__main__":
    main()
