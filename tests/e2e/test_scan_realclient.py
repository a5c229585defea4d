"""The scan beside the real client: what it foresees is what then happens."""

import json
import os

import pytest

from tests.lab.programs import eventually
from tests.lab.realclient import VERSION
from tests.pilot import changes
from tests.scanner.builders import APP, USER, Disk, days, record
from tests.scanner.random_trees import SETUPS, foreseen_and_deleted

pytestmark = pytest.mark.slow


def scan_on(machine, *args, **options):
    """In the sandbox, where the defaults are the scratch machine's and file modes count."""
    done = machine.sweepwatch("scan", "--format", "json", "--list", *args, **options)
    assert done.stderr == ""
    return done.returncode, json.loads(done.stdout)


def causes(found):
    return {(finding["rule"], finding["reason"]) for finding in found["findings"]}


@pytest.mark.parametrize("setup", SETUPS)
def test_expired_is_exactly_what_the_real_client_then_deletes(tmp_path, setup):
    disk = Disk(tmp_path, period=None)
    foreseen, deleted = foreseen_and_deleted(disk, setup, os.environ.get("SCAN_SEED", ""))
    assert foreseen == deleted
    assert disk.listed() == []


def test_a_linked_project_that_the_client_calls_clean_fails_on_the_server(tmp_path, serve):
    server, disk = serve("policy: {period_days: 7}"), Disk(tmp_path / "laptop")
    hidden = disk.put("home/moved/0000.jsonl", record(), age_days=100)
    disk.link("projects/-home-dev-moved", "home/moved")

    disk.session(server)
    (before,) = eventually(lambda: server.installations(status="passing"))
    assert (before["sweeps"], before["host"], hidden.exists()) == (1, None, True)

    status, found = scan_on(disk, "--report-to", "http://127.0.0.1:4318", server=server)
    assert (status, causes(found)) == (1, {("unswept_files", "symlinked_project")})
    assert found["unswept"]["symlinked_project"] == ["projects/-home-dev-moved/0000.jsonl"]

    (after,) = eventually(lambda: server.installations(status="failing"))
    assert (after["id"], after["host"], causes(after)) == (before["id"], "laptop-01", causes(found))
    assert found["id"] == after["id"]
    assert len(server.installations()) == 1


def test_a_file_that_the_sweep_could_not_delete_is_found_and_a_swept_machine_passes(tmp_path):
    disk = Disk(tmp_path)
    disk.file("projects/-home-dev-other/old.jsonl", 100)
    locked = disk.file(f"{APP}/stuck.jsonl", 9).parent
    locked.chmod(0o555)
    disk.session()

    status, found = scan_on(disk)
    assert (status, found["expired"]) == (1, [f"{APP}/stuck.jsonl"])
    assert causes(found) == {("expired_files", "survived_sweep")}
    assert (found["user_id"], found["client_version"]) == (disk.user_id, disk.version)

    locked.chmod(0o755)
    (locked / "stuck.jsonl").unlink()
    status, found = scan_on(disk)
    assert (status, found["status"]) == (0, "passing")


@pytest.mark.parametrize(
    ("path", "mode", "skipped"),
    [
        (APP, 0o000, False),
        (APP, 0o444, False),
        (f"{APP}/old.jsonl", 0o000, False),
        ("settings.json", 0o000, True),
        (".", 0o000, True),
    ],
)
def test_what_the_user_cannot_read_is_a_finding(tmp_path, path, mode, skipped):
    disk = Disk(tmp_path)
    disk.file(f"{APP}/old.jsonl", 100)
    (disk.claude_dir / path).chmod(mode)
    status, found = scan_on(disk)
    (disk.claude_dir / path).chmod(0o700)
    expected = {("scan_incomplete", "unreadable"), *([("sweep_skipped", "settings_unknowable")] if skipped else [])}
    assert (status, causes(found), found["expired"]) == (1, expected, [])
    assert "Permission denied" in found["errors"][0]["message"]


def test_every_file_in_which_the_client_leaves_a_marker_is_counted_as_exposure(tmp_path):
    disk = Disk(tmp_path)
    disk.put(USER, days(7, env={"OTEL_LOG_RAW_API_BODIES": "file:/home/dev/bodies"}, permissions={"allow": ["Bash"]}))
    paste = "\x1b[200~" + "MARKER in a paste\n" * 200 + "\x1b[201~"
    disk.session(
        args=["--debug", "--permission-mode", "dontAsk"],
        keys=[("cycle", "MARKER in a prompt "), ("MARKER", paste), ("Pasted", "\r")],
        tools=[
            ("Bash", {"command": "yes MARKER in a result | head -20000"}),
            ("Bash", {"command": "echo MARKER in the background", "run_in_background": True}),
        ],
        until=lambda: any(b"<status>completed" in it.read_bytes() for it in disk.claude_dir.glob("projects/*/*.jsonl")),
    )

    files = [path for root in (disk.home, disk.tmp) for path in root.rglob("*") if path.is_file()]
    marked = [path for path in files if not path.is_symlink() and b"MARKER" in path.read_bytes()]
    places = {"bodies", "paste-cache", "tool-results", "history.jsonl", "tasks", "projects"}
    assert places <= {part for path in marked for part in path.parts}

    def exposed():
        return sum(kind["bytes"] for kind in scan_on(disk, "--deep")[1]["exposure"].values())

    assert "MARKER" not in json.dumps(scan_on(disk, "--deep"))
    before = exposed()
    for path in marked:  # a file is counted if the total loses its size with it
        size = path.stat().st_size
        path.unlink()
        assert (before := before - size) == exposed(), path


def test_the_table_has_every_place_that_the_sweep_visits(tmp_path):
    assert list(changes.places(tmp_path, VERSION)) == []


@pytest.mark.parametrize(
    "path",
    [
        "/home/dev/.claude/new-place",
        "/home/dev/.claude/state/new-place",
        "/home/dev/.claude/projects/-app/new-place",
        "/home/dev/.claude/projects/-app/3f0c1a52-6a57-4d0e-9c55-0d5a5a1e0001/new-place",
        "/tmp/claude-1000/-app/3f0c1a52-6a57-4d0e-9c55-0d5a5a1e0001/new-place",
        "/tmp/claude-1000/new-place",
        "/home/dev/.cache/new-place",
    ],
)
def test_the_pilot_would_name_a_new_place(path):
    assert not changes.is_known(path)
