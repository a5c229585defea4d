import csv
import io
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from click.testing import CliRunner

from sweepwatch.cli import main
from sweepwatch.formats.work_list import HEADER
from sweepwatch.store.queries.listing import BATCH_SIZE
from tests.lab.fleet import Fleet
from tests.lab.otlp import Laptop
from tests.lab.programs import free_port
from tests.lab.server import sweepwatch


def test_the_table_puts_the_worst_first_with_its_fix_and_names_stay_text(serve):
    server = serve("policy: {period_days: 14}")
    assert "nothing is verified" in sweepwatch("status", "--url", server.read_url).stdout
    server.send(Laptop("a", "alpha").sweep(), Laptop("b", "[red]zed\x1b[2j:smile:").skip())
    shown = sweepwatch("status", "--url", server.settle().read_url)
    assert shown.returncode == 1
    assert (
        shown.stdout.index(r"[red]zed\x1b[2j:smile:")
        < shown.stdout.index("alpha")
        < shown.stdout.index("trailing comma")
    )
    assert sweepwatch("status", "--db", server.db).stdout == shown.stdout
    passing = sweepwatch("status", "--url", server.read_url, "--status", "passing")
    assert (passing.returncode, "zed" in passing.stdout) == (0, False)
    assert "1 more" in sweepwatch("status", "--db", server.db, "--limit", 1).stdout


def test_it_exits_with_2_when_it_cannot_tell(serve, tmp_path):
    (tmp_path / "read.tokens").write_text("reader")
    server = serve("auth: {read_tokens_file: ../read.tokens}")
    advice = {
        server.read_url: "--token-file",
        server.http_url: "--listen port",
        f"http://127.0.0.1:{free_port()}": "no answer",
    }
    for url, words in advice.items():
        failed = sweepwatch("status", "--url", url)
        assert (failed.returncode, words in failed.stderr) == (2, True)
    assert sweepwatch("status", "--url", server.read_url, "--token-file", tmp_path / "read.tokens").returncode == 0
    (tmp_path / "new.tokens").write_text("unloaded")
    refused = sweepwatch("status", "--url", server.read_url, "--token-file", tmp_path / "new.tokens")
    assert (refused.returncode, "does not take the token in" in refused.stderr) == (2, True)


def test_a_machine_that_is_only_listed_is_no_match(store):
    Fleet(store, inventory="host\nheard\nlisted").send(Laptop(host="heard").sweep())
    asked = ["status", "--db", store.location, "--require-match", "--search"]
    assert [CliRunner().invoke(main, [*asked, it]).exit_code for it in ("heard", "listed", "unknown")] == [0, 1, 1]


def status(*arguments):
    return CliRunner().invoke(main, ["status", *map(str, arguments)])


