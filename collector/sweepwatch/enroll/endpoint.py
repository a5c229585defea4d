"""An OTLP address, as an admin types or pastes it."""

import ipaddress
import re
from dataclasses import dataclass

from sweepwatch.addresses import GRPC_PORT, HTTP_PORT, READ_PORT, is_loopback, split_url
from sweepwatch.errors import Problem

SIGNAL_PATH = re.compile(r"/v1(/(logs|metrics|traces))?$")


@dataclass(frozen=True)
class Endpoint:
    url: str  # without /v1/logs
    host: str
    port: int | None
    has_path: bool

    @classmethod
    def parse(cls, text: str, flag: str) -> "Endpoint":
        """Read the value of a flag."""
        try:
            parts = split_url(text.strip(), plain=True)
        except ValueError as mistake:
            raise Problem(f"{flag} {mistake}") from None
        host, port = parts.hostname or "", parts.port
        if "?" in text or "#" in text:
            raise Problem(f"{flag} can't hold a query or a fragment. A token goes in --token-file")
        if port == READ_PORT:
            raise Problem(f"port {READ_PORT} serves the verdicts. Events go to {HTTP_PORT}, or {GRPC_PORT} for gRPC")

        path = SIGNAL_PATH.sub("", parts.path.rstrip("/"))
        endpoint = cls(f"{parts.scheme}://{parts.netloc}{path}", host, port, has_path=bool(path))
        if endpoint.ip_address and endpoint.ip_address.is_unspecified:
            raise Problem(f"{flag}: {host} is where the server listens. Give the name that machines reach it by")
        return endpoint

    @property
    def ip_address(self) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
        """The host as an IP address, or None if it is a name."""
        try:
            return ipaddress.ip_address(self.host)
        except ValueError:
            return None

    @property
    def is_loopback(self) -> bool:
        return is_loopback(self.host)

    @property
    def is_tls(self) -> bool:
        return self.url.startswith("https:")

    @property
    def usual_protocol(self) -> str:
        return "grpc" if self.port == GRPC_PORT else "http/protobuf"

    def url_on_port(self, port: int) -> str:
        """Return the URL with another port. The endpoint must have no path."""
        return re.sub(r"(:\d*)?$", f":{port}", self.url, count=1)
