"""JSON, protobuf and the fast path for protobuf give the same evidence."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from sweepwatch.config import Config, Limits
from sweepwatch.evidence import Source, Sweep
from sweepwatch.receiver import fast_path
from sweepwatch.receiver.body import SIGNALS, Body, read
from sweepwatch.receiver.records import RequestReader
from tests.lab.loading import decode
from tests.lab.otlp import Laptop, capture, protobuf, records

KEPT, NOW = frozenset({"team", "user.email"}), 1_800_003_000


def usual_way(data):
    reader = RequestReader(KEPT, Limits(), NOW)
    reader.read_logs(SIGNALS["logs"].request.FromString(data))
    return reader.finish()


def batch_of(resource, events):
    request, *others = (Laptop(**resource).event(name, at, **values) for name, at, values in events)
    records(request).extend(record for other in others for record in records(other))
    return request


def mostly(usual, *others):
    return st.sampled_from([usual] * 12 + list(others))


resources = st.fixed_dictionaries(
    {
        "host": mostly("lab-07", None),
        "team": mostly("web", None, "x" * 600),
        "service.name": mostly("claude-code", "cowork"),
    }
)
attributes = st.fixed_dictionaries(
    {
        "user.id": mostly("u1", "u2", None, ""),
        "session.id": mostly("a", "b", None),
        "host.name": mostly(None, "other"),
        "team": mostly(None, 7),
    }
)
names = mostly("claude_code.api_request", "claude_code.retention_sweep", "sweepwatch.scan", "other.event")
times = mostly(NOW - 100, NOW - 95, NOW - 50, NOW + 5, NOW - 9_000, 0)


@settings(max_examples=500)
@given(resources, st.lists(st.tuples(names, times, attributes), min_size=1, max_size=4))
def test_the_fast_path_gives_what_the_usual_way_does_or_nothing(resource, events):
    request = batch_of(resource, events)
    assert fast_path.read(protobuf(request), KEPT, Limits(), NOW) in (None, usual_way(protobuf(request)))


def test_a_real_batch_takes_the_fast_path_unless_it_holds_an_event():
    request = capture("healthy-with-host", NOW)[0][2]
    assert fast_path.read(protobuf(request), Config().kept_attributes, Limits(), NOW) is None
    del records(request)[0]  # the managed settings
    assert fast_path.read(protobuf(request), KEPT, Limits(), NOW) == usual_way(protobuf(request))


@settings(max_examples=150)
@given(resources, st.lists(st.tuples(names, times, attributes), min_size=1, max_size=4), st.sampled_from([None, 1]))
def test_json_gives_what_protobuf_does_however_it_is_spaced(resource, events, indent):
    request = batch_of(resource, events)
    data = json.dumps(request, indent=indent).encode()
    assert read(Body("logs", data, True), len(data), KEPT, Limits(), NOW) == usual_way(protobuf(request))


def test_a_prompt_that_quotes_an_id_is_not_taken_for_it():
    quoted = json.dumps({"key": "user.id", "value": {"stringValue": "u1"}})
    request = batch_of({}, [("claude_code.user_prompt", NOW, {"prompt": quoted, "user.id": id}) for id in ("u1", "u2")])
    records(request)[1]["attributes"].reverse()
    assert decode(request).accepted == {Source("u1"): 1, Source("u2"): 1}


def test_a_sweep_whose_body_was_stripped_does_not_pass_for_an_ordinary_record():
    request = Laptop().prompt(NOW)
    records(request).extend(records(Laptop().sweep(NOW)))
    del records(request)[1]["body"]
    assert fast_path.read(protobuf(request), KEPT, Limits(), NOW) is None
    assert [type(entry.fact) for entry in decode(protobuf(request)).entries].count(Sweep) == 1


def test_stored_keys_are_those_of_earlier_releases_so_a_retry_after_an_upgrade_is_stored_once():
    request = Laptop(**{"user.email": "ada@example.com"}).sweep(NOW, transcripts_deleted=3)
    assert [entry.key for entry in decode(request).entries] == [
        4193536057049945,
        4855435847808311,
        7359509506988433,
        8593642169111,
    ]


def test_the_desktop_apps_attributes_are_a_fact_of_their_own():
    def attributes_entry(service):
        return decode(Laptop(**{"user.email": "ada@example.com", "service.name": service}).prompt(NOW)).entries[-1]

    terminal, desktop = attributes_entry("claude-code"), attributes_entry("claude-code-desktop")
    assert (terminal.fact.service, desktop.fact.service) == ("claude-code", "claude-code-desktop")
    assert terminal.key != desktop.key
