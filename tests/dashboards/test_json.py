import json
import re
from itertools import combinations

import pytest
from jsonschema import Draft7Validator

from dashboards import generate
from dashboards.panels import SEVERITY_COLOURS, STATUS_COLOURS
from sweepwatch.assets import runbooks
from sweepwatch.rules import RULES
from sweepwatch.verdicts import Status
from tests.dashboards.boards import BOARDS, FOLDER, HEADLINE, PANELS, panel, settings, variable
from tests.lab.programs import third_party


def mistakes(value, schema, definition):
    definitions = json.loads((third_party("grafana-schemas") / f"{schema}.jsonschema.json").read_text())["definitions"]
    if "DynamicConfigValue" in definitions:
        # The SDK types an override's value as anything, which its schema spells "object". Links are a list.
        definitions["DynamicConfigValue"]["properties"]["value"] = {}
    validator = Draft7Validator({"definitions": definitions, "$ref": f"#/definitions/{definition}"})
    return [f"{error.json_path}: {error.message}" for error in validator.iter_errors(value)]


def test_the_committed_json_is_what_the_generator_writes():
    written = {name: generate.render(build()) for name, build in generate.BOARDS.items()}
    committed = {path.name: path.read_text() for path in FOLDER.glob("*.json")}
    assert committed == written, "run: python dashboards/generate.py"


@pytest.mark.parametrize("name", BOARDS)
def test_a_dashboard_is_valid(name):
    assert mistakes(BOARDS[name], "dashboard", "Dashboard") == []


def test_every_panels_options_and_queries_are_valid():
    for _, it in PANELS:
        schema, custom = it["type"].replace("-", ""), it["fieldConfig"]["defaults"].get("custom")
        assert mistakes(it["options"], schema, "Options") == [], it["title"]
        assert not custom or mistakes(custom, schema, "FieldConfig") == [], it["title"]
        for target in it["targets"]:
            assert mistakes(target, "prometheus", "Dataquery") == [], it["title"]


def test_the_schemas_notice_a_wrong_option():
    assert mistakes({**panel("fleet", "Verified")["options"], "colorMode": "loud"}, "stat", "Options")


def test_every_panel_has_a_description_a_unit_and_the_chosen_data_source():
    for _, it in PANELS:
        assert it["description"]
        assert it["fieldConfig"]["defaults"]["unit"]
        assert {source["datasource"]["uid"] for source in (it, *it["targets"])} == {"${datasource}"}
    assert all(board["templating"]["list"][0]["name"] == "datasource" for board in BOARDS.values())


def test_no_panel_hides_another():
    def overlap(a, b):
        return all(a[at] < b[at] + b[size] and b[at] < a[at] + a[size] for at, size in ("xw", "yh"))

    for board in BOARDS.values():
        places = [it["gridPos"] for it in board["panels"]]
        assert all(place["x"] + place["w"] <= 24 for place in places)
        assert not any(overlap(*pair) for pair in combinations(places, 2))


def test_a_number_without_data_is_grey_and_never_an_old_value():
    for _, it in PANELS:
        if it["type"] in ("stat", "bargauge"):
            assert it["fieldConfig"]["defaults"]["thresholds"]["steps"][0] == {"color": "#8e8e8e", "value": None}
            assert all(target["instant"] for target in it["targets"])


def test_each_status_has_a_colour_of_its_own_and_only_passing_is_green():
    assert sorted(STATUS_COLOURS) == sorted(Status)
    assert len(set(STATUS_COLOURS.values())) == len(tuple(Status))
    assert [name for name, colour in (STATUS_COLOURS | SEVERITY_COLOURS).items() if colour == "green"] == ["passing"]


def test_the_uids_are_the_released_ones():
    assert {it["uid"] for it in BOARDS.values()} == {"sweepwatch-fleet", "sweepwatch-health", "sweepwatch-installation"}


def test_of_the_present_only_a_headline_is_green_and_in_one_state():
    for board, it in PANELS:
        if any(target["instant"] for target in it["targets"]):
            assert json.dumps(it).count('"green"') == (it["title"] == HEADLINE), (board, it["title"])


def test_the_first_screen_holds_the_headline_the_signals_and_the_machines():
    places = {it["title"]: it["gridPos"] for name, it in PANELS if name == "fleet"}
    above_700_pixels = [title for title, place in places.items() if 72 + 38 * (place["y"] + place["h"]) <= 700]
    assert above_700_pixels == [
        *(HEADLINE, "Verified", "Period from managed settings", "Lost contact"),
        *("Sweep skipped, by skip_reason", "Default period", "Files past cutoff", "Sweep errors"),
        *("In use, not sweeping", "Failing machines", "Findings, by rule"),
    ]


def test_every_figure_of_the_fleet_leads_somewhere():
    for board, it in PANELS:
        if board == "fleet" and it["type"] in ("stat", "bargauge") and it["title"] != HEADLINE:
            assert all(settings(it, target["legendFormat"])["links"] for target in it["targets"]), it["title"]


def test_a_failing_machine_leads_to_its_page_its_runbook_and_its_history():
    table = panel("fleet", "Failing machines")
    urls = {column: settings(table, column)["links"][0]["url"] for column in ("machine", "rule", "installation")}
    assert urls["machine"] == "${sweepwatch_url:raw}/installations/${__data.fields.installation:percentencode}"
    assert urls["rule"] == "${sweepwatch_url:raw}/runbooks/${__data.fields.rule:percentencode}"
    assert urls["installation"].startswith(f"/d/{BOARDS['installation']['uid']}?var-installation=${{__data.fields.")


def test_every_runbook_that_is_linked_exists():
    linked = set(re.findall(r"/runbooks/(\w+)", json.dumps(BOARDS)))
    assert "SweepwatchStoreDown" in linked
    assert linked <= {*runbooks(), *RULES}


def test_the_chosen_machine_is_typed_so_that_no_refresh_can_replace_it():
    assert variable("installation", "installation")["type"] == "textbox"
    assert all(variable(board, "sweepwatch_url")["type"] == "textbox" for board in BOARDS)


def test_no_name_that_is_offered_can_end_a_querys_string():
    offered = variable("fleet", "group")["regex"].strip("/")
    assert [name for name in ('R&D "east"', "a`} or up{a=`") if re.search(offered, name)] == ['R&D "east"']
