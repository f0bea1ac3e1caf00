"""How much each rule reduces repetition, and what it costs in exact copies (docs/repetition.md)."""
