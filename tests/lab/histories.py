"""The histories of data/cases, as requests and a configuration, and what they expect. fleets.yaml gives the format."""

import json
import re

import yaml

from sweepwatch.times import DAY, iso_day
from tests.lab.otlp import Laptop, attributes, records
from tests.lab.programs import DATA

NAMES = ("fleets", "machines", "holds", "starts", "custody", "audits", "workspaces")
CASES = [case for name in NAMES for case in yaml.safe_load((DATA / f"cases/{name}.yaml").read_text("utf-8"))]


def _request(item, days_ago, now):
    host = f"pod-{days_ago}" if item.get("host") == "{new}" else item.get("host")
    hardware = {"host.id": item.get("machine"), "host.serial": item.get("serial"), "os.type": item.get("os", "darwin")}
    laptop, at = Laptop(item.get("id", "u1"), host, **hardware, **item.get("with", {})), now - days_ago * DAY
    if "scan" in item:
        return laptop.scan(at, **{k: now - it * DAY if k.endswith("_at") else it for k, it in item["scan"].items()})
    if "skip" in item:
        return laptop.skip(at, item["skip"])
    if "refused" in item:
        refusal = {"managed_settings.trigger": "refused", "managed_settings.sources": [], "error.type": item["refused"]}
        return laptop.event("claude_code.managed_settings_resolved", at, **refusal)
    return laptop.sweep(at, **item["sweep"]) if "sweep" in item else laptop.prompt(at)


def requests(case, now):
    """Each as (time, text)."""
    for item in case["evidence"]:
        for days_ago in item["days_ago"]:
            request = _request(item, days_ago, now)
            records(request)[0]["attributes"] += attributes(item.get("record", {}))
            yield now - days_ago * DAY, json.dumps(request)


def configuration(case, now, folder):
    config = case.get("config", {"policy": {"period_days": 14}})
    if "inventory" in case:
        listed = re.sub(r"{(\d+)}", lambda days: iso_day(now - int(days[1]) * DAY), case["inventory"])
        listed = re.sub(r"{(\d+)s}", lambda days: str(int(now - int(days[1]) * DAY)), listed)
        (folder / "machines.csv").write_text(listed, "utf-8")
        config = {**config, "inventory": str(folder / "machines.csv")}
    return json.dumps(config, default=str)


def _fits(installation, pattern):
    findings = installation["findings"]
    values = {
        "rule": [it["rule"] for it in findings],
        "finding": [f"{it['rule']}:{it['reason']}" for it in findings],
        "leads": [it["rule"] for it in findings[:1]],
        "fix_by": [it.get("fix_by") for it in findings[:1]],
    }
    return all(value in values.get(name, [installation.get(name)]) for name, value in pattern.items())


def check(expected, installations):
    assert len(installations) == expected.get("rows", len(installations)), installations
    for how in expected.keys() & {"some", "all", "none"}:
        count = sum(_fits(it, expected[how]) for it in installations)
        wanted = {"some": expected.get("count", count or 1), "all": len(installations) or 1, "none": 0}[how]
        assert count == wanted, (expected, installations)
