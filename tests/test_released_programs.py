"""Small programs written against the first release, a0d4764, from its docs/api.md and docs/cli.md.

They use only what those two pages describe, and they pass on that release. So a failure here is a broken
promise: mend the code, and leave the program as it is.
"""

import dataclasses
import io
import json
import signal
import sys
import threading
from datetime import datetime

import pytest

import backend
from backend import (
    CaesuraError,
    CancelledError,
    Chat,
    Finished,
    FinishReason,
    Message,
    Model,
    PromptProgress,
    Reasoning,
    Reply,
    Settings,
    StopKeyword,
    StopMatcher,
    Text,
    load_model,
)
from backend.cli import main as caesura_cli
from tests.support.gguf_files import save_as_gguf

QUESTION = "What is the capital of France?"
RELEASED_NAMES = """
    CaesuraError CancelledError Chat FinishReason Finished Message Model PromptProgress Reasoning Reply
    Settings StopKeyword StopMatcher Text load_model
""".split()  # noqa: SIM905
DEFAULT_SETTINGS = {
    "system_prompt": "",
    "stops": (),
    "stop_tokens": (),
    "reduce_repetition": False,
    "repetition_strength": "normal",
    "reasoning": None,
    "temperature": None,
    "top_k": None,
    "top_p": None,
    "min_p": None,
    "seed": None,
    "max_tokens": None,
    "context_length": None,
    "repetition_penalty": None,
    "frequency_penalty": None,
    "presence_penalty": None,
    "penalize_prompt": False,
}


@pytest.fixture(scope="module")
def tiny(tiny_folder):
    return load_model(str(tiny_folder), device="cpu")


def new_chat(**settings):
    return Chat(settings=Settings(**settings))


def shown_text(events):
    return "".join(event.text for event in events if isinstance(event, Text))


# Models


def test_every_released_name_is_still_public():
    assert set(RELEASED_NAMES) <= set(backend.__all__)


@pytest.mark.parametrize("int8", [True, False])
def test_a_model_describes_itself_and_can_be_unloaded(tiny_folder, int8):
    model = load_model(tiny_folder, device="cpu", int8=int8, on_progress=None, cancel=threading.Event())
    info = model.info
    assert isinstance(model, Model)
    assert tiny_folder.name in info.name
    assert (info.device, info.int8, info.engine) == ("cpu", int8, "cpu")
    assert info.float_format in ("float32", "bfloat16")
    assert info.weight_bytes > 0
    assert 0 < info.context_length <= info.max_context_length == 512
    assert isinstance(info.defaults, Settings)
    assert all(isinstance(note, str) for note in info.notes)
    assert not info.notice
    model.unload()


def test_a_hub_id_is_downloaded_with_progress(hub):
    reports = []
    model = load_model("test/tiny", on_progress=reports.append)
    assert (model.info.name, model.info.int8) == ("test/tiny", True)
    assert {"download", "load"} <= {report.stage for report in reports} <= {"download", "load", "compile"}
    assert all(0 <= report.done <= report.total for report in reports if report.total)


def test_a_gguf_file_is_a_model(tiny_folder, tmp_path):
    model = load_model(save_as_gguf(tiny_folder, tmp_path / "tiny.gguf", "F32"))
    *_, ending = model.reply(new_chat(temperature=0, max_tokens=3), "Hi")
    assert (ending.reason, ending.reply_tokens) == (FinishReason.LENGTH, 3)


def test_a_load_can_be_cancelled(tiny_folder):
    cancel = threading.Event()
    cancel.set()
    with pytest.raises(CancelledError):
        load_model(tiny_folder, cancel=cancel)


def test_what_a_user_can_put_right_is_a_caesura_error(tiny_folder):
    with pytest.raises(CaesuraError):
        load_model("no such thing")
    with pytest.raises(CaesuraError):
        load_model(tiny_folder, device="abacus")
    with pytest.raises(CaesuraError):
        Settings(temperature=-1)
    with pytest.raises(CaesuraError):
        StopKeyword("")


# Replies


