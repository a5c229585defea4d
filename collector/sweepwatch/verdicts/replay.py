"""Plays a family's evidence through the rules, stopping at each moment when a verdict can change.

Those moments are the times of facts, the deadlines that each assessment returns, and the changes of identity and
configuration. For one laptop, with `idle_after_days: 7`:

    Stop          Why                           Recorded
    Mon 9:00      a complete sweep              passing
    Tue 9:00      a skipped sweep               failing, with a warning
    Thu 9:00      3 days since Monday's sweep   failing, and the finding is critical
    next Tue      7 days of silence             idle

At each stop, the installations that are due take in their facts, are described, join their group and holds, and are
assessed. What results is noted in `records`.

A replay starts from the first fact, or from a checkpoint that an earlier one left. A checkpoint at Wednesday's
midnight would hold the open finding and both sweeps, since the rules still rest on them, and none of the older facts.
Both starts give the same result, and the second costs the same however long the history is.
"""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from functools import partial
from operator import attrgetter, itemgetter
from typing import NamedTuple

from sweepwatch.evidence import Fact
from sweepwatch.identity import Family, Installation
from sweepwatch.identity.family import SharedDirectories
from sweepwatch.listings import CheckIn
from sweepwatch.matching import Labels
from sweepwatch.policy import PolicyHistory
from sweepwatch.rules import RULES
from sweepwatch.timeline import Snapshot
from sweepwatch.timeline.following import HeldNeighbour
from sweepwatch.timeline.holds import HoldPhase, MachineHolds
from sweepwatch.timeline.membership import Membership, PastGroups
from sweepwatch.timeline.placing import family_holds, inheriting
from sweepwatch.timeline.settings import holds_by_period
from sweepwatch.timeline.sharing import find_shared_directory
from sweepwatch.times import DAY, start_of_day
from sweepwatch.verdicts.record import Progress, Recorder
from sweepwatch.verdicts.status import Assessment, assessment, state_after_error, verdict_of, vouched_rows
from sweepwatch.verdicts.unseen import holds_of_its_rows
from sweepwatch.verdicts.values import Verdict

IN_REPORTS_AFTER_RETIRING = 365 * DAY  # a retired laptop may still hold data
Facts = Mapping[int, Sequence[Fact]]  # by sender
CheckIns = Mapping[str, Sequence[CheckIn]]  # by inventory row, oldest first


class Checkpoint(NamedTuple):
    """A family just before a midnight: its installations' progress, and the older evidence that they rest on."""

    at: float = 0
    progress: Mapping[str, Progress] = {}  # by installation
    facts: Sequence[tuple[int, Fact]] = ()  # each with its sender
    check_ins: Mapping[str, Sequence[CheckIn]] = {}
    shared: SharedDirectories = ()


THE_BEGINNING = Checkpoint()


