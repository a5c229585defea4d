"""The manual names all that the product has, and nothing that it lacks."""

import json
import re
from dataclasses import asdict

import click
import pytest
from prometheus_client.parser import text_string_to_metric_families

from sweepwatch.assets import runbooks
from sweepwatch.cli import COMMANDS, main
from sweepwatch.config import Limits, Storage, schema
from sweepwatch.policy import Policy
from sweepwatch.receiver import refusal
from sweepwatch.reports.record import OUTCOMES
from sweepwatch.rules import RULES
from sweepwatch.rules.advice import SWEEP_NOW
from sweepwatch.server.routes import ROUTES
from sweepwatch.verdicts import Reason, Status
from sweepwatch.web.api import PARAMETERS
from tests.lab import story
from tests.lab.guides import README, START, first_check
from tests.lab.monitoring import rules
from tests.lab.otlp import Laptop
from tests.lab.programs import ROOT, free_port
from tests.lab.server import sweepwatch
from tests.scanner.builders import Disk

MANUAL = sorted(ROOT.glob("docs/**/*.md"))
PAGES = [README, ROOT / "CHANGELOG.md", *MANUAL, *sorted(ROOT.glob("alerts/runbooks/*.md"))]
REFERENCE = {
    "serve": ("operations", "`sweepwatch serve`"),
    "status": ("metrics", "`sweepwatch status`"),
    "scan": ("scan", "The scan"),
    "hook": ("laptops", "The hook"),
    "report": ("reports", "Audit reports"),
    "enroll": ("enroll", "Make the settings"),
    "verify": ("reports", "The seal"),
    "forget": ("operations", "Erasure"),
    "import": ("collector", "Import a file"),
    "simulate": ("alerts", "A made-up fleet"),
}


def section(page, heading):
    text = (ROOT / f"docs/{page}.md").read_text()
    return re.search(rf"^#+ {re.escape(heading)}\n(.*?)(?=^## |\Z)", text, re.DOTALL | re.MULTILINE)[1]


def rows(page, heading):
    """The cells of each table row, under each name that its first cell has in backticks."""
    lines = [line.split("|") for line in re.findall(r"^\|( `.*)\|\n(?!\|-)", section(page, heading), re.MULTILINE)]
    return {name: [cell.strip() for cell in cells[1:]] for cells in lines for name in quoted(cells[0])}


def quoted(text):
    return set(re.findall(r"`([^`]+)`", text))


def flags(command):
    found = main.get_command(click.Context(main), command)
    assert found, command
    return {flag for option in found.params for flag in option.opts + option.secondary_opts if flag.startswith("--")}


@pytest.mark.parametrize("command", REFERENCE)
def test_each_flag_is_described(command):
    assert flags(command) <= set(re.findall(r"--[a-z-]+", section(*REFERENCE[command])))


