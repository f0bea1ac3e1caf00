"""The command for the chats' caches on disk (docs/long-chats.md)."""

from typing import Annotated

import typer

from backend.files import MEGABYTE
from backend.storage import chat_caches


def caches(
    clear: Annotated[bool, typer.Option("--clear", help="Delete them. No chat is lost.")] = False,
    on: Annotated[
        bool | None, typer.Option("--on/--off", help="Whether to keep any, in the window too.")
    ] = None,
) -> None:
    """Show the size of the caches that make returning to a long chat quick."""
    if on is not None:
        chat_caches.switch(on)
    if clear:
        chat_caches.clear()
    if chat_caches.is_on():
        size = chat_caches.size() / MEGABYTE
        print(f"The chats' caches take {size:,.0f} MB of at most {chat_caches.MOST_BYTES // MEGABYTE:,} MB.")
    else:
        print("No caches are kept on disk; --on keeps them again.")
