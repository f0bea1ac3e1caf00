"""Keys and tokens. They go to the system's keyring and nowhere else on disk."""

from contextlib import suppress

from backend.errors import CaesuraError
from backend.models.library.settings import changing_library, read_library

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

    _until_exit[owner] = secret = checked_secret(secret)
    with changing_library() as library:
        was_kept = owner in library.in_keyring
        library.in_keyring = [other for other in library.in_keyring if other != owner]
        try:
            if secret:
                keyring.set_password(_SERVICE, owner, secret)
                library.in_keyring.append(owner)
            elif was_kept:
                keyring.delete_password(_SERVICE, owner)
        except Exception:
            return not secret
    return True
