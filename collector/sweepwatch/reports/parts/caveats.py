"""What a reader must know before trusting a report."""

from collections.abc import Iterator

from sweepwatch.formats.html import duration
from sweepwatch.reports.audit import Audit
from sweepwatch.reports.holds.gaps import length
from sweepwatch.reports.parts.policies import hold_rows, policy_rows
from sweepwatch.store.sealing.seal import Removal
from sweepwatch.text import counted
from sweepwatch.times import iso_day

ALWAYS = (
    "Each machine reports on itself. Anyone who has the fleet's token for sending reports could forge one.",
    "The period counts from a conversation's last use, so one that is resumed in time can hold much older text.",
    "A machine that is not in use deletes nothing, so expired conversations may remain on it.",
    "No period covers the prompt history, memory notes, copies, backups, or what the model's provider keeps. Only a "
    "managed one covers Claude Desktop's conversations.",
)
OF_HOLDS = (
    "A hold preserves nothing by itself, and sweepwatch keeps no copy of any conversation. Only the long period on "
    "the machine stops the sweep, and its user can still delete files.",
    "A scan sees text go only if the scan before saw it. It does not see a transcript that was edited, or one that "
    "was made and deleted between two scans.",
    "Only the machines and directories that are listed were watched. Any other that the same people use was not.",
)
SEAL = (
    "To check this report, run `sweepwatch verify --db DB --seal SEAL` on the store or on a backup of it. That shows "
    "whether any sweep, scan, or version of the configuration was changed, removed or inserted since the report was "
    "made, and whether the stored verdicts, which the report reads, follow from that evidence. It does not show that "
    "a machine told the truth, that nothing was changed before the seal was taken, or that this file is unedited: for "
    "that, make the report again. The seal does not cover days of use, attributes, managed settings or uptime."
)


def caveats(audit: Audit) -> list[str]:
    return [*warnings(audit), *limits(audit), SEAL]


def warnings(audit: Audit) -> Iterator[str]:
    """Yield what bears on the headline, and so goes on the first page."""
    if audit.what_if:
        yield (
            f"This is a what-if, not a record. The past is judged by the {' and '.join(audit.what_if)} of a file that "
            "was not in force."
        )
    if audit.hold_began is not None and audit.hold_began < audit.span.start:
        yield (
            f"This is not the whole hold. It began on {iso_day(audit.hold_began)}, and a loss before "
            f"{iso_day(audit.span.start)} is not shown."
        )
    if audit.is_proof and _ends_before_the_hold(audit):
        yield f"This is not the whole hold. It went on after {iso_day(audit.span.end)}, and a later loss is not shown."
    if audit.unjudged:
        yield (
            f"sweepwatch could not judge {counted(audit.unjudged, 'machine')} of the fleet, whose findings and holds "
            "may be missing here. `sweepwatch verify` tells whether stored evidence is damaged."
        )
    if audit.left_out:
        yield (
            f"This report leaves out {counted(len(audit.left_out), 'machine')} that only readers of holds may see. "
            "No figure here counts them."
        )
    if audit.inventory_shrunk_at and not audit.is_proof:
        yield (
            f"The list of the fleet's machines lost many rows at once on {iso_day(audit.inventory_shrunk_at)}. If it "
            "was cut off, machines that never reported may be missing here."
        )
    yield from _policy_warnings(audit)
    if erasures := erasures_that_matter(audit):
        yield (
            f"Machines were erased on request {counted(len(erasures), 'time')} since this range began, last on "
            f"{iso_day(erasures[-1].at)}. They are missing here, with any findings that they had."
        )
    if reaches_pruned_days(audit):
        pruned_before = max(audit.pruned_before, audit.tally.pruned_before)
        yield (
            f"Evidence from before {iso_day(pruned_before)} has been pruned. A pruned day counts as unverified, and "
            "whole machines or findings of that time may be missing."
        )
    if audit.outages:
        yield (
            f"sweepwatch was not running during {counted(len(audit.outages), 'part')} of this range, "
            f"{duration(length(audit.outages))} in all. Events sent then are lost, unless a "
            "collector kept them: a fault may be missing, or a machine may look silent."
        )


def _ends_before_the_hold(audit: Audit) -> bool:
    return audit.span.end < audit.made_at and not all(proof.has_ended for proof in audit.proofs)


def _policy_warnings(audit: Audit) -> Iterator[str]:
    rows = [row for row in policy_rows(audit) if not row.replaced]
    ungoverned = {row.group.name for row in rows if not (row.group.policy.min_days or row.group.policy.max_days)}
    if ungoverned and not audit.subject.hold:
        names = " and ".join(sorted(ungoverned)) if len(ungoverned) < 3 else f"{len(ungoverned):,} groups"
        yield f"For some or all of the range no period was required of {names}, so those days are unverified."
    tried_version = len(audit.policies.groups.versions) if "policy" in audit.what_if else None
    backdated = {row.number: row for row in rows if row.backdated and row.number != tried_version}
    if backdated:
        row = backdated[max(backdated)]
        reach = f"the time from {iso_day(row.since)}" if row.since else "all the time before"
        text = f"Policy version {row.number} is backdated: loaded on {iso_day(row.loaded_at)}, it judges {reach}."
        yield text if len(backdated) == 1 else f"{text} In all, {len(backdated):,} versions are backdated."
    if spared := audit.tally.backdated:
        yield f"{counted(spared, 'machine')} showed a period that only a later policy allows."


def erasures_that_matter(audit: Audit) -> list[Removal]:
    """Return the erasures that may have taken a machine out of this report."""
    return [erasure for erasure in audit.erasures if erasure.at >= audit.span.start and _may_concern(erasure, audit)]


def _may_concern(erasure: Removal, audit: Audit) -> bool:
    if audit.subject.hold:
        return audit.subject.hold in (erasure.holds or ())  # a release that did not record them had no holds
    groups_are_known = erasure.groups is not None and not audit.what_if
    if audit.subject.groups and groups_are_known:
        return any(group in audit.subject.groups for group in erasure.groups or ())
    return True


def reaches_pruned_days(audit: Audit) -> bool:
    """Whether pruning may have taken evidence, or whole machines, out of this report."""
    if audit.subject.hold:
        return any(proof.is_pruned for proof in audit.proofs) or _may_have_lost_released_machine(audit)
    return audit.span.start < max(audit.pruned_before, audit.tally.pruned_before)


def _may_have_lost_released_machine(audit: Audit) -> bool:
    """A held machine is pruned only after its release, and only an exception or a change of the hold releases one."""
    if audit.span.start >= audit.pruned_before:
        return False
    rows = [row for row in hold_rows(audit) if row.since < audit.pruned_before]
    return any(row.hold.exceptions or (row.until and row.until < audit.pruned_before) for row in rows)


def limits(audit: Audit) -> Iterator[str]:
    """Yield what the evidence can't prove."""
    if audit.proofs:
        yield from OF_HOLDS
    if not audit.has_inventory:
        yield "There is no list of the fleet's machines, so one that never reported is not in this report at all."
    if audit.is_proof:
        yield ALWAYS[0]
        return
    if unscanned := audit.tally.fleet.total - audit.tally.scanned:
        yield f"Only a scan shows files that the sweep misses, and {counted(unscanned, 'machine')} had none."
    if audit.runners:
        yield (
            f"No figure counts {counted(audit.runners.total(), 'short-lived build machine')} with no finding. Such "
            "runners are kept for only a few days."
        )
    yield from ALWAYS
