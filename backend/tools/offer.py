"""The tools of several servers, under names that tell a model which is which."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from backend.chat.tools import Tool

# The names that chat templates and servers of models all take.
_LONGEST_NAME = 64
_UNFIT_FOR_NAMES = re.compile(r"[^A-Za-z0-9_-]")
_LONGEST_PREFIX = 20


class Route(NamedTuple):
    server: str
    tool: str  # as the server calls it


@dataclass(frozen=True)
class Offer:
    tools: tuple[Tool, ...] = ()
    routes: dict[str, Route] = field(default_factory=dict)  # by the name that the model is given


def offer_of(tools_by_server: Mapping[str, tuple[Tool, ...]]) -> Offer:
    """A tool keeps its name, unless another has it too. Then each has its server's name before it."""
    listed = [(server, tool) for server, tools in tools_by_server.items() for tool in tools]
    uses = Counter(_fitted(tool.name) for _, tool in listed)
    taken = set(uses)
    tools = []
    routes = {}
    for server, tool in listed:
        name = _fitted(tool.name)
        if uses[name] > 1:
            name = _not_among(taken, _fitted(f"{server[:_LONGEST_PREFIX]}_{name}"))
            taken.add(name)
        tools.append(replace(tool, name=name))
        routes[name] = Route(server, tool.name)
    return Offer(tuple(tools), routes)


def _fitted(name: str) -> str:
    return _UNFIT_FOR_NAMES.sub("_", name[:_LONGEST_NAME]) or "tool"


def _not_among(taken: set[str], name: str) -> str:
    candidate = name
    number = 1
    while candidate in taken:
        number += 1
        ending = f"_{number}"
        candidate = name[: _LONGEST_NAME - len(ending)] + ending
    return candidate
