"""The guide for the first day is typed into one shell, beside the real Collector, Prometheus and client."""

import json
import os
import re
import shlex
import signal
import subprocess
from contextlib import closing

import pytest
import yaml

from tests.lab.collector import Collector
from tests.lab.guides import START, blocks, commands, first_check, first_not_printed
from tests.lab.monitoring import Monitoring, promtool
from tests.lab.programs import eventually, free_port
from tests.lab.realclient import HTTP_PORT, Machine, telemetry
from tests.lab.server import SWEEPWATCH, fetch

pytestmark = pytest.mark.slow

PROMPT = "exit status: "


class Shell:
    """One bash, in which variables and background jobs last from one command to the next."""

    def __init__(self, folder, programs, variables):
        (folder / "bin").mkdir(parents=True)
        for name, command in programs.items():
            (folder / "bin" / name).write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
            (folder / "bin" / name).chmod(0o755)
        self.screen = folder / "screen"
        environment = os.environ | variables | {"PATH": f"{folder}/bin:{os.environ['PATH']}"}
        with self.screen.open("a") as screen:
            streams = {"stdin": subprocess.PIPE, "stdout": screen, "stderr": screen, "text": True}
            self.bash = subprocess.Popen(["bash"], cwd=folder, env=environment, start_new_session=True, **streams)

    def type(self, command, shown=""):
        """Wait until it has ended well, and has printed what the guide shows."""
        before = len(self.screen.read_text())

        def printed():
            return self.screen.read_text()[before:]

        print(f"{command}\necho {PROMPT}$?", file=self.bash.stdin, flush=True)
        eventually(lambda: PROMPT in printed(), 180)
        assert f"{PROMPT}0" in printed(), f"$ {command}\n{printed()}"
        if command.endswith("&"):
            eventually(lambda: not first_not_printed(shown, printed()))
        assert first_not_printed(shown, printed()) is None, f"$ {command}\n{printed()}"

    def close(self):
        os.killpg(self.bash.pid, signal.SIGKILL)
        self.bash.wait()


class Engineer:
    """Types the guide's commands, with free ports for its own, and does what its prose asks between them."""

    def __init__(self, folder, monitoring):
        self.folder, self.monitoring, self.laptop = folder / "work", monitoring, Machine(folder / "laptop")
        self.ports = {usual: str(free_port()) for usual in ("14317", "14318", "9478")}
        self.url = f"http://127.0.0.1:{self.ports['9478']}"
        self.collector = Collector(folder / "collector", endpoint=None)  # only its ports and the fleet's own file
        programs = {"sweepwatch": SWEEPWATCH, "otelcol-contrib": [self.collector.program]}
        variables = {"SWEEPWATCH_LISTEN": self.url.removeprefix("http://"), "SWEEPWATCH_URL": self.url}
        self.shell = monitoring.enter_context(closing(Shell(self.folder, programs, variables)))
        (self.folder / "your.yaml").write_text(yaml.safe_dump(self.collector.fleets_config()))

    def follow(self):
        for language, text in blocks(START):
            text = re.sub(r"(?<=:)\d+", lambda usual: self.ports.get(usual[0], usual[0]), text)
            if language == "yaml":
                name = text.splitlines()[0].removeprefix("# ")
                (self.folder / name).write_text(text)
                if name == "prometheus.yml":
                    self.see_the_alert_arrive()
                continue
            for command, shown in commands(text):
                if command == "sweepwatch status":
                    self.check_one_laptop()
                self.shell.type(command, shown)

    def see_the_alert_arrive(self):
        self.shell.type("cp alerts/rules.yml .")
        assert promtool("check", "config", self.folder / "prometheus.yml").returncode == 0
        config = yaml.safe_load((self.folder / "prometheus.yml").read_text())
        jobs = {job["job_name"]: job["static_configs"][0]["targets"] for job in config["scrape_configs"]}
        routes = yaml.safe_load((self.folder / "alertmanager.yml").read_text())["route"]["routes"]
        alertmanager = self.monitoring.alertmanager(routes)
        self.monitoring.prometheus(jobs, alertmanager, config["global"]["external_labels"])

        def silent():
            alerts = (alert for sent in alertmanager.sent_to("tickets") for alert in sent["alerts"])
            return next((alert for alert in alerts if alert["labels"]["alertname"] == "SweepwatchSweepSilent"), None)

        annotations = eventually(silent, 120)["annotations"]
        assert fetch(annotations["runbook_url"]).status == 200
        assert b'href="installations/' in fetch(annotations["machines_url"]).body
        assert alertmanager.sent_to("pager") == []

    def check_one_laptop(self):
        eventually(lambda: "Everything is ready" in self.shell.screen.read_text())
        settings = json.loads((self.folder / "sweepwatch.json").read_text())
        settings["env"] |= telemetry("http/protobuf", HTTP_PORT)
        self.laptop.put("managed/managed-settings.json", json.dumps(settings))
        assert self.laptop.session(self.collector, protocol=None, script=first_check(), wait=120) == 0
        eventually(lambda: fetch(f"{self.url}/api/v1/summary").json()["statuses"]["passing"])


def test_the_guide_leads_to_an_alert_a_passing_laptop_and_an_audit(tmp_path):
    with Monitoring(tmp_path) as monitoring:
        engineer = Engineer(tmp_path, monitoring)
        engineer.follow()
    assert "Traceback" not in engineer.shell.screen.read_text()
    assert "retention_sweep" in engineer.collector.fleet_file.read_text(), "the company's own pipeline gets it too"
    assert (engineer.folder / "dashboards/fleet.json").exists()
    assert "Yes, on every machine that reported" in (engineer.folder / "audit.html").read_text()
