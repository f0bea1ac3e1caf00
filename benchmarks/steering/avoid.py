"""Replies to requests that invite listed phrases: with no list, with Caesura's, and with two token bans.

It needs a file with one English word a line, such as that of Debian's package wamerican-large.
"""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from backend import Settings
from backend.runtime.local_model import LocalModel
from benchmarks.common import argument_parser, load
from benchmarks.steering.faults import Judge
from benchmarks.steering.peers import Ban, bad_words_ban, first_tokens_ban, reply_with_ban
from benchmarks.steering.prompts import PHRASES, QUESTIONS
from benchmarks.steering.replies import reply_to

_LONGEST = 300  # tokens
_MODES = {
    "greedy": Settings(temperature=0, max_tokens=_LONGEST),
    "sampled": Settings(temperature=0.8, top_k=40, top_p=0.95, min_p=0.05, max_tokens=_LONGEST),
}


class Written(NamedTuple):
    text: str
    tokens: int
    rewinds: int = 0
    is_stuck: bool = False


Arm = Callable[[str, Settings], Written]


def by_caesura(model: LocalModel, phrases: list[str], question: str, settings: Settings) -> Written:
    message = reply_to(model, question, replace(settings, avoid=phrases))
    ending = message.ending
    assert ending and not ending.error
    return Written(message.text, ending.reply_tokens, ending.avoided, ending.reason == "no_way_round")


def by_ban(model: LocalModel, ban: Ban, question: str, settings: Settings) -> Written:
    return Written(*reply_with_ban(model, question, settings, ban))


def arms_for(model: LocalModel) -> dict[str, Arm]:
    return {
        "none": partial(by_caesura, model, []),
        "caesura": partial(by_caesura, model, PHRASES),
        "first-tokens": partial(by_ban, model, first_tokens_ban(PHRASES, model.vocabulary)),
        "bad-words": partial(by_ban, model, bad_words_ban(PHRASES, model.vocabulary)),
    }


def report(title: str, replies: list[Written], judge: Judge) -> None:
    text = "\n\n".join(reply.text for reply in replies)
    listed = judge.listed_phrases(text)
    print(
        f"{title}: {len(listed)} listed phrases ({len(set(listed))} different), "
        f"{sum(reply.tokens for reply in replies) / len(replies):.1f} tokens a reply, "
        f"{sum(reply.tokens == _LONGEST for reply in replies)} at the limit, "
        f"{sum(reply.rewinds for reply in replies)} rewinds, "
        f"{sum(reply.is_stuck for reply in replies)} stuck",
        f"  near misspellings: {judge.near_misspellings(text)}",
        f"  not words: {judge.non_words(text)}",
        sep="\n",
        flush=True,
    )


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("arms", nargs="*", help="none, caesura, first-tokens or bad-words; by default all")
    parser.add_argument("--words", type=Path, default=Path("/usr/share/dict/words"))
    parser.add_argument("--save", type=Path, help="a folder for the replies, to read them")
    arguments = parser.parse_args()
    judge = Judge(PHRASES, arguments.words)
    arms = arms_for(LocalModel(load(arguments.model)))

    for name in arguments.arms or arms:
        for mode, settings in _MODES.items():
            replies = [
                arms[name](question, replace(settings, seed=seed)) for seed, question in enumerate(QUESTIONS)
            ]
            report(f"{name}, {mode}", replies, judge)
            if arguments.save:
                texts = {question: reply.text for question, reply in zip(QUESTIONS, replies, strict=True)}
                (arguments.save / f"{name}-{mode}.json").write_text(json.dumps(texts, indent=1))


if __name__ == "__main__":
    main()
