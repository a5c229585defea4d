"""Which servers' certificates are trusted. Every connection that sweepwatch makes over TLS takes its context here."""

import ssl
from functools import cache
from pathlib import Path

from sweepwatch.errors import Problem


def client_context(ca_file: Path | None = None) -> ssl.SSLContext:
    """Return a new context that trusts the CAs in the file, or else the system's, for which SSL_CERT_FILE can stand."""
    try:
        context = ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise Problem(f"{ca_file}: can't load certificates in PEM from it: {error.strerror}") from None
    # On from Python 3.13. It refuses a CA made by plain `openssl req`, which Claude Code and curl accept.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


@cache
def shared_context() -> ssl.SSLContext:
    """Return the context of the server's own requests. It is made once, since reading the roots blocks."""
    return client_context()
