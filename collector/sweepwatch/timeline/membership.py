"""An installation's description, and the group and waivers that follow from it.

Matching is costly and its answer seldom changes, so it is done again only when the attributes, the inventory or the
configuration have changed.
"""

import math
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from operator import itemgetter

from sweepwatch.identity import Installation
from sweepwatch.identity.inventory import Inventory, Rows, row_when_last_used
from sweepwatch.matching import Labels, matches
from sweepwatch.policy import Group, Policy, PolicyHistory, Waiver, policy_of
from sweepwatch.timeline.attributes import SentAttributes
from sweepwatch.timeline.description import Description, latest_first
from sweepwatch.timeline.holds import MachineHolds
from sweepwatch.timeline.placing import HoldCandidate
from sweepwatch.times import DAY

NAME_IN_USE = 7 * DAY
PastGroups = Sequence[tuple[float, str]]  # from when it was in which group


class Membership:
    """`past_groups` and `holds` are the installation's until now. Whoever made it takes them back as they change."""

    def __init__(
        self, policies: PolicyHistory, inventory: Inventory, past_groups: PastGroups, holds: MachineHolds
    ) -> None:
        self._policies, self._inventory = policies, inventory
        self.past_groups, self.holds = past_groups, holds
        self.description = Description("")
        self.labels: Labels = {}
        self.group = Group()
        self.waivers: Sequence[Waiver] = ()
        self.reissued: set[str] = set()  # rows whose laptop went to another owner after its last use
        self.revision = 0  # counts the times that it was described anew
        self.described_until = -math.inf  # when the description can change without new evidence
        self._installation: Installation | None = None  # that was described; a change of the inventory makes another
        self._attribute_changes = 0
        self._labels_of_sharers: list[Labels] = []
        self._grouped_by: list[int] = []  # its own and its relatives' revisions, when its group was last chosen

    def describe(
        self,
        installation: Installation,
        sent: SentAttributes,
        last_heard: Mapping[int, float],
        last_used: float,
        now: float,
    ) -> None:
        """Bring the description and the waivers up to date. `last_heard` is by sender."""
        has_changed = installation is not self._installation or sent.changes != self._attribute_changes
        if has_changed or self.reissued or now >= self.described_until:  # any new use takes a reissued row back
            self._installation, self._attribute_changes = installation, sent.changes
            self._describe_anew(installation, sent, last_used, now)
        if len(self.description.names) > 1:
            self.description = self.description._replace(host=self._name_to_show(installation, last_heard))

    def _describe_anew(self, installation: Installation, sent: SentAttributes, last_used: float, now: float) -> None:
        self.revision += 1
        rows, self.reissued = {}, set()
        for id in (*installation.rows, *installation.former_rows):
            rows[id], is_reissued = row_when_last_used(self._inventory[id], now, last_used)
            if is_reissued:
                self.reissued.add(id)
        attributes = sent.at(now)
        description = _description(installation, rows, attributes.by_name)

        # An attribute that is no longer sent counts for a while, in case its profile was replaced by accident.
        lapses_at: dict[str, float] = {}
        if attributes.missed_since:
            wait = self._policies.group(description.labels(), now).policy.idle_after_days * DAY
            lapses_at = {name: since + wait for name, since in attributes.missed_since.items()}
            kept = {name: value for name, value in attributes.by_name.items() if now < lapses_at.get(name, math.inf)}
            description = description._replace(attributes=kept)

        self.description, self.labels = description, description.labels()
        self._labels_of_sharers = [
            _description(sharer, rows, description.attributes).last_labels() for sharer in installation.sharers
        ]
        self.waivers = [waiver for waiver in self._policies.waivers.at(now) if matches(waiver.match, self.labels)]
        deadlines = (attributes.until, *self._policies.changes, *lapses_at.values())
        self.described_until = min(deadline for deadline in deadlines if deadline > now)

    def _name_to_show(self, installation: Installation, last_heard: Mapping[int, float]) -> str:
        """Return the name that the inventory has, or else the oldest that is still in use. So it seldom changes."""
        listed = {row.host for row in self.description.rows.values()}
        named = [(sender.source.host, last_heard.get(sender.number, 0)) for sender in installation.present_senders]
        named = [(host, heard_at) for host, heard_at in named if host]
        in_use_since = max(heard_at for _, heard_at in named) - NAME_IN_USE
        host, _ = min(named, key=lambda name: (name[0] not in listed, name[1] < in_use_since))
        return host

    def join_group(self, relatives: Sequence["Membership"], now: float) -> None:
        """Choose the group. The caller has described the relatives too."""
        revisions = [membership.revision for membership in (self, *relatives)]
        if revisions == self._grouped_by:
            return
        self._grouped_by = revisions
        own, of_relatives = self.description.labels_for_holds(), [relative.labels for relative in relatives]
        self.group = self._policies.group_or_preserving(self.labels, own, now, of_relatives)
        if self._installation and self._installation.is_cloud_session:
            self.group = replace(self.group, ephemeral=True)
        if not self.past_groups or self.past_groups[-1][1] != self.group.name:
            self.past_groups = (*self.past_groups, (now, self.group.name))

    def as_candidate(self, held_as_row: Mapping[str, Labels]) -> HoldCandidate:
        grace_days = self.group.policy.grace_days
        return HoldCandidate(self.description, self.holds, grace_days, self._labels_of_sharers, held_as_row)

    def policy_at(self, when: float) -> Policy:
        """Return the policy that it was under at that time: its group's, as any hold changed it."""
        group_name = None
        if self.past_groups:
            position = bisect_right(self.past_groups, when, key=itemgetter(0)) - 1
            _, group_name = self.past_groups[max(position, 0)]
        return self.holds.applied_to(policy_of(self._policies.groups.at(when), group_name), when)


def _description(installation: Installation, rows: Rows, attributes: Mapping[str, str]) -> Description:
    """Describe it by its senders, by those of these rows that are or were its own, and by these attributes."""
    sources = [sender.source for sender in installation.present_senders]
    names = _distinct(source.host for source in sources)
    machine_ids = _distinct(source.machine_id for source in sources)
    serials = _distinct(source.serial for source in sources)
    return Description(
        id=installation.id,
        user_id=installation.user_id,
        host=names[0] if names else None,
        names=names,
        machine_id=machine_ids[0] if machine_ids else None,
        serial=serials[0] if serials else None,
        attributes=attributes,
        senders=tuple(sender.number for sender in installation.senders),
        rows=latest_first({id: rows[id] for id in installation.rows}),
        former_rows={id: rows[id] for id in installation.former_rows if id in rows},
        other_machine_ids=machine_ids[1:],
        other_serials=serials[1:],
    )


def _distinct(values: Iterable[str]) -> tuple[str, ...]:
    """Return the values that are not empty, each once, in their order."""
    return tuple(dict.fromkeys(value for value in values if value))
