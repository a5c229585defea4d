"""The real Claude Code against a live server."""

from concurrent.futures import ThreadPoolExecutor
from itertools import dropwhile, takewhile

import pytest

from tests.lab.guides import first_check
from tests.lab.programs import eventually
from tests.lab.realclient import HTTP_PORT, Machine

pytestmark = pytest.mark.slow

MANAGED = {"managed/managed-settings.json": '{"cleanupPeriodDays": 14}'}
USER = "home/.claude/settings.json"
PROJECT = "home/.claude/projects/-home-dev-old"
SECRET = "the-merger-closes-on-friday"

# The files of a machine, its session's arguments, and the verdict.
CASES = {
    "healthy": (MANAGED, (), "passing"),
    "trailing-comma": ({USER: '{"cleanupPeriodDays": 14,}'}, (), "failing sweep_skipped/settings_unknowable"),
    "quoted": ({USER: '{"cleanupPeriodDays": "14"}'}, (), "failing sweep_skipped/settings_invalid_key_set"),
    "no-user-source": ({}, ("--setting-sources", "project"), "failing sweep_skipped/user_source_disabled"),
    "default": ({}, (), "failing default_period"),
    "read-only": (MANAGED, (), "failing files_past_cutoff sweep_errors"),
}


@pytest.mark.parametrize("protocol", ["grpc", "http/protobuf", "http/json"])
def test_each_machine_gets_its_verdict_and_no_prompt_is_kept(serve, tmp_path, protocol):
    server = serve("policy: {period_days: 14}")

    def run(name):
        files, args, _ = CASES[name]
        machine = Machine(tmp_path / name, host=name)
        for path, content in files.items():
            machine.put(path, content)
        old = machine.put(f"{PROJECT}/0000.jsonl", '{"entrypoint": "cli"}\n', age_days=20)
        if name == "read-only":
            old.parent.chmod(0o555)
        env = {"OTEL_RESOURCE_INCLUDE_HOST": "1", "OTEL_LOG_USER_PROMPTS": "1"}
        machine.session(server, protocol=protocol, env=env, args=args, prompt=SECRET, wait=120)
        if old.exists():
            old.parent.chmod(0o755)
        return name, old.exists()

    with ThreadPoolExecutor(3) as pool:
        kept = dict(pool.map(run, CASES))
    assert {it["host"]: server.gist(it) for it in server.settle().installations()} == {
        name: case[2] for name, case in CASES.items()
    }
    assert kept == {name: name != "healthy" for name in CASES}
    eventually(lambda: server.metric("transcripts_deleted_total") == 1)
    assert server.metric("requests_total", transport=protocol[:4], signal="metrics") >= len(CASES)
    assert not [file for file in server.folder.iterdir() if SECRET.encode() in file.read_bytes()]


def test_the_readmes_first_check_sweeps_and_asks_nothing_of_the_model(serve, tmp_path):
    server, machine = serve(), Machine(tmp_path / "laptop")
    banner = iter(server.process.stdout.readline, "")
    exports = "".join(takewhile(str.strip, dropwhile(lambda line: "export" not in line, banner)))
    exports = exports.replace(f":{server.http_port}", f":{HTTP_PORT}")
    old = machine.put(f"{PROJECT}/0000.jsonl", '{"entrypoint": "cli"}\n', age_days=40)

    assert machine.session(server, protocol=None, script=exports + first_check(), wait=120) == 0
    assert [server.gist(it) for it in server.settle().installations()] == ["failing default_period"]
    assert not old.exists()
    assert list(machine.claude_dir.glob("projects/*/*.jsonl")) == []
    assert '"assistant"' not in (machine.out / "client.out").read_text()
