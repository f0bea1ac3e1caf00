"""The window's menus and shortcuts, and what they open."""
