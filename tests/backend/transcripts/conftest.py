import json

import pytest

from backend.transcripts.reading import TranscriptReader


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Takes text, bytes or JSON data, and gives the chats and the report's sentences."""
    path = tmp_path_factory.mktemp("transcripts") / "file"

    def chats_and_notes(content):
        content = content if isinstance(content, str | bytes) else json.dumps(content)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        reader = TranscriptReader(path)
        return list(reader), reader.report.sentences()

    return chats_and_notes