def rows(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


def test_the_work_list_has_a_row_for_each_machine_with_who_can_mend_what(store):
    fleet = Fleet(store, inventory="Computer Name,Serial Number,Email\nRin's Mac,C02RIN,rin@example.com\n@listed,,")
    skipping = Laptop("s", "dhcp-7", **{"host.serial": "C02RIN"})
    fleet.send(skipping.skip(), Laptop("p", "fine").sweep(), Laptop("n", "new", **{"user.email": '+1,"x'}).prompt())
    shown = status("--db", store.location, "--format", "csv", "--url", "https://sw.example/app/")
    assert shown.stdout.splitlines()[0] == "host,owner,serial,group,status,rule,since,fix_by,advice,url"
    assert [[row[name] for name in ("host", "owner", "serial", "status", "rule", "fix_by")] for row in rows(shown)] == [
        ["Rin's Mac", "rin@example.com", "C02RIN", "failing", "sweep_skipped", "owner"],
        ["'@listed", "", "", "unverified", "", "admin"],
        ["new", "'+1,\"x", "", "unverified", "", "owner"],
        ["fine", "", "", "passing", "", ""],
    ]
    first = json.loads(status("--db", store.location, "--format", "json").stdout)["installations"][0]
    assert [rows(shown)[0][name] for name in ("since", "advice", "url")] == [
        first["findings"][0]["since"],
        first["findings"][0]["message"],
        f"https://sw.example/app/installations/{first['id']}",
    ]
    for_owners = status("--db", store.location, "--format", "csv", "--fix-by", "owner")
    assert [row["host"] for row in rows(for_owners)] == ["Rin's Mac", "new"]
    passing = status("--db", store.location, "--format", "csv", "--status", "passing")
    assert (shown.exit_code, passing.exit_code) == (1, 0)


@pytest.mark.slow
def test_a_long_work_list_is_whole_and_the_same_from_a_server_and_from_its_store(serve, tmp_path):
    hosts = [f"lab-{number:04}" for number in range(BATCH_SIZE + 1)]
    (tmp_path / "machines.csv").write_text("\n".join(["host", *hosts]))
    server = serve(
        "{inventory: ../machines.csv, public_url: 'https://sw.example'}", args=["--allow-unauthenticated"]
    ).settle()
    remote = status("--url", server.read_url, "--format", "csv", "--status", "unverified")
    assert [row["host"] for row in rows(remote)] == hosts
    assert status("--db", server.db, "--url", "https://sw.example", "--format", "csv").stdout == remote.stdout
    assert len(rows(status("--url", server.read_url, "--format", "csv", "--limit", 3))) == 3
    mistaken = status("--url", server.read_url, "--format", "csv", "--reason", "typo")
    assert (mistaken.exit_code, mistaken.stdout, "reason must be one of" in mistaken.stderr) == (2, "", True)


def test_a_work_list_that_breaks_off_is_an_error():
    class BreaksOff(BaseHTTPRequestHandler):
        def do_GET(self):
            head = "HTTP/1.1 200 OK\r\nContent-Type: text/csv\r\nTransfer-Encoding: chunked\r\n\r\n"
            self.wfile.write(f"{head}{len(HEADER):x}\r\n{HEADER}\r\n".encode())

    with HTTPServer(("127.0.0.1", 0), BreaksOff) as server:
        threading.Thread(target=server.handle_request).start()
        shown = status("--url", f"http://127.0.0.1:{server.server_port}", "--format", "csv")
    assert (shown.exit_code, "the list is not whole" in shown.stderr) == (2, True)


def test_a_store_shows_held_machines_only_when_asked_to(store):
    holding = "policy: {period_days: 14}\nholds: [{name: case-9, match: {team: legal}, min_period_days: 1825}]"
    Fleet(store, holding).send(Laptop("h", "kept", team="legal").sweep(), Laptop("o", "other").sweep())
    ordinary, counsel = status("--db", store.location), status("--db", store.location, "--with-holds")
    assert (ordinary.exit_code, "kept" in ordinary.stdout, "other" in ordinary.stdout) == (0, False, True)
    assert (counsel.exit_code, "kept" in counsel.stdout, "hold case-9" in counsel.stdout) == (1, True, True)


def test_runners_are_counted_apart(store):
    fleet = Fleet(store, "policy: {period_days: 14}\ngroups: [{name: ci, match: {host.name: ci-*}, ephemeral: true}]")
    fleet.send(Laptop("a", "ci-1").sweep(), Laptop("b", "ci-2").sweep())
    assert status("--db", store.location).stdout.startswith("0 machines: ")
    fleet.send(Laptop("c", "mac").sweep())
    first_line = "1 machine: 0 failing, 0 waived, 0 unverified, 0 idle, 1 passing. Not counted: 2 runners\n"
    assert status("--db", store.location).stdout.startswith(first_line)


HOLD = "holds: [{name: case-9, match: {owner: rin@example.com}, min_period_days: 1825}]\n"


@pytest.mark.parametrize(
    "more",
    ["", "inventory: same.csv", HOLD.replace("1825", "1825, released: settled"), HOLD + "inventory: other.csv"],
    ids=["no holds", "no holds, and the inventory", "a release", "another owner"],
)
def test_a_file_that_is_tried_shows_what_the_report_does_and_never_a_held_machine(store, tmp_path, more):
    listed = "host,owner\nheld,{0}\nheld-and-unseen,{0}\nfine,\nunseen,"
    fleet = Fleet(store, "policy: {period_days: 14}\n" + HOLD, listed.format("rin@example.com"))
    fleet.send(Laptop("h", "held").sweep(period_days=1825), Laptop("f", "fine").sweep(period_days=7))
    (tmp_path / "same.csv").write_text(listed.format("rin@example.com"))
    (tmp_path / "other.csv").write_text(listed.format("tam@example.com"))
    (tmp_path / "try.yaml").write_text("policy: {period_days: {min: 7}}\n" + more)
    asked = ["--db", store.location, "--config", str(tmp_path / "try.yaml"), "--format", "json"]
    shown = json.loads(status(*asked).stdout)["installations"]
    assert {it["host"]: it["status"] for it in shown} == {"fine": "passing", "unseen": "unverified"}
    CliRunner().invoke(main, ["report", *asked, "--output", str(tmp_path / "report.json")])
    reported = json.loads((tmp_path / "report.json").read_text())["installations"]
    assert {it["host"] for it in reported} == {"fine", "unseen"}
