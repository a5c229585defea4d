"""The kinds of machine in a simulated fleet, each with the verdict that it has earned."""

from typing import Any, NamedTuple

from sweepwatch.simulation import behaviours as does
from sweepwatch.simulation.behaviours import always, away, for_a_while, lately, once, one_session, steady
from sweepwatch.simulation.events import Setup


class Truth(NamedTuple):
    """The verdict that the server should give."""

    status: str
    reason: str | None = None
    findings: frozenset[tuple[str, str | None, str]] = frozenset()  # the rule, reason and severity of each open one
    fixed: frozenset[tuple[str, str | None]] = frozenset()  # the rule and reason of those that have closed


class Kind(NamedTuple):
    """What a machine is for. The configuration puts it in `group`, by its team, its name or its owner."""

    group: str
    team: str
    name: str
    setup: Setup
    os: str = "darwin"  # without one, it sends no machine id or serial
    listed: bool = True  # in the inventory


LAPTOP = Kind("engineering", "engineering", "MacBook Pro", Setup())
SCANNED = LAPTOP._replace(name="Mac Studio", setup=Setup(scanned=True))
OFFICE = Kind("default", "sales", "laptop", Setup(), "windows")
RESEARCH = Kind("research", "research", "MacBook Air", Setup(period=7))
LEGAL = Kind("legal", "legal", "laptop", Setup(period=1825, scanned=True), "windows")
DIRECTOR = LAPTOP._replace(group="directors", setup=Setup(period=1825))
# A valid managed period always sweeps and always wins, so only these can be broken by a user's settings.
CONTRACTOR = Kind("contractors", "contractors", "byod", Setup(managed="no_source"), "linux")
RUNNER = Kind("ci", "engineering", "runner", Setup(), "linux", listed=False)
LAB = OFFICE._replace(name="lab", os="linux")
KIOSK = LAB._replace(name="kiosk")
CLONE = LAB._replace(name="vdi")
NO_ID = LAPTOP._replace(os="")
SECOND_NAME = NO_ID._replace(name="dhcp", listed=False)
UNNAMED = NO_ID._replace(name="", listed=False)


class Scenario(NamedTuple):
    kind: Kind
    behaviour: does.Behaviour
    truth: Truth = Truth("passing")


def _causes(text: str) -> list[tuple[str, str | None]]:
    """Read "at_risk/backdated sweep_errors" as the pairs ("at_risk", "backdated") and ("sweep_errors", None)."""
    causes = []
    for word in text.split():
        rule, _, reason = word.partition("/")
        causes.append((rule, reason or None))
    return causes


def _findings(severity: str, causes: str) -> frozenset[tuple[str, str | None, str]]:
    return frozenset((rule, reason, severity) for rule, reason in _causes(causes))


def _failing(critical: str = "", warning: str = "", fixed: str = "") -> Truth:
    findings = _findings("critical", critical) | _findings("warning", warning)
    return Truth("failing", None, findings, frozenset(_causes(fixed)))


def _warning(causes: str) -> Truth:
    return _failing(warning=causes)


def _fixed(causes: str) -> Truth:
    return Truth("passing", fixed=frozenset(_causes(causes)))


def _skipping(reason: str, known_as: str | None = None) -> Scenario:
    return Scenario(CONTRACTOR, lately(skip_reason=reason), _failing(f"sweep_skipped/{known_as or reason}"))


def _scans_find(cause: str, **found: int) -> Scenario:
    return Scenario(SCANNED, lately(3, **found), _warning(cause))


UNMANAGED: dict[str, Any] = {"period": None, "managed": "no_source"}
QUOTED: dict[str, Any] = {"period": None, "managed": "no_period"}  # the managed period is in quotes, so is dropped
NOT_HEARD = Truth("idle", "not_heard")
DELETING = _failing("period_mismatch/too_short early_deletion")

