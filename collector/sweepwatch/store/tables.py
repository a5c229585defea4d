"""The schema, as the newest migration leaves it.

Times are Unix seconds, and an `until` is FOREVER for what still holds. A `body` is JSON, in the forms of encoding.py.
A client's text is never indexed, since it can be longer than an index allows. Its digest is.
"""

from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, MetaData, PrimaryKeyConstraint, Table, Text
from sqlalchemy.types import TypeEngine

from sweepwatch.evidence import TEXT_KINDS

metadata = MetaData()
LOOKUPS = ("host_key", "machine_key", "serial_key")  # digests, by which senders and inventory rows find each other


def _required(name: str, kind: type[TypeEngine[Any]]) -> Column[Any]:
    return Column(name, kind, nullable=False, autoincrement=False)


def _optional(name: str, kind: type[TypeEngine[Any]]) -> Column[Any]:
    return Column(name, kind, nullable=True)


# One row.
state = Table(
    "state",
    metadata,
    _required("revision", BigInteger),  # updating it is the write lock, which puts all replicas' writes in one order
    _required("config_revision", BigInteger),  # counts the changes of configuration
    _required("policy_revision", BigInteger),  # a family that was last judged before this revision is due
    _required("rebuild_revision", BigInteger),  # and before this one, its checkpoint is void too
    _required("policy_changed_at", Double),
    _required("rules", Text),  # the RULES_VERSION of the release that judges the store
    _required("senders_added", BigInteger),
    _required("senders_removed", BigInteger),
    _required("pruned_at", Double),  # when the last pruning started
    _required("fully_pruned_at", Double),  # when the last one that met no failure started
    _required("pruned_before", Double),  # older evidence may have been pruned
    _required("inventory_digest", Text),
    _required("inventory_rows", BigInteger),
    _required("inventory_rows_before", BigInteger),
    _required("inventory_shrunk_at", Double),  # 0 unless an export is short
    _required("inventory_sizes", Text),  # JSON: the rows of each export when it was last whole
)

# What was received and loaded

# One combination of id, name, machine id and serial: see identity/senders.py.
senders = Table(
    "senders",
    metadata,
    _required("number", BigInteger),
    _required("id", Text),
    _required("family", Text),
    _required("user_id", Text),
    _required("host", Text),
    _required("machine_id", Text),
    _required("serial", Text),
    _required("os", Text),
    _required("first_at", Double),
    _required("last_at", Double),
    _required("first_event_at", Double),
    _required("sweeps", BigInteger),
    _optional("joins", BigInteger),
    _optional("joined_at", Double),
    _required("gateway", Boolean),  # its id is a person's, who signed in to the vendor's gateway
    _required("salt", Text),
    *(_optional(name, BigInteger) for name in LOOKUPS),
    PrimaryKeyConstraint("number"),
    Index("senders_id", "id"),
    Index("senders_family", "family"),
    Index("senders_host_key", "host_key", "first_event_at"),
    Index("senders_machine_key", "machine_key", "first_event_at"),
    Index("senders_serial_key", "serial_key"),
    sqlite_with_rowid=False,
)

facts = Table(
    "facts",
    metadata,
    _required("sender", BigInteger),
    _required("day", BigInteger),
    _required("key", BigInteger),  # the same for a retry of the same record
    _required("at", Double),
    _required("kind", Text),
    _optional("period_days", BigInteger),  # repeats that of a complete sweep or scan, for reports
    _required("body", Text),
    PrimaryKeyConstraint("sender", "day", "key"),
    sqlite_with_rowid=False,
)

# Each loading of a part of the configuration.
versions = Table(
    "versions",
    metadata,
    _required("kind", Text),  # "policy", "waivers", "holds", or "groups" for those that apply while there is no policy
    _required("number", Integer),
    _required("loaded_at", Double),
    _optional("effective_from", Double),
    _required("body", Text),
    PrimaryKeyConstraint("kind", "number"),
    sqlite_with_rowid=False,
)

# Each version of each row of the inventory.
inventory = Table(
    "inventory",
    metadata,
    _required("id", Text),
    _required("number", BigInteger),
    _required("since", Double),
    _optional("body", Text),  # null once the row is removed
    _required("salt", Text),
    *(_optional(name, BigInteger) for name in LOOKUPS),
    PrimaryKeyConstraint("id", "number"),
    *(Index(f"inventory_{name}", name) for name in LOOKUPS),
    sqlite_with_rowid=False,
)

