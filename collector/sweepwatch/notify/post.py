"""One request to a webhook, and why it failed, in words that never give its address away."""

import asyncio
import re
import time
from collections.abc import Sequence
from email.utils import parsedate_to_datetime
from typing import NamedTuple
from urllib.parse import unquote

import aiohttp
from yarl import URL

from sweepwatch.config.model import Webhook
from sweepwatch.notify.message import Section, compose, compose_card
from sweepwatch.store.encoding import to_json
from sweepwatch.text import inert
from sweepwatch.trust import shared_context

TIMEOUT_SECONDS = 10
TEXT_ONLY_HOSTS = ("chat.googleapis.com",)  # it refuses a field that it does not know
MAX_ANSWER_BYTES = 4_096  # of a refusal's body that are read
MAX_ANSWER_LENGTH = 200  # and that are shown
MIN_SECRET_LENGTH = 4
# An error's own text can quote the address, so only its kind is told.
ERRORS = {
    TimeoutError: f"no answer in {TIMEOUT_SECONDS} s",
    aiohttp.ClientSSLError: "TLS failed, or its certificate is not trusted",
    aiohttp.ClientProxyConnectionError: "can't connect to the proxy",
    aiohttp.ClientHttpProxyError: "the proxy refused",
    aiohttp.ClientConnectorDNSError: "its host name is not found",
    aiohttp.ClientConnectorError: "can't connect",
}


class Failure(NamedTuple):
    kind: str  # such as "HTTP 404"
    answer: str = ""  # the start of a refusal's body, which may quote the message
    retry_after: float = 0  # the seconds that the webhook asked to be left alone for

    def __str__(self) -> str:
        return f"{self.kind}: {self.answer}" if self.answer else self.kind


async def post(webhook: Webhook, sections: Sequence[Section], base_url: str, note: str = "") -> Failure | None:
    """Send one message in the webhook's format. Return None if it was taken."""
    try:
        url = URL(webhook.url, encoded=webhook.url.isascii())  # a signed address must go as it is written
        content_type = "application/json"
        if webhook.format == "teams":
            body = compose_card(sections, base_url, note)
            content_type += "; charset=UTF-8"  # Teams asks for this, or it garbles emoji
        elif url.host in TEXT_ONLY_HOSTS:
            body = {"text": compose(sections, base_url, note)["text"]}
        else:
            body = compose(sections, base_url, note)
        return await _request(url, to_json(body).encode(), content_type)
    except Exception as error:
        return Failure(next((text for kind, text in ERRORS.items() if isinstance(error, kind)), type(error).__name__))


async def _request(url: URL, body: bytes, content_type: str) -> Failure | None:
    """Post the body. Following a redirect would drop it, or hand it to another host."""
    headers = {"Content-Type": content_type}
    async with (
        aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(TIMEOUT_SECONDS), trust_env=True) as session,
        session.post(url, data=body, headers=headers, allow_redirects=False, ssl=shared_context()) as reply,
    ):
        if 200 <= reply.status < 300:
            return None
        is_redirect = reply.status < 400  # whose body gives the new address, which is a secret too
        answer = "" if is_redirect else _without_address(await _start_of_body(reply), url)
        return Failure(f"HTTP {reply.status}", answer, _retry_after(reply.headers.get("Retry-After", "")))


async def _start_of_body(reply: aiohttp.ClientResponse) -> str:
    try:
        start = await reply.content.readexactly(MAX_ANSWER_BYTES)
    except asyncio.IncompleteReadError as short:
        start = short.partial
    except (TimeoutError, aiohttp.ClientError):
        start = b""  # the status still says more than this error would
    return start.decode(errors="replace")


def _without_address(answer: str, url: URL) -> str:
    """Return the answer's start on one line, without any part of the address. Many a 404 page quotes the path."""
    query_values = [pair.partition("=")[2] or pair for pair in url.raw_query_string.split("&")]
    written = " ".join([url.raw_user or "", url.raw_password or "", url.raw_path, *query_values])
    words = re.findall(r"[^\W_]+", f"{written} {unquote(written)}")
    for part in sorted({*words, url.host or ""}, key=len, reverse=True):
        if len(part) >= MIN_SECRET_LENGTH:
            answer = answer.replace(part, "…")
    return inert(" ".join(answer.split())[:MAX_ANSWER_LENGTH])


def _retry_after(header: str) -> float:
    """Return the wait in seconds. The header gives either those or a date."""
    if re.fullmatch(r"[0-9]{1,9}", header.strip()):
        return int(header)
    try:
        return max(0, parsedate_to_datetime(header).timestamp() - time.time())
    except (ValueError, OverflowError):
        return 0
