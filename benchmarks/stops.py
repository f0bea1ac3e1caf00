"""What a long stop list adds to decoding, and what the largest lists and slow patterns cost."""

import random
import statistics
import time
from collections.abc import Callable
from functools import partial

import psutil

from backend import CaesuraError, Chat, Settings, StopKeyword, StopMatcher
from backend.runtime.local_model import LocalModel
from backend.stops.advice import Adviser
from backend.stops.keyword import MAX_KEYWORDS, MAX_PATTERNS
from benchmarks.common import load, parse_arguments, pieces_of, seconds
from benchmarks.replies import OPEN_CHAT, reply, time_outside_engine

PROSE = "The city lies on a wide river in the north of the country and is known for its old bridges. "
TOKEN_LENGTH = 4  # characters, about what a model writes at a time
LINE = (PROSE * 3)[:240]
ROWS_IN_SIGHT = 8


def near_misses(text: str, count: int) -> list[StopKeyword]:
    """Keywords that start like the reply's own words, so that the matcher is always holding text back."""
    chance = random.Random(0)
    words = text.split()
    keywords = []
    for number in range(count):
        first = chance.randrange(len(words))
        start = " ".join(words[first : first + 3])
        keywords.append(StopKeyword(f"{start}#{number}", match_case=number % 4 == 0))
    return keywords


def feed(matcher: StopMatcher, text: str) -> None:
    for piece in pieces_of(text, TOKEN_LENGTH):
        matcher.feed(piece)


def microseconds_a_character(keywords: list[StopKeyword], text: str) -> float:
    matcher = StopMatcher(keywords)
    return 1e6 * seconds(partial(feed, matcher, text)) / len(text)


def report(label: str, work: Callable[[], object]) -> None:
    """Prints the processor time that `work` takes, and the memory that it adds while its result is alive."""
    memory_before = psutil.Process().memory_info().rss
    started = time.thread_time()
    try:
        result = work()
    except CaesuraError as error:
        result = error
    spent = time.thread_time() - started
    megabytes = (psutil.Process().memory_info().rss - memory_before) / 1e6
    outcome = ", refused as too slow" if isinstance(result, CaesuraError) else ""
    print(f"{label}: {spent:.2f} s, {megabytes:.0f} MB{outcome}", flush=True)


def stream(keywords: list[StopKeyword], text: str) -> StopMatcher:
    matcher = StopMatcher(keywords)
    feed(matcher, text)
    return matcher


def advise(keywords: list[StopKeyword]) -> None:
    """As the editor does for the rows that it shows."""
    adviser = Adviser(keywords)
    for place, keyword in enumerate(keywords[:ROWS_IN_SIGHT]):
        adviser.warning(keyword, place)


def report_full_lists() -> None:
    for script, letters in (("Latin", "abcdefghij "), ("Cyrillic", "абвгдежзий ")):
        chance = random.Random(0)
        full = [StopKeyword("".join(chance.choices(letters, k=244))) for _ in range(MAX_KEYWORDS)]
        label = f"{MAX_KEYWORDS:,} keywords of 244 {script} letters"
        report(f"{label}, built and run on 240 characters", partial(stream, full, LINE))
        report(f"{label}, the editor's advice", partial(advise, full))


def report_patterns() -> None:
    for pattern in (r"(.*)(.*)(.*)\d", r"(.*)(.*)(.*)\1\d"):
        report(f"{pattern} on 240 characters", partial(stream, [StopKeyword(pattern, regex=True)], LINE))

    slow = [StopKeyword(rf"(.*)(.*)(.*)\d{{{number + 1}}}", regex=True) for number in range(MAX_PATTERNS)]
    report(f"{MAX_PATTERNS} such patterns on 240 characters", partial(stream, slow, LINE))
    report(f"{MAX_PATTERNS} such patterns, the editor's advice", partial(advise, slow))

    usual = [StopKeyword(rf"Step {number}\.\d+", regex=True) for number in range(MAX_PATTERNS)]
    report(f"{MAX_PATTERNS} usual patterns on 9,600 characters", partial(stream, usual, LINE * 40))


def report_matcher_alone(long_list: list[StopKeyword], text: str) -> None:
    print(f"building the matcher for 10,000 keywords: {seconds(partial(StopMatcher, long_list)):.2f} s")
    for count, repeats in ((10, 10), (10_000, 10), (10_000, 100)):
        cost = min(microseconds_a_character(long_list[:count], text * repeats) for _ in range(3))
        print(f"{count:,} keywords, {len(text) * repeats:,} characters: {cost:.1f} µs a character")


def greedy_chat(stops: list[StopKeyword]) -> Chat:
    """All have one id, so that the model spends no time on setting the last one's cache aside."""
    return Chat(id="stops", settings=Settings(temperature=0, max_tokens=128, stops=stops))


def main() -> None:
    arguments = parse_arguments(__doc__)
    report_full_lists()
    report_patterns()

    parts = load(arguments.model)
    model = LocalModel(parts, speculate=False)
    chat = greedy_chat([])
    reply(model, chat, OPEN_CHAT[0])
    text = chat.messages[-1].text
    long_list = near_misses(text, 10_000)
    report_matcher_alone(long_list, text)

    def engine_share(stops: list[StopKeyword]) -> float:
        return 1 - time_outside_engine(parts, model.reply(greedy_chat(stops), OPEN_CHAT[0]))

    # The engine's own time drifts by far more than the list costs, so each run is measured against itself.
    slowdowns = [engine_share([]) / engine_share(long_list) - 1 for _ in range(arguments.runs)]
    print(f"10,000 keywords slow decoding by {statistics.median(slowdowns):.2%}")


if __name__ == "__main__":
    main()
