"""What `caesura-cli` exits with (docs/cli.md)."""

SUCCESS = 0
ERROR = 1
WRONG_USAGE = 2
INTERRUPTED = 130  # what a shell reports after Ctrl+C
