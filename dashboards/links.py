"""Where a panel leads."""

from typing import NamedTuple

PAGES = "${sweepwatch_url:raw}"
_SHARED = "${datasource:queryparam}&${sweepwatch_url:queryparam}&${__url_time_range}"


class Link(NamedTuple):
    title: str
    url: str


def machines(filters: str) -> Link:
    return Link("List them", f"{PAGES}/?{filters}")


def runbook(name: str) -> Link:
    """`name` is an alert's or a rule's."""
    return Link("Runbook", f"{PAGES}/runbooks/{name}")


def page(installation: str) -> Link:
    return Link("Its page, with the cause and the fix", f"{PAGES}/installations/{installation}")


def history(installation: str) -> Link:
    return Link("Its history", f"/d/sweepwatch-installation?var-installation={installation}&{_SHARED}")


def label(name: str) -> str:
    """Stand for a label of the value that is clicked."""
    return "${__field.labels." + name + ":percentencode}"


def cell(column: str) -> str:
    """Stand for a cell of the row that is clicked."""
    return "${__data.fields." + column + ":percentencode}"


FLEET_PAGE = Link("The fleet's page", f"{PAGES}/")
FLEET = Link("Fleet", f"/d/sweepwatch-fleet?{_SHARED}")
HEALTH = Link("Health", f"/d/sweepwatch-health?{_SHARED}")
