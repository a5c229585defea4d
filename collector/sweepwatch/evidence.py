"""What is known about machines: plain, frozen facts that carry no verdict.

The store keeps each fact as a JSON object of its fields. A new field needs a default; any other change needs a
migration.
"""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple, Self, TypedDict

Release = tuple[int, ...]
FIRST_REPORTING_VERSION = (2, 1, 227)
SKIP_REASONS = (
    "user_source_disabled",
    "settings_unknowable",
    "settings_invalid_key_set",
    "remote_settings_unknowable",
    "other",
)

# Why Claude Code would not start: the values of `error.type`.
REFUSALS = (
    "policy_invalid",
    "helper_failed",
    "version_below_minimum",
    "provider_not_allowed",
    "consent_rejected",
    "force_refresh_failed",
    "gateway_rejected",
    "other",
)

# What a client or a scan can show about where the period comes from. Only the first is proof.
MANAGED_STATES = ("managed", "unproven", "no_source", "no_period", "policy_invalid", "user_writable")

# What a source is made of besides its id, in the order of `Source.of`.
HOST_ATTRIBUTES = ("host.name", "host.id", "host.serial", "os.type")
CLOUD = "cloud"  # in the place of a source's system, where its machine is one cloud session

# The sweep starts about 5 s after launch, so a session that lasts this long had time for it.
BRIEF_SESSION = 10
MARKER_WITHIN = 30  # seconds between a sweep's event and the marker that it leaves

_PLACEHOLDER = re.compile(
    r"0*|f{8,}|x+|0?123456789?0?|none|null|na|unknown|invalid|empty|oem|default(string)?|uninitialized"
    r"|not(specified|applicable|available|present|settable|set)|tobefilledbyoem|(system|chassis)?serial(number)?"
    r"|03000200040005000006000700080009"
)


class Source(NamedTuple):
    """Who sent a fact, in the forms of `host_label` and `hardware_id`. What is unknown is empty."""

    user_id: str
    host: str = ""
    machine_id: str = ""
    serial: str = ""
    os: str = ""  # only beside a machine id, of which it tells whether an image can copy it

    @classmethod
    def of(cls, user_id: str, host: str, machine_id: str, serial: str, os: str) -> Self:
        """Make one from the values as they were sent."""
        machine_id = hardware_id(machine_id)
        return cls(user_id, host_label(host), machine_id, hardware_id(serial), os.lower() if machine_id else "")

    def in_cloud_session(self, session_id: str) -> Self:
        """A cloud session is a machine of its own, which the session's id names."""
        return self._replace(machine_id=session_id.lower(), os=CLOUD)


class Sweep(NamedTuple):
    """One `retention_sweep` event. A count that the client left out is None, never 0."""

    at: float
    result: str
    skip_reason: str | None = None
    period_days: int | None = None
    used_default: bool | None = None
    transcripts_deleted: int | None = None
    session_files_deleted: int | None = None
    artifacts_deleted: int | None = None
    files_retained_fresh: int | None = None
    files_past_cutoff: int | None = None
    error_count: int | None = None
    transcripts_exempted_desktop: int | None = None
    history_entries_pruned: int | None = None
    ahead: float = 0  # how far in the future it was stamped; `at` is then its arrival
    session: int | None = None  # a digest of its id


class ManagedSettings(NamedTuple):
    """What one start of the client said about its managed settings."""

    at: float
    state: str
    period_days: int | None = None
    remote: bool = False  # some came from a server or a helper, which a scan cannot see
    ahead: float = 0
    session: int | None = None
    error_type: str | None = None  # one of REFUSALS, unless `state` says it
    mid_session: bool = False  # the settings changed under a running session, so this was no start

    @property
    def refusal(self) -> str | None:
        """Why the client would not start, as one of REFUSALS, or None if it ran."""
        return "policy_invalid" if self.state == "policy_invalid" else self.error_type


TEXT_KINDS = ("transcripts", "desktop", "history", "copies", "raw_bodies", "memory", "other")
PREVIEW_DAYS = (1, 3, 7, 14, 21, 30, 45, 60, 90, 180, 365)
MAX_SCAN_TIME = 2**32  # the year 2106. A file can be dated so far ahead that no calendar can show it
LOSS_DAYS = 7  # for how long a scan tells of transcripts that vanished


class Exposure(TypedDict):
    """The conversation text of one kind that is left on a disk."""

    files: int
    bytes: int
    oldest_at: float | None  # None if there is no file


class Scan(NamedTuple):
    """The outcome of one look at a configuration directory: counts and times, never paths."""

    at: float
    result: str  # of a sweep run now: complete, skipped or refused
    skip_reason: str | None = None
    period_days: int | None = None
    used_default: bool | None = None
    managed: str = "unproven"
    marker_at: float | None = None  # the mtime of .last-cleanup
    marker_period_days: int | None = None  # the period of that sweep, where the disk shows it
    used_at: float | None = None  # the mtime of the newest transcript
    client_version: str | None = None
    expired: int = 0  # files that a sweep run now would delete
    due_at: float | None = None  # when the first of them expired
    symlinked_project: int = 0  # old conversations that no sweep reaches, by cause
    stray_copy: int = 0
    clock_reset: int | None = None  # None unless the scan was deep
    unreadable: int = 0
    timed_out: bool = False
    ahead: float = 0
    # Older scanners send none of these. None means that the scan did not look.
    raw_bodies: int | None = None  # logged request bodies older than the period
    backdated: int | None = None  # conversations within the period whose file time is outside it
    vanished: int | None = None  # transcripts gone since `previous_at` that no sweep explains
    previous_at: float | None = None
    exposure: Mapping[str, Exposure] | None = None  # by kind, of TEXT_KINDS
    # What a managed period would delete: rows of its days, and the transcripts, files and bytes. The days are
    # PREVIEW_DAYS, less those whose figures equal both neighbours'.
    preview: Sequence[Sequence[int]] | None = None
    session: int | None = None  # the digest of the session whose hook ran the scan
    vanished_at: float | None = None  # when the last of `vanished` was missed. Scans repeat all three for LOSS_DAYS
    # Transcripts of that loss that have turned up again, and are no longer among `vanished`. Only this takes a loss
    # back: a bare `vanished` of 0 may come from a scanner that has lost its memory.
    found_again: int | None = None

    def same_loss(self, other: "Scan") -> bool:
        """Return whether both scans tell of one loss, which is known by the scan before it, on the machine's clock."""
        if self.previous_at is None or other.previous_at is None:
            return False
        return abs((self.previous_at + self.ahead) - (other.previous_at + other.ahead)) < 1

    @property
    def is_deep(self) -> bool:
        return self.clock_reset is not None


