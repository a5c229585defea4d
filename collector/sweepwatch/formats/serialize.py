"""Verdicts and evidence as JSON values. These field names are public."""

from collections.abc import Mapping
from typing import Any

from sweepwatch.evidence import KINDS, Exposure, Fact, host_label
from sweepwatch.policy import Waiver
from sweepwatch.timeline import Description
from sweepwatch.times import iso
from sweepwatch.verdicts import Finding, Verdict
from sweepwatch.verdicts.explanations import explanation

Json = dict[str, Any]
PRIVATE = ("ahead", "session", "several_sessions", "remote", "exposure", "preview")


def time(at: float | None) -> str | None:
    return None if at is None else iso(at)


def known_as(installation: Description) -> str | None:
    """Return the MDM's name for a machine, or else its host name.

    A Mac takes its host name from the network, so the help desk would not find "dhcp-7" in the MDM.
    """
    for row in installation.rows.values():
        if row.name and host_label(row.name) != installation.host:
            return row.name
    return installation.host


def label(installation: Description) -> str:
    """Return the name to show for a machine. One without a name gets the start of an id that a search finds."""
    some_id = installation.user_id or installation.serial or installation.id
    return known_as(installation) or f"no host ({some_id[:8]})"


def naming(installation: Description) -> Json:
    """Give what every format calls a machine. One that sends no serial has its inventory row's."""
    listed_serial = next((row.serial for row in installation.rows.values() if row.serial), None)
    return {"name": known_as(installation), "host": installation.host, "serial": installation.serial or listed_serial}


def evidence(fact: Fact) -> Json:
    """Give the fact's public fields. One that the sender left out is left out here too."""
    fields: Json = {"kind": KINDS[type(fact)]}
    for name, value in fact._asdict().items():
        if value is None or name in PRIVATE:
            continue
        is_time = name in ("at", "last_hour") or name.endswith("_at")
        fields[name] = iso(value) if is_time else value
    return fields


def waiver(waiver: Waiver) -> Json:
    return {
        "match": {name: list(globs) for name, globs in waiver.match.items()},
        "rule": waiver.rule,
        "owner": waiver.owner,
        "reason": waiver.reason,
        "starts": time(waiver.starts),
        "expires": time(waiver.expires),
    }


def finding(finding: Finding) -> Json:
    return {
        "rule": finding.rule,
        "reason": finding.reason,
        "severity": finding.severity,
        "since": time(finding.since),
        "message": finding.message,
        "fix_by": finding.fix_by,
        "explained_by": finding.explained_by,
        "waiver": waiver(finding.waiver) if finding.waiver else None,
        "evidence": evidence(finding.evidence),
    }


def exposure(kinds: Mapping[str, Exposure], scanned_at: float) -> Json:
    """Give the text of each kind that a scan found, with ages as of that scan."""
    by_kind = {}
    for kind, text in kinds.items():
        age = None if text["oldest_at"] is None else max(round(scanned_at - text["oldest_at"]), 0)
        by_kind[kind] = {"files": text["files"], "bytes": text["bytes"], "oldest_age_seconds": age}
    return by_kind


def verdict(verdict: Verdict) -> Json:
    installation = verdict.installation
    return {
        "id": installation.id,
        "user_id": installation.user_id,
        **naming(installation),
        "names": list(installation.names),
        "machine_id": installation.machine_id,
        "owner": installation.owner,
        "group": verdict.group,
        "status": verdict.status,
        "reason": verdict.reason,
        "message": explanation(verdict),
        "retired": verdict.retired,
        "sweeps": verdict.sweeps,
        "period_days": verdict.period_days,
        "managed": verdict.managed,
        "management": verdict.management,
        "version": verdict.version,
        "attributes": dict(installation.attributes),
        "exposure": None if verdict.exposure is None else exposure(verdict.exposure, verdict.last_scan_at or 0),
        "last_sweep_at": time(verdict.last_sweep_at),
        "last_scan_at": time(verdict.last_scan_at),
        "last_active_at": time(verdict.last_active_at),
        "last_seen_at": time(verdict.last_seen_at),
        "findings": list(map(finding, verdict.findings)),
        "last_finding": finding(verdict.quiet_finding) if verdict.quiet_finding else None,
    }
