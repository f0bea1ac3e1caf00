"""The documents that are searched, and the questions on them. The text comes from Debian's packages."""

import argparse
import gzip
import tomllib
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from pypdfium2 import PdfDocument

from backend.chat.events import Excerpts
from backend.chat.parts import Attachment
from backend.documents.reading import attachment_in
from backend.progress import Reporter

PACKAGES = "debian-policy developers-reference debian-reference-en"


class Corpus(NamedTuple):
    files: tuple[str, ...]  # which are bound into one PDF
    questions_file: str

    def questions(self) -> dict[str, dict[str, str]]:
        """By their kind: each question, and a quotation of its answer."""
        return tomllib.loads(Path(__file__).with_name(self.questions_file).read_text(encoding="utf-8"))

    def pdf(self, root: Path) -> bytes:
        bound = PdfDocument.new()
        for file in self.files:
            path = root / "usr/share" / file
            if not path.is_file():
                raise SystemExit(f"{path} is missing; install {PACKAGES}, or unpack them and give --root.")
            data = path.read_bytes()
            bound.import_pages(PdfDocument(gzip.decompress(data) if path.suffix == ".gz" else data))
        out = BytesIO()
        bound.save(out)
        return out.getvalue()

    def document(self, root: Path) -> Attachment:
        return attachment_in(self.pdf(root), "manual.pdf", Reporter()).attachment


TEST = Corpus(
    ("doc/debian-policy/policy.pdf.gz", "developers-reference/developers-reference.pdf"), "questions.toml"
)
TUNING = Corpus(
    ("debian-reference/debian-reference.en.pdf", "doc/debian-policy/fhs/fhs-3.0.pdf.gz"),
    "tuning_questions.toml",
)


def add_root_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--root", type=Path, default=Path("/"), help="where Debian's packages are unpacked")


def holds(text: str, answer: str) -> bool:
    return _letters(answer) in _letters(text)


def is_sent(answer: str, excerpts: tuple[Excerpts, ...]) -> bool:
    """The whole quotation must be in one passage."""
    return any(holds(passage.text, answer) for each in excerpts for passage in each.passages)


def _letters(text: str) -> str:
    """So that neither a line end nor a hyphen at one hides a quotation."""
    return "".join(filter(str.isalnum, text))
