"""The real Claude Code, from npm, on a scratch machine.

The client runs under bubblewrap as an ordinary user, with an empty environment, a dummy key, a mock
model API and a network that holds only its own loopback. It sees nothing of the machine it runs on.
"""

import contextlib
import fcntl
import json
import os
import platform
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.lab.programs import ROOT, need
from tests.lab.relay import relay

VERSION = "2.1.358"
CLIENTS = Path(tempfile.gettempdir()) / "sweepwatch-lab-clients"
PACKAGE = "@anthropic-ai/claude-code-linux-" + {"aarch64": "arm64"}.get(platform.machine(), "x64")
GRPC_PORT, HTTP_PORT, RECORDER_PORT = 4317, 4318, 4300
DAY = 86_400
PAST_THE_QUESTIONS = {  # that a terminal asks at its first start
    "hasCompletedOnboarding": True,
    "customApiKeyResponses": {"approved": ["not-a-real-key"]},
    "projects": {"/home/dev/repo": {"hasTrustDialogAccepted": True}},
}
ONE_PROMPT = (("cycle", "hello"), ("hello", "\r"))  # as `keys`


def install(version):
    """The folder holding that release's `claude`, fetched once."""
    npm = need("npm", "apt-get install npm")
    prefix = CLIENTS / version
    prefix.mkdir(parents=True, exist_ok=True)
    with (prefix / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "installed").exists():
            command = [npm, "install", "--ignore-scripts", "--prefix", prefix, f"{PACKAGE}@{version}"]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            (prefix / "installed").touch()
    return prefix / "node_modules" / PACKAGE


def backdate(path, age_days):
    then = time.time() - age_days * DAY
    os.utime(path, (then, then))


def telemetry(protocol, port):
    return {
        "CLAUDE_CODE_ENABLE_TELEMETRY": "1",
        "OTEL_LOGS_EXPORTER": "otlp",
        "OTEL_METRICS_EXPORTER": "otlp",
        "OTEL_LOGS_EXPORT_INTERVAL": "1000",
        "OTEL_EXPORTER_OTLP_PROTOCOL": protocol,
        "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{port}",
    }