# Most of a fleet, with each scenario's weight.
ORDINARY: dict[str, tuple[int, Scenario]] = {
    "healthy": (14, Scenario(LAPTOP, steady)),
    "healthy_scanned": (16, Scenario(SCANNED, steady)),
    "healthy_office": (8, Scenario(OFFICE, steady)),
    "healthy_research": (8, Scenario(RESEARCH, steady)),
    "healthy_legal": (4, Scenario(LEGAL, steady)),
    "healthy_contractor": (10, Scenario(CONTRACTOR, steady)),
    "enrolled_late": (
        26,
        Scenario(LAPTOP, does.at_first(**UNMANAGED), _fixed("default_period not_managed/no_source")),
    ),
    "bad_profile": (8, Scenario(OFFICE, for_a_while(**QUOTED), _fixed("default_period not_managed/no_period"))),
    "ci_run": (1, Scenario(RUNNER, once())),
    "long_weekend": (2, Scenario(LAPTOP, away(5))),
    "on_holiday": (1, Scenario(LAPTOP, away(10), NOT_HEARD)),
    "back_from_holiday": (2, Scenario(SCANNED, away(12, 0.2))),
}

# A few of each: faults, doubts, and machines that only look wrong.
PLANTED: dict[str, Scenario] = {
    "trailing_comma": _skipping("settings_unknowable"),
    "invalid_period": _skipping("settings_invalid_key_set"),
    "sdk_without_user_settings": _skipping("user_source_disabled"),
    "remote_settings_unreachable": _skipping("remote_settings_unknowable"),
    "new_skip_reason": _skipping("not_in_any_release", known_as="other"),
    "one_broken_repository": Scenario(
        CONTRACTOR, one_session(0.05, skip_reason="settings_unknowable"), _warning("sweep_skipped/settings_unknowable")
    ),
    "broken_managed_file": Scenario(
        SCANNED,
        lately(managed="policy_invalid"),
        _failing("sweep_skipped/policy_invalid", "not_managed/policy_invalid"),
    ),
    "quoted_managed_period": Scenario(LAPTOP, lately(**QUOTED), _warning("default_period not_managed/no_period")),
    "long_period_not_deployed": Scenario(
        LEGAL, lately(**UNMANAGED), _failing("default_period early_deletion", "not_managed/no_source")
    ),
    "never_enrolled": Scenario(OFFICE, always(managed="no_source"), _warning("not_managed/no_source")),
    "set_under_hkcu": Scenario(OFFICE, always(managed="user_writable"), _warning("not_managed/user_writable")),
    "hundred_years": Scenario(CONTRACTOR, lately(period=36500), _warning("period_mismatch/too_long")),
    "wrong_profile": Scenario(RESEARCH, lately(period=14), _warning("period_mismatch/too_long")),
    "one_day_period": Scenario(CONTRACTOR, lately(period=1), DELETING),
    "visited_a_one_day_repository": Scenario(
        CONTRACTOR, one_session(2, period=1), _failing("early_deletion", fixed="period_mismatch/too_short")
    ),
    "read_only": Scenario(LAPTOP, lately(files_past_cutoff=12, errors=12), _warning("files_past_cutoff sweep_errors")),
    "stale_synced_skills": Scenario(OFFICE, lately(files_past_cutoff=2), _warning("files_past_cutoff")),
    "one_long_session": Scenario(LAPTOP, does.one_long_session, _failing("sweep_silent")),
    "only_brief_sessions": Scenario(RESEARCH, lately(brief=True), _failing("sweep_silent")),
    "restored_files": Scenario(
        SCANNED, does.last_scan_finds({"due_at": 12}, expired=37), _warning("expired_files/survived_sweep")
    ),
    "left_running": Scenario(SCANNED, does.left_running, _warning("expired_files/overdue")),
    "symlinked_project": _scans_find("unswept_files/symlinked_project", symlinked_project=58),
    "stray_copies": _scans_find("unswept_files/stray_copy", stray_copy=4),
    "synced_history": _scans_find("unswept_files/clock_reset", clock_reset=21),
    "logged_request_bodies": _scans_find("unswept_files/raw_bodies", raw_bodies=340),
    "restored_with_old_times": _scans_find("at_risk/backdated", backdated=6),
    "deleted_though_preserved": Scenario(
        LEGAL, does.last_scan_finds({"previous_at": 0.06, "vanished_at": 0}, vanished=31), _failing("lost_transcripts")
    ),
    "old_prompts": Scenario(RESEARCH, always(scanned=True), _warning("old_text/history")),
    "unreadable_folder": _scans_find("scan_incomplete/unreadable", unreadable=1),
    "slow_network_home": _scans_find("scan_incomplete/timed_out", timed_out=True),
    "scanner_stopped": Scenario(SCANNED, lately(scanned=False), _warning("scan_incomplete/stale")),
    "telemetry_off": Scenario(SCANNED, lately(telemetry=False), _warning("telemetry_missing")),
    "waiver_lapsed": Scenario(KIOSK, always(errors=1), _warning("sweep_errors")),
    "waived": Scenario(LAB, lately(errors=3), _warning("sweep_errors")._replace(status="waived")),
    "wiped_while_broken": Scenario(
        LAPTOP, away(9, errors=2), Truth("idle", "not_heard", _findings("info", "sweep_errors"))
    ),
    "lost_profile": Scenario(LAPTOP, does.loses_profile(checks_in=True), Truth("unverified", "not_reporting")),
    "lost_profile_and_mdm": Scenario(LAPTOP, does.loses_profile(checks_in=False), NOT_HEARD),
    "confirmed_idle": Scenario(LEGAL, does.left_running, Truth("idle", "confirmed")),
    "first_brief_session": Scenario(LAPTOP, once(brief=True), Truth("unverified", "no_sweep_yet")),
    "old_release": Scenario(NO_ID, does.old_release, Truth("unverified", "client_too_old")),
    "settings_not_logged": Scenario(OFFICE, always(managed="unproven"), Truth("unverified", "managed_unproven")),
    "never_reported": Scenario(OFFICE, lambda log: None, Truth("unverified", "never_seen")),
    "fixed_comma": Scenario(
        CONTRACTOR, for_a_while(skip_reason="settings_unknowable"), _fixed("sweep_skipped/settings_unknowable")
    ),
    "fixed_permissions": Scenario(RESEARCH, for_a_while(errors=5), _fixed("sweep_errors")),
    "fixed_silence": Scenario(LAPTOP, for_a_while(sweeps=False), _fixed("sweep_silent")),
    "old_deletion": Scenario(CONTRACTOR, one_session(10, period=1), _fixed("early_deletion period_mismatch/too_short")),
    "two_events_lost": Scenario(LAPTOP, lately(2, sweeps=False)),
    "files_just_expired": Scenario(SCANNED, does.last_scan_finds({"due_at": 0.05}, expired=3)),
    "no_host_name": Scenario(UNNAMED, steady),
    "two_names": Scenario(LAPTOP, does.goes_home),
    "two_names_without_id": Scenario(NO_ID, always()),
    "healthy_clone": Scenario(CLONE, steady),
    "director": Scenario(DIRECTOR, steady),
}

# These come right after the scenario that they are keyed by, and have its owner. All but a director's have its ids too.
PARTNERS: dict[str, Scenario] = {
    "two_names_without_id": Scenario(SECOND_NAME, does.only_prompts, Truth("unverified", "shared_id")),
    "healthy_clone": Scenario(CLONE, lately(errors=2), _warning("sweep_errors")),
    "director": Scenario(DIRECTOR._replace(name="Mac mini"), always(period=14), DELETING),
}
SCENARIOS: dict[str, Scenario] = {
    **{name: scenario for name, (_, scenario) in ORDINARY.items()},
    **PLANTED,
    **{f"{name}_partner": scenario for name, scenario in PARTNERS.items()},
}
