"""Stop keywords and the rule that decides where a reply ends (docs/stop-keywords.md)."""