def test_a_reply_streams_events_and_fills_in_the_chat(smol):
    chat = new_chat(stops=["ARI"], reduce_repetition=True, temperature=0, max_tokens=200)
    reply = smol.reply(chat, QUESTION)
    events = list(reply)
    question, answer = chat.messages
    ending = events[-1]

    assert isinstance(reply, Reply)
    assert isinstance(answer, Message)
    assert answer is reply.message
    assert chat.title == QUESTION
    assert (question.role, question.text) == ("user", QUESTION)
    assert (answer.role, answer.text, answer.reasoning) == ("assistant", "The capital of France is P", "")
    assert (answer.model, answer.settings.max_tokens, answer.ending) == (smol.info.name, 200, ending)
    assert isinstance(answer.created, datetime)
    assert shown_text(events) == answer.text

    progress = [event for event in events if isinstance(event, PromptProgress)][-1]
    assert 0 <= progress.done <= progress.total <= ending.prompt_tokens
    assert progress.dropped_messages == 0

    assert isinstance(ending, Finished)
    assert ending.reason is FinishReason.KEYWORD
    assert (ending.hit.keyword.text, ending.hit.matched, ending.after_hit) == ("ARI", "ari", "s")
    assert (ending.prompt_tokens, ending.dropped_messages, ending.taken_back) == (37, 0, 0)
    assert (ending.error, ending.engine) == (None, "cpu")
    assert ending.reply_tokens > 0
    assert ending.first_token_seconds > 0
    assert ending.tokens_per_second > 0


def test_resume_goes_on_in_the_same_message_and_takes_back_half_a_keyword(smol):
    chat = new_chat(stops=["of France"], temperature=0, max_tokens=3)
    *_, cut_short = smol.reply(chat, QUESTION)
    assert (cut_short.reason, chat.messages[-1].text) == (FinishReason.LENGTH, "The capital of")

    *_, stopped = smol.resume(chat)
    assert (stopped.reason, stopped.taken_back) == (FinishReason.KEYWORD, len("of"))
    assert chat.messages[-1].text == "The capital "

    reply = smol.resume(chat)
    list(reply)
    assert isinstance(reply, Reply)
    assert len(chat.messages) == 2
    assert reply.message.text.startswith("The capital of France is")


def test_without_text_the_last_message_is_answered_again(tiny):
    chat = new_chat(max_tokens=4, seed=1)
    chat.add("user", "Before")
    chat.add("assistant", "Earlier")
    chat.add("user", "Now")
    first = tiny.reply(chat)
    list(first)
    second = tiny.reply(chat, text=None)
    list(second)
    assert [message.text for message in chat.messages[:3]] == ["Before", "Earlier", "Now"]
    assert chat.messages[3:] == [second.message]
    assert second.message is not first.message
    assert second.message.text == first.message.text


def test_raw_uses_no_chat_template(tiny):
    *_, ending = tiny.reply(new_chat(max_tokens=1), "Hello", raw=True)
    assert ending.prompt_tokens == len("Hello")  # the tiny model has a token for each byte


def test_a_message_that_cannot_be_sent_leaves_the_chat_as_it_was(tiny):
    chat = new_chat(context_length=64)
    with pytest.raises(CaesuraError):
        tiny.reply(chat, "long " * 100)
    assert chat.messages == []


def test_old_turns_are_dropped_and_counted(tiny):
    chat = new_chat(context_length=128, max_tokens=1)
    for role in ("user", "assistant") * 3:
        chat.add(role, "twenty letters long.")
    *_, progress, ending = (event for event in tiny.reply(chat, "Hi") if not isinstance(event, Text))
    assert progress.dropped_messages == ending.dropped_messages > 0


def test_starting_a_reply_cancels_the_last(tiny):
    first = tiny.reply(new_chat(temperature=0, max_tokens=50), "One")
    first_events = iter(first)
    next(first_events)
    *_, second_ending = tiny.reply(new_chat(temperature=0, max_tokens=2), "Two")
    *_, first_ending = first_events
    assert (first_ending.reason, second_ending.reason) == (FinishReason.CANCELLED, FinishReason.LENGTH)


def test_a_reply_can_be_closed_early(tiny):
    reply = tiny.reply(new_chat(temperature=0, max_tokens=50), "Hi")
    next(iter(reply))
    reply.close()
    assert reply.message.ending.reason is FinishReason.CANCELLED


@pytest.mark.parametrize(
    ("interrupt", "reason"),
    [
        (lambda reply: reply.cancel(), FinishReason.CANCELLED),
        (lambda reply: reply.set_stops([StopKeyword(r"[\s\S]", regex=True)]), FinishReason.KEYWORD),
    ],
    ids=["cancel", "set_stops"],
)
def test_another_thread_can_end_a_reply(tiny, interrupt, reason):
    reply = tiny.reply(new_chat(temperature=0, max_tokens=50), "Hi")
    for event in reply:
        if isinstance(event, Text):
            other = threading.Thread(target=interrupt, args=[reply])
            other.start()
            other.join()
    assert reply.message.ending.reason is reason


def test_a_server_is_a_model_and_reasoning_is_kept_apart(server):
    server.scripts.append([{"choices": [{"delta": {"reasoning_content": "Add them."}}]}, "Four."])
    reply = load_model(server.name).reply(Chat(), "2 + 2?")
    events = list(reply)
    assert "".join(event.text for event in events if isinstance(event, Reasoning)) == "Add them."
    assert (reply.message.reasoning, reply.message.text) == ("Add them.", "Four.")
    assert (events[-1].reason, events[-1].engine) == (FinishReason.END_OF_TURN, "server")


