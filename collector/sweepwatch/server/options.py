"""Where the server listens, and with which certificates and tokens."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self
from urllib.parse import urlsplit

from sweepwatch.addresses import is_loopback
from sweepwatch.auth import Reader, Tokens
from sweepwatch.auth.gate import Gate
from sweepwatch.config import Config
from sweepwatch.config.tokens import read_token_files
from sweepwatch.errors import Problem


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read HOST:PORT. Without a host, it means every IPv4 address."""
        host, colon, port = text.strip().rpartition(":")
        if not colon or not port.isdecimal() or int(port) > 65535:
            raise ValueError(f"write HOST:PORT, such as 127.0.0.1:4318 or [::]:4318, not {text!r}")
        return cls(host.strip("[]") or "0.0.0.0", int(port))

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@dataclass(frozen=True)
class Options:
    config: Path | None
    db: str
    grpc_listen: Address
    http_listen: Address
    listen: Address
    tls_cert: Path | None
    tls_key: Path | None
    tls_client_ca: Path | None
    read_tls: bool
    allow_unauthenticated: bool
    behind_proxy: bool = False

    def access(self, config: Config) -> tuple[Tokens, Gate]:
        """Return who may send and who may read, or refuse a configuration that leaves these addresses open."""
        files = read_token_files(config)
        if not files.ingest:
            self._check_may_be_open(self.grpc_listen, config, "auth.ingest_tokens_file")
            self._check_may_be_open(self.http_listen, config, "auth.ingest_tokens_file")
        readers = _readers(config.read_tokens_file, files.read, sees_holds=False)
        readers |= _readers(config.hold_tokens_file, files.hold, sees_holds=True)
        if not readers and not config.sign_in:
            self._check_may_be_open(self.listen, config, "auth.read_tokens_file or auth.sign_in")
        return Tokens(files.ingest or None), Gate(readers, config.sign_in)

    def endpoint_at_proxy(self, config: Config) -> str | None:
        """Return where machines send, if that is a proxy and not this server's own port."""
        only_proxy_reaches_it = self._sign_of_proxy(config) and is_loopback(self.http_listen.host)
        if self.behind_proxy or only_proxy_reaches_it:
            return config.public_url or "https://HOST"
        return None

    def _sign_of_proxy(self, config: Config) -> str | None:
        """Return what shows that callers from elsewhere reach this server's loopback, if anything does."""
        if self.behind_proxy:
            return "--behind-proxy"
        public_host = urlsplit(config.public_url or "").hostname
        if public_host and not is_loopback(public_host) and is_loopback(self.listen.host):
            return "public_url"
        return None

    def _check_may_be_open(self, address: Address, config: Config, key: str) -> None:
        if self.allow_unauthenticated:
            return
        advice = f"Set {key} in the configuration, or pass --allow-unauthenticated"
        if not is_loopback(address.host):
            raise Problem(f"{address} is beyond loopback, and would take any caller. {advice}")
        if sign := self._sign_of_proxy(config):
            raise Problem(f"{address} is behind a proxy, as {sign} shows, and would take any caller. {advice}")


def _readers(file: Path | None, lines: dict[str, int], *, sees_holds: bool) -> dict[str, Reader]:
    """Name each token's reader after the token's file and line."""
    if file is None:
        return {}
    return {token: Reader(f"{file.name}:{line}", sees_holds) for token, line in lines.items()}
