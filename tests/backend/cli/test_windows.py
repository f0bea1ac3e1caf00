"""The ways of Windows, simulated."""

import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
import typer.core

from backend.cli import paths, standard_input
from tests.support.errors import assert_plain_sentence
from tests.support.scripted import ScriptedModel


@pytest.fixture
def windows(monkeypatch, tmp_path):
    """In a folder with three transcripts, which is also the user's home."""
    monkeypatch.setattr(typer.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr(paths, "sys", SimpleNamespace(platform="win32"))
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    for stem in ("a", "b", "[a]"):
        (tmp_path / f"{stem}.txt").write_text(f"User: From {stem}")


@pytest.mark.parametrize("prompt", ["*", "?.txt", "~", "What is $HOME?"])
def test_a_prompt_and_a_keyword_stay_as_typed(cli, windows, prompt):
    model = ScriptedModel("one * two")
    assert cli("ask", prompt, "--stop", "*", model=model)[:2] == (0, "one \n")
    assert f"\n{prompt}<|im_end|>" in model.engine.last_prompt


def test_names_of_files_are_still_expanded(cli, windows, tmp_path):
    assert cli("import", "*.txt")[1] == "Imported 3 chats.\n"
    cli("convert", "[a].t?t", "--to", "md", "-o", "~/out.md")
    assert "From [a]" in (tmp_path / "out.md").read_text()
    assert_plain_sentence(cli("convert", "?.txt", "--to", "md")[2].strip(), "matches 2 files")
    model = ScriptedModel("Yes")
    cli("ask", "Hi", "--attach", "?.txt", model=model)
    assert model.engine.last_prompt.count("File: ") == 2


def test_piped_output_is_utf_8_whatever_the_code_page(tmp_path):
    (tmp_path / "終.txt").write_text("User: 終 é", "utf-8")
    command = [sys.executable, "-m", "backend.cli", "convert", "--to", "txt"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    converted = subprocess.run([*command, tmp_path / "終.txt"], env=environment, capture_output=True)
    refused = subprocess.run([*command, tmp_path / "無.txt"], env=environment, capture_output=True)
    assert "終 é" in converted.stdout.decode()
    assert "無.txt" in refused.stderr.decode()


@pytest.mark.parametrize("command", [["ask", "-"], ["chat", "--no-save"]])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1251"])
def test_piped_input_is_read_like_a_file(cli, command, encoding):
    question = "Какая сегодня погода в городе?"
    model = ScriptedModel("Yes")
    status, out, err = cli(*command, model=model, stdin=f"{question}\r\n".encode(encoding))
    assert (status, out) == (0, "Yes\n")
    assert f"\n{question}<|im_end|>" in model.engine.last_prompt
    assert err.startswith("Standard input was read as Windows-1251") if encoding == "cp1251" else not err


def test_a_piped_line_is_answered_before_the_next_is_read(monkeypatch):
    chunks = iter([b"one \xe7", b"\xb5\x82\n", b"two", b""])
    pipe = SimpleNamespace(read1=lambda size: next(chunks))
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=pipe, isatty=lambda: False))
    assert next(standard_input.input_lines()) == "one 終"
    assert next(chunks) == b"two"
