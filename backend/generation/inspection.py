"""How likely the model finds each token of a reply, and what else it might have written."""

from dataclasses import dataclass

from backend.generation.grammar import OutputGrammar
from backend.generation.known_grammars import DEFAULT_GRAMMAR
from backend.generation.reasoning import ReasoningSplitter, split_whole


@dataclass(frozen=True)
class Candidate:
    text: str
    probability: float
    ends_turn: bool = False


@dataclass(frozen=True)
class ScoredToken:
    chosen: Candidate
    alternatives: list[Candidate]


@dataclass(frozen=True)
class Inspection:
    """Probabilities are the model's own, before temperature and penalties."""

    tokens: list[ScoredToken]
    prompt_end: str | None  # it may open the reasoning; None for a raw reply, which has none
    grammar: OutputGrammar = DEFAULT_GRAMMAR

    def start_of_branch(self, place: int, instead: Candidate) -> tuple[str, str]:
        """The reasoning and the answer up to another token in this place."""
        pieces = [token.chosen.text for token in self.tokens[:place]]
        if not instead.ends_turn:
            pieces.append(instead.text)
        if self.prompt_end is None:
            return "", "".join(pieces)
        return split_whole(ReasoningSplitter(self.prompt_end, grammar=self.grammar), pieces)
