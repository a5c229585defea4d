"""Writing what the judge found.

Each judging replaces a family's rows in the PRESENT tables. In the HISTORY tables, it replaces the rows that had not
ended when its replay started, and leaves the older ones.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Table, bindparam, delete, update

from sweepwatch.evidence import TEXT_KINDS, reports_sweeps
from sweepwatch.store import tables
from sweepwatch.store.database import insert_rows
from sweepwatch.store.encoding import encode
from sweepwatch.store.judging.queue import Claim
from sweepwatch.text import folded
from sweepwatch.timeline import Description
from sweepwatch.times import FOREVER
from sweepwatch.verdicts import Finding, State, Verdict
from sweepwatch.verdicts.record import Recorder

MAX_HOST = 64  # how many characters of a name the lists are sorted by
PRESENT = (tables.installations, tables.verdicts, tables.exposure)
HISTORY = (tables.statuses, tables.findings, tables.matches, tables.holds)

_CLEAR = [delete(table).where(table.c.family.in_(bindparam("ids", expanding=True))) for table in PRESENT]
_REWIND = [
    delete(table).where(table.c.family == bindparam("id"), table.c.until >= bindparam("start")) for table in HISTORY
]
_CLEAR_HOLDS = delete(tables.holds).where(
    tables.holds.c.family == bindparam("family"), tables.holds.c.installation == bindparam("installation")
)
_MARK_JUDGED = update(tables.families).where(tables.families.c.id == bindparam("which"))

Row = dict[str, Any]
Rows = Mapping[Table, Sequence[Row]]


class Result(NamedTuple):
    """One family's verdicts, and its history from `start` on."""

    claim: Claim
    verdicts: Sequence[Verdict]
    records: Mapping[str, Recorder]  # by installation
    due_at: float
    start: float = 0
    checkpoint: str | None = None


def result_rows(results: Sequence[Result]) -> Rows:
    """Turn results into rows. This is apart from `save_results`, so that the lock is held only briefly."""
    rows: dict[Table, list[Row]] = {table: [] for table in (*PRESENT, *HISTORY)}
    for result in results:
        for verdict in result.verdicts:
            for table, columns in _present_rows(verdict):
                rows[table].append({"family": result.claim.id, "id": verdict.installation.id, **columns})
        for installation, record in result.records.items():
            for table, columns in _history_rows(record):
                rows[table].append({"family": result.claim.id, "installation": installation, **columns})
    return rows


def _present_rows(verdict: Verdict) -> Iterator[tuple[Table, Row]]:
    yield tables.installations, _installation_columns(verdict)
    yield tables.verdicts, {"body": encode(verdict)}
    if verdict.exposure is not None:
        yield tables.exposure, _exposure_columns(verdict.exposure)


def _history_rows(record: Recorder) -> Iterator[tuple[Table, Row]]:
    for state, since, until in record.states.all:
        columns = {"body": encode(state.installation), "holds": "\n".join(state.holds) or None}
        yield tables.statuses, {"since": since, "until": until, **_state_columns(state), **columns}
    for finding, since, until in record.phases.all:
        yield tables.findings, {"since": since, "until": until, **_finding_columns(finding)}
    for row, since, until in record.rows.all:
        yield tables.matches, {"since": since, "until": until, "row": row}
    for phase in record.holds.phases:
        columns = phase._asdict() | {"phase": str(phase.phase)}
        del columns["joined_by"]
        yield tables.holds, columns


def _state_columns(state: State | Verdict) -> Row:
    return {
        "group_name": state.group,
        "status": str(state.status),
        "reason": str(state.reason) if state.reason else None,
        "retired": state.retired,
        "ephemeral": state.ephemeral,
        "hidden": state.hidden,
        "management": str(state.management),
    }


def _installation_columns(verdict: Verdict) -> Row:
    machine = verdict.installation
    leading = verdict.findings[0] if verdict.findings else None
    return {
        **_state_columns(verdict),
        "user_id": machine.user_id,
        "host": (machine.host or "")[:MAX_HOST],
        "names": "\n".join(("", *machine.names, "")),
        "search": _search_text(machine),
        "row": next(iter(machine.rows), None),
        "cause": leading.rule if leading else None,
        "fix_by": str(leading.fix_by) if leading else None,
        "rank": verdict.rank,
        "period_days": verdict.period_days,
        "last_sweep_at": verdict.last_sweep_at,
        "last_scan_at": verdict.last_scan_at,
        "last_active_at": verdict.last_active_at,
        "last_seen_at": verdict.last_seen_at,
        "lost": verdict.lost,
        "files_past_cutoff": verdict.files_past_cutoff,
        "sweep_errors": verdict.sweep_errors,
        "live": not verdict.retired,
        "reports_sweeps": bool(reports_sweeps(verdict.version)),
    }


def _search_text(machine: Description) -> str:
    texts = [*machine.names, machine.machine_id, machine.serial, *machine.attributes.values()]
    for row in machine.rows.values():
        texts += [row.name, row.host, row.serial, row.machine_id, row.owner, *row.columns.values()]
    return folded("\n".join(dict.fromkeys(text for text in texts if text)))


def _exposure_columns(by_kind: Mapping[str, Any]) -> Row:
    return {
        f"{kind}_{figure}": by_kind.get(kind, {}).get(figure)
        for kind in TEXT_KINDS
        for figure in tables.EXPOSURE_FIGURES
    }


def _finding_columns(finding: Finding) -> Row:
    return {
        "rule": finding.rule,
        "reason": finding.reason or "",
        "severity": str(finding.severity),
        "opened": finding.since,
        "waived": finding.waiver is not None,
        "awaits_sweep": finding.awaits_sweep,
        "body": encode(finding),
    }


def save_results(connection: Connection, results: Sequence[Result], rows: Rows, revision: int, now: float) -> None:
    """Store these results, as judged by that revision of the configuration. Other families' `rows` are left out."""
    ids = {result.claim.id for result in results}
    for statement in _CLEAR:
        connection.execute(statement, {"ids": list(ids)})
    for statement in _REWIND:
        connection.execute(statement, [{"id": result.claim.id, "start": result.start} for result in results])
    # A record keeps even its oldest holds, since they say which evidence must stay hidden. So all are replaced.
    held = [row for row in rows[tables.holds] if row["family"] in ids]
    if held:
        connection.execute(_CLEAR_HOLDS, held)
    for table, table_rows in rows.items():
        insert_rows(connection, table, [row for row in table_rows if row["family"] in ids])
    connection.execute(_MARK_JUDGED, [_family_columns(result, revision, now) for result in results])


def _family_columns(result: Result, revision: int, now: float) -> Row:
    return {
        "which": result.claim.id,
        "revision": revision,
        "turn": result.claim.turn + 1,
        "judged_at": now,
        "due_at": min(result.due_at, FOREVER),
        "checkpoint": result.checkpoint,
    }
