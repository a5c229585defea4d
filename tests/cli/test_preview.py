"""From disks, through a server, to the fleet's total."""

import json

import pytest
from click.testing import CliRunner

from sweepwatch.cli import main
from sweepwatch.evidence import Scan
from sweepwatch.reports.preview import Preview
from sweepwatch.scanner.report.exporter import Exporter, tls_context
from sweepwatch.scanner.report.record import request_body
from tests.lab.programs import eventually
from tests.scanner.builders import APP, DAY, Disk


def test_the_fleets_total_is_exact_or_a_stated_bound(tmp_path, serve):
    server, disk = serve("groups: [{name: '[red]lab', match: {team: lab}}]"), Disk(tmp_path / "laptop", period=30)
    for age in (5, 10, 16, 25):
        disk.file(f"{APP}/{age}.jsonl", age, "x" * 1000)
    disk.file(f"{APP}/16/subagents/a.jsonl", 1, "x" * 500)
    scan = disk.scan().evidence()
    sender = Exporter(server.http_url, {}, tls_context(None, None, None))
    earlier, stale = scan._replace(at=scan.at - 60, preview=[(1, 99, 99, 99)]), scan._replace(at=scan.at - 4 * DAY)
    sender.send(request_body([("ada", earlier), ("ada", scan), ("bob", scan)], {"host.name": "a", "team": "lab"}))
    sender.send(request_body([("off", stale), ("old", scan._replace(preview=None))], {"host.name": "b"}))
    eventually(lambda: len(server.installations()) == 4)

    def preview(days, *more):
        words = ["preview", "--db", str(server.db), "--period-days", str(days), *more]
        return CliRunner().invoke(main, words, catch_exceptions=False).stdout

    total = json.loads(preview(14, "--format=json"))["total"]
    assert (total["installations"], total["without_recent_scan"], total["affected"]) == (4, 2, 2)
    assert [total[name] for name in ("transcripts", "files", "bytes")] == [
        {"least": n, "most": n} for n in (4, 6, 5000)
    ]
    rows = [" ".join(line.split()) for line in preview(12).splitlines()]
    assert "[red]lab 2 0 at least 2 4 to 6 6 to 8 5.0 kB to 7.0 kB" in rows
    assert "default 2 2 unknown unknown unknown unknown" in rows
    assert ("Ranges are bounds" in preview(12), "Ranges are bounds" in preview(14)) == (True, False)
    assert "Not counted: 2 machines" in preview(14)


@pytest.mark.parametrize(("days", "unreadable", "bounds"), [(400, 0, (0, 1)), (365, 0, (1, 1)), (365, 1, (1, None))])
def test_past_the_last_row_or_an_incomplete_scan_gives_a_bound(days, unreadable, bounds):
    total = Preview()
    total.add(Scan(0, "complete", unreadable=unreadable, preview=[(1, 5, 5, 5), (365, 1, 1, 1)]), days)
    assert (total.least[0], total.most and total.most[0]) == bounds
