"""Whether a machine's attributes fit the `match` of a group, a waiver or a hold."""

import fnmatch
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

PERSON = ("owner", "user.email")  # to a hold and to an erasure, both name the same person

# Attribute name -> globs, any of which may match. Letter case plays no part.
Match = Mapping[str, tuple[str, ...]]
# Attribute name -> an installation's values for it. A laptop can have several host names.
Labels = Mapping[str, Sequence[str]]


def matches(match: Match, labels: Labels) -> bool:
    """Return whether each attribute of the match has a value that fits one of its globs."""
    return all(fitting_value(globs, labels.get(name, ())) for name, globs in match.items())


def matches_person(match: Match, labels: Labels) -> bool:
    """Like `matches`, but `owner` and `user.email` each fit the inventory's owner and the signed-in address."""
    return all(fitting_value(globs, person_values(name, labels)) for name, globs in match.items())


def person_values(name: str, labels: Labels) -> Sequence[str]:
    return [value for key in PERSON for value in labels.get(key, ())] if name in PERSON else labels.get(name, ())


def fitting_value(globs: Sequence[str], values: Sequence[str]) -> str | None:
    """Return the first value that is not empty and fits one of the globs."""
    for value in values:
        if value and globs and _any_of(tuple(globs)).match(value.lower()):
            return value
    return None


@lru_cache(maxsize=10_000)
def _any_of(globs: tuple[str, ...]) -> re.Pattern[str]:
    """A hold can list hundreds of owners, and each machine is tried against each hold."""
    return re.compile("|".join(fnmatch.translate(glob.lower()) for glob in globs))
