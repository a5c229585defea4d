"""Finds keys in a JSON text without parsing it, since it can be huge and can hold secrets."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

OVERLAP_BYTES = 512  # no match that is longer may cross from one chunk to the next


class Key(NamedTuple):
    match: re.Match[bytes]
    depth: int  # 1 is the top level
    line: int


class _Position:
    """Where a JSON text stands after the pieces so far. They must hold no escaped quote."""

    def __init__(self) -> None:
        self.depth = 0
        self.line = 1
        self.is_in_string = False

    def advance(self, piece: bytes) -> None:
        parts = piece.split(b'"')  # outside and inside a string by turns
        outside = b"".join(parts[1::2] if self.is_in_string else parts[::2])
        self.depth += outside.count(b"{") + outside.count(b"[") - outside.count(b"}") - outside.count(b"]")
        self.line += outside.count(b"\n")
        if len(parts) % 2 == 0:
            self.is_in_string = not self.is_in_string


def find_keys(pattern: re.Pattern[bytes], chunks: Iterable[bytes]) -> Iterator[Key]:
    """Yield each match of a pattern that starts at a key's opening quote."""
    position, text = _Position(), b""
    for chunk in chunks:
        text = (text + chunk).replace(b"\\\\", b" ").replace(b'\\"', b" ")  # each quote now bounds a string
        done = 0
        for match in pattern.finditer(text):
            position.advance(text[done : match.start()])
            if not position.is_in_string:
                yield Key(match, position.depth, position.line)
            position.advance(match[0])
            done = match.end()
        kept_from = max(done, len(text) - OVERLAP_BYTES)  # the chunk may end in the middle of a match
        position.advance(text[done:kept_from])
        text = text[kept_from:]
