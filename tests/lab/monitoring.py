"""Debian's Prometheus, Alertmanager and node_exporter on loopback, and a webhook that keeps what it is sent."""

import json
import subprocess
import threading
import time
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlencode

import yaml

from tests.lab.programs import ROOT, eventually, free_port, need
from tests.lab.server import fetch

RULES, ROUTES = ROOT / "alerts/rules.yml", ROOT / "alerts/alertmanager.yml"


def program(name, major=2):
    """Debian 12 has Prometheus 2, and the Compose stack ships 3."""
    if major == 3:
        return need(f"{name}3", "run .ci/prometheus3 with a folder that is on PATH")
    return need(name, f"apt-get install {name.replace('promtool', 'prometheus')}")


def promtool(*args, major=2, **options):
    command = [program("promtool", major), *map(str, args)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def rules():
    return [rule for group in yaml.safe_load(RULES.read_text())["groups"] for rule in group["rules"]]


def alerts():
    return {rule["alert"]: rule for rule in rules() if "alert" in rule}


class Prometheus:
    """Queries are answered as of `at`, or else the present."""

    def __init__(self, url, at=""):
        self.url, self.at = url, at

    def when(self, condition):
        """Wait for a moment with every target up and a result for `condition`, and stay there."""

        def moment():
            past = Prometheus(self.url, time.time() - 2)  # every scrape begun by then has ended
            return past.query(f"min(up) == 1 and on () ({condition})") and past

        return eventually(moment)

    def api(self, path, **parameters):
        reply = fetch(f"{self.url}/api/v1/{path}?{urlencode(parameters)}")
        assert reply.status == 200, (parameters, reply.body)
        return reply.json()["data"]

    def query(self, expression):
        """Pairs of labels and a value."""
        result = self.api("query", query=expression, time=self.at)["result"]
        return [(it["metric"], float(it["value"][1])) for it in result]

    def firing(self):
        return [labels for labels, _ in self.query('ALERTS{alertstate="firing"}')]


class Alertmanager:
    """`notifications` holds what its receivers were sent, in order."""

    def __init__(self, url, notifications):
        self.url, self.notifications = url, notifications

    def sent_to(self, receiver):
        return [it for it in self.notifications if it["receiver"] == receiver]


class Monitoring(ExitStack):
    """Starts programs on free ports, and stops them on exit. The shipped rules and routes are changed only in
    how long they wait, which the tests in alerts/tests cover."""

    def __init__(self, folder, major=2):
        super().__init__()
        self.folder, self.major = folder, major

    def prometheus(self, jobs, alertmanager=None, external_labels=None, every_finding=False, scrape=None):
        """`jobs` maps a job's name to the URLs of its targets. The alerts that wait 5 minutes fire in seconds,
        and with `every_finding` so do the slower ones on findings. `scrape` holds further keys for every job."""
        rule_file = yaml.safe_load(RULES.read_text())
        for group in rule_file["groups"]:
            group.pop("interval", None)
            for rule in group["rules"]:
                if rule.get("alert") == "SweepwatchDown":
                    rule["for"] = "10s"  # on a busy machine a scrape or two can time out, which is no outage
                elif rule.get("for") == "5m" or (every_finding and "machines_url" in rule.get("annotations", ())):
                    rule["for"] = "3s"
        config = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s", "external_labels": external_labels or {}},
            "rule_files": [str(self._write("rules.yml", rule_file))],
            "scrape_configs": [{"job_name": job, **_targets(urls), **(scrape or {})} for job, urls in jobs.items()],
            "alerting": {"alertmanagers": [_targets([alertmanager.url])] if alertmanager else []},
        }
        flags = f"--config.file={self._write('prometheus.yml', config)}", f"--storage.tsdb.path={self.folder}/tsdb"
        return Prometheus(self._start("prometheus", "/-/ready", "--rules.alert.resend-delay=10s", *flags))

    def alertmanager(self, first_routes=()):
        config, (webhook, notifications) = yaml.safe_load(ROUTES.read_text()), self._webhook()
        config["route"]["routes"][:0] = first_routes
        for route in (config["route"], *config["route"]["routes"]):
            route.update(group_wait="2s", group_interval="2s")
        for receiver in config["receivers"]:
            receiver["webhook_configs"] = [{"url": webhook}]
        flags = f"--config.file={self._write('alertmanager.yml', config)}", f"--storage.path={self.folder}/alerts"
        url = self._start("prometheus-alertmanager", "/-/ready", "--cluster.listen-address=", *flags)
        return Alertmanager(url, notifications)

    def node_exporter(self, textfiles):
        """It reads that folder, and nothing about this machine."""
        flags = "--collector.disable-defaults", "--collector.textfile", f"--collector.textfile.directory={textfiles}"
        return self._start("prometheus-node-exporter", "/metrics", *flags)

    def _write(self, name, content):
        (self.folder / name).write_text(yaml.safe_dump(content))
        return self.folder / name

    def _start(self, package, probe, *flags):
        path = program(package, self.major if package == "prometheus" else 2)
        address = f"127.0.0.1:{free_port()}"
        command = [path, f"--web.listen-address={address}", *flags]
        log = self.folder / f"{package}.log"
        with log.open("a") as output:
            process = subprocess.Popen(command, stdout=output, stderr=output)
        self.callback(process.wait)
        self.callback(process.kill)
        eventually(lambda: process.poll() is not None or fetch(f"http://{address}{probe}").status == 200)
        assert process.poll() is None, log.read_text()
        return f"http://{address}"

    def _webhook(self):
        notifications = []

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                notifications.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                self.send_response(204)
                self.end_headers()

            def log_message(self, *_):
                pass

        server = self.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.callback(server.shutdown)
        return f"http://127.0.0.1:{server.server_port}", notifications


def _targets(urls):
    return {"static_configs": [{"targets": [url.removeprefix("http://") for url in urls]}]}
