"""What the user has set up outside any chat: `models.json`, keys and proxies."""
