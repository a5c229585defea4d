"""Each guide is followed from its own text, on a real server with a small fleet.

A `yaml` block goes into the configuration. In a `console` block, each `$` command is run, and must print the lines
below it, in that order. A guide may leave lines out, and `…` stands for any text. A `sh` block is not run.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import time
from contextlib import closing

import pytest
import yaml

from sweepwatch.times import DAY
from tests.lab.guides import START, blocks, commands, first_not_printed
from tests.lab.otlp import Laptop, together
from tests.lab.programs import ROOT, eventually
from tests.lab.releases import LAST_RELEASE, unpack
from tests.lab.server import Server
from tests.lab.webhook import Hook

GUIDES = sorted(set(ROOT.glob("docs/guides/*.md")) - {START})  # which e2e/test_start.py follows
CONFIG = {
    "policy": {"period_days": 14, "require_managed": True},
    "auth": {"ingest_tokens_file": "ingest.tokens", "read_tokens_file": "read.tokens"},
}
ROWS = {
    "ada-mbp": "C02XK1ABJG5H,ada@example.com",
    "rin-mbp": "C02YL2CDKH6J,rin@example.com",
    "tam-mbp": "C02ZM3EFLJ7K,tam@example.com",
    "lab-07": "5CG1234XYZ,it-ops@example.com",
    "noor-mbp": "C02AN4GHMK8L,noor@example.com",
}
SCAN = {
    "preview": "1:31:120:52000000,3:24:96:41000000,7:12:48:19000000,14:0:0:0",
    "exposure.history.files": 1,
    "exposure.history.bytes": 90_000,
}


def export(hosts):
    return "Computer Name,Serial Number,Email Address\n" + "".join(f"{host},{ROWS[host]}\n" for host in hosts)


def laptop(host):
    return Laptop(f"id-of-{host}", host)


def four_weeks_of_events():
    """Three laptops are fine at first. Then one's sweep leaves files. Another machine has never been managed."""
    now = time.time()
    for days_ago in range(28, -1, -1):
        at = now - days_ago * DAY - 60
        for host in ("ada-mbp", "rin-mbp", "tam-mbp"):
            left_behind = 3 if host == "tam-mbp" and days_ago < 5 else 0
            yield laptop(host).start(at - 5)
            yield laptop(host).sweep(at, files_past_cutoff=left_behind)
        yield laptop("lab-07").start(at - 5, settings="{}", sources=())
        yield laptop("lab-07").sweep(at, period_days=30, used_default=True)
    yield laptop("ada-mbp").scan(now - 30, managed=True, **SCAN, **{"exposure.history.oldest_at": now - 200 * DAY})


class Host:
    """The server's machine. It stands in for systemd and pip, and runs every other command in a shell."""

    def __init__(self, folder, config, webhook):
        self.folder, self.config, self.seal = folder, config, ""
        self.program = folder / "bin/sweepwatch"
        self.program.parent.mkdir(parents=True)
        self.install(ROOT)
        files = {"ingest.tokens": "ingest-token", "read.tokens": "read-token", "machines.csv": export(ROWS)}
        files |= {"slack.url": webhook.url, "legal.url": f"{webhook.url}/legal"}
        for name, text in files.items():
            (folder / name).write_text(text)
        self.server = Server(folder, yaml.safe_dump(config), read_token="read-token", command=[str(self.program)])

    def install(self, source):
        python, package = shlex.quote(sys.executable), shlex.quote(f"{source}/collector")
        self.program.write_text(f'#!/bin/sh\nPYTHONPATH={package} exec {python} -P -m sweepwatch "$@"\n')
        self.program.chmod(0o755)

    def receive(self, *requests):
        self.server.send(*requests, token="ingest-token")

    def configure(self, text):
        """A key replaces the one of that name, but `auth` keeps its other files."""
        added = yaml.safe_load(text)
        self.config = self.config | added | {"auth": self.config["auth"] | added.get("auth", {})}
        self.server.config.write_text(yaml.safe_dump(self.config))

    def run(self, command):
        """Return what the command prints."""
        if command == "systemctl reload sweepwatch":
            assert self.server.reload(), self.server.log
            self.server.settle()
        elif command == "systemctl stop sweepwatch":
            self.server.stop()
        elif command == "systemctl start sweepwatch":
            self.server.start().settle()
        elif command.startswith("pip install"):
            self.install(ROOT)
        else:
            return self.shell(command.replace("journalctl -u sweepwatch", "cat log"))
        return ""

    def shell(self, command):
        variables = {
            "PATH": f"{self.program.parent}:{os.environ['PATH']}",
            "HOME": str(self.folder),
            "DB": self.server.db,
            "SEAL": self.seal,
            "SWEEPWATCH_URL": self.server.read_url,
            "SWEEPWATCH_READ_TOKEN_FILE": "read.tokens",
        }
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        ran = subprocess.run(["sh", "-c", command], cwd=self.folder, env=os.environ | variables, check=False, **output)
        tells_of_a_failing_machine = (
            re.match("sweepwatch (status|report)", command) and "--require-match" not in command
        )
        assert ran.returncode in ((0, 1) if tells_of_a_failing_machine else (0,)), f"$ {command}\n{ran.stdout}"
        return ran.stdout


