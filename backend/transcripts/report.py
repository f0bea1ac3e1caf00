"""What an import tells the user beside its chats."""

from collections import Counter
from dataclasses import dataclass, field

_MOST_NAMED = 20


@dataclass
class Report:
    """What could not be brought along, and which encodings were guessed."""

    left_out: Counter[str] = field(default_factory=Counter)  # by a noun in the plural
    problems: list[str] = field(default_factory=list)
    problem_count: int = 0
    encoding_notes: list[str] = field(default_factory=list)

    def add_problem(self, place: str, cause: object) -> None:
        self.problem_count += 1
        if len(self.problems) < _MOST_NAMED:
            self.problems.append(f"{place}: {str(cause)[:200]}")

    def sentences(self) -> list[str]:
        lines = self.encoding_notes[:_MOST_NAMED]
        if unnamed := len(self.encoding_notes) - len(lines):
            lines.append(f"The encoding of {unnamed:,} more was guessed too.")
        # Citations are many and matter least, so they come last.
        kinds = sorted(+self.left_out, key=lambda kind: kind == "citations")
        if kinds:
            counts = (_counted(self.left_out[kind], kind) for kind in kinds)
            lines.append(f"Left out: {', '.join(counts)}.")
        lines += [f"Skipped {problem}." for problem in self.problems]
        if unnamed := self.problem_count - len(self.problems):
            lines.append(f"Skipped {unnamed:,} more.")
        return lines


def _counted(count: int, plural: str) -> str:
    return f"{count:,} {plural if count > 1 else plural.removesuffix('s')}"
