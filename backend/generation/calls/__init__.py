"""Tool calls of a local model. docs/tool-calls.md has the rules, and says what each file holds."""
