import asyncio
from pathlib import Path

import click

from sweepwatch.cli import options
from sweepwatch.config import load
from sweepwatch.errors import Problem
from sweepwatch.formats.config_text import webhook_caution
from sweepwatch.notify.message import MAX_ITEMS, MAX_SECTIONS, Section
from sweepwatch.notify.notices import NoticeState
from sweepwatch.notify.post import post

EXAMPLE_ADVICE = "This machine is made up, and nothing needs fixing. " * 5


@click.command("test-notify")
@options.config
@click.option("--full-size", is_flag=True, help="Fill the message with made-up findings, to the largest size sent.")
def command(config: Path | None, full_size: bool) -> None:
    """Send a test message to each webhook under `notify`. Exits with 2 if one does not take it."""
    loaded = load(config)
    if not loaded.notify:
        raise Problem("there is no webhook to test: give --config a file that lists one under notify")
    sections = _made_up_sections() if full_size else []
    all_delivered = True
    for position, webhook in enumerate(loaded.notify, 1):
        note = f"This is a test of sweepwatch's webhook {position}. {loaded.public_url or ''}".strip()
        failure = asyncio.run(post(webhook, sections, loaded.public_url or "https://sweepwatch.example", note))
        click.echo(f"webhook {position}: {failure or 'delivered'}")
        if failure:
            all_delivered = False
        if caution := webhook_caution(webhook):
            click.echo(f"note: {caution}", err=True)
        elif webhook.format == "teams" and not failure:
            click.echo("note: Teams accepts a message before its workflow runs, so look in the channel too", err=True)
    if not loaded.public_url:
        click.echo("note: without public_url, links lead to the address that the server listens on", err=True)
    raise SystemExit(0 if all_delivered else 2)


def _made_up_sections() -> list[Section]:
    """Return more than a message can hold. The rule is named `test`, so that a program can tell them from real ones."""
    finding = {"rule": "test", "reason": None, "severity": "warning", "fix_by": "admin", "message": EXAMPLE_ADVICE}
    sections = []
    for group in range(MAX_SECTIONS):
        machines = []
        for number in range(MAX_ITEMS):
            name = f"test-{group}-{number}"
            naming = {"id": f"{group:08}{number:08}", "name": name, "host": name, "serial": None}
            machines.append(naming | {"group": f"test-{group}", "owner": None})
        sections.append(Section(NoticeState.WARNING, len(machines), [machine | finding for machine in machines]))
    return sections
