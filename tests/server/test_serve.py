import os
import signal
import socket
import time
from pathlib import Path

import psutil
import pytest

from sweepwatch.config import Config
from sweepwatch.errors import Problem
from sweepwatch.server.reloader import read_again
from tests.lab.otlp import Laptop, together
from tests.lab.programs import eventually
from tests.lab.server import sweepwatch

FOURTEEN = "policy: {period_days: 14}"
LISTENERS = ("--grpc-listen", "--http-listen", "--listen")


def test_a_restart_changes_no_verdict(serve, location):
    server = serve(FOURTEEN, db=location)
    server.send(Laptop("a", "lab-07").sweep(), Laptop("b").skip(), Laptop("c").sweep(time.time() + 86_400 * 400))
    before = server.settle().installations()
    server.stop()
    assert not Path(f"{location}-wal").exists()  # so a stopped server's SQLite file can be copied alone
    assert server.start().installations() == before
    assert sorted(it["status"] for it in before) == ["failing", "passing", "passing"]


def test_a_clock_in_the_future_cannot_pin_a_verdict(serve):
    server, wrong = serve(FOURTEEN), Laptop().sweep(time.time() + 86_400 * 400)
    server.send(wrong)
    time.sleep(0.01)
    server.send(Laptop().skip(), wrong)
    assert server.gist(server.settle().installations()[0]) == "failing sweep_skipped/settings_unknowable"


def test_sighup_reloads_and_a_bad_file_leaves_the_old_policy_in_force(serve):
    server = serve(FOURTEEN)
    server.send(Laptop().sweep(time.time() - 1))
    assert not server.reload("policy: {period_days: soon}")
    assert "policy.period_days" in server.log
    assert (server.metric("config_last_reload_successful"), server.settle().installations()[0]["status"]) == (
        0,
        "passing",
    )
    assert server.reload("policy: {period_days: 7}")
    assert server.metric("config_last_reload_successful") == 1
    assert server.gist(server.settle().installations()[0]) == "unverified policy_changed"
    server.send(Laptop().sweep(period_days=7))
    assert server.settle().installations()[0]["status"] == "passing"


def test_an_empty_file_withdraws_no_waiver_and_no_inventory(serve, tmp_path):
    (tmp_path / "machines.csv").write_text("host\nlab-07\nlab-08\n")
    waiver = "waivers: [{match: {host.name: lab-07}, owner: it, reason: rebuild, expires: 2099-01-01}]"
    server = serve(f"{FOURTEEN}\ninventory: ../machines.csv\n{waiver}")
    server.send(Laptop(host="lab-07").skip())
    for nothing in ("", "---\n# Written by the deployment\n"):
        assert not server.reload(nothing)
    assert sorted(it["status"] for it in server.settle().installations()) == ["unverified", "waived"]
    assert server.reload(FOURTEEN)
    assert [it["status"] for it in server.settle().installations()] == ["failing"]


def test_a_reload_waits_for_a_file_that_is_being_written(tmp_path, monkeypatch):
    file, parts = tmp_path / "c.yaml", ["\nkeep_attributes: [site]", "\nstorage: {keep_days: 2000}", ""]
    file.write_text(FOURTEEN)
    with file.open("ab", buffering=0) as writer:
        monkeypatch.setattr(time, "sleep", lambda _: writer.write(parts.pop(0).encode()))
        assert read_again(file, Config()).storage.keep_days == 2000
        monkeypatch.setattr(time, "sleep", lambda _: writer.write(b"\n"))
        with pytest.raises(Problem, match="still being written"):
            read_again(file, Config())


def test_the_inventory_shows_who_never_reported_and_its_columns_make_groups(serve, tmp_path):
    inventory = tmp_path / "machines.csv"
    inventory.write_text("Device name;Team\nLAB-07.corp.example;Legal\nlab-08;Web\n")
    hold = "groups: [{name: hold, match: {team: legal}, policy: {period_days: {min: 1825}}}]"
    server = serve(f"{FOURTEEN}\ninventory: ../machines.csv\n{hold}")

    def fleet():
        return {it["host"]: (it["group"], server.gist(it)) for it in server.settle().installations()}

    assert fleet() == {"lab-07": ("hold", "unverified never_seen"), "lab-08": ("default", "unverified never_seen")}
    server.send(Laptop(host="lab-07.local", team="web").sweep())
    inventory.write_text("host,team\nlab-07,legal\n")
    assert server.reload()
    assert fleet() == {"lab-07": ("hold", "failing period_mismatch/too_short")}


def test_a_waiver_quiets_the_findings_gauge_and_lapses_with_no_new_evidence(serve):
    server = serve(FOURTEEN)
    server.send(Laptop(host="lab-07").skip())
    until = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 15))
    assert server.reload(f"waivers: [{{match: {{host.name: lab-07}}, owner: it, reason: rebuild, expires: {until}}}]")
    eventually(lambda: server.metric("waived_findings") == 1)
    assert server.metric("findings") == 0
    eventually(lambda: server.metric("findings", rule="sweep_skipped", severity="critical") == 1)


def test_counters_leave_retries_out(serve):
    server = serve("groups: [{name: web, match: {team: web}}]")
    request = together(Laptop(team="web").sweep(transcripts_deleted=3), Laptop("b").skip())
    server.send(request, request)
    eventually(lambda: server.metric("sweeps_total", group="web", result="complete") == 1)
    assert server.metric("sweeps_total", group="default", skip_reason="settings_unknowable") == 1
    assert (server.metric("transcripts_deleted_total"), server.metric("requests_total")) == (3, 2)


def test_the_views_and_the_judge_come_back_after_their_processes_die(serve):
    server = serve()
    server.send(Laptop().sweep())
    before = server.settle().installations()
    judge, views = (
        it for it in psutil.Process(server.process.pid).children() if "--multiprocessing-fork" in it.cmdline()
    )
    judge.send_signal(signal.SIGKILL)
    views.send_signal(signal.SIGKILL)
    assert server.installations() == before
    server.send(Laptop("new").sweep())
    assert len(server.settle().installations()) == 2


@pytest.mark.parametrize("flag", LISTENERS)
def test_a_port_that_is_taken_stops_the_whole_start(tmp_path, flag):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        variables = {"SWEEPWATCH_" + name[2:].upper().replace("-", "_"): "127.0.0.1:0" for name in LISTENERS}
        failed = sweepwatch("serve", flag, address, cwd=tmp_path, env=os.environ | variables, timeout=60)
    assert failed.returncode == 2
    assert failed.stderr.startswith(f"sweepwatch: can't listen on {address}")
