"""The window's menus and shortcuts."""
