"""Reads the filters from a request's parameters, for the API and the pages alike."""

from collections.abc import Sequence

from sweepwatch.errors import Problem
from sweepwatch.rules import RULES
from sweepwatch.store.queries.filters import ANY_LOST_CONTACT, Filters
from sweepwatch.verdicts import Managed, Reason, Status
from sweepwatch.web.site import Query

MAX_FILTER_LENGTH = 1_000
MAX_DIGITS = 9
_FINDING_REASONS = dict.fromkeys(reason for rule in RULES.values() for reason in rule.messages if reason)
CHOICES = {
    "status": tuple(Status),
    "rule": tuple(RULES),
    "cause": tuple(RULES),
    "fix_by": ("owner", "admin"),
    "reason": (*Reason, ANY_LOST_CONTACT, *_FINDING_REASONS),
    "management": tuple(Managed),
    "ephemeral": ("true", "false"),
}


def filters(query: Query) -> Filters:
    given = {name: query.get(name, "").strip() for name in Filters._fields}
    given["q"] = " ".join(given["q"].split())  # a name that is pasted from a ticket can hold a no-break space
    for name, choices in CHOICES.items():
        if given[name] and given[name] not in choices:
            raise Problem(f"{name} must be one of {', '.join(choices)}")
    if any(len(value) > MAX_FILTER_LENGTH or not value.isprintable() for value in given.values()):
        raise Problem(f"a filter must be one line of at most {MAX_FILTER_LENGTH:,} characters")
    if given["period_days"] not in ("", "unknown"):
        whole_number("period_days", given["period_days"], most=10**MAX_DIGITS - 1)
    return Filters(**given)


def whole_number(name: str, text: str, most: int) -> int:
    is_number = text.isascii() and text.isdigit() and len(text) <= MAX_DIGITS
    if not is_number or not 1 <= int(text) <= most:
        raise Problem(f"{name} must be a whole number from 1 to {most}")
    return int(text)


def refuse_unknown(query: Query, known: Sequence[str]) -> None:
    """A misspelt filter would otherwise give the whole fleet."""
    if query.keys() - known:
        raise Problem(f"unknown parameter; use {', '.join(known)}")
