"""Work on the user's files: imports, exports and backups."""
