"""`sweepwatch status`: the API's list, from a server or straight from a store."""

import csv
import io
import json
import ssl
import sys
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from http.client import HTTPException, HTTPResponse, IncompleteRead
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

import click
from rich.console import Console

from sweepwatch.addresses import READ_PORT, split_url
from sweepwatch.auth.reader import Reader
from sweepwatch.cli import options
from sweepwatch.config import load, read_tokens
from sweepwatch.errors import Problem
from sweepwatch.formats import status_table, work_list
from sweepwatch.formats.serialize import Json
from sweepwatch.reports import what_if
from sweepwatch.store.maintenance.upgrade import open_to_read
from sweepwatch.text import inert
from sweepwatch.trust import client_context
from sweepwatch.verdicts import Status
from sweepwatch.web import api
from sweepwatch.web.selection import CHOICES
from sweepwatch.web.site import Query, Site

LOCAL = f"http://127.0.0.1:{READ_PORT}"
DEFAULT_LIMIT = 50
HINTS = {401: "give a read token with --token-file", 404: "is it the --listen port, of a server of this release?"}


class Store(NamedTuple):
    site: Site
    reader: Reader
    site_url: str  # for the work list's links

    def ask(self, view: str, query: Query) -> Json:
        answer: Json = json.loads(self.site.render(getattr(api, view), query, self.reader))
        return answer

    def work_list(self, query: Query) -> Iterator[str]:
        after = None
        while True:
            text, after = self.site.render(partial(api.work_list_part, self.site_url, after), query, self.reader)
            yield from io.StringIO(text, newline="")
            if after is None:
                return


class RemoteServer(NamedTuple):
    url: str
    token_file: Path | None
    ca_file: Path | None

    def ask(self, view: str, query: Query) -> Json:
        with self._get(view, query) as reply:
            answer: Json = json.load(reply)
            return answer

    def work_list(self, query: Query) -> Iterator[str]:
        with self._get("work-list.csv", query) as reply:
            if reply.headers.get_content_type() != "text/csv":  # such as a proxy's sign-in page
                raise Problem(f"{self.url} did not answer with a work list: {HINTS[404]}")
            yield from io.TextIOWrapper(reply, encoding="utf-8-sig", newline="")

    @contextmanager
    def _get(self, view: str, query: Query) -> Iterator[HTTPResponse]:
        """Open a route of the API. A failure, also while the reply is being read, becomes a Problem."""
        try:
            split_url(self.url, plain=True)
        except ValueError as mistake:
            raise Problem(f"--url {mistake}") from None
        try:
            request = urllib.request.Request(f"{self.url.rstrip('/')}/api/v1/{view}?{urlencode(query)}")
            if self.token_file:
                request.add_unredirected_header("Authorization", f"Bearer {read_tokens(self.token_file)[0]}")
            context = client_context(self.ca_file)
            with urllib.request.urlopen(request, timeout=30, context=context) as reply:
                yield reply
        except urllib.error.HTTPError as error:
            if error.code == 401 and self.token_file:
                raise Problem(
                    f"{self.url} does not take the token in {self.token_file}. It must be a read or hold token, "
                    "and a new one works only once the server has finished reloading"
                ) from None
            said = HINTS.get(error.code) or inert(error.read(500).decode(errors="replace"))
            raise Problem(f"{self.url} answered {error.code}: {said}") from None
        except IncompleteRead:
            raise Problem(f"{self.url} broke off its answer, so the list is not whole. Try again") from None
        except (OSError, HTTPException, ValueError) as error:
            cause = getattr(error, "reason", error)
            if isinstance(cause, ssl.SSLCertVerificationError):
                advice = "For a private CA, give --ca-file"
            else:
                advice = "Start `sweepwatch serve`, or give --url or --db"
            raise Problem(f"no answer from {self.url}: {inert(str(cause))}. {advice}") from None


def _one_of(filter_name: str) -> click.Choice[str]:
    return click.Choice(list(map(str, CHOICES[filter_name])), case_sensitive=False)