class Machine:
    """A folder: home/ is /home/dev (home/repo is the working directory), managed/ is /etc/claude-code,
    tmp/ is /tmp, a file machine-id is /etc/machine-id, and out/ holds what the last session printed.
    `host` is its name, which a test may change between sessions."""

    def __init__(self, root, host="laptop-01", version=VERSION, machine_id=None):
        self.root, self.host, self.version = Path(root), host, version
        self.home, self.managed, self.tmp, self.out = (self.root / name for name in ("home", "managed", "tmp", "out"))
        self.claude_dir = self.home / ".claude"
        for folder in (self.home / "repo", self.managed, self.tmp, self.out):
            folder.mkdir(parents=True, exist_ok=True)
        if machine_id:
            self.put("machine-id", f"{machine_id}\n")
        self.mounts = []  # further folders that its programs may read, under their own paths

    def put(self, path, content="x", age_days=None):
        """Write a file, by its path under the machine's root."""
        path = self.root / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        if age_days is not None:
            backdate(path, age_days)
        return path

    @property
    def user_id(self):
        return json.loads((self.home / ".claude.json").read_text())["userID"]

    def session(
        self,
        server=None,
        *,
        protocol="http/json",
        env=(),
        args=(),
        prompt="hello",
        until=None,
        wait=60,
        tools=(),
        keys=(),
        trace=False,
        script=None,
    ):
        """Keep one session open until `until()` or for `wait` seconds; return the client's exit status.

        `server` is reachable inside as ports 4317 and 4318. Without one, `events` reads what was sent.
        With `protocol=None` the environment says nothing about telemetry. By default, `until` is
        "one more sweep has been reported". The model first calls `tools`, which are pairs of a name and its arguments.
        With `keys`, pairs of a word to wait for and a text to type, the session is at a terminal.
        With `script`, a shell runs that text instead, with the client on its PATH, and `until` is the shell's end.
        With `trace`, out/trace lists each path that the client names to the system.
        """
        shutil.rmtree(self.out)
        self.out.mkdir()
        port = RECORDER_PORT if server is None else GRPC_PORT if protocol == "grpc" else HTTP_PORT
        env = {**(telemetry(protocol, port) if protocol else {}), **dict(env)}
        spec = {"env": env, "args": args, "prompt": prompt, "relays": [GRPC_PORT, HTTP_PORT] if server else []}
        spec |= {
            "tools": tools,
            "keys": keys,
            "script": script,
            "trace": trace and need("strace", "apt-get install strace"),
        }
        (self.out / "spec.json").write_text(json.dumps(spec))
        if keys and not (self.home / ".claude.json").exists():
            self.put("home/.claude.json", json.dumps(PAST_THE_QUESTIONS))
        until = (lambda: False) if script else until or self._one_more_sweep(server)
        mounts = ["--ro-bind", str(install(self.version)), "/client"]
        with self._sandbox(server, mounts) as sandbox:
            process = subprocess.Popen([*sandbox, sys.executable, "-S", "/lab/inside.py"])
            try:
                deadline = time.monotonic() + wait
                while process.poll() is None and time.monotonic() < deadline and not until():
                    time.sleep(0.2)
            finally:
                (self.out / "stop").touch()
                process.wait(90)
        return int((self.out / "status").read_text())

    def sweepwatch(self, *args, server=None):
        """Run a sweepwatch command on the machine, as its user, for whom file modes count."""
        mounts = ["--ro-bind", str(ROOT / "collector"), str(ROOT / "collector"), "--setenv", "HOME", "/home/dev"]
        start = "import sys; from sweepwatch.cli import main; sys.path.append('/lab'); from relay import relay; "
        if server:
            start += f"relay(('127.0.0.1', {HTTP_PORT}), '/relays/{HTTP_PORT}'); "
        with self._sandbox(server, mounts) as sandbox:
            command = [*sandbox, sys.executable, "-c", start + "main(prog_name='sweepwatch')", *map(str, args)]
            return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)

    def events(self, name):
        """The attributes of each event of that name that the last session without a server sent."""
        log = self.out / "logs.jsonl"
        requests = [json.loads(line) for line in log.read_text().split("\n")[:-1]] if log.exists() else []
        found = [
            {a["key"]: next(iter(a["value"].values()), None) for a in record["attributes"]}
            for request in requests
            for resource in request["resourceLogs"]
            for scope in resource["scopeLogs"]
            for record in scope["logRecords"]
        ]
        return [event for event in found if event["event.name"] == name]

    def _one_more_sweep(self, server):
        def count():
            if server is None:
                return len(self.events("retention_sweep"))
            with contextlib.suppress(FileNotFoundError, KeyError, ValueError):  # the id is not written yet
                return sum(found["sweeps"] for found in server.installations(user_id=self.user_id))
            return 0

        before = count()
        return lambda: count() > before

    @contextlib.contextmanager
    def _sandbox(self, server, mounts):
        command = [need("bwrap", "apt-get install bubblewrap"), "--unshare-all", "--die-with-parent", "--clearenv"]
        command += ["--cap-drop", "ALL", "--uid", "1000", "--gid", "1000", "--hostname", self.host]
        command += ["--proc", "/proc", "--dev", "/dev", "--bind", str(self.tmp), "/tmp", "--ro-bind", "/usr", "/usr"]
        for name in ("bin", "lib", "lib64"):
            command += ["--symlink", f"usr/{name}", f"/{name}"]
        command += ["--bind", str(self.home), "/home/dev", "--bind", str(self.managed), "/etc/claude-code"]
        command += ["--ro-bind-try", str(self.root / "machine-id"), "/etc/machine-id"]
        libraries = [folder for folder in sys.path if folder.endswith("site-packages") and os.path.isdir(folder)]
        for folder in sorted({sys.base_prefix, sys.prefix, *libraries, *map(str, self.mounts)}):
            command += ["--ro-bind", folder, folder]
        command += ["--ro-bind", str(Path(__file__).parent), "/lab", "--bind", str(self.out), "/out", *mounts]
        # A folder of its own, because the path of a Unix socket must be short.
        with tempfile.TemporaryDirectory() as relays, contextlib.ExitStack() as stack:
            for inner, outer in ((GRPC_PORT, server.grpc_port), (HTTP_PORT, server.http_port)) if server else ():
                stack.callback(relay(f"{relays}/{inner}", ("127.0.0.1", outer)).shutdown, socket.SHUT_RDWR)
            yield [*command, "--bind", relays, "/relays"]
