"""Where the service may listen."""

import ipaddress
import os
import socket

from pairbandit.errors import FileAccessError, InvalidInputError

KEY_VARIABLE = "PAIRBANDIT_KEY"


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def key_for(host: str) -> str | None:
    """Return the key from the environment, if there is one. A host that other machines can reach must have one."""
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not (key or is_loopback(host)):
        raise InvalidInputError(f"other machines can reach {host!r}, so set a key in the variable {KEY_VARIABLE} first")
    return key or None


def listening(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        raise FileAccessError(f"cannot listen on {host}, port {port}: {error.strerror or error}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
    return listener
