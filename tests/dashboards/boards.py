"""The committed dashboards, and as much of Grafana's handling of them as their tests need."""

import json
import re
from typing import NamedTuple

from tests.lab.monitoring import Prometheus
from tests.lab.programs import ROOT

FOLDER = ROOT / "dashboards"
BOARDS = {path.stem: json.loads(path.read_text()) for path in sorted(FOLDER.glob("*.json"))}
PANELS = [(name, panel) for name, board in BOARDS.items() for panel in board["panels"] if panel["type"] != "row"]
HEADLINE = ""  # the title that it lacks


def panel(board, title):
    [found] = (it for name, it in PANELS if name == board and it["title"] == title)
    return found


def variable(board, name):
    return next(it for it in BOARDS[board]["templating"]["list"] if it["name"] == name)


def settings(it, name):
    """The options of a panel's field of that name."""
    found = dict(it["fieldConfig"]["defaults"])
    for override in it["fieldConfig"].get("overrides", ()):
        if name in override["matcher"]["options"]["names"]:
            found |= {option["id"]: option["value"] for option in override["properties"]}
    return found


def filled(query, **chosen):
    def as_regex(match):
        if match[1] not in chosen:
            return "" if match[1] == "installation" else variable("fleet", match[1])["allValue"]
        return re.sub(r"[\\^$*+?.()|[\]{}/]", r"\\\g<0>", chosen[match[1]])

    return re.sub(r"\$\{(\w+):regex\}", as_regex, query.replace("$__rate_interval", "1m"))


class Grafana(NamedTuple):
    """What the panels say. Keyword arguments choose the dashboard's variables."""

    prometheus: Prometheus

    def figures(self, board, title, **chosen):
        """Each value of a panel, by its legend."""
        found = {}
        for target in panel(board, title)["targets"]:
            for labels, value in self.prometheus.query(filled(target["expr"], **chosen)):
                name = re.sub(r"\{\{(\w+)\}\}", lambda match, labels=labels: labels[match[1]], target["legendFormat"])
                assert name not in found
                found[name] = value
        return found

    def headline(self, board, **chosen):
        """The colour of each thing that it says."""
        it = panel(board, HEADLINE)
        return {words: settings(it, words)["color"]["fixedColor"] for words in self.figures(board, HEADLINE, **chosen)}

    def rows(self, board, title, *columns, **chosen):
        found = self.prometheus.query(filled(panel(board, title)["targets"][0]["expr"], **chosen))
        return sorted((tuple(labels.get(column) for column in columns) for labels, _ in found), key=str)