def test_finish_reasons_keep_their_values():
    for value in ("keyword", "end_of_turn", "length", "context_full", "cancelled", "error"):
        assert FinishReason[value.upper()] == value


# Settings


def test_settings_are_frozen_and_keep_their_defaults():
    settings = Settings()
    assert {name: getattr(settings, name) for name in DEFAULT_SETTINGS} == DEFAULT_SETTINGS
    assert dataclasses.replace(settings, seed=1).seed == 1
    with pytest.raises(dataclasses.FrozenInstanceError):
        settings.seed = 1


def test_every_setting_at_once_gives_a_repeatable_reply(tiny):
    chat = Chat()
    chat.settings = Settings(
        system_prompt="Be brief.",
        stops=["### User", StopKeyword("END", match_case=True)],
        stop_tokens=[266],
        reduce_repetition=True,
        repetition_strength="strong",
        reasoning=False,
        temperature=0.8,
        top_k=40,
        top_p=0.9,
        min_p=0.05,
        seed=7,
        max_tokens=12,
        context_length=256,
        repetition_penalty=1.1,
        frequency_penalty=0.2,
        presence_penalty=0.2,
        penalize_prompt=True,
    )
    first = shown_text(tiny.reply(chat, "Hello"))
    assert shown_text(tiny.reply(chat)) == first != ""


def test_stop_tokens_end_the_turn(tiny):
    *_, ending = tiny.reply(new_chat(stop_tokens=range(267)), "Hi")
    assert (ending.reason, ending.reply_tokens) == (FinishReason.END_OF_TURN, 0)


# The stop rule alone


def test_the_matcher_takes_pieces_and_is_silent_after_a_hit():
    matcher = StopMatcher(["stop", StopKeyword("User:", match_case=True)])
    assert matcher.feed("Please ST") == "Please "
    assert matcher.hit is None
    assert matcher.feed("OP now") + matcher.feed("more") + matcher.finish() == ""
    assert (matcher.hit.keyword.text, matcher.hit.matched) == ("stop", "STOP")


@pytest.mark.parametrize(
    ("keyword", "shown"),
    [
        (StopKeyword("end"), "B"),
        (StopKeyword("end", True), "BEND the b"),
        (StopKeyword("end", False, True), "BEND the bend, "),
        (StopKeyword("end", False, False, True), "BEND"),
        (StopKeyword(r"\d+", False, False, False, True), "BEND the bend, end "),
        (
            StopKeyword(text="e.d", match_case=True, whole_word=True, keep=True, regex=True),
            "BEND the bend, end",
        ),
        (StopKeyword("end", enabled=False), "BEND the bend, end 12"),
    ],
)
def test_a_keywords_options_by_position_and_by_name(keyword, shown):
    matcher = StopMatcher([keyword])
    assert matcher.feed("BEND the bend, end 12") + matcher.finish() == shown


# The command line


@dataclasses.dataclass
class Outcome:
    status: int
    output: str
    errors: str


@pytest.fixture
def run(monkeypatch, capsys):
    """Runs `caesura-cli` in this process, which saves importing torch for each command."""

    def run(*arguments, stdin=""):
        monkeypatch.setattr(sys, "argv", ["caesura-cli", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode()), "utf-8"))
        with pytest.raises(SystemExit) as leaving:
            caesura_cli()
        return Outcome(leaving.value.code or 0, *capsys.readouterr())

    return run


def test_ask_takes_every_option_and_prints_json(run, tiny_folder):
    options = """
        --device cpu --int8 --stop ### --stop-token 266 --reduce-repetition --repetition-strength gentle
        --no-reasoning --system Brief. --temperature 0 --top-k 40 --top-p 0.9 --min-p 0.05 --seed 7
        --max-tokens 5 --context-length 256 --json
    """
    outcome = run("ask", "Hi", "--model", tiny_folder, *options.split())
    result = json.loads(outcome.output)
    assert (outcome.status, outcome.errors) == (0, "")
    assert (result["finish_reason"], result["keyword"], result["engine"]) == ("length", None, "cpu")
    assert (result["prompt_tokens"], result["reply_tokens"]) == (37, 5)
    assert isinstance(result["text"], str)
    assert result["first_token_seconds"] > 0
    assert result["tokens_per_second"] > 0


