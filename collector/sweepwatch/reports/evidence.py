"""Adds to each record what its sweeps and scans showed, and puts in doubt the days that they can't verify."""

from collections.abc import Iterable, Sequence

from sqlalchemy import Connection

from sweepwatch.policy import PolicyHistory, Versions, policy_of
from sweepwatch.reports.record import NO_POLICY, PRUNED, Record, in_doubt
from sweepwatch.reports.span import Span
from sweepwatch.store.queries import history
from sweepwatch.store.queries.history import PrunedHistory, SweepOrScan
from sweepwatch.times import day_of
from sweepwatch.verdicts import Managed, Status


def add_evidence(connection: Connection, records: Sequence[Record], span: Span, policies: PolicyHistory) -> None:
    senders = list({sender for record in records for sender in record.senders})
    by_sender = history.readings(connection, senders, *span)
    last_seen = history.last_seen(connection, senders, span.end)
    later_versions = policies.groups.versions[1:]
    has_backdated_policy = any(version.loaded_at > max(version.starts, span.start) for version in later_versions)
    for record in records:
        readings: list[SweepOrScan] = []
        for state, since, until in record.intervals:
            sent = (reading for sender in state.installation.senders for reading in by_sender[sender])
            in_interval = [reading for reading in sent if since <= reading.at < until]
            readings += in_interval
            if has_backdated_policy and _passes_only_by_backdating(in_interval, state.group, policies):
                record.backdated = True
        _count_readings(record, readings)
        if scanned_at := [reading.at for reading in readings if reading.is_scan]:
            record.scan = history.scan_at(connection, record.senders, max(scanned_at))
        record.last_seen = max((last_seen[sender] for sender in record.senders if sender in last_seen), default=None)
        record.management = _management(record, span)


def _management(record: Record, span: Span) -> Managed:
    """What a machine said before the range proves nothing of it."""
    was_heard = record.last_seen is not None and record.last_seen >= span.start
    return record.last.management if was_heard else Managed.UNPROVEN


def _count_readings(record: Record, readings: Sequence[SweepOrScan]) -> None:
    swept_periods = [reading.period_days for reading in readings if reading.period_days and not reading.is_scan]
    all_periods = {reading.period_days for reading in readings if reading.period_days}
    record.sweeps = len(swept_periods)
    record.scans = sum(reading.is_scan for reading in readings)
    record.periods = sorted(set(swept_periods) or all_periods)
    record.evidence_days = len({day_of(reading.at) for reading in readings})
    record.proven_at = max((reading.at for reading in readings if reading.period_days), default=0)


def _passes_only_by_backdating(readings: Iterable[SweepOrScan], group: str, policies: PolicyHistory) -> bool:
    undated = [version._replace(effective_from=None) for version in policies.groups.versions]
    as_loaded = Versions(undated, policies.ungoverned)
    for reading in readings:
        passes = policy_of(policies.groups.at(reading.at), group).accepts(reading.period_days, False)
        passed_then = policy_of(as_loaded.at(reading.at), group).accepts(reading.period_days, False)
        if passes and not passed_then:
            return True
    return False


def doubt_days_without_policy(records: Sequence[Record], policies: PolicyHistory, day_ends: Sequence[float]) -> None:
    """Where no period is required, any period passes, and that verifies nothing. A hold does require one."""
    for index, day_end in enumerate(day_ends):
        groups = policies.groups.at(day_end)
        ungoverned = {group.name for group in groups if not (group.policy.min_days or group.policy.max_days)}
        if not ungoverned:
            continue
        for record in records:
            day = record.days[index]
            if day is None or day.status != Status.PASSING or day.group not in ungoverned:
                continue
            if not day.holds:
                record.days[index] = in_doubt(day, NO_POLICY)


def doubt_pruned_days(record: Record, pruning: PrunedHistory, day_ends: Sequence[float]) -> None:
    """Pruning takes a day's findings with its evidence, so what is left of the day can't be called good."""
    record.pruned_before = pruning.before
    first_known = next(day for day in record.days if day)
    for index, day_end in enumerate(day_ends):
        if not pruning.first_seen <= day_end < pruning.before:
            continue
        day = record.days[index]
        if day is None:
            record.days[index] = in_doubt(first_known, PRUNED)
        elif day.status != Status.FAILING:
            record.days[index] = in_doubt(day, PRUNED)
    record.unknown_days = min(record.unknown_days, next(index for index, day in enumerate(record.days) if day))
