"""Tells what is news to a webhook from what is only history, as after an import or an upgrade."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, select

from sweepwatch.notify.topics import Topic
from sweepwatch.notify.webhooks import Subscription
from sweepwatch.rules import Severity
from sweepwatch.store.database import Revisions
from sweepwatch.store.judging.queue import Claim
from sweepwatch.store.tables import findings, installations
from sweepwatch.times import DAY, FOREVER
from sweepwatch.verdicts import LOST_CONTACT_RULE

MAX_AGE = DAY  # a change that is older than this when its evidence arrives is history, not news


class EarlierTopic(NamedTuple):
    """An open finding or a lost machine, as it was before this judging."""

    severity: str
    waived: bool
    group: str
    hidden: bool


EarlierTopics = Mapping[tuple[str, str, str], Mapping[str, EarlierTopic]]  # by family, machine and rule, then reason


def earlier_topics(connection: Connection, families: Sequence[str]) -> EarlierTopics:
    """Read what is wrong with these families. The judge calls this before it stores their new verdicts."""
    machine = installations.c
    found: dict[tuple[str, str, str], dict[str, EarlierTopic]] = {}
    open_findings = select(
        *findings.c["family", "installation", "rule", "reason", "severity", "waived"], *machine["group_name", "hidden"]
    ).where(findings.c.family == machine.family, findings.c.installation == machine.id, findings.c.until == FOREVER)
    for family, id, rule, reason, *earlier in connection.execute(open_findings.where(machine.family.in_(families))):
        found.setdefault((family, id, rule), {})[reason] = EarlierTopic(*earlier)
    lost = select(*machine["family", "id", "group_name", "hidden"]).where(machine.family.in_(families), machine.lost)
    for family, id, group, hidden in connection.execute(lost):
        found[family, id, LOST_CONTACT_RULE] = {"": EarlierTopic(Severity.WARNING, False, group, hidden)}
    return found


def is_news(
    topic: Topic, webhook: Subscription, before: EarlierTopics, claim: Claim, store: Revisions, now: float
) -> bool:
    """Tell whether a topic that the webhook asks for has just opened, risen, lost its waiver or come into view."""
    if webhook.holds:
        return True  # held machines are few, and whoever owns the hold must hear all that is wrong with them
    of_its_rule = before.get((topic.key.family, topic.key.installation, topic.key.rule), {})
    earlier = of_its_rule.get(topic.key.reason)
    if earlier and earlier.hidden:
        return True  # its hold is over, and the webhook has heard nothing of it
    earlier_level = webhook.level(earlier.severity, earlier.group) if earlier and not earlier.waived else 0
    if topic.level(webhook) <= earlier_level:
        return False

    changed_at = topic.changed_at if of_its_rule else topic.opened_at
    # Age counts from when the judge was first needed, so a deadline that passed during an outage is still news.
    needed_at = min(now, claim.due_at)
    if claim.revision < store.policy_revision:
        needed_at = min(needed_at, store.policy_changed_at)
    # A rebuild judges all history again, as after an upgrade. `claim.since` is the time of any new evidence.
    found_only_by_rebuild = claim.revision < store.rebuild_revision and changed_at < min(claim.since, needed_at)
    # A lost machine is news at any age, since it will send nothing that could bring it up later.
    is_recent = changed_at >= needed_at - MAX_AGE or topic.key.rule == LOST_CONTACT_RULE
    webhook_was_listed = max(changed_at, needed_at) >= webhook.added_at
    return is_recent and webhook_was_listed and not found_only_by_rebuild
