"""The server's systemd unit, and the scanner's."""

import os
import shlex
import ssl
import sys

import pytest
import trustme

from tests.deploy.tools import DEPLOY, output, put, rooted, run, serve_variables, start
from tests.lab.programs import ROOT, need
from tests.lab.server import SWEEPWATCH
from tests.scanner.builders import Disk

pytestmark = pytest.mark.slow

SERVER, SCANNER = DEPLOY / "systemd/sweepwatch.service", DEPLOY / "scanner/sweepwatch-scan.service"
TIMER = SCANNER.with_suffix(".timer")


def analyze():
    return need("systemd-analyze", "apt-get install systemd")


def assignments(file):
    return [line.split("=", 1) for line in file.read_text().splitlines() if "=" in line and not line.startswith("#")]


def values(unit, key):
    return [value for name, value in assignments(unit) if name == key]


def test_systemd_has_no_complaint_about_the_units(tmp_path):
    for unit in (SERVER, SCANNER, TIMER):  # it checks that each program exists
        text = unit.read_text().replace("/opt/sweepwatch/bin/sweepwatch", sys.executable)
        (tmp_path / unit.name).write_text(text.replace("/opt/sweepwatch-scan/job.sh", sys.executable))
    result = run(analyze(), "verify", *tmp_path.iterdir())
    assert result.returncode == 0, result.stderr
    assert "sweepwatch" not in result.stderr  # a misspelt key is only a warning


@pytest.mark.parametrize(("unit", "exposure"), [(SERVER, 20), (SCANNER, 30)], ids=["server", "scanner"])
def test_systemd_rates_the_services_as_well_confined(unit, exposure):
    output(analyze(), "security", "--offline=true", f"--threshold={exposure}", unit)


def test_the_server_starts_and_reloads_on_the_units_settings(serve, monkeypatch, tmp_path):
    environment = dict(value.split("=", 1) for value in values(SERVER, "Environment"))
    environment |= dict(assignments(DEPLOY / "systemd/serve.env"))
    assert environment.keys() <= serve_variables()
    ca, client = trustme.CA(), ssl.create_default_context()
    ca.configure_trust(client)
    pem = ca.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.bytes()
    files = {"tls.crt": pem, "tls.key": pem, "ingest.tokens": "old", "read.tokens": "read"}
    for name, content in {**files, "sweepwatch.yaml": (DEPLOY / "sweepwatch.yaml").read_text()}.items():
        put(tmp_path, f"/etc/sweepwatch/{name}", content)
    server = start(serve, monkeypatch, tmp_path, environment, tls=client)
    check = shlex.split(values(SERVER, "ExecReload")[0].replace("/opt/sweepwatch/bin/sweepwatch", " ".join(SWEEPWATCH)))

    put(tmp_path, "/etc/sweepwatch/ingest.tokens", "not one token")
    assert run(*check).returncode == 2
    put(tmp_path, "/etc/sweepwatch/ingest.tokens", "new")
    assert output(*check) == ""
    assert server.reload()
    assert [server.post({}, token=token).status for token in ("old", "new")] == [401, 200]


def test_after_the_manuals_move_behind_the_proxy_a_file_with_no_auth_does_not_start(tmp_path):
    steps = (ROOT / "docs/deploy.md").read_text().partition("## Open it to the internet")[2].splitlines()
    variables = put(tmp_path, "/etc/sweepwatch/serve.env", (DEPLOY / "systemd/serve.env").read_text().rstrip())
    output("sh", "-ec", rooted(tmp_path, "\n".join(step for step in steps if step.endswith("/serve.env"))))
    (tmp_path / "c.yaml").write_text("policy: {period_days: 14}")
    free = [f"--{flag}=127.0.0.1:0" for flag in ("grpc-listen", "http-listen", "listen")]
    refused = run(
        *SWEEPWATCH, "serve", "--config=c.yaml", *free, env=dict(assignments(variables)), cwd=tmp_path, timeout=30
    )
    assert (refused.returncode, "--allow-unauthenticated" in refused.stderr) == (2, True)


def test_the_textfile_drop_in_can_write_to_the_exporters_own_folder(tmp_path):
    if os.geteuid():
        pytest.skip("needs root, to give a folder away")
    disk, folder, drop_in = Disk(tmp_path / "laptop"), tmp_path / "exporter", DEPLOY / "scanner/textfile.conf"
    folder.mkdir()
    os.chown(folder, 65534, 65534)
    *flags, path = shlex.split(values(drop_in, "ExecStart")[-1])[1:]
    assert [os.path.dirname(path)] == values(drop_in, "ReadWritePaths")

    def written_under(*units):
        names = [name[4:].lower() for unit in units for name in values(unit, "CapabilityBoundingSet")]
        confined = ["setpriv", "--inh-caps=-all", f"--bounding-set=-all,+{',+'.join(names)}"]
        run(*confined, *SWEEPWATCH, "scan", *disk.flags, *flags, folder / "a.prom", env={"HOME": str(disk.home)})
        return (folder / "a.prom").exists()

    assert [written_under(SCANNER), written_under(SCANNER, drop_in)] == [False, True]
