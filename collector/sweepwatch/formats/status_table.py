"""The fleet in a terminal, from the API's JSON."""

from typing import NamedTuple

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from sweepwatch.formats.serialize import Json
from sweepwatch.text import counted, inert

COLOURS = {"failing": "red", "waived": "magenta", "unverified": "yellow", "idle": "dim", "passing": "green"}


class Why(NamedTuple):
    """The one cause that the table gives for a machine."""

    cause: str
    remarks: list[str]
    advice: str


def show(console: Console, summary: Json, page: Json) -> None:
    """Print the counts, a row for each installation of the page, and the advice for each cause once."""
    counts, installations = summary["statuses"], page["installations"]
    if not any(counts.values()) and not summary["runners"]:
        console.print("No machine has reported yet, so nothing is verified. See `sweepwatch enroll`.", highlight=False)
        return
    shares = (Text(f"{count:,} {status}", COLOURS[status] if count else "") for status, count in counts.items())
    runners = f". Not counted: {counted(summary['runners'], 'runner')}" if summary["runners"] else ""
    console.print(Text.assemble(f"{counted(sum(counts.values()), 'machine')}: ", Text(", ").join(shares), runners))
    console.print(_table(installations) if installations else "No machine matches.")

    left_out = page["total"] - len(installations)
    if left_out > 0:
        console.print(f"{left_out:,} more, none worse. Raise --limit, or filter.\n", highlight=False)

    explained = set()
    for installation in installations:
        why = _why(installation)
        if why and why.cause not in explained:
            explained.add(why.cause)
            heading = inert(f"{why.cause}, as on {_name(installation)}: ")
            console.print(Text.assemble((heading, "bold"), inert(why.advice)), soft_wrap=True)


def _table(installations: list[Json]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in ("Machine", "Group", "Status", "Why", "Period", "Last sweep"):
        table.add_column(heading, overflow="fold")
    for installation in installations:
        group = ", ".join([installation["group"], *(f"hold {name}" for name in installation.get("holds", ()))])
        table.add_row(
            Text(inert(_name(installation))),
            Text(inert(group)),
            Text(installation["status"], COLOURS[installation["status"]]),
            Text(inert(_in_brief(_why(installation)))),
            f"{installation['period_days']} d" if installation["period_days"] else "",
            (installation["last_sweep_at"] or "never")[:10],
        )
    return table


def _name(installation: Json) -> str:
    some_id: str = installation["user_id"] or installation["serial"] or installation["id"]
    name: str | None = installation["name"]
    return name or installation["attributes"].get("user.email") or some_id[:16]


def _why(installation: Json) -> Why | None:
    if installation["reason"]:
        return Why(installation["reason"], [], installation["message"])
    if not installation["findings"]:
        return None
    leading, *others = installation["findings"]
    cause = f"{leading['rule']}/{leading['reason']}" if leading["reason"] else leading["rule"]
    remarks = ["waived" if leading["waiver"] else leading["severity"]]
    if leading["fix_by"] == "owner":
        remarks.append("the owner can fix it")
    if others:
        remarks.append(f"{len(others)} more")
    return Why(cause, remarks, leading["message"])


def _in_brief(why: Why | None) -> str:
    if why is None:
        return ""
    return f"{why.cause} ({', '.join(why.remarks)})" if why.remarks else why.cause
