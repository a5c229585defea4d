import contextlib
import json
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sweepwatch.config import Limits
from sweepwatch.evidence import Activity, Attributes, ManagedSettings, Source, Sweep, host_label
from sweepwatch.receiver import bounds
from sweepwatch.receiver.body import SIGNALS, Body, read
from sweepwatch.receiver.refusal import Refusal
from tests.lab.loading import LATER, decode
from tests.lab.otlp import Laptop, protobuf, records, together
from tests.lab.story import config

AT = 1_800_000_000
laptop = Laptop()


def facts(batch, kind):
    return [entry.fact for entry in batch.entries if isinstance(entry.fact, kind)]


def test_an_absent_count_is_not_zero():
    (sweep,) = facts(decode(laptop.sweep(AT, error_count=None)), Sweep)
    assert (sweep.error_count, sweep.files_past_cutoff, sweep.used_default) == (None, 0, False)


def test_a_pipeline_may_have_typed_the_values():
    typed = laptop.event("claude_code.retention_sweep", AT, result="complete", period_days=14.0, used_default=True)
    assert (
        facts(decode(typed), Sweep) == facts(decode(protobuf(typed)), Sweep) == [Sweep(AT, "complete", None, 14, True)]
    )


def test_a_pipeline_may_have_stripped_the_body():
    request = laptop.sweep(AT)
    del records(request)[0]["body"]
    assert decode(request).entries == decode(laptop.sweep(AT)).entries


def test_a_new_skip_reason_is_other():
    assert facts(decode(laptop.skip(AT, "<b>new</b>")), Sweep)[0].skip_reason == "other"


@pytest.mark.parametrize(
    "values",
    [
        {"result": "partial"},
        {"period_days": None},
        {"period_days": 0},
        {"error_count": -1},
        {"error_count": "nan"},
        {"used_default": "no"},
    ],
)
def test_a_sweep_that_makes_no_sense_is_rejected_and_vouches_for_nothing(values):
    batch = decode(laptop.sweep(AT, **values))
    assert (batch.entries, batch.rejected) == ([], {"invalid": 1})


def test_a_record_of_the_wrong_shape_does_not_sink_its_neighbours():
    request = laptop.sweep(AT)
    records(request).insert(0, {"attributes": "none"})
    batch = decode(request)
    assert (len(facts(batch, Sweep)), batch.rejected) == (1, {"invalid": 1})


def test_half_an_emoji_in_a_prompt_loses_no_sweep():
    batch = decode(together(laptop.prompt(AT, "cut \ud83d"), laptop.prompt(AT, "\\ud83d \ude00"), laptop.sweep(AT)))
    assert (len(facts(batch, Sweep)), batch.rejected) == (1, {})


def test_a_record_from_the_future_counts_from_its_arrival_and_keeps_its_key():
    first, retry = (decode(laptop.sweep(AT + 900), now=now).entries[0] for now in (AT, AT + 5))
    assert (first.fact.at, first.fact.ahead, first.key) == (AT, 900, retry.key)


def test_only_delta_metrics_are_activity():
    assert facts(decode(laptop.metric(AT), signal="metrics"), Activity)[0].version == "2.1.358"
    assert decode(protobuf(laptop.metric(AT), "metrics"), signal="metrics").accepted == {Source("u1"): 1}
    assert decode(laptop.metric(AT, temporality=2), signal="metrics").entries == []


def test_neither_cowork_nor_a_scan_nor_another_program_is_activity():
    other = Laptop(**{"service.name": "nginx"}).event("http.request", AT)
    other["resourceLogs"][0]["scopeLogs"][0]["scope"] = {"name": "nginx"}
    for request in (Laptop(**{"service.name": "cowork"}).prompt(AT), laptop.scan(AT), other):
        assert facts(decode(request), Activity) == []


def test_in_the_desktop_app_the_release_is_the_scopes():
    desktop = Laptop(**{"service.name": "claude-code-desktop", "service.version": "1.0.9"})
    assert facts(decode(desktop.prompt(AT)), Activity)[0].version == "2.1.358"


@pytest.mark.parametrize(
    ("settings", "sources", "state"),
    [
        ('{"cleanupPeriodDays":14}', ["file"], "managed"),
        ('{"cleanupPeriodDays":"14"}', ["file"], "no_period"),
        ('{"cleanupPeriodDays":14,"env":{"A', ["file"], "unproven"),
        (None, ["file"], "unproven"),
        ("{}", [], "no_source"),
        ('{"cleanupPeriodDays":14}', ["hkcu"], "user_writable"),
        (None, ["hkcu"], "user_writable"),
        ('{"cleanupPeriodDays":14}', ["parent", "hkcu"], "user_writable"),
        ('{"cleanupPeriodDays":14}', ["hklm", "hkcu"], "managed"),
    ],
)
def test_managed_settings(settings, sources, state):
    for encode in (dict, protobuf):
        assert facts(decode(encode(laptop.start(AT, settings, sources))), ManagedSettings)[0].state == state


