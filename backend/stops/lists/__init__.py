"""Stop lists and avoid lists as files, in our formats and in other apps'."""