@click.command("status")
@click.option("--url", envvar="SWEEPWATCH_URL", show_envvar=True, help=f"A server's --listen.  [default: {LOCAL}]")
@click.option(
    "--token-file", type=options.FILE, envvar="SWEEPWATCH_READ_TOKEN_FILE", show_envvar=True, help="A read token."
)
@click.option("--ca-file", type=options.FILE, help="The CA of the server's certificate.")
@click.option("--db", metavar="PATH_OR_URL", help="Read this store, and ask no server.")
@click.option("--config", type=options.FILE, help="With --db: try this file, as report --config does.")
@click.option("--with-holds", is_flag=True, help="With --db: also show held machines.")
@click.option("--status", type=_one_of("status"), help="Only this status.")
@click.option("--group", help="Only this group.")
@click.option("--rule", type=_one_of("rule"), metavar="RULE", help="Only those with this finding.")
@click.option("--cause", type=_one_of("cause"), metavar="RULE", help="Only those with this leading cause.")
@click.option("--fix-by", type=_one_of("fix_by"), help="Only what this person can fix.")
@click.option("--reason", help="Only this reason, of a finding or of being unverified or idle; or lost_contact.")
@click.option("--hold", metavar="NAME", help="For readers of holds: only this hold's machines.")
@click.option("--search", "q", help="Words of a name, serial, owner, attribute or inventory cell, or an id's start.")
@click.option(
    "--limit", type=click.IntRange(1, api.MAX_LIMIT), help=f"The most rows.  [default: {DEFAULT_LIMIT}; for csv, all]"
)
@click.option("--require-match", is_flag=True, help="Also exit with 1 unless one that has reported is shown.")
@click.option(
    "--format", "layout", type=click.Choice(["text", "json", "csv"]), default="text", help="csv is the work list."
)
def command(
    url: str | None,
    token_file: Path | None,
    ca_file: Path | None,
    db: str | None,
    config: Path | None,
    with_holds: bool,
    limit: int | None,
    require_match: bool,
    layout: str,
    **filters: Any,
) -> None:
    """Show the fleet, worst first. Exits with 1 if a machine that is shown is failing."""
    if config and not db:
        raise click.UsageError("--config goes with --db; a server judges by its own")
    if with_holds and not db:
        raise click.UsageError("--with-holds goes with --db; a server shows holds to a token of auth.hold_tokens_file")
    if require_match and layout == "csv":
        raise click.UsageError("--require-match goes with --format text or json")
    query = {name: value for name, value in filters.items() if value}
    with ExitStack() as stack:
        source: Store | RemoteServer = RemoteServer(url or LOCAL, token_file, ca_file)
        if db:
            tried = load(config) if config else None
            trial = stack.enter_context(what_if.trying(open_to_read(db), tried, None, sees_holds=with_holds))
            if trial.ignores_holds:
                click.echo("The file's holds are ignored: the stored ones apply.", err=True)
            public_url = tried.public_url if tried else None
            source = Store(Site(trial.store), Reader("", sees_holds=with_holds), url or public_url or LOCAL)
        if layout == "csv":
            raise SystemExit(Status.FAILING in _print_work_list(source.work_list(query), limit))
        summary = source.ask("summary", {})
        page = source.ask("installations", {**query, "order": "worst", "limit": str(limit or DEFAULT_LIMIT)})

    if layout == "json":
        click.echo(json.dumps({**summary, **page}, indent=1))
    else:
        status_table.show(Console(width=None if sys.stdout.isatty() else 500), summary, page)
    any_failing = any(installation["status"] == Status.FAILING for installation in page["installations"])
    any_reported = any(installation["user_id"] for installation in page["installations"])
    raise SystemExit(any_failing or (require_match and not any_reported))


def _print_work_list(lines: Iterator[str], limit: int | None) -> set[str]:
    """Print each line as it comes, in UTF-8 whatever the locale. Return the statuses that were shown."""
    output, statuses = sys.stdout.buffer, set()
    output.write(next(lines).encode())
    for line in islice(lines, limit):  # no cell holds a line break
        output.write(line.encode())
        [cells] = csv.reader([line])
        statuses.add(cells[work_list.WorkItem._fields.index("status")])
    return statuses
