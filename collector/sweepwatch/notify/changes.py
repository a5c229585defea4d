"""Works out what each webhook has yet to be told, in the transaction in which the judge stores new verdicts.

A machine is *hidden* under a legal hold, and after its release until it shows its usual period. Only a *hold webhook*
may hear of it, and such a webhook hears of no others.

A finding gets a notice (notices.py) when it becomes news to the webhook (news.py). So does lost contact, as a warning.
Then each new verdict moves the notice, by the first row that fits. `note_changes` applies the first three rows, and
`_move` the rest.

| The new verdict shows that                                | The state becomes   | It is due                      |
|-----------------------------------------------------------|---------------------|--------------------------------|
| the machine is hidden, and this is no hold webhook        | (it is deleted)     | never: even its end would tell |
| judging the machine raised an error                       | (unchanged)         |                                |
| the machine is now counted as part of another             | MERGED              | now                            |
| the finding is gone, but the machine is silent            | QUIET               | now                            |
| the finding is gone                                       | CLEARED             | now                            |
| the finding is only `info`, as the machine is silent      | (unchanged)         |                                |
| a waiver excuses the finding                              | WAIVED              | now                            |
| this is a hold webhook, and the machine is hidden no more | (unchanged)         |                                |
| the finding is open, behind another cause                 | WARNING or CRITICAL | not until it leads             |
| the finding is open, and is the leading cause             | WARNING or CRITICAL | at `_due_at`, and only once    |

For example, lab-07 skips its sweep. A notice is made, as CRITICAL and due now. The outbox sends it, and sets `told`
to "critical". The laptop is then off for two weeks, and the notice stays as it is. At last a sweep completes. The
notice becomes CLEARED and due, and the outbox sends and deletes it. Had that sweep come before the first message
left, the outbox would have deleted the notice without a word.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, exists, select

from sweepwatch.notify.holds import held_machine_notices
from sweepwatch.notify.news import EarlierTopics, is_news
from sweepwatch.notify.notices import HOLD, OPEN_STATES, Notice, NoticeState, read_notices, save_notices
from sweepwatch.notify.topics import Topic, topics_of
from sweepwatch.notify.webhooks import Subscription, read_subscriptions
from sweepwatch.policy import PolicyHistory
from sweepwatch.rules import Severity
from sweepwatch.store.configuration.policies import read_policies
from sweepwatch.store.database import Revisions, revisions
from sweepwatch.store.judging.results import Result
from sweepwatch.store.tables import installations, notifications, senders
from sweepwatch.times import DAY, FOREVER, MINUTE
from sweepwatch.verdicts import Reason, Verdict

HOLD_WAIT = DAY  # for a hold to be placed, when its long profile reached the machine first
HOLD_LIKE_DAYS = 365  # a period this long may be for a hold
LATE_SWEEP_WAIT = MINUTE  # a session's events may come late, and its sweep in the next batch
SILENT = (Reason.NOT_HEARD, Reason.NOT_REPORTING, Reason.RENAMED)


class _Round(NamedTuple):
    """What holds for every machine of one judging."""

    now: float
    revisions: Revisions
    before: EarlierTopics
    hold_like_days: int | None  # None in a fleet that uses no holds


def note_changes(connection: Connection, results: Sequence[Result], before: EarlierTopics, now: float) -> None:
    """Make and move the notices of the families just judged. `before` is what `earlier_topics` gave."""
    shared = revisions(connection, share=True)  # the outbox takes the write lock, so no notice changes meanwhile
    webhooks = read_subscriptions(connection)
    if not webhooks:
        return
    this_round = _Round(now, shared, before, _hold_like_days(webhooks, read_policies(connection)))
    stored = read_notices(connection, notifications.c.family.in_(result.claim.id for result in results))
    by_machine: dict[tuple[str, str], dict[str, list[Notice]]] = defaultdict(lambda: defaultdict(list))
    for notice in stored:
        by_machine[notice.webhook, notice.family][notice.installation].append(notice)

    after: list[Notice] = []
    for result in results:
        verdicts = {verdict.installation.id: verdict for verdict in result.verdicts}
        has_failed = any(verdict.reason == Reason.INTERNAL_ERROR for verdict in result.verdicts)
        for webhook in webhooks:
            of_family = by_machine[webhook.id, result.claim.id]
            for id in {*of_family, *verdicts}:
                notices, verdict = of_family[id], verdicts.get(id)
                if not webhook.holds and _is_hidden(connection, id, verdict):
                    continue
                if has_failed:
                    after += notices
                elif verdict is None:  # what it is now part of is held in its place
                    after += [_end(notice, NoticeState.MERGED, now) for notice in notices if notice.rule != HOLD]
                else:
                    after += _machines_notices(notices, webhook, result, verdict, this_round)
    save_notices(connection, stored, after)


def _machines_notices(
    stored: Sequence[Notice], webhook: Subscription, result: Result, verdict: Verdict, this_round: _Round
) -> list[Notice]:
    """Return what one webhook's notices about one machine become, with any new ones."""
    notices = {notice.key: notice for notice in stored if notice.rule != HOLD}
    topics = topics_of(result, verdict)
    for topic in topics:
        is_wanted = webhook.holds == verdict.hidden and topic.level(webhook) > 0
        if is_wanted and is_news(topic, webhook, this_round.before, result.claim, this_round.revisions, this_round.now):
            notices.setdefault(topic.key, Notice(webhook.id, *topic.key))
    # A finding that was never news to this webhook has no notice, and must not keep a newer one from it.
    topics = [topic for topic in topics if topic.key in notices]
    moved = [_move(notice, webhook, verdict, topics, this_round) for notice in notices.values()]

    about_holds = {notice.reason: notice for notice in stored if notice.rule == HOLD}
    if about_holds or (webhook.holds and webhook.asks_for(verdict.group)):
        moved += held_machine_notices(about_holds, webhook.id, result.claim.id, verdict, this_round.now)
    return moved


