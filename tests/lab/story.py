"""What happened on one machine, as evidence for the rules. Times are days from the start of a Monday."""

import tempfile
from pathlib import Path

from sweepwatch.config import load
from sweepwatch.evidence import Activity, Attributes, ManagedSettings, Scan, Session, Source, Sweep
from sweepwatch.identity import Family, Sender
from sweepwatch.policy import PolicyHistory, Version
from sweepwatch.reports.days import record_of
from sweepwatch.reports.span import Span
from sweepwatch.store.queries.history import History
from sweepwatch.times import DAY, HOUR
from sweepwatch.verdicts.replay import Replay

MONDAY = 1_767_571_200  # 2026-01-05
SECOND = 1 / DAY
FOURTEEN = "policy: {period_days: 14}"
MANAGED = "policy: {period_days: 14, require_managed: true}"


def time(day):
    return MONDAY + round(day * DAY, 3)


def config(text, **files):
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).write_text(content)
        Path(folder, "sweepwatch.yaml").write_text(text)
        return load(Path(folder, "sweepwatch.yaml"))


def policies(*loadings):
    """From YAML texts, or (day, text) for those loaded later."""
    loaded = [(time(0), config(it)) if isinstance(it, str) else (time(it[0]), config(it[1])) for it in loadings]
    groups = [Version(it.groups, at, it.effective_from) for at, it in loaded]
    waivers, holds = ([Version(getattr(it, name), at) for at, it in loaded] for name in ("waivers", "holds"))
    return PolicyHistory(groups, waivers, holds=holds)


class Story:
    def __init__(self, *loadings, host="lab-07"):
        self.policies, self.host, self.facts = policies(*loadings or [FOURTEEN]), host, []

    def uses(self, *days, version="2.1.358", session=None, seconds=600):
        for day in days:
            at = time(day)
            sample = Session.seen(session or int(at), at, at + seconds)
            self.facts.append(Activity(at, at - at % HOUR, version=version, session=sample))
        return self

    def sweeps(self, *days, period=14, default=False, **counts):
        self.facts.extend(Sweep(time(day), "complete", None, period, default, **counts) for day in days)
        return self.uses(*days)

    def skips(self, *days, reason="settings_unknowable"):
        self.facts.extend(Sweep(time(day), "skipped", reason, 30, True) for day in days)
        return self.uses(*days)

    def starts(self, day, state="managed", period=14, remote=False):
        self.facts.append(ManagedSettings(time(day), state, period if state == "managed" else None, remote))
        return self

    def scans(self, *days, result="complete", period=14, marker=None, due=None, used=None, **found):
        times = {"marker_at": marker, "due_at": due, "used_at": used}
        times = {name: time(day) for name, day in times.items() if day is not None}
        found = {"used_default": False, "expired": int(due is not None), **times, **found}
        self.facts.extend(Scan(time(day), result, period_days=period, **found) for day in days)
        return self

    def sends(self, first, last, **values):
        self.facts.append(Attributes(time(first), time(last), values))
        return self

    def replay(self, start=None):
        times = [fact.at for fact in self.facts]
        family = Family([Sender(1, "id", "id", Source("u1", self.host), min(times), max(times))], {}, None)
        if start is None:
            return Replay(family, {1: self.facts}, self.policies)
        return Replay(family, {1: [fact for fact in self.facts if fact.at >= start.at]}, self.policies, start)

    def verdict(self, day):
        """Every story also shows that the last midnight's checkpoint holds all that the rules need."""
        whole = self.replay().run(time(day))
        resumed = self.replay(self.replay().checkpoint(time(day // 1))).run(time(day))
        assert not whole.errors, whole.errors
        assert (resumed.verdicts(), resumed.next_at) == (whole.verdicts(), whole.next_at)
        return whole.verdicts()[0]

    def next_change(self, day):
        return self.replay().run(time(day)).next_at

    def on(self, day):
        """The verdict in one line, such as "failing: sweep_skipped/settings_unknowable critical"."""
        verdict = self.verdict(day)
        findings = [f"{'/'.join(filter(None, finding[:2]))} {finding.severity}" for finding in verdict.findings]
        why = ", ".join(filter(None, [verdict.reason, *findings]))
        return f"{verdict.status}: {why}" if why else verdict.status

    def history(self, first, last):
        """Its record in a report on those days."""
        record = self.replay().run(time(last)).records["id"]
        intervals = ([it for it in track.all if it.until > time(first)] for track in (record.states, record.phases))
        return record_of(History(*intervals), Span(time(first), time(last)))
