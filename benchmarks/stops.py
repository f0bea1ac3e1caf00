"""What a long stop list adds to decoding."""

import random
import statistics
from functools import partial

from backend import Chat, Settings, StopKeyword, StopMatcher
from backend.models.local_model import LocalModel
from benchmarks.common import load, parse_arguments, seconds
from benchmarks.replies import OPEN_CHAT, reply, time_outside_engine


def near_misses(text: str, count: int) -> list[StopKeyword]:
    """Keywords that start like the reply's own words, so that the matcher is always holding text back."""
    chance, words = random.Random(0), text.split()
    starts = (" ".join(words[(first := chance.randrange(len(words))) : first + 3]) for _ in range(count))
    return [StopKeyword(f"{start}#{n}", match_case=n % 4 == 0) for n, start in enumerate(starts)]


def microseconds_a_character(keywords: list[StopKeyword], text: str) -> float:
    matcher = StopMatcher(keywords)
    return 1e6 * seconds(lambda: [matcher.feed(text[n : n + 4]) for n in range(0, len(text), 4)]) / len(text)


def main() -> None:
    arguments = parse_arguments(__doc__)
    parts, chat = load(arguments.model), Chat(settings=Settings(temperature=0, max_tokens=128))
    model = LocalModel(parts, speculate=False)
    reply(model, chat, OPEN_CHAT[0])
    text = chat.messages[-1].text
    long_list = near_misses(text, 10_000)
    print(f"building the matcher for 10,000 keywords: {seconds(partial(StopMatcher, long_list)):.2f} s")
    for count, repeats in ((10, 10), (10_000, 10), (10_000, 100)):
        cost = min(microseconds_a_character(long_list[:count], text * repeats) for _ in range(3))
        print(f"{count:,} keywords, {len(text) * repeats:,} characters: {cost:.1f} µs a character")

    def outside(stops: list[StopKeyword]) -> float:
        settings = Settings(temperature=0, max_tokens=128, stops=stops)
        return time_outside_engine(parts, model.reply(Chat(settings=settings), OPEN_CHAT[0]))

    # The engine's own time drifts by far more than the list costs, so each run is measured against itself.
    slowdowns = [(1 - outside([])) / (1 - outside(long_list)) - 1 for _ in range(arguments.runs)]
    print(f"10,000 keywords slow decoding by {statistics.median(slowdowns):.2%}")


if __name__ == "__main__":
    main()