@pytest.mark.parametrize(
    ("sources", "applied", "unseen"),
    [(["file"], "output", True), (["file"], "none", False), (["plist"], None, False), (["remote"], "none", True)],
)
def test_a_scan_cannot_see_what_a_helper_or_a_server_supplies(sources, applied, unseen):
    values = {"managed_settings.sources": sources, "managed_settings.helper.applied": applied}
    request = laptop.event("claude_code.managed_settings_resolved", AT, **values)
    assert facts(decode(request), ManagedSettings)[0].remote is unseen


@pytest.mark.parametrize("encode", [dict, protobuf])
def test_a_pinned_service_version_does_not_hide_the_release(encode):
    pinned = Laptop(**{"service.version": "1.0.0"})
    for request in (pinned.prompt(AT), pinned.sweep(AT)):  # in protobuf, a prompt takes the fast path
        assert facts(decode(encode(request)), Activity)[0].version == "2.1.358"


@pytest.mark.parametrize("encode", [dict, protobuf])
@pytest.mark.parametrize(
    ("error_type", "refusal", "state"),
    [
        ("policy_invalid", "policy_invalid", "policy_invalid"),
        ("helper_failed", "helper_failed", "unproven"),
        ("_OTHER", "other", "unproven"),
        (None, "other", "unproven"),
    ],
)
def test_a_refused_start_says_why(error_type, refusal, state, encode):
    values = {"managed_settings.trigger": "refused", "managed_settings.sources": [], "error.type": error_type}
    request = laptop.event("claude_code.managed_settings_resolved", AT, **values)
    (start,) = facts(decode(encode(request)), ManagedSettings)
    assert (start.refusal, start.state) == (refusal, state)


@pytest.mark.parametrize(("trigger", "mid_session"), [("startup", False), ("change", True)])
def test_a_change_of_settings_in_a_running_session_is_no_start(trigger, mid_session):
    values = {"managed_settings.trigger": trigger, "managed_settings.sources": ["file"]}
    (fact,) = facts(decode(laptop.event("claude_code.managed_settings_resolved", AT, **values)), ManagedSettings)
    assert (fact.refusal, fact.mid_session) == (None, mid_session)


@pytest.mark.parametrize("encode", [dict, protobuf])
def test_a_cloud_session_is_a_machine_of_its_own(encode):
    cloud = {"ccr.session.id": "cse_1"}
    for request in (laptop.event("claude_code.user_prompt", AT, **cloud), laptop.sweep(AT, **cloud)):
        assert decode(encode(request)).accepted == {Source("u1", machine_id="cse_1", os="cloud"): 1}


@pytest.fixture
def server_in_tokyo(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize("written", ["2027-01-15T08:00:00", "2027-01-15 08:00:00.000Z", "2027-01-15T10:00:00+02:00"])
def test_a_timestamp_is_in_utc_unless_it_names_a_zone(written, server_in_tokyo):
    request = laptop.sweep(0)
    records(request)[0]["attributes"].append({"key": "event.timestamp", "value": {"stringValue": written}})
    assert facts(decode(request), Sweep)[0].at == AT


def test_attributes_are_kept_by_allow_list():
    sender = Laptop(team="web", site="oslo", secret="x", **{"user.email": "dev@example.com"})
    loaded = config("{groups: [{name: g, match: {team: a}}], keep_attributes: [site]}")
    (kept,) = facts(decode(sender.prompt(AT), loaded), Attributes)
    assert kept.values == {"team": "web", "site": "oslo", "user.email": "dev@example.com"}


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("Lab-07.Example.COM", "lab-07"),
        ("$HOSTNAME", ""),
        ("${HOST}", ""),
        ("%COMPUTERNAME%", ""),
        ("10.0.0.7", "10.0.0.7"),
    ],
)
def test_host_names(name, label):
    assert host_label(name) == label


def test_the_count_of_a_large_body_agrees_with_the_parser():
    data, request = protobuf(together(*[laptop.sweep(AT)] * 7)), SIGNALS["logs"].request.DESCRIPTOR
    bounds.check_protobuf(data, request, 7, 10**6)
    with pytest.raises(Refusal, match="more than 6 records"):
        bounds.check_protobuf(data, request, 6, 10**6)


SAMPLE = together(laptop.start(AT), laptop.prompt(AT), laptop.sweep(AT), laptop.scan(AT, marker_at=1.0))


@settings(max_examples=1000)
@given(st.booleans(), st.lists(st.tuples(st.integers(0, 4000), st.binary(max_size=3)), max_size=4))
def test_damaged_bytes_give_evidence_or_a_refusal(is_json, damage):
    data = bytearray(json.dumps(SAMPLE).encode() if is_json else protobuf(SAMPLE))
    for at, junk in damage:
        data[at % len(data) : at % len(data) + len(junk)] = junk
    with contextlib.suppress(Refusal):
        batch = read(Body("logs", bytes(data), is_json), len(data), frozenset(), Limits(), LATER)
        assert all(0 <= entry.fact.at <= LATER for entry in batch.entries)
