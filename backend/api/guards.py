"""What is refused before any work is done for it."""

import ipaddress
import re
import secrets
import socket

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request

from backend.api.errors import ApiError, hung_up
from backend.api.options import ServerOptions, is_loopback

MAX_BODY_MEGABYTES = 32
MAX_BODY_BYTES = MAX_BODY_MEGABYTES * 2**20
_HOST_HEADER = re.compile(r"(?:\[(?P<ipv6>[0-9a-f:.]+)\]|(?P<name>[\w.-]+))(?::\d+)?")


def check_caller(headers: Headers, options: ServerOptions) -> None:
    """A browser sends a web page's `Origin`. If the page's own name leads here, the `Host` gives it away."""
    host = headers.get("host", "").lower()
    if not _is_ours(host, options.address):
        message = "The Host header does not name this server; use its IP address."
        raise ApiError(403, message, code="foreign_host")
    if headers.get("origin") not in (None, f"http://{host}"):
        message = "Web pages may not use this server; send the request without an Origin header."
        raise ApiError(403, message, code="foreign_origin")
    if options.key and not _has_key(headers, options.key):
        message = "The key is missing or wrong; send it as “Authorization: Bearer KEY” or “x-api-key: KEY”."
        raise ApiError(401, message, code="invalid_api_key", headers={"WWW-Authenticate": "Bearer"})


async def read_body(request: Request) -> bytes:
    """Starlette's own limit answers in plain text, which clients could not read as an error."""
    _check_size(int(request.headers.get("content-length", 0)))
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            _check_size(len(body))
    except ClientDisconnect:
        raise hung_up() from None
    return bytes(body)


def _check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        message = f"A request can have at most {MAX_BODY_MEGABYTES} MB; send less."
        raise ApiError(413, message, code="request_too_large")


def _is_ours(host_header: str, address: str) -> bool:
    found = _HOST_HEADER.fullmatch(host_header)
    if found is None:
        return False
    host = found["ipv6"] or found["name"]
    if is_loopback(host):
        return True
    if is_loopback(address):
        return False
    computer = socket.gethostname().lower()
    return _is_ip_address(host) or host in (
        address.lower(),
        computer,
        f"{computer}.local",
        "host.docker.internal",
    )


def _is_ip_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


def _has_key(headers: Headers, key: str) -> bool:
    scheme, _, credentials = headers.get("authorization", "").partition(" ")
    bearer = credentials.strip() if scheme.lower() == "bearer" else ""
    offered = (bearer, headers.get("x-api-key", ""))
    return any(secrets.compare_digest(one.encode(), key.encode()) for one in offered)
