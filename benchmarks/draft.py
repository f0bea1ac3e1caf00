"""Open chat with a draft model against none, greedy and with the model's default sampling.

It fails if any reply differs. Without a draft, prompt lookup is still on, as it is for a user.
"""

import argparse
import sys
from dataclasses import replace

from backend import Chat, Message, Settings, load_model
from backend.generation.speculation.draft_model import DraftModel
from backend.runtime.local_model import LocalModel
from benchmarks.common import prose
from benchmarks.replies import OPEN_CHAT, reply

PROMPTS = (*OPEN_CHAT, "I feel stuck in my job. Any advice?")
SETTINGS = {
    "greedy": Settings(temperature=0),
    "default": Settings(seed=0),
    "warm": Settings(seed=0, temperature=0.8, top_p=0.95),
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-1.7B-Instruct")
    parser.add_argument("--draft", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--sampling", nargs="+", choices=SETTINGS, default=["greedy", "default"])
    parser.add_argument("--tokens", type=int, default=96, help="of each reply")
    parser.add_argument("--context", type=int, default=0, help="words of other text before each message")
    parser.add_argument("--runs", type=int, default=1)
    return parser.parse_args()


def write(model: LocalModel, draft: DraftModel | None, prompt: str, settings: Settings) -> Message:
    model.scheduler.draft = draft
    chat = Chat(id="benchmark", settings=settings)
    reply(model, chat, prompt)
    return chat.messages[-1]


def speed_of(replies: list[Message]) -> float:
    """Tokens a second after each reply's first. That includes the draft model's reading of the prompt."""
    endings = [message.ending for message in replies if message.ending]
    seconds = sum(ending.reply_tokens / (ending.tokens_per_second or 1) for ending in endings)
    return sum(ending.reply_tokens for ending in endings) / seconds


def compare(model: LocalModel, draft: DraftModel, settings: Settings, runs: int) -> str:
    """Each pair of replies is written back to back, in changing order, since the machine's speed drifts."""
    alone: list[Message] = []
    drafted: list[Message] = []
    arms = [(alone, None), (drafted, draft)]
    for prompt in PROMPTS * runs:
        for replies, helper in arms:
            replies.append(write(model, helper, prompt, settings))
        arms.reverse()
        if alone[-1].text != drafted[-1].text:
            sys.exit(f"The draft model changed the reply to {prompt!r}.")

    ratios = [speed_of([one]) / speed_of([other]) for one, other in zip(drafted, alone, strict=True)]
    return (
        f"{speed_of(alone):.1f} tokens/s alone and {speed_of(drafted):.1f} with the draft: "
        f"{speed_of(drafted) / speed_of(alone):.2f} times ({min(ratios):.2f} to {max(ratios):.2f} by reply)"
    )


def main() -> None:
    arguments = parse_arguments()
    model = load_model(arguments.model, device="cpu", int8=True, draft=arguments.draft)
    assert isinstance(model, LocalModel)
    draft = model.scheduler.draft
    if draft is None:
        sys.exit(model.info.notes[-1])

    context = " ".join(prose("types", "specialnames").split()[: arguments.context])
    for name in arguments.sampling:
        settings = replace(SETTINGS[name], max_tokens=arguments.tokens, system_prompt=context)
        print(f"{name}: {compare(model, draft, settings, arguments.runs)}", flush=True)

    guesses = " ".join(f"{cost:.2f}" for cost in draft.costs.of_guesses)
    print(
        f"in steps of the model: a draft step {draft.costs.of_draft_step:.2f}; each guess checked {guesses}"
    )
    print(f"{draft.chances.of_any:.0%} of the latest guesses were right")


if __name__ == "__main__":
    main()