# The rest of what the latest export says of each row. It has no history.
inventory_details = Table(
    "inventory_details",
    metadata,
    _required("id", Text),
    _optional("checked_in_at", Double),
    _required("details", Text),
    _required("search", Text),
    PrimaryKeyConstraint("id"),
    sqlite_with_rowid=False,
)

# From `since` on, it was known that the MDM saw a row's machine at `at`.
check_ins = Table(
    "check_ins",
    metadata,
    _required("id", Text),
    _required("since", Double),
    _required("at", Double),
    PrimaryKeyConstraint("id", "since"),
    sqlite_with_rowid=False,
)

# Each unbroken stretch in which one server was running and could write.
uptime = Table(
    "uptime",
    metadata,
    _required("run", Text),
    _required("started", Double),
    _required("ended", Double),
    PrimaryKeyConstraint("run"),
    sqlite_with_rowid=False,
)

# The links that seals are made from: see sealing/seal.py.
ledger = Table(
    "ledger",
    metadata,
    _required("number", BigInteger),
    _required("at", Double),
    _required("kind", Text),
    _required("note", Text),  # a daily link's seal, or the counts of what a link removed
    _required("added", Text),
    _required("removed", Text),
    PrimaryKeyConstraint("number"),
    Index("ledger_kind", "kind"),
)

# What the judge works from: see judging/queue.py

families = Table(
    "families",
    metadata,
    _required("id", Text),
    _required("revision", BigInteger),
    _required("turn", BigInteger),
    _required("due_at", Double),
    _required("judged_at", Double),
    _optional("checkpoint", Text),
    _optional("base", Text),  # stands for its pruned evidence, and so is sealed
    _optional("salt", Text),
    PrimaryKeyConstraint("id"),
    Index("families_revision", "revision"),
    Index("families_due_at", "due_at"),
    Index("families_judged_at", "judged_at"),
)

queue = Table(
    "queue",
    metadata,
    _required("family", Text),
    _required("ticket", BigInteger),
    _required("queued_at", Double),
    _required("since", Double),
    _required("can_wait", Boolean),
    PrimaryKeyConstraint("family", "ticket"),
    Index("queue_can_wait", "can_wait", "queued_at"),
    sqlite_with_rowid=False,
)

# What the judge writes, and can write again from the evidence: see judging/results.py

# The parts of each present verdict that queries filter, sort and count by.
installations = Table(
    "installations",
    metadata,
    _required("family", Text),
    _required("id", Text),
    _optional("user_id", Text),
    _required("host", Text),
    _required("names", Text),  # each on a line of its own
    _required("search", Text),
    _optional("row", Text),  # of the inventory
    _required("group_name", Text),
    _required("status", Text),
    _optional("reason", Text),
    _optional("cause", Text),  # the rule of its leading finding
    _optional("fix_by", Text),
    _required("rank", BigInteger),
    _optional("period_days", BigInteger),
    _optional("last_sweep_at", Double),
    _optional("last_scan_at", Double),
    _optional("last_active_at", Double),
    _optional("last_seen_at", Double),
    _required("live", Boolean),  # the views show it: it has not retired, or it stands for a listed machine
    _required("retired", Boolean),
    _required("ephemeral", Boolean),
    _required("reports_sweeps", Boolean),
    _required("hidden", Boolean),
    _required("management", Text),
    _required("lost", Boolean),  # contact has been lost for so long that someone must look
    _optional("files_past_cutoff", BigInteger),  # these two are from its latest complete sweep
    _optional("sweep_errors", BigInteger),
    PrimaryKeyConstraint("family", "id"),
    Index("installations_id", "id"),
    # These two hold all that a scrape reads. The second starts with a column that no page filters by, or else SQLite
    # would use it to fetch most of the fleet row by row.
    Index(
        "installations_live",
        *("live", "rank", "host", "id", "group_name", "status", "ephemeral", "period_days"),
        *("last_sweep_at", "last_scan_at", "hidden", "lost"),
    ),
    Index(
        "installations_ephemeral",
        *("ephemeral", "group_name", "status", "reason", "period_days", "management", "lost", "live"),
        *("reports_sweeps", "last_active_at", "last_sweep_at", "hidden", "files_past_cutoff", "sweep_errors"),
    ),
    sqlite_with_rowid=False,
)

