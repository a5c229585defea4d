"""What the real Claude Code sends about itself, read by a live server."""

import json

import pytest

from tests.lab.realclient import VERSION, Machine

pytestmark = pytest.mark.slow


def test_a_cloud_session_is_a_runner_and_a_pinned_version_hides_nothing(serve, tmp_path):
    server, machine = serve("policy: {period_days: 30, allow_default: true}"), Machine(tmp_path / "cloud")
    env = {"CLAUDE_CODE_REMOTE": "true", "CLAUDE_CODE_REMOTE_SESSION_ID": "cse_1"}
    env["OTEL_RESOURCE_ATTRIBUTES"] = "service.version=1.0.0"
    machine.session(server, protocol="http/protobuf", env=env, wait=120)
    (found,) = server.settle().installations(ephemeral="true")
    assert (found["status"], found["version"]) == ("passing", VERSION)
    assert server.installations(ephemeral="false") == []


def test_a_failing_policy_helper_is_a_refused_start(serve, tmp_path):
    server, machine = serve(), Machine(tmp_path / "laptop")
    machine.put("managed/managed-settings.json", json.dumps({"policyHelper": {"path": "/usr/bin/false"}}))
    machine.session(server, wait=120)
    (found,) = server.settle().installations()
    assert server.gist(found) == "failing sweep_skipped/refused"
    assert "policyHelper" in found["findings"][0]["message"]
