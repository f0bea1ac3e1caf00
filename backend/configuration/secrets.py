"""Keys and tokens. They go to the system's keyring and nowhere else on disk."""

from contextlib import suppress

from backend.configuration.models_file import changing_library, read_library
from backend.errors import CaesuraError

NO_KEYRING = "This system has no keyring, so the key is kept only until Caesura closes."
HUB = "Hugging Face"
_SERVICE = "Caesura"
_until_exit: dict[str, str] = {}


def checked_secret(typed: str) -> str:
    secret = typed.strip()
    if not (secret.isascii() and secret.isprintable()):  # an HTTP library would quote it in its error
        raise CaesuraError("That key has characters that no key has; paste it again.")
    return secret


def secret_for(owner: str) -> str:
    if owner not in _until_exit and owner in read_library().in_keyring:
        import keyring

        with suppress(
            Exception
        ):  # each keyring fails in its own way, and the server will say that a key is needed
            return keyring.get_password(_SERVICE, owner) or ""
    return _until_exit.get(owner, "")


def keep_secret(owner: str, secret: str) -> bool:
    """An empty one removes it. Gives False if there is no keyring, so that it lasts only until exit."""
    import keyring

    secret = checked_secret(secret)
    _until_exit[owner] = secret
    was_kept = owner in read_library().in_keyring
    # A keyring may wait for the user to unlock it, so it is asked before other writers are locked out.
    is_kept = False
    with suppress(Exception):  # each keyring fails in its own way
        if secret:
            keyring.set_password(_SERVICE, owner, secret)
            is_kept = True
        elif was_kept:
            keyring.delete_password(_SERVICE, owner)
    with changing_library() as library:
        library.in_keyring = [other for other in library.in_keyring if other != owner]
        if is_kept:
            library.in_keyring.append(owner)
    return is_kept or not secret
