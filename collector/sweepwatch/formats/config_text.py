"""What a configuration means, in words, so that an admin can see that it was read as intended."""

from collections import Counter
from collections.abc import Iterator, Sequence
from urllib.parse import urlsplit

from sweepwatch.config import Config
from sweepwatch.config.model import SENT, Webhook
from sweepwatch.listings import InventoryLine
from sweepwatch.matching import Match
from sweepwatch.policy import Group, Policy, Waiver
from sweepwatch.text import counted, in_days
from sweepwatch.timeline import Description
from sweepwatch.times import DAY, iso, iso_day

# Each switch and threshold, as it reads when it is not the default.
DEPARTURES = {
    "require_managed": "must be managed",
    "allow_default": "the default period is allowed",
    "expect_telemetry": "scans alone are enough",
    "silent_after_days": "silent after {} of use",
    "grace_days": "{} of grace for expired files",
    "idle_after_days": "idle after {}",
    "lost_after_days": "lost contact after {}",
    "retire_after_days": "retired after {}",
}
TEAMS_HOSTS = (".logic.azure.com", ".api.powerplatform.com")
UNSUITED_HOSTS = {".discord.com": "Discord", ".discordapp.com": "Discord", ".pagerduty.com": "PagerDuty"}


def match(names: Match) -> str:
    return " and ".join(f"{name} is {' or '.join(globs)}" for name, globs in sorted(names.items())) or "all others"


def terms(group: Group) -> str:
    """Describe a group's period, and each way in which its policy departs from the defaults."""
    policy = group.policy
    phrases = [policy.describe_period()]
    for name, text in DEPARTURES.items():
        value = getattr(policy, name)
        if value != getattr(Policy, name):
            phrases.append(text.format(in_days(value)))
    if policy.preserve:
        phrases.append("transcripts must be preserved")
    if policy.max_text_age_days:
        kinds = f" in {' or '.join(policy.text_kinds)}" if policy.text_kinds else ""
        phrases.append(f"no text older than {in_days(policy.max_text_age_days)}{kinds}")
    if group.ephemeral:
        phrases.append("ephemeral")
    return ", ".join(phrases)


def last_day(expires: float) -> str:
    """Say when a waiver ends, to follow "until". `expires: 2027-02-01` is kept as the midnight after that day."""
    return iso(expires) if expires % DAY else f"the end of {iso_day(expires - DAY)}"


def webhook_caution(webhook: Webhook) -> str | None:
    """Return why the service at that address won't show its messages, if the host's name tells."""
    host = f".{urlsplit(webhook.url).hostname}"
    if host.endswith(TEAMS_HOSTS) and webhook.format != "teams":
        return "Teams' stock workflow accepts this body and then drops it. For that workflow, add format: teams"
    for ending, service in UNSUITED_HOSTS.items():
        if host.endswith(ending):
            return f"{service} does not take sweepwatch's body. Reach it through Alertmanager"
    return None


def describe(config: Config) -> Iterator[str]:
    """Yield the lines that `check-config` prints. They quote the holds, so they are not for a log."""
    yield "The configuration is valid."
    if config.inheriting:
        yield "It has no policy, so on a server that has stored one, these groups inherit that"
    if config.effective_from is not None:
        yield f"Policy in force from {iso(config.effective_from)}"
    for group in config.groups:
        yield f"Group {group.name} ({match(group.match)}): {terms(group)}"
        if group.policy.preserve:
            yield "  preserve only watches for losses. It is the period on each machine that keeps transcripts"
    yield from _holds(config)
    if config.inventory_lines is not None:
        yield from _inventory(config, config.inventory_lines)
    yield from map(_waiver, config.waivers)
    for number, webhook in enumerate(config.notify, 1):
        yield f"Webhook {number}: {_webhook(webhook)}"
        if caution := webhook_caution(webhook):
            yield f"  {caution}"
    if config.public_url:
        yield f"Links lead to {config.public_url}"
    yield f"Attributes kept: {', '.join(sorted(config.kept_attributes))}"
    yield from _access(config)


