"""Which models there are, and which of them fit. Nothing here imports torch."""
