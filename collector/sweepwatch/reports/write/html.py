"""The report as one HTML file, with no outside assets."""

from itertools import groupby
from operator import attrgetter
from typing import TextIO

from jinja2 import PackageLoader

from sweepwatch.formats.html import templates
from sweepwatch.formats.serialize import naming
from sweepwatch.reports.audit import Audit
from sweepwatch.reports.parts import caveats, holds, policies, summary
from sweepwatch.reports.record import OUTCOMES
from sweepwatch.rules import RULES


def write_html(audit: Audit, out: TextIO, summary_only: bool = False) -> None:
    environment = templates.overlay(loader=PackageLoader("sweepwatch.reports"))
    environment.globals = {**templates.globals, "OUTCOMES": OUTCOMES, "RULES": RULES, "naming": naming}
    pieces = environment.get_template("report.html").generate(
        audit=audit,
        span=audit.span,
        tally=audit.tally,
        summary_only=summary_only,
        records_by_outcome=groupby(audit.records, attrgetter("outcome")),
        caveats=caveats,
        holds=holds,
        policies=policies,
        summary=summary,
    )
    out.writelines(pieces)
