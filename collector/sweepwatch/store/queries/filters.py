"""The filters of a list of installations, as SQL."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from sqlalchemy import ColumnElement, and_, func, or_, select, true, tuple_

from sweepwatch.evidence import hardware_id, host_label
from sweepwatch.formats.work_list import FIX_BY_REASON
from sweepwatch.store import tables
from sweepwatch.store.queries.scope import Scope
from sweepwatch.text import folded
from sweepwatch.times import FOREVER
from sweepwatch.verdicts import LOST_CONTACT

ANY_LOST_CONTACT = "lost_contact"  # as a `reason`, it stands for both reasons of having gone quiet
MAX_SEARCH_WORDS = 8  # each costs a pass over the text, so a longer search is taken as one phrase
_APOSTROPHES = ("'", "\N{RIGHT SINGLE QUOTATION MARK}")
Condition = ColumnElement[bool]


class Filters(NamedTuple):
    """The API's parameters of the same names. A blank one chooses every installation."""

    user_id: str = ""
    host: str = ""
    status: str = ""
    group: str = ""
    rule: str = ""  # of any finding
    cause: str = ""  # the rule of the leading one
    fix_by: str = ""
    reason: str = ""
    q: str = ""
    period_days: str = ""  # a number, or "unknown"
    management: str = ""
    ephemeral: str = ""  # "true" or "false"
    hold: str = ""


def live(scope: Scope) -> Condition:
    """Choose the live installations, in a form that keeps SQLite off the index that starts with `live`.

    To fetch most of the table's rows through that index takes five times as long as to scan them.
    """
    return scope.installations.c.live.is_not(False)


def live_in_order(scope: Scope) -> Condition:
    """Choose the live installations through their index, for a query that reads them worst first and stops early."""
    return scope.installations.c.live == true()


def conditions(scope: Scope, filters: Filters) -> Iterator[Condition]:
    """Yield what an installation must meet to be listed. Only a search also finds the retired."""
    installation = scope.installations.c
    if filters.q:
        yield _matches_search(scope, filters.q.lower())
    else:
        yield live(scope) if any(filters) else live_in_order(scope)

    if filters.user_id:
        yield installation.user_id == filters.user_id
    if filters.host:
        yield _has_name(scope, filters.host)
    if filters.status:
        yield installation.status == filters.status
    if filters.group:
        yield installation.group_name == filters.group
    if filters.rule or filters.reason:
        yield _has_rule_and_reason(scope, filters.rule, filters.reason)
    if filters.cause:
        yield installation.reason.is_(None) & (installation.cause == filters.cause)
    if filters.fix_by:
        yield _is_fixed_by(scope, filters.fix_by)
    if filters.period_days == "unknown":
        yield installation.period_days.is_(None)
    elif filters.period_days:
        yield installation.period_days == int(filters.period_days)
    if filters.management:
        yield installation.management == filters.management
    if filters.ephemeral:
        yield installation.ephemeral.is_(filters.ephemeral == "true")
    if filters.hold:
        hold = scope.holds.c
        under_it = select(hold.family, hold.installation).where(hold.name == filters.hold, hold.until == FOREVER)
        yield tuple_(installation.family, installation.id).in_(under_it)


def _has_rule_and_reason(scope: Scope, rule: str, reason: str) -> Condition:
    """Either may be blank. A reason alone can also be that of being unverified or idle."""
    installation, finding = scope.installations.c, scope.open_findings.c
    if reason == ANY_LOST_CONTACT:
        is_lost = installation.reason.in_(LOST_CONTACT) & installation.ephemeral.is_not(True)
        return is_lost & _has_rule_and_reason(scope, rule, "") if rule else is_lost

    findings = select(finding.family, finding.installation)
    if rule:
        findings = findings.where(finding.rule == rule)
    if reason:
        findings = findings.where(finding.reason == reason)
    has_finding = tuple_(installation.family, installation.id).in_(findings)
    return has_finding if rule else has_finding | (installation.reason == reason)


def _is_fixed_by(scope: Scope, person: str) -> Condition:
    installation = scope.installations.c
    reasons = [reason for reason, fix_by in FIX_BY_REASON.items() if fix_by == person]
    return installation.reason.in_(reasons) | (installation.reason.is_(None) & (installation.fix_by == person))


def _has_name(scope: Scope, name: str) -> Condition:
    """Compare by the first label, so that "lab-7.example.com" finds lab-7. An e-mail address names no host."""
    label = name.lower() if "@" in name else host_label(name) or name
    return scope.installations.c.names.contains(f"\n{label}\n", autoescape=True)


def _matches_search(scope: Scope, text: str) -> Condition:
    """Find each word somewhere in what is known of a machine, or the whole text as a host name or an id's start."""
    installation = scope.installations.c
    words = text.split()
    if len(words) > MAX_SEARCH_WORDS:
        words = [text]
    return or_(
        and_(true(), *(_mentions(scope, folded(word)) for word in words)),
        _has_name(scope, text),
        installation.id.startswith(text, autoescape=True),
        func.lower(installation.user_id).startswith(text, autoescape=True),
    )


def _mentions(scope: Scope, word: str) -> Condition:
    installation, details = scope.installations.c, tables.inventory_details.c
    spellings = _spellings(word)
    rows = select(details.id).where(or_(*(details.search.contains(text, autoescape=True) for text in spellings)))
    return or_(*(installation.search.contains(text, autoescape=True) for text in spellings), installation.row.in_(rows))


def _spellings(word: str) -> list[str]:
    """A Mac writes "Rin's" with a curly apostrophe, and its host name has none. A UUID is stored without dashes."""
    parts = re.split("|".join(_APOSTROPHES), word)
    spellings = {word, hardware_id(word), *(apostrophe.join(parts) for apostrophe in (*_APOSTROPHES, ""))}
    return sorted(spellings - {""})
