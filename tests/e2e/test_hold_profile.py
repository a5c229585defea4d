"""The file that the guide to holds delivers, beside the usual one, on the real client."""

import re

import pytest

from tests.lab.programs import ROOT
from tests.scanner.builders import APP, Disk

GUIDE = (ROOT / "docs/guides/hold.md").read_text()
PROFILE, NAME = re.findall(r"\$ echo '(.*)' > (\S+\.json)", GUIDE)[0]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "is_kept"), [(NAME, True), ("50-sweepwatch-hold.json", False)])
def test_the_guides_name_wins_where_a_likely_one_loses(tmp_path, serve, name, is_kept):
    server, disk = serve("policy: {period_days: 14}"), Disk(tmp_path / "laptop", period=None)
    for usual in ("50-sweepwatch.json", "company.json"):
        disk.put(f"managed/managed-settings.d/{usual}", '{"cleanupPeriodDays": 14}')
    disk.put(f"managed/managed-settings.d/{name}", PROFILE)
    transcript = disk.file(f"{APP}/old.jsonl", age_days=100)
    disk.session(server)
    assert transcript.exists() == is_kept
