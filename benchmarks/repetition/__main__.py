"""Runs each arm on one half of the tasks. Replies go to a file, for reading and so that a run can resume."""

import argparse
import json
import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from itertools import cycle
from pathlib import Path
from typing import Any

from backend import Chat, Settings
from backend.catalog.names import QUICK_START_MODEL
from backend.chat.message import Role
from backend.runtime.local_model import LocalModel
from benchmarks.common import load
from benchmarks.repetition.dry import DryEngine
from benchmarks.repetition.measures import is_new_reply, measure

Task = dict[str, Any]
ARMS: dict[str, dict[str, Any]] = {
    "off": {},
    "classic": {"repetition_penalty": 1.15, "penalize_prompt": True},
    "dry": {},
    "ours": {"reduce_repetition": True},
    "gentle": {"reduce_repetition": True, "repetition_strength": "gentle"},
    "strong": {"reduce_repetition": True, "repetition_strength": "strong"},
}
MODES = {"greedy": Settings(temperature=0, max_tokens=160), "sampled": Settings(max_tokens=160)}
PARTS = ("conversations", "kinds")
_ROLES: tuple[Role, Role] = ("user", "assistant")
_SCRIPTED_TOKENS = 96
_load = cache(load)


def tasks_of(file: str, half: str, most: int | None = None) -> Iterator[tuple[str, Task]]:
    """Each with its name. Of each kind, the tasks go to the two halves in turn."""
    kinds = tomllib.loads(Path(__file__).with_name(file).read_text("utf-8"))
    first = 1 if half == "report" else 0
    for kind, tasks in kinds.items():
        for index in range(first, len(tasks), 2)[:most]:
            yield f"{kind} {index + 1}", tasks[index]


def run_task(model_name: str, arm: str, mode: str, task: Task, is_scripted: bool) -> list[str]:
    """In a scripted task, all turns but the last are given, the assistant's too."""
    parts = _load(model_name)
    if arm == "dry":
        parts = replace(parts, engine=DryEngine(parts.engine, parts.vocabulary))
    model = LocalModel(parts)
    chat = Chat(settings=replace(MODES[mode], system_prompt=task.get("system", ""), **ARMS[arm]))

    questions = task["turns"]
    start = task.get("start", "")
    if is_scripted:
        for role, text in zip(cycle(_ROLES), questions[:-1]):
            chat.add(role, text)
        questions = questions[-1:]
        chat.settings = replace(chat.settings, max_tokens=_SCRIPTED_TOKENS, start_with=start)

    replies = []
    for seed, question in enumerate(questions):
        chat.settings = replace(chat.settings, seed=seed)
        list(model.reply(chat, question))
        message = chat.messages[-1]
        if message.ending and message.ending.error:
            raise RuntimeError(message.ending.error)
        replies.append(message.text.removeprefix(start))
    return replies


class ReplyFile:
    """Runs a task only if the file does not hold its replies yet."""

    def __init__(self, path: Path, model_name: str) -> None:
        self._path = path
        self._model_name = model_name
        self._replies: dict[str, list[str]] = json.loads(path.read_text()) if path.exists() else {}

    def replies_to(self, arm: str, mode: str, name: str, task: Task, is_scripted: bool = True) -> list[str]:
        key = f"{self._model_name} | {mode} | {arm} | {name}"
        if key not in self._replies:
            self._replies[key] = run_task(self._model_name, arm, mode, task, is_scripted)
            self._path.write_text(json.dumps(self._replies, indent=1))
        return self._replies[key]


def is_copied(task: Task, reply: str) -> bool:
    return task["wanted"] in reply


def is_varied(task: Task, reply: str) -> bool:
    last_reply = task["turns"][-2]
    return is_new_reply(reply, last_reply)


def report_kinds(file: ReplyFile, arm: str, mode: str, half: str) -> None:
    """How many tasks of each kind come out right."""
    checks: dict[str, Callable[[Task, str], bool]] = {"structures.toml": is_copied, "habits.toml": is_varied}
    results: dict[str, list[bool]] = defaultdict(list)
    failed = []
    for task_file, is_right in checks.items():
        for name, task in tasks_of(task_file, half):
            (reply,) = file.replies_to(arm, mode, name, task)
            kind, _ = name.split()
            results[kind].append(is_right(task, reply))
            if not results[kind][-1]:
                failed.append(name)

    row = ", ".join(f"{kind} {sum(right)} of {len(right)}" for kind, right in results.items())
    print(f"{mode}, {arm}: {row}", flush=True)
    print(f"  wrong: {', '.join(failed)}", flush=True)


def report_conversations(file: ReplyFile, arm: str, mode: str, arguments: argparse.Namespace) -> None:
    dictionary = set(arguments.words.read_text("utf-8").lower().split())
    copies = list(tasks_of("copies.toml", arguments.half))
    failed = []
    for name, task in copies:
        (reply,) = file.replies_to(arm, mode, name, task)
        if not is_copied(task, reply):
            failed.append(name)

    conversations = tasks_of("conversations.toml", arguments.half, arguments.most)
    replies = [file.replies_to(arm, mode, name, task, is_scripted=False) for name, task in conversations]
    figures = measure(replies, dictionary)
    row = ", ".join(f"{name} {value:.4g}" for name, value in figures.items())
    print(f"{mode}, {arm}: {row}, copies {len(copies) - len(failed)} of {len(copies)}", flush=True)
    print(f"  not copied: {', '.join(failed)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("replies", type=Path, help="a JSON file; tasks that it already holds are not rerun")
    parser.add_argument("--model", default=QUICK_START_MODEL)
    parser.add_argument("--half", choices=("tune", "report"), default="report")
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=["off", "classic", "dry", "ours"])
    parser.add_argument("--modes", nargs="+", choices=MODES, default=list(MODES))
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--most", type=int, help="conversations of each kind")
    parser.add_argument("--words", type=Path, default=Path("/usr/share/dict/american-english-large"))
    arguments = parser.parse_args()

    file = ReplyFile(arguments.replies, arguments.model)
    for mode in arguments.modes:
        for arm in arguments.arms:
            if "conversations" in arguments.parts:
                report_conversations(file, arm, mode, arguments)
            if "kinds" in arguments.parts:
                report_kinds(file, arm, mode, arguments.half)


if __name__ == "__main__":
    main()
