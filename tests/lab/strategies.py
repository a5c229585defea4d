"""Random lives of one id, as requests, for property tests."""

from hypothesis import strategies as st

from tests.lab.otlp import Laptop
from tests.lab.story import time

CONFIG = """
policy: {period_days: {min: 7, max: 30}, require_managed: true, idle_after_days: 4}
groups: [{name: hold, match: {team: legal}, policy: {period_days: {min: 30}}}]
waivers: [{match: {team: web}, rule: sweep_errors, owner: it, reason: disk, expires: 2026-01-20}]
"""
DAYS = 30
# Names with and without proof: a Mac, an image's clones, and evidence that names no host.
MACHINES = (
    {"host": "lab-07"},
    {"host": None},
    {"host": "lab-08"},
    {"host": "lab-07", "host.id": "a1", "os.type": "linux"},
    {"host": "lab-08", "host.id": "a1", "os.type": "linux"},
    {"host": "lab-09", "host.id": "b2", "os.type": "darwin", "host.serial": "s9"},
    {"user_id": "u2", "host": "lab-07", "host.id": "a1", "os.type": "linux"},  # a second directory
)

_at = st.integers(0, DAYS * 4).map(lambda quarter: time(quarter / 4))  # coarse, so that ties happen
_few = st.sampled_from([0, 0, 0, 2])
_period = st.sampled_from([1, 14, 14, 14, 30, 90])


@st.composite
def requests(draw, most=25):
    """Each as (time, request)."""
    machines = draw(st.lists(st.sampled_from(MACHINES), min_size=1, max_size=3))
    laptop = st.builds(
        lambda machine, **more: Laptop(**machine, **more),
        st.sampled_from(machines),
        version=st.sampled_from(["2.1.358"] * 3 + ["2.1.200"]),
        team=st.sampled_from([None, "web", "legal"]),
    )
    counts = {"transcripts_deleted": _few, "error_count": _few, "files_past_cutoff": _few}
    found = {"expired": _few, "stray_copy": _few, "clock_reset": st.none() | _few}
    found |= dict.fromkeys(("due_at", "marker_at", "used_at"), _at)
    session = {"session.id": st.sampled_from("ab")}
    default, managed = st.sampled_from([False, False, True]), st.sampled_from(["managed", "no_source"])

    def one(at):
        at = st.just(at)
        return st.tuples(
            at,
            st.builds(Laptop.event, laptop, st.just("claude_code.api_request"), at, **session)
            | st.builds(Laptop.sweep, laptop, at, period_days=_period, used_default=default, **counts)
            | st.builds(Laptop.skip, laptop, at)
            | st.builds(Laptop.start, laptop, at, st.sampled_from([None, "{}", '{"cleanupPeriodDays":14}']))
            | st.builds(Laptop.scan, laptop, at, period_days=_period, managed=managed, **found),
        )

    return draw(st.lists(_at.flatmap(one), min_size=draw(st.sampled_from([1, 12])), max_size=most))
