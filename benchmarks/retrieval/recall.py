"""How often the right passage is among those that a model is sent."""

import argparse
import os
import statistics
import tempfile
from collections.abc import Callable

from tokenizers import Tokenizer

from backend.catalog.names import QUICK_START_MODEL
from backend.chat.events import Excerpts
from backend.chat.message import Message
from backend.chat.parts import Attachment
from backend.progress import Reporter
from backend.retrieval.embedding_models import suited_to
from backend.retrieval.library import library
from backend.retrieval.question import Question
from backend.retrieval.quoting import quoted
from backend.runtime.documents import CPU_PASSAGE_TOKENS, FAST_PASSAGE_TOKENS
from benchmarks.common import folder_of
from benchmarks.retrieval.corpus import TEST, TUNING, add_root_option, holds, is_sent

Questions = dict[str, str]  # each with a quotation of its answer


def token_counter() -> Callable[[str], int]:
    tokenizer = Tokenizer.from_file(str(folder_of(QUICK_START_MODEL) / "tokenizer.json"))
    return lambda text: len(tokenizer.encode(text).ids)


class Asker:
    def __init__(self, document: Attachment, tokens: int, shows_misses: bool) -> None:
        self._document = document
        self._tokens = tokens
        self._shows_misses = shows_misses
        self._count_tokens = token_counter()
        self.tokens_sent: list[int] = []

    def found(self, questions: Questions) -> int:
        """In a question, a bar parts the turns of a chat."""
        count = 0
        for turns, answer in questions.items():
            if is_sent(answer, self._look_up(turns.split(" | "))):
                count += 1
            elif self._shows_misses:
                print(f"    missed: {turns}")
        return count

    def _look_up(self, turns: list[str]) -> tuple[Excerpts, ...]:
        question = Question.ending([Message(role="user", text=turn) for turn in turns])
        excerpts = library.look_up([self._document], question, self._tokens, self._count_tokens)
        self.tokens_sent.append(sum(self._count_tokens(file.quoted) for file in quoted(excerpts)))
        return excerpts


def after_another(questions: Questions) -> Questions:
    """Each comes after one on another subject, which must not lead the search astray."""
    texts = list(questions)
    others = texts[len(texts) // 4 :] + texts[: len(texts) // 4]
    return {f"{other} | {text}": questions[text] for other, text in zip(others, texts, strict=True)}


def report(asker: Asker, kinds: dict[str, Questions]) -> None:
    standing_alone = kinds["same_words"] | kinds["other_words"]
    found = {kind: asker.found(kinds[kind]) for kind in ("same_words", "other_words")}
    sent = statistics.median(asker.tokens_sent)
    print(f"  {sum(found.values())} of {len(standing_alone)}, with a median of {sent:.0f} tokens sent")
    for kind, count in found.items():
        print(f"  {kind}: {count} of {len(kinds[kind])}")
    print(f"  after another subject: {asker.found(after_another(standing_alone))} of {len(standing_alone)}")
    print(f"  follow-ups: {asker.found(kinds['follow_ups'])} of {len(kinds['follow_ups'])}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_root_option(parser)
    parser.add_argument("--tuning", action="store_true", help="use the set that may be tuned on")
    parser.add_argument("--misses", action="store_true", help="list the questions that were missed")
    parser.add_argument("--home", help="a folder in which to keep the vectors for the next run")
    parser.add_argument("--tokens", type=int, nargs="+", default=[CPU_PASSAGE_TOKENS, FAST_PASSAGE_TOKENS])
    arguments = parser.parse_args()

    corpus = TUNING if arguments.tuning else TEST
    document = corpus.document(arguments.root)
    kinds = corpus.questions()
    for questions in kinds.values():
        for answer in questions.values():
            if not holds(document.text, answer):
                raise SystemExit(f"This edition lacks the answer “{answer}”; use Debian 12's packages.")

    with tempfile.TemporaryDirectory() as home:
        os.environ["CAESURA_HOME"] = arguments.home or home
        suited_to([document]).download(Reporter())
        library.index([document], keep=True)
        print(f"{len(document.page_starts)} pages; the questions are model-written")
        for tokens in arguments.tokens:
            for uses_meaning in (False, True):
                library.uses_meaning = uses_meaning
                print(f"{'Words and meaning' if uses_meaning else 'Words alone'}, in {tokens} tokens:")
                report(Asker(document, tokens, arguments.misses), kinds)


if __name__ == "__main__":
    main()
