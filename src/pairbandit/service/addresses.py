"""Where the service may listen, and with which keys."""

import ipaddress
import os
import socket

from pairbandit.errors import FileAccessError, InvalidInputError

KEY_VARIABLE, RANK_KEY_VARIABLE = "PAIRBANDIT_KEY", "PAIRBANDIT_RANK_KEY"


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def keys_for(host: str) -> tuple[str | None, str | None]:
    """Return the key and the rank key from the environment. A host that other machines can reach must have a key."""
    key, rank_key = (os.environ.get(name, "").strip() or None for name in (KEY_VARIABLE, RANK_KEY_VARIABLE))
    if not (key or is_loopback(host)):
        raise InvalidInputError(f"other machines can reach {host!r}, so set a key in the variable {KEY_VARIABLE} first")
    if rank_key and key in (None, rank_key):
        raise InvalidInputError(f"{RANK_KEY_VARIABLE} restricts nothing unless {KEY_VARIABLE} is set to another key")
    return key, rank_key


def listening(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        raise FileAccessError(f"cannot listen on {host}, port {port}: {error.strerror or error}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
    return listener
