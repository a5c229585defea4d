"""What a webhook for holds is told of the holds themselves, and of the machines that come under them.

| A notice about | Is made as | Becomes                                                 |
|----------------|------------|---------------------------------------------------------|
| a hold         | PLACED     | LEFT_OUT while the file omits it, and at last RELEASED  |
| a machine      | HELD       | NO_LONGER_HELD, as after the release or a new `except`  |

Both have HOLD for their rule, and the hold's name for their reason. The first has no family and no machine.
"""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection

from sweepwatch.notify.notices import (
    HOLD,
    OPEN_STATES,
    Notice,
    NoticeState,
    machine_fields,
    read_notices,
    save_notices,
)
from sweepwatch.policy import Hold
from sweepwatch.store.configuration.policies import read_policies
from sweepwatch.store.encoding import to_json
from sweepwatch.store.tables import notifications
from sweepwatch.verdicts import Verdict


def note_holds(connection: Connection, webhook: str, now: float) -> None:
    """Bring a webhook's notices about holds up to date with the stored configuration."""
    policies = read_policies(connection)
    stored = read_notices(connection, notifications.c.family == "", notifications.c.webhook == webhook)
    notices = {notice.reason: notice for notice in stored}
    in_force = {hold.name: hold for hold in policies.present_holds}
    for name, hold in in_force.items():
        notice = notices.get(name, Notice(webhook, "", "", HOLD, name))
        notices[name] = _set(notice, NoticeState.LEFT_OUT if hold.left_out else NoticeState.PLACED, _body(hold), now)
    last_known = {change.hold.name: change.hold for change in policies.hold_changes}
    for name in notices.keys() - in_force.keys():
        body = _body(last_known[name]) if name in last_known else notices[name].body
        notices[name] = _set(notices[name], NoticeState.RELEASED, body, now)
    save_notices(connection, stored, list(notices.values()))


def held_machine_notices(
    stored: Mapping[str, Notice], webhook: str, family: str, verdict: Verdict, now: float
) -> Sequence[Notice]:
    """Return one machine's notices about its holds. `stored` are those that it has, by the hold's name."""
    notices = []
    for name in {*stored, *verdict.holds}:
        notice = stored.get(name, Notice(webhook, family, verdict.installation.id, HOLD, name))
        state = NoticeState.HELD if name in verdict.holds else NoticeState.NO_LONGER_HELD
        body = to_json({"hold": name, **machine_fields(verdict.installation, verdict.group)})
        notices.append(_set(notice, state, body, now))
    return notices


def _set(notice: Notice, state: NoticeState, body: str, now: float) -> Notice:
    """Move it to that state. Unlike a finding's end, a release is told even if its start never got through."""
    if notice.state == state:
        return notice
    told = notice.told if state in OPEN_STATES else notice.state
    return notice._replace(state=state, told=told, due_at=now, body=body)


def _body(hold: Hold) -> str:
    return to_json({"hold": hold.name, "min_period_days": hold.min_period_days, "released": hold.released})
