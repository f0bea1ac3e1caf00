"""What an import tells the user beside its chats."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

_MOST_NAMED = 20
_LONGEST_CAUSE = 200  # characters


class Note(NamedTuple):
    sentence: str
    named_file: str = ""  # the file that the sentence names, if it names one


@dataclass
class Report:
    """What could not be brought along, and which encodings were guessed."""

    left_out: Counter[str] = field(default_factory=Counter)  # by a noun in the plural
    problems: list[str] = field(default_factory=list)  # only the first few of `problem_count`
    problem_count: int = 0
    encoding_notes: list[Note] = field(default_factory=list)

    def add_problem(self, place: str, cause: object) -> None:
        self.problem_count += 1
        if len(self.problems) < _MOST_NAMED:
            self.problems.append(f"{place}: {str(cause)[:_LONGEST_CAUSE]}")

    def sentences(self) -> list[str]:
        return [note.sentence for note in self.notes()]

    def notes(self) -> list[Note]:
        losses = [*self._about_left_out(), *self._about_problems()]
        return [*self._about_encodings(), *map(Note, losses)]

    def _about_encodings(self) -> list[Note]:
        notes = self.encoding_notes[:_MOST_NAMED]
        unnamed = len(self.encoding_notes) - len(notes)
        if unnamed:
            notes.append(Note(f"The encoding of {unnamed:,} more was guessed too."))
        return notes

    def _about_left_out(self) -> list[str]:
        nouns = [noun for noun, count in self.left_out.items() if count]
        if not nouns:
            return []
        # Citations are many and matter least, so they come last.
        nouns.sort(key=lambda noun: noun == "citations")
        counts = ", ".join(counted(self.left_out[noun], noun) for noun in nouns)
        return [f"Left out: {counts}."]

    def _about_problems(self) -> list[str]:
        sentences = [f"Skipped {problem}." for problem in self.problems]
        unnamed = self.problem_count - len(self.problems)
        if unnamed:
            sentences.append(f"Skipped {unnamed:,} more.")
        return sentences


def counted(count: int, plural: str) -> str:
    noun = plural.removesuffix("s") if count == 1 else plural
    return f"{count:,} {noun}"
