"""Markdown to Qt rich text. No HTML is involved, so text always stays text."""
