"""The public keys of a sign-in provider. They are kept in memory, so that requests go on while it is down."""

import asyncio
import json
import logging
import math
import time
from typing import Any

import aiohttp
import jwt

from sweepwatch.trust import shared_context

log = logging.getLogger("sweepwatch")

# With a symmetric algorithm, anyone who can read the provider's keys could sign.
ALGORITHMS = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA")
FRESH_SECONDS = 300  # so a key that the provider withdraws works for this long at most
MIN_PAUSE_SECONDS = 5  # between fetches, however many unknown keys are shown
WAIT_SECONDS = 2  # that a request waits for a fetch
FETCH_SECONDS = 10
MAX_BYTES = 1024 * 1024


class FetchFailed(Exception):
    """Its text says why, for the log."""


class Keys:
    def __init__(self, url: str) -> None:
        self.url = url
        self.cached: list[jwt.PyJWK] = []
        self.failure: str | None = None  # why the last fetch failed
        self._fetched_at = self._tried_at = -math.inf
        self._fetching: asyncio.Task[None] | None = None

    async def refresh_if_old(self) -> None:
        if time.monotonic() - self._fetched_at > FRESH_SECONDS:
            await self.refresh()

    async def refresh(self) -> None:
        """Fetch the keys, unless that was just tried. After a short wait, the fetch goes on without the caller."""
        under_way = self._fetching is not None and not self._fetching.done()
        if not under_way and time.monotonic() - self._tried_at >= MIN_PAUSE_SECONDS:
            self._tried_at = time.monotonic()
            self._fetching = asyncio.create_task(self._fetch())
        if self._fetching:
            await asyncio.wait([self._fetching], timeout=WAIT_SECONDS)

    async def _fetch(self) -> None:
        try:
            self.cached = _signing_keys(await _download(self.url))
        except FetchFailed as error:
            if str(error) != self.failure:
                log.warning("can't fetch auth.sign_in.jwks_url: %s. Keys in the cache: %d", error, len(self.cached))
            self.failure = str(error)
            return
        if self.failure:
            log.info("auth.sign_in.jwks_url answers again")
        self.failure, self._fetched_at = None, time.monotonic()


async def _download(url: str) -> bytes:
    """Follow no redirect, which could lead to a host without TLS."""
    body = b""
    try:
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(FETCH_SECONDS), trust_env=True) as session,
            session.get(url, allow_redirects=False, ssl=shared_context()) as reply,
        ):
            if reply.status != 200:
                raise FetchFailed(f"HTTP {reply.status}")
            async for chunk in reply.content.iter_any():
                body += chunk
                if len(body) > MAX_BYTES:
                    raise FetchFailed("the answer is over 1 MiB")
    except TimeoutError:
        raise FetchFailed(f"no answer in {FETCH_SECONDS} s") from None
    except aiohttp.ClientError as error:
        raise FetchFailed(str(error)) from None
    return body


def _signing_keys(body: bytes) -> list[jwt.PyJWK]:
    try:
        published = list(json.loads(body)["keys"])
    except (ValueError, TypeError, KeyError, RecursionError):
        raise FetchFailed("the answer is not a set of JSON Web Keys") from None
    keys = [key for key in map(_signing_key, published) if key]
    if not keys:
        raise FetchFailed("the answer has no public key for signatures")
    return keys


def _signing_key(published: Any) -> jwt.PyJWK | None:
    """Return None for a key that is of no use here, which RFC 7517 says to pass over."""
    try:
        key = jwt.PyJWK(published)
    except Exception:  # PyJWT lets the errors of its parsers through, whatever their kind
        return None
    is_private = "d" in published
    return key if key.algorithm_name in ALGORITHMS and key.public_key_use != "enc" and not is_private else None