# Each present verdict, whole.
verdicts = Table(
    "verdicts",
    metadata,
    _required("family", Text),
    _required("id", Text),
    _required("body", Text),
    PrimaryKeyConstraint("family", "id"),
)

# The text that each installation's last scan found, by kind.
EXPOSURE_FIGURES = ("files", "bytes", "oldest_at")
exposure = Table(
    "exposure",
    metadata,
    _required("family", Text),
    _required("id", Text),
    *(_optional(f"{kind}_{figure}", Double) for kind in TEXT_KINDS for figure in EXPOSURE_FIGURES),
    PrimaryKeyConstraint("family", "id"),
    sqlite_with_rowid=False,
)

# Each time in which an installation's status, group and description stayed the same.
statuses = Table(
    "statuses",
    metadata,
    _required("family", Text),
    _required("installation", Text),
    _required("since", Double),
    _required("until", Double),
    _required("group_name", Text),
    _required("status", Text),
    _optional("reason", Text),
    _required("retired", Boolean),
    _required("ephemeral", Boolean),
    _required("hidden", Boolean),
    _optional("holds", Text),  # their names, each on a line of its own
    _optional("management", Text),  # null on days that were pruned before it was recorded
    _required("body", Text),  # the description
    PrimaryKeyConstraint("family", "until", "installation"),
    # This holds all that the fleet page's chart reads.
    Index("statuses_until", "until", "since", "retired", "status", "group_name", "ephemeral", "hidden"),
    sqlite_with_rowid=False,
)

# Each phase of each finding. From `opened` on, a new phase starts whenever its wording or severity changes.
findings = Table(
    "findings",
    metadata,
    _required("family", Text),
    _required("installation", Text),
    _required("rule", Text),
    _required("reason", Text),  # empty if it has none
    _required("opened", Double),
    _required("since", Double),
    _required("until", Double),
    _required("severity", Text),
    _required("waived", Boolean),
    _required("awaits_sweep", Boolean),
    _required("body", Text),
    PrimaryKeyConstraint("family", "until", "installation", "rule", "reason"),
    Index("findings_until", "until", "family", "installation", "rule", "reason", "severity", "waived", "awaits_sweep"),
    sqlite_with_rowid=False,
)

# Each time in which an installation vouched for a row of the inventory.
matches = Table(
    "matches",
    metadata,
    _required("family", Text),
    _required("installation", Text),
    _required("row", Text),
    _required("since", Double),
    _required("until", Double),
    PrimaryKeyConstraint("family", "until", "installation", "row"),
    Index("matches_row", "row", "until", "since"),
    sqlite_with_rowid=False,
)

# Each phase of each hold on each machine: see timeline/holds.py.
holds = Table(
    "holds",
    metadata,
    _required("family", Text),
    _required("installation", Text),
    _required("name", Text),
    _required("phase", Text),
    _required("since", Double),
    _required("until", Double),
    _required("hidden_from", Double),
    _required("why", Text),
    _required("min_period_days", BigInteger),
    PrimaryKeyConstraint("family", "until", "installation", "name", "phase", "since"),
    sqlite_with_rowid=False,
)

# What webhooks are told: see notify/

webhooks = Table(
    "webhooks",
    metadata,
    _required("id", Text),
    _required("digest", Text),  # stands for its address
    _required("position", BigInteger),
    _required("severity", Text),
    _required("group_names", Text),
    _required("holds", Boolean),
    _required("added_at", Double),
    _required("next_at", Double),  # nothing is sent before then, so it is also the lease of the replica that sends
    _required("recent", Text),
    _optional("failing_since", Double),
    _optional("error", Text),
    _optional("seal", Text),
    PrimaryKeyConstraint("id"),
    sqlite_with_rowid=False,
)

# A finding, from when it is news until its end is told.
notifications = Table(
    "notifications",
    metadata,
    _required("family", Text),
    _required("webhook", Text),
    _required("installation", Text),
    _required("rule", Text),
    _required("reason", Text),
    _required("group_name", Text),
    _required("state", Text),  # its severity, or how it ended
    _required("told", Text),  # the severity that the webhook knows of
    _required("due_at", Double),
    _required("body", Text),
    PrimaryKeyConstraint("family", "webhook", "installation", "rule", "reason"),
    Index("notifications_webhook", "webhook", "due_at"),
    sqlite_with_rowid=False,
)
