import contextlib
import json
from pathlib import Path

import click


@click.command("hook", context_settings={"ignore_unknown_options": True})
@click.option("--report-to", metavar="URL", help="Start a scan that sends its counts to this OTLP/HTTP endpoint.")
@click.option("--tell-user", is_flag=True, help="Show what the last scan found that you can fix, once a day.")
@click.option("--managed-dir", type=Path, help="Read managed settings from here, and from no source of the system.")
@click.argument("scan_flags", nargs=-1, type=click.UNPROCESSED)
def command(report_to: str | None, tell_user: bool, managed_dir: Path | None, scan_flags: tuple[str, ...]) -> None:
    """Start a scan in the background, unless one ran in the last 4 hours.

    Claude Code runs this, once `enroll --scan-hook` has named it. It prints nothing but the message of --tell-user,
    and exits with 0.
    """
    if not report_to and not tell_user:
        raise click.UsageError("give --report-to, or --tell-user")
    # Anything else that a hook prints can enter the conversation, so a failure is silent. Each part is loaded only if
    # it is wanted, because the session waits for --tell-user.
    if tell_user:
        with contextlib.suppress(Exception):
            from sweepwatch.scanner.hook.tell import take_message

            if message := take_message():
                click.echo(json.dumps({"systemMessage": message}))
    if report_to:
        with contextlib.suppress(Exception):
            from sweepwatch.scanner.hook.start import start_scan

            start_scan(report_to, managed_dir, scan_flags)
