"""Full-text search. We cut the text into terms ourselves, so that symbols and unspaced scripts are found."""

import sqlite3
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, chain
from unicodedata import normalize

import regex

MOST_HITS = 50
_HITS_IN_A_CHAT = 3
_ROWS_LOOKED_AT = 2000
_SHORTEST_PREFIX = 3
_LONGEST_QUERY = 200
_BEFORE = 24
_AFTER = 90
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_ALONE = regex.compile(rf"[[{_UNSPACED}]||[^\p{{L}}\p{{N}}\p{{M}}\p{{ASCII}}]]", regex.V1)
_IGNORED = regex.compile(r"[\u0300-\u036f\p{Variation_Selector}]+")
_USUAL_ACCENTS = regex.compile(r"[\u0300-\u0344\u0346-\u036f]+")  # U+0345 is folded to a letter instead
# SQLite's tokenizer skips ASCII symbols, so each becomes its full-width twin, which folded text never holds.
_SYMBOLS = [(chr(code), f" {chr(code + 0xFEE0)} ") for code in range(33, 127) if not chr(code).isalnum()]


@dataclass(frozen=True)
class Hit:
    chat_id: str
    title: str
    message_id: str | None = None  # None where only the title matches
    snippet: str = ""


def folded(text: str) -> str:
    """Without letter case or accents."""
    if text.isascii():
        return text.lower()
    # Normalising sorts a letter's accents in quadratic time. So the usual ones go first,
    # and the rest is done in slices.
    text = _USUAL_ACCENTS.sub("", text)
    decomposed = "".join(normalize("NFKD", text[start : start + 256]) for start in range(0, len(text), 256))
    return _IGNORED.sub("", decomposed.casefold()).replace("’", "'")


def terms(text: str) -> str:
    text = folded(text)
    if not text.isascii():
        text = _ALONE.sub(r" \g<0> ", text)
    for symbol, term in _SYMBOLS:
        text = text.replace(symbol, term)
    return text.replace("\0", " ")


def search(database: sqlite3.Connection, query: str) -> list[Hit]:
    """Titles, then messages, that hold every word of the query, the latest first."""
    words = [word for word in dict.fromkeys(query[:_LONGEST_QUERY].split()) if terms(word).split()]
    if not words:
        return []
    hits = _in_messages(database, words)
    with_hits = {hit.chat_id for hit in hits}
    named = database.execute(
        f"""SELECT id, title FROM chats WHERE {" AND ".join(["instr(folded_title, ?)"] * len(words))}
        ORDER BY pinned DESC, updated DESC LIMIT {MOST_HITS}""",
        [folded(word) for word in words],
    )
    return [Hit(*row) for row in named if row[0] not in with_hits][: MOST_HITS // 2] + hits


def _in_messages(database: sqlite3.Connection, words: list[str]) -> list[Hit]:
    """A word can be just the start of one."""
    phrases = [terms(word).split() for word in words]
    match = " ".join(
        f'"{" ".join(phrase)}"' + "*" * (len(phrase[-1]) >= _SHORTEST_PREFIX) for phrase in phrases
    )
    # A reply joins the index when it ends, as indexing it again twice a second would cost its whole length.
    unindexed = database.execute("SELECT position, chat_id, text FROM messages WHERE NOT is_indexed")
    unfinished = [row[:2] for row in unindexed if all(folded(word) in folded(row[2]) for word in words)]
    # The index gives what was stored last, and an import stores old chats last.
    finished = database.execute(
        """SELECT position, chat_id
        FROM (SELECT rowid AS found FROM search WHERE search MATCH ? ORDER BY rowid DESC LIMIT ?)
        JOIN messages ON position = found JOIN chats ON chats.id = chat_id
        ORDER BY updated DESC, position DESC""",
        [match, _ROWS_LOOKED_AT],
    )
    hits = []
    counts = Counter[str]()
    query = (
        "SELECT title, messages.id, text FROM messages JOIN chats ON chats.id = chat_id WHERE position = ?"
    )
    with closing(finished):
        for position, chat_id in chain(unfinished, finished):
            counts[chat_id] += 1
            if counts[chat_id] <= _HITS_IN_A_CHAT:
                title, message_id, text = database.execute(query, [position]).fetchone()
                hits.append(Hit(chat_id, title, message_id, _snippet(text, words[0])))
            if len(hits) == MOST_HITS:
                break
    return hits


def _snippet(text: str, word: str) -> str:
    found = spans_of(word, text, most=1)
    first = max(0, (found[0][0] if found else 0) - _BEFORE)
    return "…" * bool(first) + " ".join(text[first : first + _BEFORE + _AFTER].split())


def spans_of(wanted: str, text: str, most: int = 10_000) -> list[tuple[int, int]]:
    """Where `text` holds `wanted`, whatever the letter case and accents."""
    wanted = folded(wanted)
    plain = folded(text)
    if not wanted or wanted not in plain:
        return []
    origin = _origins(text)
    spans: list[tuple[int, int]] = []
    start = plain.find(wanted)
    while start >= 0 and len(spans) < most:
        spans.append((origin(start), origin(start + len(wanted) - 1) + 1))
        start = plain.find(wanted, start + len(wanted))
    return spans


def _origins(text: str) -> Callable[[int], int]:
    """From a place in the folded text to the character of `text` that it came from."""
    lengths = {point: len(folded(point)) for point in set(text)}
    if set(lengths.values()) == {1}:
        return lambda place: place
    return partial(bisect_right, list(accumulate(map(lengths.__getitem__, text))))
