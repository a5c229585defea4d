"""What the tests of deploy/ share. No container runs here, so a server is started as its container would start it."""

import re
import shlex
import subprocess
from pathlib import Path

from tests.lab.programs import ROOT

DEPLOY = ROOT / "deploy"
DASHBOARDS = ("fleet", "installation", "health")


def run(*command, **options):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)


def output(*command, **options):
    result = run(*command, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def instructions(name):
    """The words of each instruction of that name in the Dockerfile."""
    lines = (DEPLOY / "Dockerfile").read_text().replace("\\\n", " ").splitlines()
    return [shlex.split(line)[1:] for line in lines if line.startswith(f"{name} ")]


def image_environment():
    pairs = (word.split("=", 1) for words in instructions("ENV") for word in words)
    return {name: value for name, value in pairs if name.startswith("SWEEPWATCH_")}


def rooted(root, text):
    """The text, with the server's own folders moved under `root`."""
    return re.sub(r"/(etc|var/lib)/sweepwatch", lambda found: f"{root}{found[0]}", text)


def put(root, path, content):
    file = Path(rooted(root, path))
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    return file


def start(serve, monkeypatch, root, environment, args=(), **options):
    """A real server with these variables and flags, but on free loopback ports and with its files under `root`."""
    for name, value in environment.items():
        monkeypatch.setenv(name, rooted(root, value))
    return serve(args=[rooted(root, arg) for arg in args], db=rooted(root, environment["SWEEPWATCH_DB"]), **options)


def serve_variables():
    from sweepwatch.cli.serve import command

    return {option.envvar for option in command.params}
