"""The real OpenTelemetry Collector, from `make otelcol`, as a fleet runs it: its own file first, and then ours."""

import gzip
import json
import os
import signal
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.lab.programs import ROOT, eventually, free_port, need
from tests.lab.server import PROTOBUF, Server, fetch

PROGRAM = ROOT / "dist/otelcol"
SHIPPED = ROOT / "deploy/otel-collector"


class Collector:
    """It takes OTLP on two free ports, and passes it on to the sweepwatch at `endpoint`.

    The fleet has a pipeline of its own for each of `fleets_signals`, which writes each request to `fleet_file`. `files`
    names the shipped files to add, and `changes` is a configuration to lay over them all.
    """

    post, call = Server.post, Server.call
    tls = None

    def __init__(
        self,
        folder,
        endpoint,
        token="unused",
        files=("sweepwatch.yaml",),
        changes=None,
        flags=(),
        fleets_signals=("logs", "metrics"),
    ):
        self.program = need(str(PROGRAM), "install Go, and run `make otelcol`")
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.endpoint, self.token, self.files, self.changes, self.flags = endpoint, token, files, changes or {}, flags
        self.fleets_signals = fleets_signals
        self.fleet_file, self.copy_file = self.folder / "fleet.jsonl", self.folder / "copy/copy.jsonl"
        self.log_file = self.folder / "log"
        self.grpc_port, self.http_port, self.metrics_port = free_port(), free_port(), free_port()
        self.http_url = f"http://127.0.0.1:{self.http_port}"
        self.process = None

    def fleets_config(self):
        protocols = {"grpc": self.grpc_port, "http": self.http_port}
        listening = {protocol: {"endpoint": f"127.0.0.1:{port}"} for protocol, port in protocols.items()}
        own_metrics = {"pull": {"exporter": {"prometheus": {"host": "127.0.0.1", "port": self.metrics_port}}}}
        return {
            "receivers": {"otlp": {"protocols": listening}},
            "exporters": {"file/fleet": {"path": str(self.fleet_file), "append": True, "flush_interval": "100ms"}},
            "service": {
                "extensions": ["file_storage/sweepwatch"] if "sweepwatch-queue.yaml" in self.files else [],
                "pipelines": {
                    name: {"receivers": ["otlp"], "exporters": ["file/fleet"]} for name in self.fleets_signals
                },
                "telemetry": {"metrics": {"readers": [own_metrics]}},
            },
        }

    def launch(self, *subcommand):
        """Run the program on the files, and don't wait for it."""
        (self.folder / "fleet.yaml").write_text(yaml.safe_dump(self.fleets_config()))
        (self.folder / "changes.yaml").write_text(yaml.safe_dump(self.changes))
        configs = [self.folder / "fleet.yaml", *(SHIPPED / name for name in self.files), self.folder / "changes.yaml"]
        command = [self.program, *subcommand, *(f"--config={path}" for path in configs), *self.flags]
        environment = {
            "PATH": os.defpath,
            "SWEEPWATCH_ENDPOINT": self.endpoint,
            "SWEEPWATCH_TOKEN": self.token,
            "SWEEPWATCH_QUEUE": str(self.folder / "queue"),
            "SWEEPWATCH_COPY": str(self.copy_file),
        }
        with self.log_file.open("w") as log:
            self.process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        return self.process

    def start(self):
        """A restart keeps the ports and the folder."""
        self.launch()
        eventually(lambda: "Everything is ready" in self.log or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        return self

    def stop(self, how=signal.SIGTERM):
        if self.process:
            self.process.send_signal(how)
            self.process.wait(60)

    def send(self, *requests):
        for request in requests:
            reply = self.post(request)
            assert (reply.status, reply.json()) == (200, {"partialSuccess": {}})

    @property
    def log(self):
        return self.log_file.read_text()

    def fleets_requests(self):
        """What the fleet's own pipelines have written so far, as OTLP/JSON."""
        return [json.loads(line) for line in self.fleet_file.read_text().split("\n")[:-1]]

    def metric(self, name, **labels):
        """The sum of its own samples of otelcol_<name> that have these labels."""
        text = fetch(f"http://127.0.0.1:{self.metrics_port}/metrics").body.decode()
        samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
        named = [sample for sample in samples if sample.name.removesuffix("_total") == f"otelcol_{name}"]
        return sum(sample.value for sample in named if labels.items() <= sample.labels.items())


class Tap:
    """Stands where sweepwatch does, and keeps each request as its signal and its inflated protobuf.

    It passes each on to `server`, if there is one, and otherwise answers with `status`.
    """

    def __init__(self, server=None):
        self.requests, self.status = [], 200
        tap = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def do_POST(self):
                signal_name = self.path.removeprefix("/v1/")
                body = gzip.decompress(self.rfile.read(int(self.headers["Content-Length"])))
                status = server.post(body, signal_name).status if server else tap.status
                tap.requests.append((signal_name, body))
                self.send_response(status)
                self.send_header("Content-Type", PROTOBUF)
                self.send_header("Content-Length", "0")
                self.end_headers()

            def log_message(self, *_):
                pass

        self._listener = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._listener.server_port}"
        threading.Thread(target=self._listener.serve_forever, args=(0.05,), daemon=True).start()

    def close(self):
        self._listener.shutdown()
        self._listener.server_close()
