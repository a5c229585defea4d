"""The usual ports, which hosts are this machine, and what a URL must look like."""

import ipaddress
import re
from urllib.parse import SplitResult, urlsplit

GRPC_PORT, HTTP_PORT, READ_PORT = 4317, 4318, 9478


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def split_url(text: str, *, plain: bool = False) -> SplitResult:
    """Check an HTTP address, and return its parts.

    A `plain` one is in ASCII and has no password, as Claude Code and urllib need. The text of a ValueError follows the
    name of the flag or key. It never quotes the address, which may be a secret.
    """
    try:
        parts = urlsplit(text)
        has_a_host = bool((parts.hostname or "").encode("idna")) and parts.port != 0
    except ValueError:
        raise ValueError("has a host or a port that is not valid") from None
    if parts.scheme not in ("http", "https") or not has_a_host:
        raise ValueError("must be a URL that starts with https:// or http://")
    if " " in text or not text.isprintable():
        raise ValueError("must be one URL, without spaces")
    if not re.fullmatch(r"[\w.:-]+", parts.hostname or ""):
        raise ValueError("has a host that is not valid. A variable in it is not expanded")
    if plain and not text.isascii():
        raise ValueError("must be written in ASCII")
    if plain and "@" in parts.netloc:
        raise ValueError("must not hold a user or a password. A token goes in --token-file")
    return parts
