import pytest

from backend.documents import read_attachment


@pytest.fixture(scope="session")
def attach(tmp_path_factory):
    """Takes a file's bytes and its name."""
    folder = tmp_path_factory.mktemp("attachments")

    def attached(content, name="a"):
        (folder / name).write_bytes(content)
        return read_attachment(folder / name)

    return attached
