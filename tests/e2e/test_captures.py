"""What the real client sent, replayed as if it had just happened."""

import pytest

from tests.lab.loading import decode
from tests.lab.otlp import CAPTURES, capture
from tests.lab.server import Server

# Under a period of 14 days, and what require_managed adds to or changes in that.
EXPECTED = {
    "default-period": ("failing default_period", "failing not_managed/no_source default_period"),
    "errors-only": ("failing sweep_errors", "failing sweep_errors"),
    "files-past-cutoff": ("failing files_past_cutoff sweep_errors", "failing files_past_cutoff sweep_errors"),
    "healthy-2.1.227": ("passing", "unverified managed_unproven"),
    "healthy-grpc": ("passing", "unverified managed_unproven"),
    "healthy-http-json": ("passing", "unverified managed_unproven"),
    "healthy-http-protobuf": ("passing", "unverified managed_unproven"),
    "healthy-with-host": ("passing", "passing"),
    "managed-file-broken": (
        "failing sweep_skipped/policy_invalid",
        "failing sweep_skipped/policy_invalid not_managed/policy_invalid",
    ),
    "managed-value-invalid": ("failing default_period", "failing not_managed/no_period default_period"),
    "no-event-2.1.226": ("unverified client_too_old", "unverified client_too_old"),
    "no-event-bare": ("unverified no_sweep_yet", "unverified no_sweep_yet"),
    "skipped-settings-invalid-key-set": (
        "failing sweep_skipped/settings_invalid_key_set",
        "failing sweep_skipped/settings_invalid_key_set not_managed/no_source",
    ),
    "skipped-settings-unknowable": (
        "failing sweep_skipped/settings_unknowable",
        "failing sweep_skipped/settings_unknowable not_managed/no_source",
    ),
    "skipped-user-source-disabled": (
        "failing sweep_skipped/user_source_disabled",
        "failing sweep_skipped/user_source_disabled not_managed/no_source",
    ),
    "user-14-unmanaged": ("passing", "failing not_managed/no_source"),
    "user-36500": ("failing period_mismatch/too_long", "failing not_managed/no_source period_mismatch/too_long"),
}


@pytest.fixture(scope="module", params=[False, True], ids=["any source", "managed"])
def replayed(request, tmp_path_factory):
    policy = f"policy: {{period_days: 14, require_managed: {request.param}}}"
    server = Server(tmp_path_factory.mktemp("server"), policy).start()
    for name in EXPECTED:
        for protocol, signal, body in capture(name):
            if protocol == "grpc":
                assert server.call(body, signal) == ("OK", b"")
            else:
                assert server.post(body, signal)[::2] in ((200, b""), (200, b"{}"))
    yield server.settle(), request.param
    server.stop()


def test_every_capture_has_an_expectation():
    assert {folder.name for folder in CAPTURES.iterdir()} == EXPECTED.keys()


@pytest.mark.parametrize("name", EXPECTED)
def test_a_capture_gives_its_verdict(replayed, name):
    server, managed = replayed
    (source,) = decode(capture(name)[0][2]).accepted
    (found,) = server.installations(user_id=source.user_id)
    assert Server.gist(found) == EXPECTED[name][managed]
    assert found["host"] == ("laptop-01" if name == "healthy-with-host" else None)
