"""A hold is placed, applied and released on a real server. Nothing tells an ordinary reader of it at any step."""

import re
import time
from contextlib import closing
from urllib.parse import quote, urlencode

import pytest
from click.testing import CliRunner
from sqlalchemy import select, update

from sweepwatch.cli import COMMANDS, main
from sweepwatch.reports.write import TABLES
from sweepwatch.server.routes import ROUTES
from sweepwatch.store import Database, tables
from sweepwatch.times import DAY, FOREVER
from tests.lab.otlp import Laptop, together
from tests.lab.programs import eventually
from tests.lab.server import bearer, fetch
from tests.lab.webhook import Hook

pytestmark = pytest.mark.slow

NAME, DAYS = "matter-zebra", 73_417  # a period that no port, count or time has by chance
OWNER, ABSENT_OWNER = "quillon@example.com", "xanthe@example.com"
HOLD = f"holds: [{{name: {NAME}, match: {{owner: [{OWNER}, {ABSENT_OWNER}]}}, min_period_days: {DAYS}}}]"
RELEASED = HOLD.replace("min_period_days", "released: settled, min_period_days")
CONFIG = """
policy: {{period_days: 14}}
inventory: ../machines.csv
auth: {{read_tokens_file: ../read.tokens, hold_tokens_file: ../hold.tokens}}
notify: [{{url: '{general}'}}, {{url: '{legal}', holds: true}}]
"""
INVENTORY = f"""Computer Name,Serial Number,Email
Quillon's MacBook,C02QUILLON,{OWNER}
xanthe-never-reports,C02XANTHE,{ABSENT_OWNER}
bystander,C02OTHER,bystander@example.com
"""
THE_HOLD = re.compile(rf"{NAME}|(?<![\w.])(73,?417|{DAYS * DAY})(?!\w)")
THE_PEOPLE = re.compile("quillon|xanthe", re.IGNORECASE)

# A new command must be run by `Company.commands`, or be listed here.
READ_NO_STORE = {"scan", "hook", "enroll", "simulate", "assets"}
CHECKED_APART = {"serve", "forget"}  # by its log, and by `forget` below
SHOW_THE_FILE_THEY_ARE_GIVEN = {"check-config"}


