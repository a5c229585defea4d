"""The work list: a CSV row for each machine, with its one leading cause. The columns are public."""

import csv
import io
from collections.abc import Iterable
from typing import NamedTuple

from sweepwatch.formats import serialize
from sweepwatch.text import cell
from sweepwatch.verdicts import LOST_CONTACT, Reason, Verdict
from sweepwatch.verdicts.explanations import explanation

# Who can get a machine that is unverified or idle to pass. The reasons that are missing leave nothing to fix.
FIX_BY_REASON = {
    Reason.NO_SWEEP_YET: "owner",
    Reason.CLIENT_TOO_OLD: "admin",
    Reason.NEVER_SEEN: "admin",
    Reason.MANAGED_UNPROVEN: "admin",
    Reason.SHARED_ID: "admin",
    Reason.NOT_REPORTING: "admin",
    Reason.INTERNAL_ERROR: "admin",
    Reason.NOT_HEARD: "admin",
}


class WorkItem(NamedTuple):
    host: str | None
    owner: str | None
    serial: str | None
    group: str
    status: str
    rule: str | None
    since: str | None
    fix_by: str | None
    advice: str | None
    url: str


HEADER = ",".join(WorkItem._fields) + "\r\n"


def lines(verdicts: Iterable[Verdict], site_url: str) -> str:
    """Write a line for each verdict. `site_url` is the address of the fleet's page."""
    text = io.StringIO(newline="")
    csv.writer(text).writerows(map(cell, _row(verdict, site_url)) for verdict in verdicts)
    return text.getvalue()


def _row(verdict: Verdict, site_url: str) -> WorkItem:
    rule, since, fix_by, advice = None, None, None, None
    if verdict.reason:  # this comes first, since a quiet machine's findings may be out of date
        fix_by, advice = FIX_BY_REASON.get(verdict.reason), explanation(verdict)
        since = verdict.last_seen_at if verdict.reason in LOST_CONTACT else None
    elif verdict.findings:
        leading = verdict.findings[0]
        rule, since, fix_by, advice = leading.rule, leading.since, leading.fix_by, leading.message

    installation = verdict.installation
    serial = serialize.naming(installation)["serial"] or ""
    return WorkItem(
        host=serialize.label(installation),
        owner=installation.owner,
        serial=serial.upper(),
        group=verdict.group,
        status=verdict.status,
        rule=rule,
        since=serialize.time(since),
        fix_by=fix_by,
        advice=advice,
        url=f"{site_url.rstrip('/')}/installations/{installation.id}",
    )
