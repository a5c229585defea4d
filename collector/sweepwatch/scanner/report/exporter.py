"""Posts a request to an OTLP/HTTP endpoint, and says plainly why it could not."""

import http.client
import json
import re
import ssl
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from sweepwatch import __version__
from sweepwatch.addresses import is_loopback, split_url
from sweepwatch.errors import Problem
from sweepwatch.trust import client_context

RETRYABLE = (429, 502, 503, 504)
PAUSES = (1, 2, 4)
MAX_PAUSE = 30
TIMEOUT = 10
MAX_REPLY_BYTES = 64 * 1024
UNKNOWN_ISSUER = (2, 18, 19, 20, 21)  # OpenSSL's codes
HINTS = {
    401: "It wants an ingest token that it knows, in --token-file",
    403: "It wants an ingest token that it knows, in --token-file",
    404: "Name the OTLP/HTTP port, which is usually 4318",
    405: "Name the OTLP/HTTP port, which is usually 4318",
}


def tls_context(ca_file: Path | None, cert_file: Path | None, key_file: Path | None) -> ssl.SSLContext:
    context = client_context(ca_file)
    try:
        if cert_file:
            context.load_cert_chain(cert_file, key_file, password="")  # a timer has nobody to ask for one
    except OSError as error:
        raise Problem(f"{cert_file}: can't load it with its key, as unencrypted PEM: {error.strerror}") from None
    return context


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """Follows no redirect, which would hand the token to whoever it names."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


class Exporter:
    def __init__(self, url: str, headers: Mapping[str, str], tls: ssl.SSLContext | None = None) -> None:
        self.url = _logs_url(url)
        for name, value in headers.items():
            if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII) or not re.fullmatch(r"[ -~]*", value):
                raise Problem("OTEL_EXPORTER_OTLP_HEADERS holds a character that an HTTP header can't")
        self._headers = {"User-Agent": f"sweepwatch/{__version__}", **headers, "Content-Type": "application/json"}
        is_local = is_loopback(urlsplit(self.url).hostname or "")
        proxies = urllib.request.ProxyHandler({} if is_local else None)
        self._opener = urllib.request.build_opener(proxies, urllib.request.HTTPSHandler(context=tls), _NoRedirects)

    def send(self, body: bytes, sleep: Callable[[float], None] = time.sleep) -> None:
        """Post the body, and try again after each of PAUSES while that can help."""
        pauses = list(PAUSES)
        while True:
            asked_pause = 0
            try:
                with self._opener.open(urllib.request.Request(self.url, body, self._headers), timeout=TIMEOUT) as reply:
                    return self._check(reply.read(MAX_REPLY_BYTES))
            except urllib.error.HTTPError as error:
                error.close()
                why, retry = _refusal(error.code), error.code in RETRYABLE
                retry_after = error.headers.get("Retry-After", "")
                if re.fullmatch("[0-9]{1,9}", retry_after):
                    asked_pause = min(int(retry_after), MAX_PAUSE)
            except (OSError, http.client.HTTPException) as error:
                why, retry = _failure(error.reason if isinstance(error, urllib.error.URLError) else error)
            if not retry or not pauses:
                raise Problem(f"could not report to {self.url}: {why}")
            sleep(max(pauses.pop(0), asked_pause))

    def _check(self, reply: bytes) -> None:
        try:
            partial = json.loads(reply or b"{}").get("partialSuccess") or {}
            rejected = int(partial.get("rejectedLogRecords") or 0)
        except (ValueError, TypeError, AttributeError, OverflowError, RecursionError):
            raise Problem(f"could not report to {self.url}: its answer is not OTLP. {HINTS[404]}") from None
        if rejected:
            raise Problem(f"{self.url} rejected {rejected} record(s): {partial.get('errorMessage')!a:.300}")


def _logs_url(url: str) -> str:
    try:
        parts = split_url(url, plain=True)
    except ValueError as mistake:
        raise Problem(f"--report-to {mistake}") from None
    return parts._replace(path=parts.path.rstrip("/").removesuffix("/v1/logs") + "/v1/logs", fragment="").geturl()


def _refusal(status: int) -> str:
    hint = "A redirect is not followed; name the final address" if 300 <= status < 400 else HINTS.get(status)
    return f"it answered {status}. {hint}" if hint else f"it answered {status}"


def _failure(error: BaseException | str) -> tuple[str, bool]:
    """Return what went wrong, and whether trying again can help."""
    if isinstance(error, ssl.SSLCertVerificationError):
        hint = ". Its issuer's certificate must be in --ca-file" if error.verify_code in UNKNOWN_ISSUER else ""
        return f"its certificate is not trusted ({error.verify_message}){hint}", False
    if isinstance(error, ssl.SSLError) and not isinstance(error, ssl.SSLEOFError):
        return f"TLS failed ({error.reason}). Check that it serves https, and whether it wants --cert-file", False
    if isinstance(error, http.client.HTTPException) and not isinstance(error, OSError | http.client.IncompleteRead):
        return f"its answer is not HTTP. {HINTS[404]}", False
    return getattr(error, "strerror", None) or str(error), True