class Company:
    """A server, its two webhooks, a machine with two directories that is to be held, and one that is not."""

    def __init__(self, serve, folder, capfd, general, legal):
        self.folder, self.capfd, self.general, self.legal = folder, capfd, general, legal
        (folder / "read.tokens").write_text("ordinary")
        (folder / "hold.tokens").write_text("counsel")
        (folder / "machines.csv").write_text(INVENTORY)
        (folder / "empty.jsonl").write_text("")
        self.config = CONFIG.format(general=general.url, legal=legal.url)
        self.server = serve(self.config, read_token="counsel")
        self.held = Laptop("user-quillon", "quillon-mac", **{"host.serial": "C02QUILLON", "user.email": OWNER})
        self.second_directory = Laptop("second-directory", "quillon-mac", **{"host.serial": "C02QUILLON"})
        self.bystander = Laptop("user-other", "bystander")
        self.server.send(self.bystander.sweep(error_count=1, transcripts_deleted=1))
        self.server.send(self.held.sweep(time.time() - 3 * DAY))  # its row was `never_seen` until then
        self.uses(14)
        self.ids = [found["id"] for name in ("quillon", "xanthe") for found in self.server.installations(q=name)]
        assert len(self.ids) == 3
        self.deliver()
        self.messages_before = 0

    def uses(self, days, **counts):
        """The held machine starts with that period in its profile, sweeps, and is scanned."""
        now = time.time()
        start = self.held.start(now - 0.004, f'{{"cleanupPeriodDays":{days}}}')
        sweep = self.held.sweep(now - 0.003, period_days=days, **counts)
        scans = (directory.scan(now - 0.002, period_days=days) for directory in (self.held, self.second_directory))
        self.server.send(together(start, sweep, *scans))
        self.server.settle()

    def load(self, holds):
        assert self.server.reload(self.config + holds)
        self.server.settle()

    def deliver(self):
        """Wait until both webhooks have been sent all that is queued, without the pause between messages."""

        def nothing_waits():
            with database.transaction() as connection:
                connection.execute(update(tables.notifications).where(waits).values(due_at=0))
                connection.execute(update(tables.webhooks).values(next_at=0))
                return not connection.execute(select(tables.notifications).where(waits)).all()

        waits = tables.notifications.c.due_at < FOREVER
        with closing(Database(self.server.db, create=False)) as database:
            eventually(nothing_waits)

    def get(self, path, token="ordinary"):
        return fetch(self.server.read_url + path, headers=bearer(token))

    def routes(self, token):
        """Every route's answer, by its address. A new placeholder in a route needs values here."""
        visible = [found["id"] for found in self.get("/api/v1/installations", token).json()["installations"]]
        values = {"{id}": [*self.ids, *visible], "{name}": ["period_mismatch", "early_deletion"]}
        paths = []
        for route in ROUTES:
            placeholder = re.search(r"\{\w+\}", route)
            if placeholder:
                paths += [route.replace(placeholder[0], value) for value in values[placeholder[0]]]
            else:
                paths += [route, f"{route}?status=failing", f"{route}?q=example.com", f"{route}?reason=never_seen"]
        return {path: self.get(path, token).body.decode() for path in paths}

    def run(self, *arguments):
        result = CliRunner().invoke(main, list(map(str, arguments)))
        assert result.exit_code in (0, 1), (arguments, result.output)
        return result.output + "".join(self.capfd.readouterr())  # a report is written straight to the descriptor

    def commands(self):
        """The output of every command that reads the store, by its command line."""
        store = ("--db", self.server.db)
        remote = ("--url", self.server.read_url, "--token-file", self.folder / "read.tokens")
        lines = [
            *(("status", *source, "--format", form) for source in (store, remote) for form in ("text", "json", "csv")),
            *(("preview", *store, "--period-days", 7, "--format", form) for form in ("text", "json")),
            *(("report", *store, "--format", form) for form in ("html", "json")),
            *(("report", *store, "--format", "csv", "--table", table) for table in TABLES),
            ("test-notify", "--config", self.server.config),
            ("import", *store, self.folder / "empty.jsonl"),
            ("rejudge", *store),
            ("verify", *store),
            ("copy-db", self.server.db, self.folder / f"copy-{time.time_ns()}.db"),
        ]
        others = READ_NO_STORE | CHECKED_APART | SHOW_THE_FILE_THEY_ARE_GIVEN
        assert {line[0] for line in lines} | others == set(COMMANDS)
        return {" ".join(map(str, line)): self.run(*line) for line in lines}

    def all_that_others_see(self):
        self.deliver()
        messages = [body.decode() for _, _, body in self.general.requests[self.messages_before :]]
        return {
            **self.routes("ordinary"),
            **self.commands(),
            "/metrics, scraped by a reader of holds": self.get("/metrics", "counsel").body.decode(),
            "the general webhook": "\n".join(messages),
            "the log": self.server.log,
        }

    def assert_hidden(self):
        seen = self.all_that_others_see()
        ids = re.compile("|".join(self.ids))
        assert leaks(seen, THE_HOLD, THE_PEOPLE, ids) == {}
        listings = [text for place, text in seen.items() if re.fullmatch(r"/|status .*|report .*(html|json)", place)]
        assert ["bystander" in text for text in listings] == [True] * 9, "the search must have something to read"
        assert sum(self.get("/api/v1/summary").json()["statuses"].values()) == 1
        chart = re.findall(r'title="\d{4}-\d\d-\d\d: ([^"]*)"', seen["/"])
        assert (len(chart), chart[-1]) == (30, "1 failing")
        assert set(chart) <= {"none", "1 unverified", "1 failing"}, "each day counts the bystander alone"
        assert self.server.metric("installations") == 1
        assert self.server.metric("transcripts_deleted_total") == 1  # the bystander's

        for route in (route for route in ROUTES if "{id}" in route):
            unknown = self.get(route.replace("{id}", "0" * 16))
            for id in self.ids:
                reply = self.get(route.replace("{id}", quote(id)))
                assert (reply.status, reply.body) == (404, unknown.body)
        asked = [("q", OWNER), ("q", "c02xanthe"), ("q", self.ids[0]), ("host", "quillon-mac"), ("hold", NAME)]
        for parameter in [*asked, ("user_id", "user-quillon"), ("user_id", "second-directory"), ("period_days", DAYS)]:
            assert self.get(f"/api/v1/installations?{urlencode([parameter])}").json()["total"] == 0

    def assert_counsel_sees(self, holds):
        [machine] = self.server.installations(user_id="user-quillon")
        assert [it["holds"] for it in self.server.installations(q="quillon")] == [holds, holds]
        seen = self.routes("counsel")
        for path in ("/", f"/installations/{machine['id']}"):
            assert NAME in seen[path]
            assert THE_PEOPLE.search(seen[path])
        assert "73,417 days" in seen[f"/installations/{machine['id']}"]
        assert OWNER in seen["/api/v1/work-list.csv"]
        assert OWNER in self.run("status", "--db", self.server.db, "--with-holds", "--format", "csv")
        for flags in (["--hold", NAME], ["--with-holds"]):
            assert OWNER in self.run("report", "--db", self.server.db, "--format", "json", *flags)


