"""Runs each arm on one half of the tasks. Replies go to a file, for reading and so that a run can resume."""

import argparse
import json
import tomllib
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import cycle
from pathlib import Path
from typing import Any

from backend import Chat, Settings
from backend.catalog.locate import QUICK_START_MODEL
from backend.chat.message import Role
from backend.runtime.local_model import LocalModel
from benchmarks.common import load
from benchmarks.repetition.dry import DryEngine
from benchmarks.repetition.measures import measure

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
_ROLES: tuple[Role, Role] = ("user", "assistant")
_load = cache(load)


def tasks_of(file: str, half: str, most: int | None = None) -> Iterator[tuple[str, Task]]:
    for kind, tasks in tomllib.loads(Path(__file__).with_name(file).read_text("utf-8")).items():
        for index in range(half == "report", len(tasks), 2)[:most]:
            yield f"{kind} {index + 1}", tasks[index]


def run_task(model_name: str, arm: str, mode: str, task: Task) -> list[str]:
    parts = _load(model_name)
    model = LocalModel(
        replace(parts, engine=DryEngine(parts.engine, parts.vocabulary)) if arm == "dry" else parts
    )
    chat = Chat(settings=replace(MODES[mode], system_prompt=task.get("system", ""), **ARMS[arm]))
    asked = task["turns"]
    if "wanted" in task:
        *given, last = asked
        for role, text in zip(cycle(_ROLES), given):
            chat.add(role, text)
        asked = [last]
        chat.settings = replace(chat.settings, max_tokens=96)
    replies = []
    for seed, text in enumerate(asked):
        chat.settings = replace(chat.settings, seed=seed)
        list(reply := model.reply(chat, text))
        if reply.message.ending and reply.message.ending.error:
            raise RuntimeError(reply.message.ending.error)
        replies.append(reply.message.text)
    return replies


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("replies", type=Path, help="a JSON file; tasks that it already holds are not rerun")
    parser.add_argument("--model", default=QUICK_START_MODEL)
    parser.add_argument("--half", choices=("tune", "report"), default="report")
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=list(ARMS)[:4])
    parser.add_argument("--modes", nargs="+", choices=MODES, default=list(MODES))
    parser.add_argument("--most", type=int, help="conversations of each kind")
    parser.add_argument("--words", type=Path, default=Path("/usr/share/dict/american-english-large"))
    arguments = parser.parse_args()
    dictionary = set(arguments.words.read_text("utf-8").lower().split())
    done = json.loads(arguments.replies.read_text()) if arguments.replies.exists() else {}

    def replies_to(arm: str, mode: str, name: str, task: Task) -> list[str]:
        if (key := f"{arguments.model} | {mode} | {arm} | {name}") not in done:
            done[key] = run_task(arguments.model, arm, mode, task)
            arguments.replies.write_text(json.dumps(done, indent=1))
        return list(done[key])

    for mode in arguments.modes:
        for arm in arguments.arms:
            copies = list(tasks_of("copies.toml", arguments.half))
            failed = [
                name for name, task in copies if task["wanted"] not in replies_to(arm, mode, name, task)[0]
            ]
            conversations = tasks_of("conversations.toml", arguments.half, arguments.most)
            figures = measure([replies_to(arm, mode, *named) for named in conversations], dictionary)
            row = ", ".join(f"{name} {value:.4g}" for name, value in figures.items())
            print(f"{mode}, {arm}: {row}, copies {len(copies) - len(failed)} of {len(copies)}", flush=True)
            print(f"  not copied: {', '.join(failed)}", flush=True)


if __name__ == "__main__":
    main()
