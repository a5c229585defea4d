"""Whom a view is made for, and the two ways in which a request is refused."""

from typing import NamedTuple


class Reader(NamedTuple):
    name: str  # a person's address, or a token's file and line; empty where the server asks for neither
    sees_holds: bool
    sign_out_url: str | None = None  # for someone who came through a sign-in proxy


ORDINARY_READER = Reader("", sees_holds=False)


class Unidentified(Exception):
    """The request does not prove who sent it. The text says why, and never quotes the request."""


class NotListed(Exception):
    """The person has signed in, but is in neither list of readers. The text says why."""

    def __init__(self, person: Reader, why: str) -> None:
        super().__init__(why)
        self.person = person
