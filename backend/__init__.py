"""Caesura's public API (docs/api.md). Importing it does not import torch; `load_model` does."""

from backend.chat.chat import Chat
from backend.chat.events import Finished, FinishReason, PromptProgress, Reasoning, Retracted, Text
from backend.chat.message import Message
from backend.chat.settings import Settings
from backend.errors import CaesuraError, CancelledError
from backend.runtime.entry import load_model
from backend.runtime.model import Model
from backend.runtime.reply import Reply
from backend.stops.keyword import StopKeyword
from backend.stops.matcher import StopMatcher

__all__ = [
    "CaesuraError",
    "CancelledError",
    "Chat",
    "FinishReason",
    "Finished",
    "Message",
    "Model",
    "PromptProgress",
    "Reasoning",
    "Reply",
    "Retracted",
    "Settings",
    "StopKeyword",
    "StopMatcher",
    "Text",
    "load_model",
]
