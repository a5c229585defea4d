"""Runs a section of the guide to legal holds, from its own text, on the pilot's server."""

import os
import shlex
import subprocess

import yaml

from tests.lab.guides import blocks, commands
from tests.lab.programs import ROOT
from tests.lab.server import SWEEPWATCH

GUIDE = ROOT / "docs/guides/hold.md"


def follow_hold_guide(heading, server):
    """Return all that its commands print."""
    printed = ""
    for language, text in blocks(GUIDE, heading):
        if language == "yaml":
            _configure(server, yaml.safe_load(text))
        for command, _ in commands(text):
            printed += _run(server, command)
    return printed


def _configure(server, added):
    """Its token file and its webhook go beside the others."""
    config = yaml.safe_load(server.config.read_text())
    config["auth"] |= added.pop("auth", {})
    config["notify"] += added.pop("notify", [])
    server.config.write_text(yaml.safe_dump(config | added))


def _run(server, command):
    if command == "systemctl reload sweepwatch":
        assert server.reload(), server.log
        server.settle()
        return ""
    script = f'sweepwatch() {{ {shlex.join(SWEEPWATCH)} "$@"; }}\n{command}'
    servers_shell = {"DB": server.db, "SWEEPWATCH_URL": server.read_url, "SWEEPWATCH_READ_TOKEN_FILE": "read.tokens"}
    environment = os.environ | servers_shell
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    ran = subprocess.run(["sh", "-c", script], cwd=server.folder, env=environment, check=False, **output)
    may_list_a_failing_machine = command.startswith("sweepwatch status")
    assert ran.returncode in ((0, 1) if may_list_a_failing_machine else (0,)), f"$ {command}\n{ran.stdout}"
    return ran.stdout