class Session(NamedTuple):
    """One of a day's sessions, as a sample of how they last. Its times are dropped once it is not brief."""

    digest: int
    first: float | None
    last: float | None

    @classmethod
    def seen(cls, digest: int, first: float, last: float) -> Self:
        return cls(digest, first, last) if last - first < BRIEF_SESSION else cls(digest, None, None)

    @property
    def brief(self) -> bool:
        return self.first is not None

    def merged(self, other: "Session") -> "Session":
        if self.digest != other.digest:  # keeping the lowest makes the sample the same in any order
            return self if self.digest < other.digest else other
        if self.first is None or self.last is None or other.first is None or other.last is None:
            return Session(self.digest, None, None)
        return Session.seen(self.digest, min(self.first, other.first), max(self.last, other.last))


class Activity(NamedTuple):
    """Claude Code was in use on one UTC day: first at `at`, and last in the hour that starts at `last_hour`."""

    at: float
    last_hour: float
    service: str = "claude-code"
    version: str | None = None
    session: Session | None = None
    several_sessions: bool = False
    gateway: bool = False  # it was signed in to the vendor's gateway, so its id is a person's

    def merged(self, other: "Activity") -> "Activity":
        ours, theirs = self.session, other.session
        several = self.several_sessions or other.several_sessions
        if ours and theirs:
            several = several or ours.digest != theirs.digest
            ours = ours.merged(theirs)
        at, last_hour = min(self.at, other.at), max(self.last_hour, other.last_hour)
        return Activity(
            at, last_hour, self.service, self.version, ours or theirs, several, self.gateway or other.gateway
        )

    def covers(self, other: "Activity") -> bool:
        """Whether `other` adds nothing. Most often it is more of a session that has lasted."""
        ours, theirs = self.session, other.session
        if ours and theirs and ours.digest == theirs.digest and not (ours.brief or other.several_sessions):
            return self.at <= other.at and other.last_hour <= self.last_hour and self.gateway >= other.gateway
        return self.merged(other) == self


class Attributes(NamedTuple):
    """A set of allow-listed attributes, and when it was first and last sent on one day."""

    at: float
    last: float
    values: Mapping[str, str]
    service: str = "claude-code"  # as in Activity. Only this service's use without an attribute makes it lapse

    def merged(self, other: "Attributes") -> "Attributes":
        return Attributes(min(self.at, other.at), max(self.last, other.last), self.values, self.service)


Fact = Sweep | ManagedSettings | Scan | Activity | Attributes


KINDS: dict[type, str] = {
    Attributes: "attributes",
    Activity: "activity",
    ManagedSettings: "managed_settings",
    Sweep: "sweep",
    Scan: "scan",
}


class Entry(NamedTuple):
    """A fact on its way to the store. Facts of one source, day and key are one fact."""

    source: Source
    day: int  # by the sender's clock, so that a retry has the same
    key: int
    fact: Fact


def digest(text: str) -> int:
    """Return a hash of 53 bits, which a database column and any JSON reader hold exactly."""
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=7).digest()) >> 3


def host_label(name: str) -> str:
    """Return a host name's first label in lower case, or "" where it names no host. An IPv4 address stays whole."""
    name = name.strip().lower()
    if re.search(r"^\$|\$[{(a-z_]|%\w+%", name):  # a variable that nothing expanded
        return ""
    return name if re.fullmatch(r"\d+(\.\d+){3}", name) else name.partition(".")[0]


def hardware_id(value: str) -> str:
    """Return a serial or machine id in lower case, or "" for an unexpanded variable or a maker's placeholder."""
    value = value.strip().lower()
    if not value or re.search(r"\$|%\w+%|\{\{", value):
        return ""
    bare = re.sub(r"[\W_]", "", value)
    if re.fullmatch("[0-9a-f]{32}", bare):  # a UUID, with or without its dashes and braces
        value = bare
    return "" if _PLACEHOLDER.fullmatch(bare) else value


def plain_version(text: str | None) -> str | None:
    """Return the three numbers that a version of Claude Code starts with, as in "v2.1.358 (Claude Code)"."""
    found = re.match(r"v?(\d{1,9}\.\d{1,9}\.\d{1,9})(?!\d)", text or "", re.ASCII)
    return found[1] if found else None


def release_of(version: str | None) -> Release | None:
    return tuple(map(int, plain.split("."))) if (plain := plain_version(version)) else None


@lru_cache(maxsize=1024)
def reports_sweeps(version: str | None) -> bool | None:
    """Return whether that release of Claude Code sends sweep events; None if the version is unknown."""
    return release >= FIRST_REPORTING_VERSION if (release := release_of(version)) else None