class Replay:
    """`facts` and `check_ins` are those that `start` does not stand for. `local` is for a scan's own verdict.

    `neighbours` are the held installations of other families, which a hold may follow from to this one's.
    """

    def __init__(
        self,
        family: Family,
        facts: Facts,
        policies: PolicyHistory,
        start: Checkpoint = THE_BEGINNING,
        check_ins: CheckIns | None = None,
        local: bool = False,
        neighbours: Sequence[HeldNeighbour] = (),
    ) -> None:
        self.records = {id: Recorder(progress) for id, progress in start.progress.items()}  # by installation
        self.errors: list[Exception] = []  # that rules raised
        self.next_at = max(start.at, family.senders[0].first_at)  # when a verdict can next change

        self._family, self._policies, self._start, self._local = family, policies, start, local
        self._facts = {sender: list(of_sender) for sender, of_sender in facts.items()}
        for sender, fact in start.facts:
            self._facts.setdefault(sender, []).append(fact)
        newer = check_ins or {}
        self._check_ins = {row: [*start.check_ins.get(row, ()), *newer.get(row, ())] for row in family.inventory}
        self._shared = list(start.shared)
        self._snapshots: dict[str, Snapshot] = {}  # by installation
        self._next_stops: dict[Snapshot, float] = {}  # when each one's verdict can next change
        self._broken: set[str] = set()  # installations on which a rule failed to remember a fact
        self._regroup_at = self.next_at
        self._neighbours = neighbours
        self._changes = sorted({*family.changes, *(neighbour.since for neighbour in neighbours)})
        self._afresh = partial(Replay, family, facts, policies, start, check_ins, local, neighbours)

    def run(self, until: float) -> "Replay":
        """Play every stop up to that time, and including it."""
        while self.next_at <= until:
            self._stop_at(self.next_at)
            self.next_at = min(self._regroup_at, *self._next_stops.values())
        return self

    def at_present(self, now: float) -> "Replay":
        """Return a replay that has been played up to now, which is nearly always this one.

        A clock that is behind must not take a machine back to before its hold, and so show it. A family that has been
        held is therefore played up to the latest time that is known of it.
        """
        last_heard = max(sender.last_at for sender in self._family.senders)
        latest = max([last_heard, *self._changes[-1:], *self._policies.holds.changes[-1:]])
        if latest > now and self._policies.hold_changes:
            ahead = self._afresh().run(latest)
            if any(record.holds.phases for record in ahead.records.values()):
                return ahead
        return self.run(now)

    def verdicts(self) -> list[Verdict]:
        return [verdict_of(snapshot, self.records[id]) for id, snapshot in self._snapshots.items()]

    def _stop_at(self, now: float) -> None:
        is_regrouped = now >= self._regroup_at
        due = self._advance(self._regroup(now) if is_regrouped else self._due_with_relatives(now), is_regrouped, now)
        while pair := find_shared_directory(list(self._snapshots.values()), now):
            self._shared.append(pair)
            self._drop_facts_as_a_checkpoint_would(now)
            due = self._advance(self._regroup(now), True, now)
        for snapshot in due:
            self._next_stops[snapshot] = self._assess(snapshot)

    def _due_with_relatives(self, now: float) -> list[Snapshot]:
        due = [snapshot for snapshot in self._snapshots.values() if self._next_stops[snapshot] <= now]
        relatives = [relative for snapshot in due for relative in snapshot.relatives]
        return list(dict.fromkeys([*due, *relatives]))

    def _advance(self, due: Sequence[Snapshot], is_regrouped: bool, now: float) -> list[Snapshot]:
        """Bring them to that time. Return them, and any others whose holds have changed with theirs."""
        new_facts = {snapshot: snapshot.advance(now) for snapshot in due}
        described_anew = [snapshot.describe() for snapshot in due]
        for snapshot in due:  # only now, since a group may match a relative
            snapshot.join_group()
        holds = self._next_holds(now) if is_regrouped or any(described_anew) else {}
        new_facts |= {snapshot: snapshot.advance(now) for snapshot in holds if snapshot not in new_facts}

        for snapshot, facts in new_facts.items():
            snapshot.set_holds(holds.get(snapshot, snapshot.holds))
            snapshot.set_holds(holds_by_period(snapshot))
            record = self.records[snapshot.installation.id]
            record.holds, record.past_groups = snapshot.holds, list(snapshot.membership.past_groups)
            self._show_to_rules(snapshot, facts)
        return list(new_facts)

    def _next_holds(self, now: float) -> dict[Snapshot, MachineHolds]:
        """Return the holds of each installation whose holds change now."""
        if not self._policies.hold_changes:
            return {}
        snapshots = list(self._snapshots.values())
        family = [one.membership.as_candidate(self._held_as_row(one, now)) for one in snapshots]
        after = zip(snapshots, family_holds(family, self._neighbours, self._policies, now), strict=True)
        return {snapshot: holds for snapshot, holds in after if holds != snapshot.holds}

    def _held_as_row(self, snapshot: Snapshot, now: float) -> dict[str, Labels]:
        """Return what its rows were held by, at the moment when a new sender may first tie it to them."""
        if snapshot.installation.senders[-1].first_at != now or not self._policies.holds.at(now):
            return {}
        address = snapshot.membership.description.address
        return holds_of_its_rows(snapshot.installation, address, self._family.inventory, self._policies, now)

    def _show_to_rules(self, snapshot: Snapshot, facts: Sequence[Fact]) -> None:
        """Let each rule remember what it needs of these new facts."""
        try:
            for fact in facts:
                for rule in RULES.values():
                    if rule.remember:
                        snapshot.kept[rule.name] = rule.remember(snapshot, snapshot.kept[rule.name], fact)
        except Exception as error:
            self.errors.append(error)
            self._broken.add(snapshot.installation.id)

    def _assess(self, snapshot: Snapshot) -> float:
        """Judge it, record the result, and return when that can next change.

        If a rule fails, it is unverified and its findings stay as they were.
        """
        record, now = self.records[snapshot.installation.id], snapshot.now
        assessed = None
        if snapshot.installation.id not in self._broken:
            try:
                assessed = assessment(snapshot, record.findings, self._check_ins)
            except Exception as error:
                self.errors.append(error)
        state, findings, closed, next_at = assessed or Assessment(state_after_error(snapshot), record.findings)

        rows, leaves_reports_at = vouched_rows(snapshot), math.inf
        if state.retired and not rows:
            leaves_reports_at = snapshot.last_seen + snapshot.policy.retire_after_days * DAY + IN_REPORTS_AFTER_RETIRING
        record.state = state
        record.note(now, (state,) if now < leaves_reports_at else (), findings, rows, closed)
        if snapshot.last_seen == now:
            record.quiet_finding = findings[0] if findings else None
        deadlines = (next_at, leaves_reports_at, *snapshot.deadlines())
        return min([snapshot.next_fact_at, *(deadline for deadline in deadlines if deadline > now)])

    def _regroup(self, now: float) -> list[Snapshot]:
        """Ask the family for its installations again. Give each a snapshot, and return them all."""
        installations = self._family.at(now, self._shared)
        self._drop_facts_of_passed_names(installations)
        before, self._snapshots, self._next_stops = self._snapshots, {}, {}
        for installation in installations:
            snapshot = before.get(installation.id)
            if snapshot is None or not snapshot.installation.has_senders_of(installation):
                snapshot = self._new_snapshot(installation, list(before.values()), now)
            snapshot.installation = installation
            self._snapshots[installation.id] = snapshot
        for snapshot in self._snapshots.values():
            snapshot.relatives = [self._snapshots[id] for id in snapshot.installation.relatives]
        for id, record in self.records.items():
            if id not in self._snapshots:  # it has become part of another
                record.note(now, (), (), ())
                record.holds = record.holds.ended(now)

        next_change = bisect_right(self._changes, now)
        self._regroup_at = self._changes[next_change] if next_change < len(self._changes) else math.inf
        return list(self._snapshots.values())

    def _new_snapshot(self, installation: Installation, earlier: Sequence[Snapshot], now: float) -> Snapshot:
        """Make a snapshot that has taken in all of its senders' facts before now. `earlier` are those until now."""
        if installation.id not in self.records:  # a clone that parts from another was in that one's groups
            parent = next((other for other in earlier if installation.senders[0] in other.installation.senders), None)
            past_groups = parent.membership.past_groups if parent else ()
            self.records[installation.id] = Recorder(Progress(past_groups=past_groups))
        record = self.records[installation.id]
        holds = inheriting(record.holds, _holds_of_its_kin(installation, earlier), now)
        membership = Membership(self._policies, self._family.inventory, record.past_groups, holds)
        snapshot = Snapshot(installation, self._facts, membership, self._local)
        while snapshot.next_fact_at < now:
            self._show_to_rules(snapshot, snapshot.advance(snapshot.next_fact_at))
        return snapshot

    def _facts_still_needed(self) -> list[tuple[int, Fact]]:
        """Return the facts that any snapshot rests on, each with its sender."""
        needed = {id(fact) for snapshot in self._snapshots.values() for fact in snapshot.facts()}
        return [(sender, fact) for sender, facts in self._facts.items() for fact in facts if id(fact) in needed]

    def _drop_facts_of_passed_names(self, installations: Sequence[Installation]) -> None:
        """Keep only those that are still needed, or each new name would have all the earlier ones played again."""
        passed = {sender for installation in installations for sender in installation.passed}
        if passed and self._snapshots:
            needed = {id(fact) for snapshot in self._snapshots.values() for fact in snapshot.facts()}
            for sender in passed:
                self._facts[sender] = [fact for fact in self._facts[sender] if id(fact) in needed]

    def _drop_facts_as_a_checkpoint_would(self, now: float) -> None:
        """Then a united installation is made from the same facts, whether or not the replay began at a checkpoint."""
        midnight = start_of_day(now)
        older = [(sender, fact) for sender, fact in self._facts_still_needed() if fact.at < midnight]
        self._facts = {sender: [fact for fact in facts if fact.at >= midnight] for sender, facts in self._facts.items()}
        for sender, fact in older:
            self._facts[sender].append(fact)

    def checkpoint(self, midnight: float) -> Checkpoint:
        """Play up to just before that midnight, and return a checkpoint there.

        If a rule has failed, return the checkpoint that this replay began at, so that no later one skips the failure.
        """
        self.run(math.nextafter(midnight, 0))
        if not self._snapshots or self.errors:
            return self._start
        facts = self._facts_still_needed()
        times = [midnight, *(fact.at for _, fact in facts)]
        progress = {
            id: self.records[id].progress._replace(past_groups=_groups_at(times, self.records[id].past_groups))
            for id in self._snapshots
        }
        last_check_ins = {
            row: [check_in for check_in in check_ins if check_in.since < midnight][-1:]
            for row, check_ins in self._check_ins.items()
        }
        return Checkpoint(midnight, progress, facts, last_check_ins, tuple(self._shared))


def _holds_of_its_kin(installation: Installation, earlier: Sequence[Snapshot]) -> list[HoldPhase]:
    """Return the present phases of the earlier installations that it is made of, and perhaps a relative's release.

    A name that the machine has left never shows the usual period, so its release never ends. A relative therefore
    passes a release on only if it is the last of them that was heard from.
    """
    same = [other for other in earlier if not set(installation.senders).isdisjoint(other.installation.senders)]
    relatives = [other for other in earlier if other.installation.id in installation.relatives]
    last_heard = max([*same, *relatives], key=attrgetter("last_seen"), default=None)
    phases = [phase for other in same for phase in other.holds.current.values()]
    return [*phases, *last_heard.holds.released] if last_heard else phases


def _groups_at(times: Sequence[float], past_groups: PastGroups) -> PastGroups:
    """Return only those entries that were in force at one of these times."""
    positions = {bisect_right(past_groups, at, key=itemgetter(0)) - 1 for at in times}
    return [past_groups[position] for position in sorted(positions) if position >= 0]