def leaks(outputs, *patterns):
    """Where a pattern is found, and the text around it."""
    found = {}
    for place, text in outputs.items():
        for match in filter(None, (pattern.search(text) for pattern in patterns)):
            found[place] = text[max(match.start() - 80, 0) : match.end() + 80]
    return found


@pytest.fixture
def company(serve, tmp_path, capfd):
    with closing(Hook()) as general, closing(Hook()) as legal:
        yield Company(serve, tmp_path, capfd, general, legal)


@pytest.mark.parametrize("first", ["the hold", "the profile"])
def test_only_readers_of_holds_ever_learn_of_one(company, first):
    if first == "the hold":
        company.load(HOLD)
        assert company.server.metric("hold_findings", rule="period_mismatch", severity="critical") == 2
        company.assert_hidden()
        company.uses(DAYS)
    else:
        company.uses(DAYS)
        company.deliver()  # until the hold is placed, this is any machine with too long a period
        company.messages_before = len(company.general.requests)
        company.load(HOLD)
    company.uses(DAYS, transcripts_deleted=3)
    company.assert_hidden()
    company.assert_counsel_sees([NAME])
    assert company.server.metric("hold_findings", rule="early_deletion") == 1
    assert "early_deletion" in [item["rule"] for item in company.legal.items("opened")]
    assert "bystander" not in str(company.legal.messages)

    forget = CliRunner().invoke(main, ["forget", "--db", company.server.db, "--installation", company.ids[0], "--yes"])
    assert forget.exit_code == 2
    assert leaks({"forget": forget.output}, THE_HOLD, THE_PEOPLE) == {}

    company.load("")
    company.assert_hidden()
    assert "stays in force until it is released" in " ".join(company.get("/", "counsel").body.decode().split())

    if first == "the hold":
        company.load(RELEASED)
        company.uses(DAYS)
        company.assert_counsel_sees([])
        seen = company.all_that_others_see()
        assert leaks(seen, THE_HOLD, re.compile(f"quillon|{company.ids[0]}", re.IGNORECASE)) == {}
        company.uses(14)
    else:
        company.uses(14)
        company.assert_hidden()
        company.load(RELEASED)
        company.uses(14)

    seen = company.all_that_others_see()
    assert leaks(seen, THE_HOLD) == {}
    [machine] = company.get("/api/v1/installations?user_id=user-quillon").json()["installations"]
    assert (machine["status"], machine["holds"], machine["findings"]) == ("passing", [], [])
    assert "3 transcripts deleted" not in seen[f"/installations/{machine['id']}"]
    reports = {place: text for place, text in seen.items() if place.startswith("report")}
    assert leaks(reports, THE_PEOPLE) == {}
    assert "3 transcripts deleted" in company.get(f"/installations/{machine['id']}", "counsel").body.decode()
