import csv
import html
import io
import json
import re
import time as clock

import pytest
from click.testing import CliRunner

from sweepwatch.cli import main
from sweepwatch.config import Storage
from sweepwatch.judge.commands import catch_up
from sweepwatch.judge.prune import prune
from sweepwatch.store import tables
from sweepwatch.store.configuration.save import save_config
from sweepwatch.store.maintenance.upgrade import open_database
from sweepwatch.times import iso_day
from tests.lab.loading import store
from tests.lab.story import config, time


def words(markup):
    return " ".join(html.unescape(re.sub("<[^>]*>", "", markup)).split())


class Fleet:
    """A store, and `sweepwatch report` on it. Times are days from Monday 5 January 2026."""

    def __init__(self, folder):
        self.folder, self.db = folder, str(folder / "store.db")
        self.database = open_database(self.db)
        self.config = None

    def loads(self, day, text, **files):
        self.config = config(text, **files)
        save_config(self.database, self.config, time(day))

    def sweeps(self, laptop, days, **values):
        self.sends(*(laptop.sweep(time(day + 0.5), **values) for day in days))

    def sends(self, *requests):
        store(self.database, requests, self.config)

    def ran(self, first, last):
        with self.database.transaction() as connection:
            connection.execute(tables.uptime.insert(), {"run": str(first), "started": time(first), "ended": time(last)})

    def prunes(self, keep_days):
        """Return the number of facts that went. Only a family that has been judged is pruned."""
        catch_up(self.database)
        return prune(self.database, Storage(keep_days=keep_days), clock.time())

    def run(self, first, last, *args, output="out.json"):
        days = (*(() if first is None else ("--from", iso_day(time(first)))), "--to", iso_day(time(last)))
        flags = "--db", self.db, *days, "--output", str(self.folder / output), *map(str, args)
        return CliRunner().invoke(main, ["report", *flags], catch_exceptions=False)

    def read(self, output, *args):
        result = self.run(*args, output=output)
        assert result.exit_code in (0, 1) or "nothing is proved" in result.stderr, result.output
        return (self.folder / output).read_text()

    def json(self, *args):
        return json.loads(self.read("out.json", *args))

    def csv(self, table, *args):
        return list(csv.DictReader(io.StringIO(self.read("out.csv", *args, "--table", table))))

    def text(self, *args):
        """The words of the HTML."""
        return words(self.read("out.html", *args).partition("<body>")[2])

    def opening(self, *args):
        """The words of the first page."""
        return self.text(*args, "--summary")

    def machines(self, *args):
        return {it["host"]: it for it in self.json(*args)["installations"]}

    def outcomes(self, *args):
        return {host: it["outcome"] for host, it in self.machines(*args).items()}


@pytest.fixture
def fleet(tmp_path):
    made = Fleet(tmp_path)
    yield made
    made.database.close()