def _move(
    notice: Notice, webhook: Subscription, verdict: Verdict, topics: Sequence[Topic], this_round: _Round
) -> Notice:
    """Return the notice as the table above moves it, from its fourth row on."""
    topic = next((topic for topic in topics if topic.key == notice.key), None)
    if topic is None:
        return _end(notice, NoticeState.QUIET if verdict.reason in SILENT else NoticeState.CLEARED, this_round.now)
    if topic.severity == Severity.INFO:
        return notice
    if topic.waived:
        return _end(notice, NoticeState.WAIVED, this_round.now)
    if webhook.holds and not verdict.hidden:
        return notice  # its hold is over, so this webhook will hear only how the finding ends

    leading = next((other for other in topics if other.level(webhook) > 0), None)
    after = notice._replace(state=NoticeState(topic.severity), group_name=topic.group)
    due_at = _due_at(topic, verdict, this_round)
    if topic is not leading:
        after = after._replace(due_at=FOREVER)
    elif after != notice:  # due even if it seems told, since its end may be on the way to the webhook
        after = after._replace(due_at=due_at)
    elif not notice.is_told:  # it has come to lead, or is still waiting and must not be put off
        after = after._replace(due_at=min(notice.due_at, due_at))
    return notice if after == notice else after._replace(body=topic.body(verdict))


def _end(notice: Notice, state: NoticeState, now: float) -> Notice:
    """End an open notice. One that has ended keeps the way in which it first did."""
    return notice._replace(state=state, due_at=now) if notice.state in OPEN_STATES else notice


def _due_at(topic: Topic, verdict: Verdict, this_round: _Round) -> float:
    """Return when to tell of an open finding. One that may prove to be no fault is kept back."""
    now, hold_like_days = this_round.now, this_round.hold_like_days
    if hold_like_days and topic.long_period_days >= hold_like_days and not verdict.hidden:
        return now + HOLD_WAIT
    return max(topic.waits_until, now + LATE_SWEEP_WAIT) if topic.waits_until else now


def _hold_like_days(webhooks: Sequence[Subscription], policies: PolicyHistory) -> int | None:
    """Return the shortest period that may be for a hold, or None if the fleet shows no sign of using holds."""
    minimums = [hold.min_period_days for hold in policies.holds.every_item()]
    if minimums or any(webhook.holds for webhook in webhooks):
        return min([HOLD_LIKE_DAYS, *minimums])
    return None


def _is_hidden(connection: Connection, id: str, verdict: Verdict | None) -> bool:
    """Tell whether a hold hides the machine or, if that has no verdict, a machine that it may be part of."""
    if verdict:
        return verdict.hidden
    present_families = select(senders.c.family).where(senders.c.id == id)
    hidden_there = exists().where(installations.c.family.in_(present_families), installations.c.hidden)
    return bool(connection.scalar(select(hidden_there)))
