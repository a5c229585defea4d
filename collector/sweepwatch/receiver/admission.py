"""The limits on requests and bytes in flight.

At a limit, the upload that has been silent longest makes room. A share for each client would not do, because a
Collector or proxy is one client for a whole fleet.
"""

import asyncio
import time
from collections.abc import Awaitable
from dataclasses import dataclass, field

from sweepwatch.config import Limits
from sweepwatch.receiver.body import too_large
from sweepwatch.receiver.refusal import Refusal

FREE_BYTES = 64 * 1024  # of each request, so that large ones can't crowd out a laptop's


@dataclass
class InFlight:
    requests: set["Admission"] = field(default_factory=set)
    arriving: dict["Admission", asyncio.Timeout] = field(default_factory=dict)  # the longest silent first
    size: int = 0

    def make_room(self, min_size: int = 0, asking: "Admission | None" = None) -> None:
        stalled = next((it for it in self.arriving if it.size >= min_size and it is not asking), None)
        if stalled is None:
            raise Refusal("busy", f"too many {'bytes' if min_size else 'requests'} are in flight; try again")
        self.arriving.pop(stalled).reschedule(0)
        stalled.release()

    async def end_slow_uploads(self) -> float:
        """One job for all, since a timer for each would be a large part of a request's cost."""
        for late in [it for it in self.arriving if it.deadline < time.monotonic()]:
            self.arriving.pop(late).reschedule(0)
        return 1


@dataclass(eq=False, slots=True)
class Admission:
    """One request's share."""

    flight: InFlight
    limits: Limits
    size: int = 0
    deadline: float = 0

    def __enter__(self) -> "Admission":
        if len(self.flight.requests) >= self.limits.concurrent_requests:
            self.flight.make_room()
        self.flight.requests.add(self)
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def release(self) -> None:
        self.flight.requests.discard(self)
        self.flight.size, self.size = self.flight.size - self.size, 0

    async def wait_for(self, body: Awaitable[bytes]) -> bytes:
        self.deadline = time.monotonic() + self.limits.request_seconds
        try:
            async with asyncio.timeout(None) as self.flight.arriving[self]:
                data = await body
        except TimeoutError:
            if self in self.flight.requests:
                raise Refusal(
                    "too_slow", f"the body took more than {self.limits.request_seconds} s to arrive"
                ) from None
        finally:
            self.flight.arriving.pop(self, None)
        if self not in self.flight.requests:
            raise Refusal("busy", "the body stalled while others needed its place; try again")
        return data

    def hold(self, size: int) -> None:
        flight = self.flight
        self.size += size
        flight.size += size
        if self.size > self.limits.request_bytes:
            raise too_large(self.limits)
        if self in flight.arriving:
            flight.arriving[self] = flight.arriving.pop(self)
        while flight.size > self.limits.concurrent_bytes and flight.size > self.size > FREE_BYTES:
            flight.make_room(FREE_BYTES + 1, asking=self)