def _holds(config: Config) -> Iterator[str]:
    yield from (f"Hold {hold.name} is released: {hold.released}" for hold in config.holds if hold.released)
    if not config.running_holds:
        return
    for hold in config.running_holds:
        exceptions = f", except where {match(hold.exceptions)}" if hold.exceptions else ""
        yield f"Hold {hold.name} ({match(hold.match)}{exceptions}): at least {in_days(hold.min_period_days)}"
    has_hold_readers = config.hold_tokens_file or (config.sign_in and config.sign_in.hold_readers)
    has_other_readers = config.read_tokens_file or config.sign_in
    if not has_hold_readers and has_other_readers:
        yield "  Nobody can see held machines. Add auth.hold_tokens_file, or hold_readers under auth.sign_in"
    elif not has_hold_readers:
        yield "  Reading needs no token, so everyone who can reach the server sees who is held"
    if not any(webhook.holds for webhook in config.notify):
        yield "  No webhook hears of held machines. Add one with holds: true"


def _inventory(config: Config, lines: Sequence[InventoryLine]) -> Iterator[str]:
    yield f"Inventory: {counted(len(lines), 'host')}"
    yield from _exports(config)
    group_sizes, hold_sizes = Counter[str](), Counter[str]()
    answered = set(SENT)
    for line in lines:
        labels = Description.of_row("", line.row).labels()
        group_sizes[config.policies.group(labels, 0).name] += 1
        hold_sizes.update(hold.name for hold in config.running_holds if hold.covers(labels))
        answered.update(name for name, values in labels.items() if any(values))
    for name, count in sorted(group_sizes.items()):
        yield f"  {count:,} in {name}, by the inventory's own columns"
    for hold in config.running_holds:
        yield f"  {hold_sizes[hold.name]:,} under hold {hold.name}, by the inventory's own columns"
    for name in sorted(config.policies.matched - answered):
        yield f"  No row has {name!r}, so it matches only machines that send it"


def _exports(config: Config) -> Iterator[str]:
    """Say which columns of each export are read, and which matched column it lacks that another has."""
    summaries = config.inventory_summaries
    matched_somewhere = {name for summary in summaries for name in summary.matched}
    indent = "  " if len(summaries) == 1 else "    "
    for summary in summaries:
        if len(summaries) > 1:
            yield f"  {summary.path}: {counted(summary.rows, 'row')}"
        for field, headings in summary.sources.items():
            yield f"{indent}{field}_column: {', or else '.join(headings) or 'none'}"
        for name in sorted(matched_somewhere - set(summary.matched)):
            yield f"{indent}It has no column {name!r}, so none of its rows matches by that"


def _waiver(waiver: Waiver) -> str:
    span = f"until {last_day(waiver.expires)}"
    if waiver.starts:
        span = f"from {iso(waiver.starts)} {span}"
    return f"Waiver of {waiver.rule or 'every rule'} ({match(waiver.match)}) {span}: {waiver.owner}, {waiver.reason}"


def _webhook(webhook: Webhook) -> str:
    findings = "critical findings" if webhook.severity == "critical" else "all findings"
    if webhook.holds:
        findings += " of held machines"
    phrases = [f"{findings} in {' and '.join(webhook.groups) or 'every group'}"]
    if webhook.seals:
        phrases.append("and the daily seal")
    if webhook.format == "teams":
        phrases.append("as cards for Teams")
    return ", ".join(phrases)


def _access(config: Config) -> Iterator[str]:
    for kind, file in (("Ingest", config.ingest_tokens_file), ("Read", config.read_tokens_file)):
        yield f"{kind} tokens: {'required' if file else 'none'}"
    if config.hold_tokens_file:
        yield "Hold tokens: accepted"
    if sign_in := config.sign_in:
        yield f"Sign-in: JWTs from {sign_in.issuer}, in the header {sign_in.header}"
        yield f"  Readers: {', '.join(sign_in.readers) or 'none'}"
        yield f"  Readers of holds: {', '.join(sign_in.hold_readers) or 'none'}"
