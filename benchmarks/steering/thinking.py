"""A thinking budget and Answer now on a model that reasons, also with a start and with a schema.

It prints the replies. The status is 1 if an answer is wrong, has reasoning in it, or lacks its form.
"""

import json
import sys
from dataclasses import replace
from typing import NamedTuple

from backend import Chat, Message, Reasoning, Settings
from backend.generation.steering.reasoning_bound import CLOSING_SENTENCE
from backend.runtime.local_model import LocalModel
from benchmarks.common import argument_parser, load
from benchmarks.steering.schemas import INTEGER, record

_BUDGETED = Settings(reasoning=True, temperature=0, thinking_budget=24, max_tokens=200)
_SIGNS_OF_REASONING = ("think>", "Wait,", "Okay,", "Hmm", "the user")


class Case(NamedTuple):
    question: str
    expected: str  # somewhere in the answer
    settings: Settings = _BUDGETED
    answer_after: int | None = None  # so many pieces of reasoning


_CASES = [
    Case("What is 17 times 23?", "391"),
    Case("What is the capital of Australia?", "Canberra", replace(_BUDGETED, thinking_budget=0)),
    Case("Is 91 a prime number? Be brief.", "13", replace(_BUDGETED, thinking_budget=None), answer_after=12),
    Case("Who wrote Emma?", "Austen", replace(_BUDGETED, start_with="Arr, ", avoid=["novel"])),
    Case(
        "How many legs has an ant?",
        "6",
        replace(_BUDGETED, json_schema=record(legs=INTEGER)),
    ),
]


def reply_in(case: Case, model: LocalModel) -> Message:
    reply = model.reply(Chat(settings=case.settings), case.question)
    pieces = 0
    for event in reply:
        pieces += isinstance(event, Reasoning)
        if pieces == case.answer_after:
            reply.answer_now()
    return reply.message


def holds(case: Case, message: Message) -> bool:
    text = message.text
    if case.settings.json_schema:
        json.loads(text)
    was_closed = message.reasoning.rstrip().endswith(CLOSING_SENTENCE)
    reasons_on = any(sign in text for sign in _SIGNS_OF_REASONING)
    return (
        was_closed and not reasons_on and case.expected in text and text.startswith(case.settings.start_with)
    )


def main() -> None:
    parser = argument_parser(__doc__)
    parser.set_defaults(model="HuggingFaceTB/SmolLM3-3B")
    model = LocalModel(load(parser.parse_args().model))

    outcomes = []
    for case in _CASES:
        message = reply_in(case, model)
        outcomes.append(holds(case, message))
        verdict = "holds" if outcomes[-1] else "FAILS"
        print(f"{case.question} {verdict}\n  {message.reasoning!r}\n  {message.text!r}", flush=True)
    sys.exit(0 if all(outcomes) else 1)


if __name__ == "__main__":
    main()
