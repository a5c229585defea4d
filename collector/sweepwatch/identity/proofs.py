"""What shows that two ids on one machine are one directory.

Behind the vendor's gateway, a signed-in session's events carry the person's id. The directory's own id is still on its
scans, and on the events before the sign-in. Any of these joins the two:

| Under the directory's own id     | Under the person's id                                     |
|----------------------------------|-----------------------------------------------------------|
| A scan, with a marker of 9:00:06 | A sweep at 9:00:05                                        |
| A scan or an event of a session  | An event of the same session                              |
| Use from 9:00, and no sweep      | Use from 9:02, on two days, if sessions have no ids       |
"""

from collections.abc import Sequence

from sweepwatch.evidence import MARKER_WITHIN, Activity, Attributes, Fact, Scan, Sweep
from sweepwatch.times import MINUTE

SIGN_IN_WITHIN = 30 * MINUTE  # from a start


def scans_prove_at(scans: Sequence[Scan], events: Sequence[Fact]) -> float | None:
    """Return when a scan and an event first showed one directory, by the marker of a sweep or by a hook's session."""
    times = []
    for event in events:
        swept = isinstance(event, Sweep) and event.result == "complete"
        session = None if isinstance(event, Scan) else _session_of(event)
        for scan in scans:
            is_its_marker = swept and scan.marker_at is not None and abs(scan.marker_at - event.at) <= MARKER_WITHIN
            if is_its_marker or (session is not None and session == scan.session):
                times.append(max(scan.at, event.at))
    return min(times, default=None)


def sign_in_proved_at(own: Sequence[Fact], signed_in: Sequence[Fact], is_only_person: bool) -> float | None:
    """Return when these facts first showed that an id's sessions go on under a person's id at the gateway.

    A session is proof. The rest is weaker, so it counts only since the id last swept, and only if no other person signs
    in on that machine.
    """
    sessions = {_session_of(fact): fact.at for fact in sorted(signed_in, key=lambda fact: -fact.at)}
    sessions.pop(None, None)
    times = [max(fact.at, sessions[session]) for fact in own if (session := _session_of(fact)) in sessions]
    if is_only_person:
        swept_at = max((fact.at for fact in own if isinstance(fact, Sweep)), default=0)
        unswept = [fact for fact in own if fact.at > swept_at]
        times += _signed_in_soon_after(unswept, signed_in)[1:]  # once can be chance
        if by_scan := scans_prove_at([fact for fact in unswept if isinstance(fact, Scan)], signed_in):
            times.append(by_scan)
    return min(times, default=None)


def _signed_in_soon_after(own: Sequence[Fact], signed_in: Sequence[Fact]) -> list[float]:
    """Return when the person's days of use began just after the id's own, where no session ids tell them apart."""
    starts = [fact for fact in own if isinstance(fact, Activity)]
    times = set()
    for use in signed_in:
        if isinstance(use, Activity):
            for start in starts:
                if 0 < use.at - start.at <= SIGN_IN_WITHIN and not (use.session and start.session):
                    times.add(use.at)
    return sorted(times)


def _session_of(fact: Fact) -> int | None:
    if isinstance(fact, Activity):
        return fact.session.digest if fact.session else None
    return None if isinstance(fact, Attributes) else fact.session
