"""Speculation, the cache across turns, and what the reply loop adds to a step."""

import statistics
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from backend import Chat, Finished, Model, Reply, Settings
from backend.engines.protocol import Logits, Mark
from backend.loading.info import LoadedParts
from backend.runtime.local_model import LocalModel
from benchmarks.common import Figures, interleaved, load, parse_arguments, seconds

TYPOS = (
    "Fix the typos in this paragraph:\n\n"
    "The old libary stood at the end of a quiet street, where few peple ever walked. Every morning the "
    "librarian unlocked the heavy wooden door, swept the stone steps, and watered the plants in the windows. "
    "She beleived that every book was waiting for the right reader, and she spent her afternoons trying to "
    "bring the two together. When the town council anounced that the building would close in the spring, "
    "she wrote a letter to every family that had ever borrowed a book, "
    "and asked them to come back one more time."
)
OPEN_CHAT = ("Tell me a story about a fox.", "What should I cook tonight?", "Explain how vaccines work.")
FIXED_WORDS = ("library", "people", "believed", "announced")
REPLY_TOKENS = 128
PARAGRAPH_TOKENS = 83  # each reply of the long chat


def reply(model: Model, chat: Chat, text: str | None) -> Finished:
    *_, ending = model.reply(chat, text)
    assert isinstance(ending, Finished)
    return ending


def speculation_gain(parts: LoadedParts, prompts: Sequence[str], settings: Settings, runs: int) -> float:
    """The median over pairs of replies written back to back, since the machine's speed drifts."""
    ratios = []
    for pair, prompt in enumerate([*prompts] * runs):
        order = (True, False) if pair % 2 else (False, True)
        speeds = {}
        for speculate in order:
            ending = reply(LocalModel(parts, speculate), Chat(settings=settings), prompt)
            speeds[speculate] = ending.tokens_per_second or 1
        ratios.append(speeds[True] / speeds[False])
    return statistics.median(ratios)


def typos_fixed(parts: LoadedParts) -> int:
    chat = Chat(settings=Settings(temperature=0, max_tokens=REPLY_TOKENS))
    reply(LocalModel(parts), chat, TYPOS)
    return sum(word in chat.messages[-1].text for word in FIXED_WORDS)


def turn_twenty(parts: LoadedParts) -> Figures:
    """The time to the first token of a long chat's next turn, with the cache and without."""
    _, _, story = TYPOS.partition("\n\n")
    paragraph = parts.vocabulary.decode(parts.vocabulary.encode(story)[:PARAGRAPH_TOKENS])
    chat = Chat(settings=Settings(temperature=0, max_tokens=PARAGRAPH_TOKENS))
    for turn in range(18):
        chat.add("user", f"What happened next, in part {turn} of the story?")
        chat.add("assistant", paragraph)
    model = LocalModel(parts)
    reply(model, chat, "Go on with the story, at length.")

    chat.settings = replace(chat.settings, max_tokens=1)
    warm = reply(model, chat, "And how did the story end for the librarian?")
    parts.engine.rewind(Mark(0))
    cold = reply(model, chat, None)
    return {
        "prompt tokens": cold.prompt_tokens,
        "cold": cold.first_token_seconds or 0,
        "warm": warm.first_token_seconds or 0,
    }


def time_outside_engine(parts: LoadedParts, events: Reply) -> float:
    """As a share of the time after the first text. The reply must not speculate."""
    engine: Any = parts.engine
    extend = engine.extend
    inside = []

    def timed_extend(tokens: Sequence[int]) -> Logits:
        started = time.perf_counter()
        logits: Logits = extend(tokens)
        inside.append(time.perf_counter() - started)
        return logits

    while not events.message.text:
        next(events)

    engine.extend = timed_extend
    total = seconds(lambda: list(events))
    del engine.extend
    return 1 - sum(inside) / total


def loop_share(parts: LoadedParts) -> Figures:
    """Everything but the engine, with sampling, the repetition rule and ten keywords on."""
    stops = [f"{role}:" for role in ("User", "Human", "Assistant", "System", "Observation", "Question")]
    stops += ["\n\n\n\n", "### Instruction", "The End of It", "PAUSE NOW"]
    chat = Chat(settings=Settings(seed=0, max_tokens=REPLY_TOKENS, reduce_repetition=True, stops=stops))
    model = LocalModel(parts, speculate=False)
    reply(model, chat, OPEN_CHAT[0])
    events = model.reply(chat, "Tell me another, longer one.")
    return {"share": time_outside_engine(parts, events)}


def main() -> None:
    arguments = parse_arguments(__doc__)
    parts = load(arguments.model)

    greedy = Settings(temperature=0, max_tokens=REPLY_TOKENS)
    sampled = Settings(seed=0, max_tokens=REPLY_TOKENS)
    on_typos = speculation_gain(parts, [TYPOS], greedy, arguments.runs)
    in_chat = speculation_gain(parts, OPEN_CHAT, sampled, arguments.runs)
    print(f"speculation on against off: typos {on_typos:.2f}, open chat {in_chat:.2f}")

    loop = interleaved({"loop": partial(loop_share, parts)}, arguments.runs)["loop"]
    print(f"sampler, repetition, detokenizer and stops: {loop['share']:.1%} of a step")
    print(f"typos fixed: {typos_fixed(parts)} of {len(FIXED_WORDS)}")

    turn = interleaved({"turn": partial(turn_twenty, parts)}, arguments.runs)["turn"]
    print(
        f"first token on turn 20 ({turn['prompt tokens']:.0f} tokens): {turn['warm']:.2f} s, "
        f"cold {turn['cold']:.2f} s, ratio 1/{turn['cold'] / turn['warm']:.0f}"
    )


if __name__ == "__main__":
    main()
