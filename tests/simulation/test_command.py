import json
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from sweepwatch.simulation import EVERY_FAULT, Fleet
from sweepwatch.simulation.deliver import logs
from tests.lab.programs import DATA, ROOT, eventually
from tests.lab.server import fetch, sweepwatch


def shapes(request):
    """For each event and result, the attributes that its records carry and the types of their values."""
    found = {}
    for resource in request["resourceLogs"]:
        for record in resource["scopeLogs"][0]["logRecords"]:
            values = {it["key"]: it["value"] for it in record["attributes"]}
            name = record["body"]["stringValue"], values.get("result", {}).get("stringValue")
            found.setdefault(name, set()).update((key, *value) for key, value in values.items())
    return found


def test_simulated_events_hold_nothing_that_the_real_client_does_not_send():
    real = {}
    for capture in DATA.glob("captures/*/*.logs.json"):
        for name, shape in shapes(json.loads(capture.read_text())).items():
            real.setdefault(name, set()).update(shape)
    for shape in real.values():
        shape.add(("user.email", "stringValue"))  # sent after an account login, which the captures did not have
    fleet = Fleet(EVERY_FAULT, 14, 1, 1_800_000_000)
    simulated = shapes({"resourceLogs": [it for machine in fleet.machines for it in logs(fleet, machine)]})
    events = {name: shape for name, shape in simulated.items() if name[0] != "sweepwatch.scan"}
    assert len(events) == 4
    assert not [(name, shape - real[name]) for name, shape in events.items() if shape - real[name]]


def test_a_server_with_the_printed_configuration_shows_what_simulate_foretells(serve, tmp_path):
    size = "--machines", EVERY_FAULT, "--days", 14, "--seed", 5
    (tokens := tmp_path / "ingest.tokens").write_text("# rotated in May\nfirst-token\n")
    config = sweepwatch("simulate", *size, "--print-config", "--write-inventory", "all #1.csv", cwd=tmp_path).stdout
    server = serve(config + f"auth: {{ingest_tokens_file: {tokens}}}\n")

    refused = sweepwatch("simulate", *size, "--endpoint", server.http_url)
    assert refused.returncode == 2
    assert "401" in refused.stderr

    sent = sweepwatch("simulate", *size, "--endpoint", server.http_url, "--token-file", tokens)
    assert sent.returncode == 0
    assert "made-up" in sent.stderr
    foretold = {status: int(count) for count, status in re.findall(r"(\d+) (\w+)", sent.stdout.splitlines()[0])}
    assert server.settle().get("/api/v1/summary").json()["statuses"] == foretold


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ((), "either --endpoint or --print-config"),
        (("--endpoint", "nowhere"), "--endpoint must be a URL"),
        (("--endpoint", "nowhere", "--token-file", "absent"), "absent"),
        (("--endpoint", "nowhere", "--write-inventory", "it.csv"), "goes with --print-config"),
        (("--print-config", "--days", 3), "14<=x"),
        (("--print-config", "--write-inventory", "absent/it.csv"), "No such file"),
    ],
)
def test_a_mistake_is_named(args, message, tmp_path):
    result = sweepwatch("simulate", *args, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_the_demo_serves_a_fleet_beside_a_taken_port_and_leaves_nothing_behind(stop):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = [sys.executable, ROOT / "tools/demo.py", "--machines=30", f"--port={taken.getsockname()[1]}"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
            try:
                said = ""
                while "Ctrl-C" not in said:
                    line = demo.stdout.readline()
                    assert line, said
                    said += line
                url, scratch = re.search(r"http://[\d.:]+", said)[0], Path(re.search(r"removes (.*)\.", said)[1])
                eventually(lambda: fetch(f"{url}/api/v1/installations").json()["total"] == 30)
                assert (scratch / "demo.db").exists()
            finally:
                demo.send_signal(stop)
    assert demo.returncode == 0
    assert not scratch.exists()
    with pytest.raises(OSError, match="refused"):
        fetch(url)