def the_mdm_exports_a_machine_less(host):
    (host.folder / "export.csv").write_text(export(name for name in ROWS if name != "noor-mbp"))


def the_long_period_arrives(host):
    held = laptop("rin-mbp")
    host.receive(held.start(settings='{"cleanupPeriodDays":1825}'), held.sweep(period_days=1825))
    host.server.settle()


def the_leaver_leaves_the_inventory(host):
    (host.folder / "machines.csv").write_text(export(name for name in ROWS if name != "tam-mbp"))
    host.run("systemctl reload sweepwatch")


# What the guides leave to the MDM, by the end of the command before which it happens.
MEANWHILE = {
    "> trial.yaml": the_mdm_exports_a_machine_less,
    "--output case-9.html": the_long_period_arrives,
    "--match owner=tam@example.com": the_leaver_leaves_the_inventory,
}


@pytest.fixture
def host(guide, tmp_path):
    comes_before_the_inventory = guide.stem in ("roll-out", "inventory")
    config = CONFIG if comes_before_the_inventory else CONFIG | {"inventory": "machines.csv"}
    with closing(Hook()) as webhook:
        host = Host(tmp_path / "server", config, webhook)
        if guide.stem == "upgrade":
            host.install(unpack(LAST_RELEASE, tmp_path))
        host.server.start()
        try:
            host.receive(together(*four_weeks_of_events()))
            eventually(lambda: [machine["sweeps"] for machine in host.server.installations()].count(29) == 4)
            if "$SEAL" in guide.read_text():
                host.shell("sweepwatch report --db $DB --output earlier.json")
                host.seal = json.loads((host.folder / "earlier.json").read_text())["seal"]
            yield host
        finally:
            host.server.stop()
    assert "Traceback" not in host.server.log, host.server.log


@pytest.mark.slow
@pytest.mark.parametrize("guide", GUIDES, ids=lambda guide: guide.stem)
def test_a_guides_commands_print_what_it_shows(guide, host):
    mistakes, count = [], 0
    for language, text in blocks(guide):
        if language == "yaml":
            host.configure(text)
        if language != "console":
            continue
        for command, shown in commands(text):
            for ending, happen in MEANWHILE.items():
                if command.endswith(ending):
                    happen(host)
            printed = host.run(command)
            count += 1
            if bool(shown) != bool(printed) or first_not_printed(shown, printed):
                mistakes.append(f"$ {command}\n{printed}Not printed: {first_not_printed(shown, printed)}\n")
    assert count == guide.read_text().count(" $ ") + guide.read_text().count("\n$ ") > 0
    if mistakes:
        pytest.fail("\n".join(mistakes), pytrace=False)


@pytest.mark.parametrize(
    ("shown", "missed"),
    [("a 1\nc 3", None), ("b …", None), ("a 2", "a 2"), ("c 3\na 1", "a 1"), ("a", "a")],
)
def test_a_guide_may_trim_the_output_but_not_change_it(shown, missed):
    assert first_not_printed(shown, "a  1\nb  2\nc  3\n") == missed
