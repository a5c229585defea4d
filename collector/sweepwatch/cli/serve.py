"""`sweepwatch serve`."""

import contextlib
import gc
import logging
import os
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import click

from sweepwatch.addresses import GRPC_PORT, HTTP_PORT, READ_PORT
from sweepwatch.cli import options
from sweepwatch.enroll.settings import variables
from sweepwatch.rules.advice import AFTER_A_RECENT_SWEEP, SWEEP_NOW

if sys.platform == "win32":
    from asyncio import run
else:
    from uvloop import run

os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # it logs a line for every failed handshake

from sweepwatch.server.options import Address, Options
from sweepwatch.server.run import Server, Urls


def _option(name: str, text: str, **settings: Any) -> Callable[[Any], Any]:
    """Declare a flag and its variable: --tls-cert is also SWEEPWATCH_TLS_CERT."""
    variable = "SWEEPWATCH_" + name.partition("/")[0].removeprefix("--").upper().replace("-", "_")
    return click.option(name, help=text, envvar=variable, show_envvar=True, **settings)


def _address(name: str, port: int, text: str) -> Callable[[Any], Any]:
    return _option(name, text, default=f"127.0.0.1:{port}", type=_parse_address, metavar="HOST:PORT")


def _parse_address(value: str | Address) -> Address:
    return Address.parse(str(value))  # click may convert a value twice


@click.command("serve")
@options.config
@options.db
@_address("--grpc-listen", GRPC_PORT, "OTLP over gRPC.")
@_address("--http-listen", HTTP_PORT, "OTLP over HTTP.")
@_address("--listen", READ_PORT, "The pages, /metrics, the API and the probes.")
@_option("--tls-cert", "A PEM certificate chain, which turns on TLS.", type=options.FILE)
@_option("--tls-key", "Its private key.", type=options.FILE)
@_option("--tls-client-ca", "Require client certificates from this CA on the OTLP ports.", type=options.FILE)
@_option("--read-tls/--no-read-tls", "Whether --listen uses the certificate too.", default=True)
@_option("--behind-proxy", "A proxy opens the ports to others, and machines send to public_url.", is_flag=True)
@_option("--allow-unauthenticated", "Serve without tokens beyond loopback, or behind a proxy.", is_flag=True)
def command(**flags: Any) -> None:
    """Receive OTLP, judge the fleet, and serve the verdicts.

    SIGHUP reloads the configuration, the tokens and the certificate.
    """
    chosen = Options(**flags)
    wants_tls = chosen.tls_cert or chosen.tls_key or chosen.tls_client_ca
    if wants_tls and not (chosen.tls_cert and chosen.tls_key):
        raise click.UsageError("TLS needs both --tls-cert and --tls-key")
    logging.Formatter.converter = time.gmtime
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%dT%H:%M:%SZ")
    logging.getLogger("sweepwatch").setLevel(logging.INFO)
    _allow_many_connections()
    gc.freeze()  # the libraries live as long as the process, so no collection need look at them again
    server = Server(chosen)
    run(server.run(partial(_announce, wants_token=server.reloader.config.ingest_tokens_file is not None)))


def _allow_many_connections() -> None:
    """Raise the limit on open files, which is usually 1,024. Each laptop keeps a connection open."""
    with contextlib.suppress(ImportError, ValueError, OSError):
        import resource

        hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


def _announce(urls: Urls, wants_token: bool) -> None:
    header = {"OTEL_EXPORTER_OTLP_HEADERS": "'Authorization=Bearer YOUR_INGEST_TOKEN'"} if wants_token else {}
    exports = "\n".join(f"  export {name}={value}" for name, value in (variables(urls.http) | header).items())
    click.echo(
        f"sweepwatch is listening.\n\n"
        f"  OTLP/gRPC   {urls.grpc}\n"
        f"  OTLP/HTTP   {urls.http}\n"
        f"  Verdicts    {urls.read}   (also /metrics and /api/v1/installations)\n\n"
        f"To have Claude Code on this machine sweep and report, run these. For a fleet, see `sweepwatch enroll`.\n\n"
        f"{exports}\n  {SWEEP_NOW}\n\n"
        f"{AFTER_A_RECENT_SWEEP}\n"
    )
