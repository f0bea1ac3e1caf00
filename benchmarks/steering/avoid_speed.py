"""What a list of avoided phrases costs in speed: one that never matches, and two that often do."""

import random
import string
from dataclasses import replace

from backend import Settings
from backend.runtime.local_model import LocalModel
from benchmarks.common import load, parse_arguments, prose
from benchmarks.steering.prompts import PHRASES, QUESTIONS
from benchmarks.steering.replies import Pace, reply_to

_NEVER_MATCHING = 2000
_QUESTION_COUNT = 12
_SETTINGS = Settings(temperature=0, max_tokens=64)


def phrases_that_never_match() -> list[str]:
    """They begin with real words, so that the matcher has work to do and holds text back."""
    chance = random.Random(0)
    words = prose("objects", "execmodel", "types").split()
    starts = chance.sample(range(len(words) - 2), _NEVER_MATCHING)
    endings = ["".join(chance.choices(string.ascii_lowercase, k=8)) for _ in starts]
    return [
        " ".join([*words[start : start + 2], ending]) for start, ending in zip(starts, endings, strict=True)
    ]


def main() -> None:
    arguments = parse_arguments(__doc__)
    model = LocalModel(load(arguments.model), speculate=False)
    arms = {
        "no list": _SETTINGS,
        f"{_NEVER_MATCHING:,} phrases that never match": replace(_SETTINGS, avoid=phrases_that_never_match()),
        "every other invited phrase": replace(_SETTINGS, avoid=PHRASES[::2]),
        f"all {len(PHRASES)} invited phrases": replace(_SETTINGS, avoid=PHRASES),
    }
    paces = {name: Pace() for name in arms}
    rewinds = dict.fromkeys(arms, 0)

    reply_to(model, "Warm up.", _SETTINGS)
    for question in QUESTIONS[:_QUESTION_COUNT] * arguments.runs:
        for name, settings in arms.items():
            message = reply_to(model, question, settings)
            assert message.ending
            paces[name].add(message)
            rewinds[name] += message.ending.avoided

    for name, pace in paces.items():
        rate = f", a rewind in {pace.tokens / rewinds[name]:.1f} tokens" if rewinds[name] else ""
        print(f"{name}: {pace.speed:.1f} tokens a second, {pace.speed / paces['no list'].speed:.3f}{rate}")


if __name__ == "__main__":
    main()
