"""Answers held to varied JSON schemas: whether they validate, and what the schema costs in speed.

Each answer is timed against a free reply of as many tokens. The status is 1 if one that ended is not valid.
"""

import json
import sys
from dataclasses import replace
from typing import Any

import jsonschema

from backend import Chat, FinishReason, Message, Settings
from backend.runtime.local_model import LocalModel
from benchmarks.common import argument_parser, load
from benchmarks.steering.replies import Pace, reply_to
from benchmarks.steering.schemas import REQUESTS

_FORMATS = jsonschema.Draft202012Validator.FORMAT_CHECKER
_MODES = {
    "greedy": Settings(temperature=0, max_tokens=200),
    "sampled": Settings(temperature=0.8, seed=0, max_tokens=200),
}


def fault_in(text: str, schema: dict[str, Any]) -> str:
    try:
        jsonschema.validate(json.loads(text), schema, format_checker=_FORMATS)
    except (json.JSONDecodeError, jsonschema.ValidationError) as error:
        return str(error).partition("\n")[0]
    return ""


def free_reply(model: LocalModel, question: str, settings: Settings, tokens: int) -> Message:
    return reply_to(model, f"{question} Answer at length.", replace(settings, max_tokens=tokens))


def check(model: LocalModel, mode: str, settings: Settings) -> bool:
    ended = 0
    invalid = 0
    shaped = Pace()
    free = Pace()
    for request, schema in REQUESTS.items():
        question = f"{request} Answer in JSON."
        message = reply_to(model, question, replace(settings, json_schema=schema))
        assert message.ending and not message.ending.error, message.ending
        shaped.add(message)
        free.add(free_reply(model, request, settings, message.ending.reply_tokens + 1))

        if message.ending.reason is FinishReason.END_OF_TURN:
            ended += 1
            if fault := fault_in(message.text, schema):
                invalid += 1
                print(f"  {request} {message.text!r}: {fault}")

    print(
        f"{mode}: of {len(REQUESTS)} answers, {ended} ended by themselves, {invalid} of them invalid; "
        f"{shaped.speed:.1f} against {free.speed:.1f} tokens a second, {shaped.speed / free.speed:.3f}",
        flush=True,
    )
    return not invalid


def main() -> None:
    parser = argument_parser(__doc__)
    parser.set_defaults(model="HuggingFaceTB/SmolLM2-135M-Instruct")
    model = LocalModel(load(parser.parse_args().model), speculate=False)
    list(model.reply(Chat(settings=Settings(json_schema={}, max_tokens=8)), "Warm up."))
    outcomes = [check(model, mode, settings) for mode, settings in _MODES.items()]
    sys.exit(0 if all(outcomes) else 1)


if __name__ == "__main__":
    main()
