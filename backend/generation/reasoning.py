"""The streaming parser for an output grammar. It separates the reasoning, the answer and the calls."""

from collections.abc import Iterable
from copy import copy
from typing import TYPE_CHECKING, NamedTuple

from backend.generation.grammar import END, OPENED, START, Body, Fork, OutputGrammar, Part, State
from backend.generation.known_grammars import DEFAULT_GRAMMAR

if TYPE_CHECKING:
    from backend.generation.calls.finder import CallFinder

_BETWEEN_STRETCHES = "\n\n"  # where a model leaves a part and comes back to it
_AFTER_THE_END = Body(None, {})
_CALLS = Body("calls", {})  # they last to the end of the turn


class Split(NamedTuple):
    reasoning: str = ""
    answer: str = ""


class ReasoningSplitter:
    """However a text is cut into pieces, the parts come out the same.

    White space before each part is dropped, and with `trims_end` also that after the reasoning. A local
    model needs the latter kept, since Continue must give it the very text that is in its cache.
    """

    def __init__(
        self,
        prompt: str = "",
        trims_end: bool = False,
        grammar: OutputGrammar = DEFAULT_GRAMMAR,
        finder: "CallFinder | None" = None,
    ) -> None:
        """Without a `finder`, no tools are offered, and a call is ordinary text."""
        self.calls_text = ""  # all that has followed their opening
        self.shown_of_calls = 0  # characters of a continued answer that turned out to begin a call
        self._finder = finder
        opened = grammar.opened_by(prompt)
        self._grammar = opened or grammar  # the one that the reply is in, as far as it has shown
        self._token_markers = grammar.token_markers
        self._trims_end = trims_end
        self._state: State = self._grammar.states[OPENED if opened else START]
        self._is_untouched = opened is None  # so it may yet turn out to be in another grammar
        self._body_is_empty = True
        self._parts_begun: set[Part] = set()
        self._held = ""  # what may yet turn out to be a marker, or the white space before one
        self._held_but_shown = 0  # characters of it, when a reply is continued
        self._released: dict[Part, str] = {}

    @property
    def in_thought(self) -> bool:
        return self._body.part == "reasoning"

    @property
    def in_answer(self) -> bool:
        """Whether ordinary text would now be a part of the answer."""
        return self._body.part == "answer"

    @property
    def in_calls(self) -> bool:
        return self._state is _CALLS

    @property
    def held_characters(self) -> int:
        return len(self._held)

    @property
    def has_ended(self) -> bool:
        """Whether a marker has ended the turn."""
        return self._state is _AFTER_THE_END

    @property
    def has_reasoned(self) -> bool:
        return "reasoning" in self._parts_begun

    @property
    def is_in_marker(self) -> bool:
        """Whether the text ends in what may be the first part of a marker."""
        return bool(self._held)

    @property
    def grammar(self) -> OutputGrammar:
        """The one that the reply is written in."""
        return self._grammar

    def copy(self) -> "ReasoningSplitter":
        twin = copy(self)
        twin._parts_begun = set(self._parts_begun)
        twin._released = {}
        twin._finder = self._finder.copy() if self._finder else None
        return twin

    def begin_answer(self, start: str) -> None:
        """The answer's first text has gone past the parser, so what follows it opens no reasoning."""
        self._state = self._body
        self._is_untouched = False
        self._body_is_empty = False
        self._parts_begun.add("answer")
        if self._finder:
            self._finder.pass_over(start)

    def begin_calls(self) -> None:
        """Their opening has gone past the parser."""
        self.shown_of_calls = self._held_but_shown
        self._held_but_shown = 0
        self._held = ""
        self._state = _CALLS
        self._body_is_empty = True

    def catch_up(self, pieces: Iterable[str]) -> None:
        """Reads a reply that is being continued. All of its text has been shown, even what is held now."""
        for piece in pieces:
            self.feed(piece)
        self._held_but_shown = len(self._held)

    def feed(self, piece: str) -> Split:
        text = self._held + piece
        self._held = ""
        while text:
            state = self._state
            text = self._choose(state, text) if isinstance(state, Fork) else self._read(state, text)
        return self._take_released()

    def finish(self) -> Split:
        """Gives what was held back."""
        self._release(self._body, self._held)
        self._held = ""
        return self._take_released()

    @property
    def _body(self) -> Body:
        """The state that would read ordinary text."""
        state = self._state
        while isinstance(state, Fork):
            state = self._grammar.states[state.otherwise]
        return state

    def _choose(self, fork: Fork, text: str) -> str:
        """Takes one of the fork's ways if the text tells which. Gives the text that is left to read."""
        text = text.lstrip()
        for marker, state in fork.markers.items():
            if text.startswith(marker):
                self._pass_marker(state)
                return text.removeprefix(marker)

        others = self._grammar.others if self._is_untouched else ()
        for other in others:
            if text.startswith(other.reasoning.opening):
                self._grammar = other
                self._enter(START)
                return text

        awaited = [*fork.markers, *(other.reasoning.opening for other in others)]
        if not text or any(marker.startswith(text) for marker in awaited):
            self._held = text
            return ""
        self._enter(fork.otherwise)
        return text

    def _read(self, body: Body, text: str) -> str:
        """Releases the text up to the body's first marker. Gives the text that is left to read."""
        if self._body_is_empty:
            text = text.lstrip()

        found = [marker for marker in body.markers if marker in text]
        marker = min(found, key=text.index, default="")
        text_end = len(text)
        if self._finder and body.part == "answer":
            text_end, calls_start = self._finder.look_in(text)
            if calls_start is not None and (not marker or text_end <= text.index(marker)):
                self._release(body, text[:text_end])
                self.begin_calls()
                return text[calls_start:]

        if marker:
            content, _, rest = text.partition(marker)
            self._release(body, self._trimmed(body, content))
            self._pass_marker(body.markers[marker])
            return rest

        content = self._trimmed(body, _before_unfinished_marker(text, self._may_come_in_pieces(body)))
        content = content[:text_end]
        self._release(body, content)
        self._held = text[len(content) :]
        return ""

    def _may_come_in_pieces(self, body: Body) -> Iterable[str]:
        """An answer that spells a marker out, although the model has a token for it, is talking about it."""
        if body.part == "answer":
            return body.markers.keys() - self._token_markers
        return body.markers

    def _trimmed(self, body: Body, content: str) -> str:
        return content.rstrip() if self._trims_end and body.part == "reasoning" else content

    def _pass_marker(self, state: str) -> None:
        self._held_but_shown = 0
        if self._finder and state == self._finder.state:
            self.begin_calls()
        else:
            self._enter(state)

    def _enter(self, state: str) -> None:
        self._state = _AFTER_THE_END if state == END else self._grammar.states[state]
        self._is_untouched = False
        self._body_is_empty = True

    def _release(self, body: Body, content: str) -> None:
        if not content:
            return
        new_text = content[self._held_but_shown :]
        self._held_but_shown = max(0, self._held_but_shown - len(content))

        if self._finder and body.part == "answer":
            self._finder.pass_over(content)
        if body.part == "calls":
            self.calls_text += content
        elif body.part:
            if self._body_is_empty and body.part in self._parts_begun:
                new_text = _BETWEEN_STRETCHES + new_text
            self._parts_begun.add(body.part)
            self._released[body.part] = self._released.get(body.part, "") + new_text
        self._body_is_empty = False

    def _take_released(self) -> Split:
        return Split(self._released.pop("reasoning", ""), self._released.pop("answer", ""))


def _before_unfinished_marker(text: str, markers: Iterable[str]) -> str:
    """The text, less an end that could be the start of a marker."""
    end = len(text)
    for marker in markers:
        for start in range(max(0, len(text) - len(marker) + 1), end):
            if marker.startswith(text[start:]):
                end = start
                break
    return text[:end]


def split_whole(splitter: ReasoningSplitter, pieces: Iterable[str]) -> Split:
    """The parts of a text to which no more will come."""
    splits = [*map(splitter.feed, pieces), splitter.finish()]
    reasoning = "".join(split.reasoning for split in splits)
    answer = "".join(split.answer for split in splits)
    return Split(reasoning, answer)