def test_each_command_is_shown():
    text = "".join(page.read_text() for page in MANUAL)
    assert [command for command in COMMANDS if f"sweepwatch {command}" not in text] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_what_a_page_names_exists(page):
    text = page.read_text()
    code = "\n".join(re.findall(r"```.*?```|`.*?`", text.replace("\\\n", ""), re.DOTALL))
    for command, rest in re.findall(
        r"(?:`|^ *|\$ |sudo |bin/)sweepwatch (?!is )([a-z][a-z-]*)([^`\n#]*)", code, re.MULTILINE
    ):
        assert set(re.findall(r"--[a-z-]+", rest)) <= flags(command)
    assert set(re.findall(r"--rule ([a-z_]+)", text)) <= RULES.keys()
    assert set(re.findall(r"`(?:limits|storage)\.(\w+)", text)) <= {*Limits._fields, *asdict(Storage())}
    assert set(re.findall(r"\bSweepwatch[A-Z]\w+", text)) <= {*runbooks(), *(rule.get("alert") for rule in rules())}
    assert set(re.findall(r"\bmake (\w+)", code)) <= set(re.findall(r"^\w+", (ROOT / "Makefile").read_text(), re.M))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\(docs/([\w/-]+\.md)", (ROOT / "README.md").read_text()))
    assert listed == {page.relative_to(ROOT / "docs").as_posix() for page in MANUAL}


def test_the_start_is_short_and_needs_nothing_advanced():
    assert len((README.read_text() + START.read_text()).split()) <= 1_800
    assert re.findall(r"\b(?:holds?|seals?|waivers?|sign-in)\b", START.read_text(), re.IGNORECASE) == []


def test_the_readmes_first_check_is_the_one_that_the_advice_gives():
    assert first_check().strip() == SWEEP_NOW


def test_configuration_keys_and_their_defaults():
    assert set(re.findall(r"^## `(\w+)`", (ROOT / "docs/configuration.md").read_text(), re.M)) == schema.FILE.keys()
    sections = {"groups": schema.GROUP, "waivers": schema.WAIVER, "inventory": schema.INVENTORY, "auth": schema.AUTH}
    sections |= {"holds": schema.HOLD, "notify": schema.WEBHOOK}
    for name, keys in {**sections, "policy": [*schema.POLICY, "effective_from"]}.items():
        assert rows("configuration", f"`{name}`").keys() == set(map(str, keys))
    policy = {key: value for key, value in asdict(Policy()).items() if key in schema.POLICY}
    for name, defaults in {"policy": policy, "limits": Limits()._asdict(), "storage": asdict(Storage())}.items():
        table = rows("configuration", f"`{name}`")
        assert {key: json.loads(table[key][0]) for key in defaults} == defaults


def test_the_example_configuration_loads():
    example = re.search(r"```yaml\n(.*?)```", section("configuration", "Configuration"), re.DOTALL)[1]
    loaded = story.config(example, **{"machines.csv": "host\nlab-07\n"})
    assert [group.name for group in loaded.groups] == ["research", "ci", "default"]


def test_rules_statuses_and_outcomes():
    table = rows("rules", "Findings")
    written = {rule: (quoted(row[1]), set(re.findall("critical|warning", row[2]))) for rule, row in table.items()}
    real = {rule: (set(it.messages) - {None}, set(it.severities)) for rule, it in RULES.items()}
    assert written == real
    assert rows("rules", "Statuses").keys() == {*Status, *Reason}
    assert rows("reports", "Outcomes").keys() == OUTCOMES.keys()


def test_routes_and_refusals():
    assert rows("metrics", "Metrics and API").keys() == ROUTES.keys()
    table = {reason: (int(row[0]), row[1]) for reason, row in rows("metrics", "OTLP").items()}
    assert table == refusal.STATUSES


def test_metrics_and_json_fields(serve, tmp_path):
    config = f"policy: {{period_days: 7}}\nnotify: [{{url: 'http://127.0.0.1:{free_port()}', severity: critical}}]"
    server, laptop, disk = serve(config), Laptop(host="lab-07"), Disk(tmp_path / "laptop")
    disk.file("projects/-app/a.jsonl", 1)
    server.send(laptop.sweep(), laptop.scan())
    exported = (
        server.settle().get("/metrics").body.decode() + sweepwatch("scan", *disk.flags, "--format=prometheus").stdout
    )
    samples = [sample for family in text_string_to_metric_families(exported) for sample in family.samples]
    real = {it.name: it.labels.keys() - {"source"} for it in samples if it.name.startswith("sweepwatch_")}
    written = {
        name: quoted(row[0]) for name, row in (rows("metrics", "The fleet") | rows("metrics", "The server")).items()
    }
    for name in written:
        written[name] |= {"installation", "host", "group"} if name.startswith("sweepwatch_installation_") else set()
    assert written == real

    (verdict,) = server.installations()
    table = rows("metrics", "The API")
    assert table.keys() == {*PARAMETERS, *verdict}
    assert quoted(table["findings"][0]) == verdict["findings"][0].keys()
    scanned = json.loads(sweepwatch("scan", *disk.flags, "--format=json", "--list").stdout)
    assert rows("scan", "Output").keys() == scanned.keys()
    report = json.loads(sweepwatch("report", "--db", server.db, "--format=json").stdout)
    assert report.keys() <= quoted(section("reports", "CSV and JSON"))
