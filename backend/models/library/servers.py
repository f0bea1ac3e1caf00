"""The servers that the user has added."""

from backend.errors import CaesuraError
from backend.models.library.catalog import Listing
from backend.models.library.secrets import NO_KEYRING, keep_secret
from backend.models.library.settings import changing_library, read_library
from backend.models.servers.client import Client, base_address
from backend.models.servers.model import context_of

_UNENCRYPTED = "This address is http, so your messages and any key cross the network unencrypted."


def add_server(typed_address: str, typed_key: str) -> str:
    """Keeps it only if it answers and takes the key. Gives what the user should know about it."""
    address, key = base_address(typed_address), typed_key.strip()
    client = Client(address, key or None)
    client.models()
    client.check_key()
    notes = [NO_KEYRING] if key and not keep_secret(address, key) else []
    notes += [_UNENCRYPTED] if address.startswith("http:") and not client.is_local else []
    with changing_library() as library:
        library.servers = list(dict.fromkeys([address, *library.servers]))
    return " ".join(notes)


def remove_server(address: str) -> None:
    keep_secret(address, "")
    with changing_library() as library:
        library.servers = [other for other in library.servers if other != address]


def models_on_servers() -> list[Listing]:
    listings = []
    for client in map(Client, read_library().servers):
        try:
            listings += [
                Listing(f"{client.address}#{m['id']}", m["id"], client.host, context=context_of(m))
                for m in client.models()
            ] or [Listing(client.address, client.host, obstacle="No models")]
        except CaesuraError as error:
            listings.append(Listing(client.address, client.host, str(error), obstacle="No answer"))
    return listings
