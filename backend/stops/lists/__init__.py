"""Stop lists as files, in our formats and in other apps' (docs/stop-keywords.md)."""
