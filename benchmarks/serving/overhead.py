"""What the HTTP layer adds to a reply: the same greedy reply by `generate`, and by a client, in turn."""

import json
import random
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing
from functools import partial
from multiprocessing import get_context

from backend import Settings, Text, load_model
from backend.generation.request import Request, Turn
from backend.runtime.model import Model
from benchmarks.common import argument_parser
from benchmarks.serving.common import send, serving

_QUESTION = "Explain at length how a lighthouse works."
Timed = tuple[float, str]  # the seconds that a reply took, and its text


def directly(model: Model, tokens: int) -> Timed:
    settings = Settings(temperature=0, max_tokens=tokens)
    request = Request(
        turns=(Turn("user", _QUESTION),), settings=settings, is_guest=True, may_drop_turns=False
    )
    started = time.perf_counter()
    text = "".join(event.text for event in model.generate(request) if isinstance(event, Text))
    return time.perf_counter() - started, text


def over_http(url: str, tokens: int, is_streamed: bool) -> Timed:
    """From before it connects until it has parsed the last byte."""
    messages = [{"role": "user", "content": _QUESTION}]
    body = {"model": "default", "messages": messages, "temperature": 0, "max_tokens": tokens}
    started = time.perf_counter()
    with closing(send(url, "/chat/completions", body | {"stream": is_streamed})) as connection:
        response = connection.getresponse()
        if is_streamed:
            chunks = (
                json.loads(line.removeprefix(b"data: ")) for line in response if line.startswith(b"data: {")
            )
            text = "".join(chunk["choices"][0]["delta"].get("content", "") for chunk in chunks)
        else:
            text = json.load(response)["choices"][0]["message"]["content"]
    return time.perf_counter() - started, text


def measure(arms: dict[str, Callable[[], Timed]], runs: int) -> dict[str, list[float]]:
    """Each round has every arm once, in a new order. The first round is the warm-up."""
    chance = random.Random(0)
    seconds: dict[str, list[float]] = {name: [] for name in arms}
    for _ in range(runs + 1):
        texts: set[str] = set()
        for name in chance.sample(list(arms), len(arms)):
            taken, text = arms[name]()
            seconds[name].append(taken)
            texts.add(text)
        if len(texts) != 1:
            raise SystemExit("The arms wrote different replies, so their times cannot be compared.")
    return {name: taken[1:] for name, taken in seconds.items()}


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--tokens", type=int, default=128)
    parser.set_defaults(runs=15)
    arguments = parser.parse_args()
    tokens = arguments.tokens

    # As in real use, the client is another process. The direct caller is the thread that loaded the model.
    with ThreadPoolExecutor(1) as worker, ProcessPoolExecutor(1, get_context("spawn")) as client:
        model = worker.submit(load_model, arguments.model, device="cpu", int8=True).result()
        with serving(model) as url:

            def by_client(is_streamed: bool) -> Timed:
                return client.submit(over_http, url, tokens, is_streamed).result()

            def by_worker() -> Timed:
                return worker.submit(directly, model, tokens).result()

            arms: dict[str, Callable[[], Timed]] = {
                "direct": by_worker,
                "direct again": by_worker,  # shows the noise
                "HTTP, whole": partial(by_client, False),
                "HTTP, streamed": partial(by_client, True),
            }
            seconds = measure(arms, arguments.runs)

    direct = seconds.pop("direct")
    print(f"direct: {statistics.median(direct):.3f} s for at most {tokens} tokens")
    for name, taken in seconds.items():
        ratios = [one / paired for one, paired in zip(taken, direct, strict=True)]
        low, median, high = statistics.quantiles(ratios, n=4)
        print(f"{name}: {median:.3f} of direct (quartiles {low:.3f} to {high:.3f})")


if __name__ == "__main__":
    main()
