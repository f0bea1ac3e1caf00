"""Models that run on an OpenAI-compatible server (docs/servers.md)."""
