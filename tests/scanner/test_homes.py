"""Small home folders, each with what a scan of all users must make of it."""

import gzip
import json

import pytest
import yaml
from click.testing import CliRunner

from sweepwatch.cli import main
from tests.lab.programs import DATA
from tests.scanner.builders import APP, DAY, MANAGED, days, prompts, stamp, talk

HOMES = [home for name in ("disks", "copies") for home in yaml.safe_load((DATA / f"cases/{name}.yaml").read_text())]


def content(file, home):
    if "prompts" in file:
        return prompts(*file["prompts"])
    if "text" in file:
        return file["text"].replace("{home}", str(home))
    then = json.dumps({"type": file["then"], "timestamp": stamp(0)}) + "\n" if "then" in file else ""
    return talk(*file["talk"]) + then


@pytest.mark.parametrize("case", HOMES, ids=lambda case: case["story"])
def test_home(bare, case):
    home = bare.root / "users/dev"
    bare.put(MANAGED, days(14), age_days=400)
    bare.put(home / ".claude.json", '{"userID": "dev"}')
    bare.put(home / f".claude/{APP}/today.jsonl", talk(0))
    bare.put(home / ".claude/.last-cleanup")
    for path, file in case["files"].items():
        data = content(file, home).encode()
        bare.put(home / path, gzip.compress(data) if path.endswith(".gz") else data, file.get("age", 0))
    config = bare.put("policy.yaml", json.dumps(case.get("config", {})))

    words = ["scan", "--users-root", home.parent, "--deep", "--managed-dir", bare.managed, "--config", config]
    output = CliRunner().invoke(main, [*map(str, words), "--format=json"], catch_exceptions=False).stdout
    lines = [json.loads(line) for line in output.splitlines()]
    findings = [f"{it['rule']}:{it['reason']}" for line in lines for it in line["findings"]]

    expect = case["expect"]
    assert len(lines) == expect.get("directories", 1)
    assert expect["some_finding"] in findings if "some_finding" in expect else findings == expect["findings"]
    assert sum(line["orphaned_pointers"] for line in lines) == expect.get("orphaned_pointers", 0)
    for kind, age in expect.get("oldest", {}).items():
        assert round(lines[0]["exposure"][kind]["oldest_age_seconds"] / DAY) == age
