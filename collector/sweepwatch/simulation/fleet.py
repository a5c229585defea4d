"""A seeded fleet: which machine has which scenario, and the configuration that its truth assumes."""

import json
import re
from hashlib import sha256
from itertools import cycle, islice
from pathlib import Path
from random import Random
from typing import NamedTuple

from sweepwatch.simulation.events import EventLog
from sweepwatch.simulation.scenarios import ORDINARY, PARTNERS, PLANTED, SCENARIOS, Kind, Truth
from sweepwatch.times import DAY, HOUR, iso, iso_day

MIN_DAYS = 14  # the longest scenario: a holiday, and a session before it
PLANTED_SHARE = 0.1
EVERY_FAULT = 3 * len(PLANTED)  # the smallest fleet that has every planted scenario
OWNERS = ("Oak", "Elm", "Ash", "Fir", "Yew", "Birch", "Cedar", "Maple", "Rowan", "Hazel", "Larch")

CONFIGURATION = """\
# What the fleet of `sweepwatch simulate` is meant to be judged by.
policy:
  period_days: 14
  require_managed: true
groups:
  - {name: ci, match: {host.name: "sim-runner-*"}, ephemeral: true}
  - {name: legal, match: {team: legal}, policy: {period_days: {min: 1825}, preserve: true}}
  - {name: directors, match: {user.email: "director*@example.com"}, policy: {period_days: {min: 1825}}}
  - name: research
    match: {team: research}
    policy: {period_days: {max: 7}, max_text_age_days: 14, text_kinds: [transcripts, history]}
  - {name: contractors, match: {team: contractors}, policy: {require_managed: false}}
  - {name: engineering, match: {team: engineering}}
waivers:
  - match: {host.name: "sim-lab-*"}
    rule: sweep_errors
    owner: it-ops
    reason: The lab's disks are being replaced
    expires: %(future)s
  - match: {host.name: "sim-kiosk-*"}
    rule: sweep_errors
    owner: facilities
    reason: Read-only home until the new image ships
    expires: %(past)s
"""


class Machine(NamedTuple):
    scenario: str
    name: str  # as the MDM shows it
    host: str | None
    serial: str
    user_id: str
    owner: str
    resource: dict[str, str]
    group: str
    truth: Truth


class Fleet:
    """The same arguments give the same fleet. Its history ends at the last full hour before `now`."""

    def __init__(self, size: int, days: int, seed: int, now: float) -> None:
        if days < MIN_DAYS:
            raise ValueError(f"the scenarios need at least {MIN_DAYS} days")
        self.days = days
        self.seed = seed
        self.now = now - now % HOUR
        scenarios = _choose_scenarios(size, Random(seed))
        self.machines = [self._machine(number, scenario) for number, scenario in enumerate(scenarios, 1)]

    def log(self, machine: Machine) -> EventLog:
        """Play a machine's scenario. This is done on demand, so that a large fleet's history is never all in memory."""
        scenario = SCENARIOS[machine.scenario]
        log = EventLog(Random(f"{self.seed} {machine.serial}"), scenario.kind.setup, self.days, self.now)
        scenario.behaviour(log)
        return log

    def configuration(self, inventory: Path | None = None) -> str:
        """Return the YAML. Without the inventory, the server calls no machine `never_seen` or `not_reporting`."""
        text = CONFIGURATION % {"future": iso_day(self.now + 45 * DAY), "past": iso_day(self.now - 5 * DAY)}
        if inventory:
            text += f"inventory: {json.dumps(str(inventory), ensure_ascii=False)}\n"
        return text

    def inventory(self) -> str:
        """Return the CSV that the fleet's MDM would export."""
        lines = ["Computer Name,Serial Number,Email Address,Last Check-in,team\n"]
        for machine in self.machines:
            kind = SCENARIOS[machine.scenario].kind
            if kind.listed:
                checked_in_at = self.log(machine).checked_in_at
                check_in = iso(checked_in_at) if checked_in_at else ""
                lines.append(f"{machine.name},{machine.serial},{machine.owner},{check_in},{kind.team}\n")
        return "".join(lines)

    def _machine(self, number: int, scenario: str) -> Machine:
        kind, _, truth = SCENARIOS[scenario]
        # A partner belongs to the person before it, and is a clone of their machine. A director's is no clone.
        person = number - 1 if scenario.endswith("_partner") else number
        if kind.group == "directors":
            owner, id_number = "Director", number
        else:
            owner, id_number = OWNERS[person % len(OWNERS)], person
        user_id = sha256(f"simulated {self.seed} {id_number}".encode()).hexdigest()
        name, host = _names(kind, owner, number)
        serial = f"SIM{number:07}"

        resource = {"team": kind.team}
        if host:
            resource["host.name"] = host
        if kind.os:
            resource |= {"os.type": kind.os, "host.id": user_id[32:][::-1]}
        if kind.os in ("darwin", "windows"):
            resource["host.serial"] = serial
        email = f"{owner.lower()}{person}@example.com"
        return Machine(scenario, name, host, serial, user_id, email, resource, kind.group, truth)


def _names(kind: Kind, owner: str, number: int) -> tuple[str, str | None]:
    """Return a machine's name in the MDM, and its host name. The prefix keeps either from matching a real machine."""
    name = f"Sim {owner}'s {kind.name} ({number})" if "Mac" in kind.name else f"SIM-{kind.name.upper()}-{number:04}"
    if not kind.name:
        return name, None
    return name, re.sub(r"['()]", "", name).lower().replace(" ", "-")


def _choose_scenarios(size: int, random: Random) -> list[str]:
    """Plant a tenth of the fleet, or one of each scenario if that is more, but never over a third of it."""
    wanted = max(len(PLANTED), round(size * PLANTED_SHARE))
    in_random_order = random.sample(list(PLANTED), len(PLANTED))
    planted = list(islice(cycle(in_random_order), min(wanted, size // 3)))
    partners = sum(name in PARTNERS for name in planted)
    weights = [weight for weight, _ in ORDINARY.values()]
    chosen = planted + random.choices(list(ORDINARY), weights, k=size - len(planted) - partners)
    random.shuffle(chosen)

    with_partners = []
    for name in chosen:
        with_partners.append(name)
        if name in PARTNERS:
            with_partners.append(f"{name}_partner")
    return with_partners
