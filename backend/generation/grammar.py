"""The output grammar: how a model marks the parts of what it writes. `reasoning.py` parses by it."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple


class Tags(NamedTuple):
    opening: str
    closing: str


_KNOWN_REASONING_TAGS = (
    Tags("<think>", "</think>"),
    Tags("<thinking>", "</thinking>"),
    Tags("<thought>", "</thought>"),
    Tags("<reasoning>", "</reasoning>"),
    Tags("[THINK]", "[/THINK]"),
)


@dataclass(frozen=True)
class OutputGrammar:
    """`reasoning` is what Caesura writes for the model, and `accepted_reasoning` all that it reads.

    It reads more than the model's own tags, since a system prompt can ask any model for others.
    """

    reasoning: Tags
    accepted_reasoning: tuple[Tags, ...] = _KNOWN_REASONING_TAGS

    @property
    def openings(self) -> tuple[str, ...]:
        return tuple(tags.opening for tags in self.accepted_reasoning)

    @property
    def closings(self) -> tuple[str, ...]:
        return tuple(tags.closing for tags in self.accepted_reasoning)

    def opened_by(self, prompt: str) -> Tags | None:
        """The tags with which a template has begun the reasoning for the model, if it has."""
        prompt = prompt.rstrip()
        for tags in self.accepted_reasoning:
            if prompt.endswith(tags.opening):
                return tags
        return None


# For text whose template cannot be seen: a server's reply, or an imported chat.
DEFAULT_GRAMMAR = OutputGrammar(reasoning=_KNOWN_REASONING_TAGS[0])


def grammar_for(chat_template: str, control_tokens: Collection[str]) -> OutputGrammar:
    """A model's own tags are those that its template spells, or else those that it has tokens for."""
    in_template = [tags for tags in _KNOWN_REASONING_TAGS if tags.closing in chat_template]
    in_vocabulary = [tags for tags in _KNOWN_REASONING_TAGS if tags.opening in control_tokens]
    candidates = in_template or in_vocabulary
    return OutputGrammar(reasoning=candidates[0]) if candidates else DEFAULT_GRAMMAR