def test_ask_takes_the_opposite_switches_and_raw_input(run, tiny_folder):
    options = "--no-int8 --no-reduce-repetition --reasoning --raw --max-tokens 1 --json"
    result = json.loads(run("ask", "-", "--model", tiny_folder, *options.split(), stdin="Hello\n").output)
    assert (result["prompt_tokens"], result["tokens_per_second"]) == (len("Hello\n"), None)


def test_ask_goes_on_from_a_transcript_and_adds_stops(run, server, tmp_path):
    turns = [{"role": "user", "content": "Before"}, {"role": "assistant", "content": "Earlier"}]
    (tmp_path / "chat.jsonl").write_text(json.dumps({"messages": turns}))
    (tmp_path / "stops.txt").write_text("two\n")
    server.scripts += [["one two"], ["one\ttwo"]]
    options = ["--model", server.name, "--history", tmp_path / "chat.jsonl"]
    options += ["--stop-file", tmp_path / "stops.txt", "--stop", r"\t"]
    assert run("ask", "Now", *options) == Outcome(0, "one \n", "")
    assert run("ask", "-", *options, stdin="Now\n") == Outcome(0, "one\n", "")
    assert server.bodies[-1]["messages"] == [*turns, {"role": "user", "content": "Now"}]


def test_chats_are_saved_listed_exported_converted_and_imported(run, server, tmp_path, monkeypatch):
    server.scripts += [["One."], ["Two."], ["Three."]]
    assert run("chat", "--model", server.name, stdin="First\nSecond\n") == Outcome(0, "One.\nTwo.\n", "")
    unsaved = run("chat", "--model", server.name, "--no-save", "--json", stdin="Unsaved\n")
    assert json.loads(unsaved.output)["text"] == "Three."

    chat_id, _, title = run("list").output.split()
    assert title == "First"
    assert "Two." in run("export", title, "--to", "md").output
    assert "Two." in run("export", chat_id, "--to", "txt").output
    assert run("export", "-o", tmp_path / "all.json").status == 0

    converted = json.loads(run("convert", tmp_path / "all.json", "--to", "jsonl").output)
    assert [message["content"] for message in converted["messages"]] == ["First", "One.", "Second", "Two."]
    (tmp_path / "pages").mkdir()
    run("convert", tmp_path / "all.json", "--to", "html", "-o", tmp_path / "pages")
    assert [page.name for page in (tmp_path / "pages").iterdir()] == ["First.html"]

    monkeypatch.setenv("CAESURA_HOME", str(tmp_path / "another home"))
    assert run("import", tmp_path / "all.json").status == 0
    assert run("list").output.split()[-1] == "First"


@pytest.mark.parametrize(
    "to", ["caesura", "text", "json", "openai", "ollama", "lmstudio", "sillytavern", "transformers"]
)
def test_stops_converts_a_list_and_reads_it_back(run, tmp_path, to):
    (tmp_path / "stops.txt").write_text("User:\n\\n\\n\n")
    assert run("stops", tmp_path / "stops.txt", "--to", to, "-o", tmp_path / "converted").status == 0
    assert json.loads(run("stops", tmp_path / "converted").output) == ["User:", "\n\n"]


def test_bench_prints_its_figures(run, tiny_folder):
    result = json.loads(run("bench", "--model", tiny_folder, "--device", "cpu", "--int8", "--json").output)
    assert (result["engine"], result["device"], result["format"]) == ("cpu", "cpu", "int8")
    for figure in (
        "load_seconds",
        "prefill_tokens_per_second",
        "decode_tokens_per_second",
        "peak_memory_bytes",
    ):
        assert result[figure] > 0


@pytest.mark.parametrize(
    ("arguments", "status"),
    [(["ask", "Hi", "--model", "no such thing"], 1), (["ask", "--no-such-option"], 2)],
)
def test_an_error_is_one_line_and_an_exit_status(run, arguments, status):
    outcome = run(*arguments)
    assert (outcome.status, outcome.output, outcome.errors.count("\n")) == (status, "", 1)


def test_ctrl_c_ends_a_reply_and_keeps_what_was_written(run, tiny_folder, monkeypatch):
    write = sys.stdout.write

    def write_and_press_ctrl_c(text):
        monkeypatch.setattr(sys.stdout, "write", write)
        signal.raise_signal(signal.SIGINT)
        return write(text)

    monkeypatch.setattr(sys.stdout, "write", write_and_press_ctrl_c)
    outcome = run("ask", "Hi", "--model", tiny_folder, "--temperature", "0", "--max-tokens", "50")
    assert outcome.status == 130
    assert outcome.output.removesuffix("\n")


@pytest.mark.parametrize("command", ["ask", "chat", "stops", "convert", "import", "list", "export", "bench"])
def test_every_command_has_help(run, command):
    outcome = run(command, "--help")
    assert outcome.status == 0
    assert f"caesura-cli {command}" in outcome.output
