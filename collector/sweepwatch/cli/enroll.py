from pathlib import Path
from typing import Any

import click

from sweepwatch.cli import options
from sweepwatch.config.tokens import read_tokens
from sweepwatch.enroll.checks import check
from sweepwatch.enroll.endpoint import Endpoint
from sweepwatch.enroll.enrollment import PROTOCOLS, Enrollment
from sweepwatch.enroll.formats import DELIVERY, render
from sweepwatch.enroll.notes import notes, warning
from sweepwatch.enroll.settings import managed_settings


def _attributes(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    attributes: dict[str, str] = {}
    for pair in pairs:
        name, equals, value = map(str.strip, pair.partition("="))
        if not equals:
            raise click.BadParameter(f"write NAME=VALUE, such as team=legal, not {pair!r}")
        if name in attributes:
            raise click.BadParameter(f"{name!r} is given twice")
        attributes[name] = value
    return attributes


def _endpoint(_: click.Context, option: click.Parameter, url: str | None) -> Endpoint | None:
    return None if url is None else Endpoint.parse(url, option.opts[0])


@click.command("enroll")
@click.option("--endpoint", callback=_endpoint, metavar="URL", help="Where machines reach sweepwatch.")
@click.option("--keep-endpoint", is_flag=True, help="Logs already go to a Collector: print all but the destination.")
@click.option("--period-days", required=True, type=click.IntRange(1, 999_999_999), metavar="N", help="Days to keep.")
@click.option("--protect", is_flag=True, help="Guard against developers' mistakes. Your own telemetry stays as it is.")
@click.option("--logs-only", is_flag=True, help="Guard against more of them, by switching metrics and traces off.")
@click.option("--protocol", type=click.Choice(PROTOCOLS), help="By default grpc on port 4317, else http/protobuf.")
@click.option("--token-file", type=options.FILE, help="A file of ingest tokens, here. The last one is used.")
@click.option("--ca-path", metavar="PATH", help="Where the machines keep the CA that signed the server's certificate.")
@click.option("--client-cert-path", metavar="PATH", help="Where each machine keeps its client certificate.")
@click.option("--client-key-path", metavar="PATH", help="Where each machine keeps that certificate's key.")
@click.option(
    "--attribute",
    "attributes",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_attributes,
    help="For groups to match, such as team=legal. Repeat it for more.",
)
@click.option("--serial", metavar="TEXT", help="Your MDM's variable for the serial number, such as '$SERIALNUMBER'.")
@click.option("--scan-hook", metavar="PATH", help="Where the machines keep sweepwatch-scan, for sessions to run it.")
@click.option("--tell-user", is_flag=True, help="The hook shows the user what they can fix, at most once a day.")
@click.option("--report-to", callback=_endpoint, metavar="URL", help="With --keep-endpoint, where the hook reports.")
@click.option("--token-path", metavar="PATH", help="Where the machines keep a token for the hook, if it needs its own.")
@click.option("--scan-port", type=click.IntRange(1, 65535), metavar="N", help="With gRPC, the hook's HTTP port.")
@click.option("--allow-plain-http", is_flag=True, help="Send the token without TLS, as inside a VPN.")
@click.option("--format", "form", type=click.Choice(list(DELIVERY)), default="json", help="All but json are for MDM.")
def command(
    endpoint: Endpoint | None,
    keep_endpoint: bool,
    protocol: str | None,
    protect: bool,
    logs_only: bool,
    token_file: Path | None,
    form: str,
    **other_flags: Any,
) -> None:
    """Print the managed settings that pin the period and make Claude Code report."""
    if endpoint and keep_endpoint:
        raise click.UsageError("--keep-endpoint can't go with --endpoint. Give the hook's address with --report-to")
    if not endpoint and not keep_endpoint:
        raise click.UsageError("give --endpoint, or --keep-endpoint if Claude Code's logs already go to a Collector")
    if endpoint and not protocol:
        protocol = endpoint.usual_protocol
    tokens = read_tokens(token_file) if token_file else []
    enrollment = Enrollment(
        endpoint=endpoint,
        protocol=protocol,
        token=tokens[-1] if tokens else None,
        protect=protect or logs_only,
        logs_only=logs_only,
        **other_flags,
    )
    check(enrollment)

    click.echo(render(managed_settings(enrollment), form), nl=False)
    click.echo(f"\n{DELIVERY[form]}\n", err=True)
    for note in notes(enrollment):
        click.echo(f"note: {note}", err=True)
    if len(tokens) > 1:
        click.echo(f"note: Of the {len(tokens)} tokens in the file, the last is used.", err=True)
    click.secho(f"\nWARNING: {warning(enrollment)}", err=True, bold=True)  # last, so that it is next to the prompt
