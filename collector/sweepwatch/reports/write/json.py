"""The report as JSON. The CSV tables are made from the same values."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import TextIO

from sweepwatch import __version__
from sweepwatch.formats import serialize
from sweepwatch.formats.serialize import Json
from sweepwatch.reports.audit import Audit
from sweepwatch.reports.findings import Episode, Phase
from sweepwatch.reports.holds.gaps import Gap
from sweepwatch.reports.holds.losses import deleted, transcripts_in
from sweepwatch.reports.holds.placing import Placing
from sweepwatch.reports.holds.proof import Proof, deleted_by_period
from sweepwatch.reports.holds.shrinking import Shrunk
from sweepwatch.reports.parts import caveats
from sweepwatch.reports.parts.policies import hold_rows, policy_rows, waiver_rows
from sweepwatch.reports.record import OUTCOMES, Record
from sweepwatch.reports.tally import MachineCounts
from sweepwatch.times import DAY, FOREVER, iso_day
from sweepwatch.verdicts import ClosedBy, Managed, Status


def write_json(audit: Audit, out: TextIO, summary_only: bool = False) -> None:
    if summary_only:
        out.write(json.dumps(_first_page(audit), indent=1) + "\n")
        return
    # The machines come last, one on each line, so that each can be written as it is read.
    out.write(json.dumps(_first_page(audit) | _tables(audit), indent=1).removesuffix("\n}"))
    out.write(',\n "installations": [')
    for number, record in enumerate(audit.records):
        machine = {**installation(record), "findings": list(map(finding, record.episodes))}
        out.write(f"{',' if number else ''}\n  {json.dumps(machine)}")
    out.write("\n ]\n}\n")


def _first_page(audit: Audit) -> Json:
    return {
        "from": iso_day(audit.span.start),
        "to": iso_day(audit.span.end),
        "made_at": serialize.time(audit.made_at),
        "sweepwatch": __version__,
        "groups": list(audit.subject.groups),
        "hold": audit.subject.hold,
        "with_holds": audit.subject.with_holds,
        "seal": audit.seal,
        "erasures": [{"at": serialize.time(erasure.at), "facts": erasure.facts} for erasure in audit.erasures],
        "what_if": list(audit.what_if),
        "summary": _summary(audit),
        "warnings": list(caveats.warnings(audit)),
        "caveats": caveats.caveats(audit),
    }


def _tables(audit: Audit) -> Json:
    return {
        "exposure": list(exposure(audit)),
        "days": list(days(audit)),
        "policies": list(policies(audit)),
        "hold_terms": list(_hold_terms(audit)),
        "waivers": list(waivers(audit)),
        "outages": list(outages(audit)),
        "runners": list(runners(audit)),
        "holds": [hold(proof) for proof in audit.proofs],
    }


def _seconds(seconds: float | None) -> int | None:
    return None if seconds is None else round(seconds)


def dates(since: float, until: float) -> Json:
    return {"from": serialize.time(since), "until": None if until == FOREVER else serialize.time(until)}


def _summary(audit: Audit) -> Json:
    tally, found = audit.tally, audit.tally.findings
    return {
        **_machine_counts(tally.fleet),
        "never_seen": tally.never_seen,
        "first_seen": tally.first_seen,
        "machine_days": tally.machine_days,
        "machine_days_with_evidence": tally.machine_days_with_evidence,
        "failed_still_open": tally.failed_still_open,
        "left_out": len(audit.left_out),
        "findings": {
            "total": found.total,
            "open": found.open,
            "mended": found.fixed,
            "closed_by_policy": found.closed_by[ClosedBy.POLICY],
            "closed_otherwise": found.closed_by[ClosedBy.OTHER],
            "closed_losses": found.closed_losses,
            "losses": found.losses,
            "median_seconds_to_mend": _seconds(found.median_seconds),
            "longest_seconds_to_mend": _seconds(found.longest_seconds),
        },
        "open_by_rule": {rule: counts.open_on for rule, counts in sorted(tally.rules.items()) if counts.open_on},
        "groups": {name: _machine_counts(counts) for name, counts in sorted(tally.groups.items())},
        "holds": _hold_totals(audit) if audit.proofs or audit.is_proof else None,
    }


def _machine_counts(counts: MachineCounts) -> Json:
    return {
        "installations": counts.total,
        "outcomes": {outcome: counts.outcomes[outcome] for outcome in OUTCOMES},
        "managed": {state: counts.managed[state] for state in Managed},
    }


def _hold_totals(audit: Audit) -> Json:
    totals = audit.hold_totals
    return {
        "answer": totals.answer,
        "installations": totals.installations,
        "installations_with_loss": totals.installations_with_loss,
        **totals.deleted,
        **dict.fromkeys(totals.counts_not_given),
        "deleted_by_period": _by_period(totals.deleted_by_period),
        "vanished": totals.vanished,
        "shrunk": len(totals.shrunk),
        "unreported_sweeps": totals.unreported_sweeps,
        "damaged_facts": totals.damaged_facts,
        "gaps": totals.gaps,
        "gap_seconds": round(totals.gap_seconds),
        "unwatched_installations": totals.unwatched_installations,
        "unwatched_seconds": round(totals.unwatched_seconds),
        "not_applied": totals.not_applied,
        "watched": list(map(_watched, audit.proofs)),
    }


def _by_period(deletions: dict[int | None, dict[str, int]]) -> list[Json]:
    return [{"period_days": period_days, **counts} for period_days, counts in deletions.items()]


def installation(record: Record) -> Json:
    machine, scan = record.installation, record.scan
    return {
        "id": machine.id,
        "user_id": machine.user_id,
        **serialize.naming(machine),
        "owner": machine.owner,
        "group": record.last.group,
        "holds": sorted({stay.name for stay in record.stays}),
        "outcome": record.outcome,
        "management": record.management,
        "status": record.last.status,
        "reason": record.last.reason,
        "days": {status: record.counts[status] for status in Status},
        "unverified_days": dict(record.doubts),
        "periods": list(record.periods),
        "sweeps": record.sweeps,
        "scans": record.scans,
        "evidence_days": record.evidence_days,
        "backdated": record.backdated,
        "exposure": serialize.exposure(scan.exposure, scan.at) if scan and scan.exposure is not None else None,
        "last_seen_at": serialize.time(record.last_seen),
        "attributes": dict(machine.attributes),
    }


def finding(episode: Episode) -> Json:
    latest = episode.latest
    return {
        "rule": episode.rule,
        "reason": episode.reason,
        "reasons": episode.reasons,
        "severity": episode.severity,
        "fix_by": latest.fix_by,
        "opened": serialize.time(episode.opened),
        "closed": serialize.time(episode.closed),
        "closed_by": episode.closed_by,
        "seconds_to_mend": _seconds(episode.seconds_to_fix),
        "group": latest.group,
        "waived": episode.waived,
        "waivers": list(map(serialize.waiver, episode.waivers)),
        "message": episode.message,
        "evidence": serialize.evidence(latest.evidence),
        "coverage": [
            {**dates(since, until), "waiver": waiver and serialize.waiver(waiver)}
            for waiver, since, until in episode.coverage
        ],
        "phases": list(map(_phase, episode.phases)),
    }


def _phase(phase: Phase) -> Json:
    return {
        **dates(phase.since, phase.until),
        "group": phase.value.group,
        "reason": phase.value.reason,
        "severity": phase.value.severity,
        "message": phase.value.message,
        "evidence": serialize.evidence(phase.value.evidence),
    }


def _watched(proof: Proof) -> Json:
    """A machine has an entry for each of its configuration directories, which `user_id` tells apart."""
    machine = proof.record.installation
    return {
        "id": machine.id,
        "user_id": machine.user_id,
        **serialize.naming(machine),
        "owner": machine.owner,
        "hold": proof.stay.name,
        "answer": proof.answer,
        **dates(proof.since, proof.until),
    }


def hold(proof: Proof) -> Json:
    stay = proof.stay
    return {
        **_watched(proof),
        "group": proof.record.last.group,
        "min_period_days": stay.min_period_days,
        "began": {"at": serialize.time(stay.since), "why": stay.why_began},
        "applied": proof.placing and _placing(proof.placing),
        "ended": {"at": serialize.time(stay.until), "why": stay.why_ended} if proof.has_ended else None,
        "pruned": proof.is_pruned,
        **deleted(proof.sweeps),
        "deleted_by_period": _by_period(deleted_by_period(proof.sweeps)),
        "vanished": transcripts_in(proof.vanished),
        "losses": [{**dates(loss.since, loss.until), "vanished": loss.transcripts} for loss in proof.vanished],
        "shrunk": list(map(_shrunk, proof.shrunk)),
        "unreported_sweeps": [
            {"at": serialize.time(sweep.at), "period_days": sweep.period_days} for sweep in proof.unreported
        ],
        "damaged_facts": list(map(serialize.time, proof.damaged_at)),
        "sweep_before": proof.sweep_before and serialize.evidence(proof.sweep_before),
        "sweeps": list(map(serialize.evidence, proof.sweeps)),
        "scans": list(map(serialize.time, proof.scanned_at)),
        "gaps": list(map(_gap, proof.gaps)),
        "unwatched": [dates(since, until) for since, until in proof.unwatched],
    }


def _shrunk(loss: Shrunk) -> Json:
    return {**dates(loss.since, loss.until), "text_kind": loss.kind, "files": loss.files, "bytes": loss.bytes}


def _placing(placing: Placing) -> Json:
    return {
        "at": serialize.time(placing.applied_at),
        "seconds": round(placing.seconds),
        "late": placing.was_late,
        "loss": placing.had_loss,
    }


def _gap(gap: Gap) -> Json:
    return {
        **dates(gap.since, gap.until),
        "days_of_use": gap.days_of_use,
        "outage": gap.outage_seconds > 0,
        "outage_seconds": round(gap.outage_seconds),
    }


def _hold_terms(audit: Audit) -> Iterator[Json]:
    for row in hold_rows(audit):
        yield {
            "hold": row.hold.name,
            "from": serialize.time(row.since),
            "until": serialize.time(row.until),
            "loaded_at": serialize.time(row.since),
            "released": row.released,
            "match": dict(row.hold.match),
            "except": dict(row.hold.exceptions),
            "min_period_days": row.hold.min_period_days,
        }


def exposure(audit: Audit) -> Iterator[Json]:
    for kind, text in audit.tally.text_by_kind():
        yield {
            "kind": kind,
            "installations": text.installations,
            "files": text.files,
            "bytes": text.bytes,
            "oldest_age_seconds": _seconds(text.oldest_age),
            "oldest_id": text.oldest_on and text.oldest_on.id,
        }


def runners(audit: Audit) -> Iterator[Json]:
    for (group, outcome), count in sorted(audit.runners.items()):
        yield {"group": group, "outcome": outcome, "count": count}


def days(audit: Audit) -> Iterator[Json]:
    for index, counts in enumerate(audit.tally.days):
        yield {"date": iso_day(audit.span.start + index * DAY), **{status: counts[status] for status in Status}}


def policies(audit: Audit) -> Iterator[Json]:
    for row in policy_rows(audit):
        yield {
            "version": row.number,
            "from": serialize.time(row.since),
            "until": serialize.time(row.until),
            "replaced": row.replaced,
            "backdated": row.backdated,
            "loaded_at": serialize.time(row.loaded_at or None),
            "group": row.group.name,
            "match": dict(row.group.match),
            "ephemeral": row.group.ephemeral,
            **asdict(row.group.policy),
        }


def waivers(audit: Audit) -> Iterator[Json]:
    for row in waiver_rows(audit):
        yield {
            **serialize.waiver(row.waiver),
            "recorded_at": serialize.time(row.recorded_at),
            "withdrawn_at": None if row.successor else serialize.time(row.removed_at),
            "replaced_at": serialize.time(row.removed_at) if row.successor else None,
            "from": serialize.time(row.since or None),
            "installations": audit.tally.waiver_users[row.number],
        }


def outages(audit: Audit) -> Iterator[Json]:
    for since, until in audit.outages:
        yield {**dates(since, until), "seconds": round(until - since)}
