"""An output grammar: how a model marks the parts of what it writes.

It is a small state machine, whose markers lead from state to state. `known_grammars.py` holds the grammars,
and `reasoning.py` parses by them. Where tools are offered, a call format (`calls/`) adds a last part.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

Part = Literal["reasoning", "answer", "calls"]

# Every grammar has these two states.
START = "start"
OPENED = "opened"  # where a reply starts if its prompt has opened the reasoning
# A marker that leads here ends the turn.
END = "end"


class Tags(NamedTuple):
    opening: str
    closing: str


@dataclass(frozen=True)
class Body:
    """A state whose text belongs to `part`, up to the first of its markers. Without a part it is dropped."""

    part: Part | None
    markers: Mapping[str, str]  # each with the state that it leads to


@dataclass(frozen=True)
class Fork:
    """A state that looks only at what comes next after white space: one of its markers, or other text."""

    markers: Mapping[str, str]
    otherwise: str  # the state that reads other text


State = Body | Fork


@dataclass(frozen=True, kw_only=True)
class OutputGrammar:
    states: Mapping[str, State]
    reasoning: Tags  # the first marker of the reasoning, and the one that closes it
    signs: tuple[str, ...]  # a chat template that spells all of these is of this grammar

    # What Caesura writes for the model, to have it go on with a stored reply.
    before_reasoning: str
    after_reasoning: str  # up to the answer
    before_lone_answer: str = ""

    # Among a model's end tokens, these spellings must be, and these must not.
    ends_turn: tuple[str, ...] = ()
    does_not_end_turn: tuple[str, ...] = ()

    # The other two depend on the model.
    others: tuple[OutputGrammar, ...] = ()  # read too, as a system prompt can ask any model for other tags
    token_markers: frozenset[str] = frozenset()  # the markers that are single tokens of its vocabulary

    @property
    def markers(self) -> set[str]:
        return {marker for state in self.states.values() for marker in state.markers}

    @property
    def readable(self) -> tuple[OutputGrammar, ...]:
        return (self, *self.others)

    @property
    def openings(self) -> tuple[str, ...]:
        return tuple(grammar.reasoning.opening for grammar in self.readable)

    @property
    def closings(self) -> tuple[str, ...]:
        return tuple(grammar.reasoning.closing for grammar in self.readable)

    def opened_by(self, prompt: str) -> OutputGrammar | None:
        """The grammar in which a template has begun the reasoning for the model, if it has."""
        prompt = prompt.rstrip()
        for grammar in self.readable:
            if prompt.endswith(grammar.before_reasoning.rstrip()):
                return grammar
        return None

    def is_closed_by(self, prompt: str) -> bool:
        """Whether a template has ended the reasoning for the model, so that the answer comes next."""
        return prompt.rstrip().endswith((self.reasoning.closing, self.after_reasoning.rstrip()))
