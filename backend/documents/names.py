"""A file from an attached folder is named by its path from there, such as "notes/2024/may.txt"."""


def folder_of(name: str) -> str:
    """The name of the folder with which a file was attached, or "" if it came alone."""
    folder, slash, _ = name.partition("/")
    return folder if slash else ""
