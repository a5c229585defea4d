"""An admin's first days. Faults are found only through what the product shows: alerts, pages, runbooks and the scan."""

import html
import json
import re
import secrets
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from urllib.parse import urljoin

from sweepwatch.times import DAY, HOUR, MINUTE, iso, iso_day
from sweepwatch.verdicts import SWEEP_WAIT
from tests.lab.collector import Collector
from tests.lab.otlp import records
from tests.lab.programs import eventually
from tests.lab.realclient import GRPC_PORT, HTTP_PORT, ONE_PROMPT, RECORDER_PORT, backdate, telemetry
from tests.lab.server import Server, bearer, fetch, sweepwatch
from tests.lab.webhook import Hook
from tests.pilot.hold_guide import follow_hold_guide
from tests.pilot.laptops import (
    BARE,
    COLLECTED,
    CONFIG,
    DROP_IN,
    DROP_INS,
    HELD,
    HELD_DAYS,
    HELD_OWNER,
    HOLD_FIRST,
    LAPTOPS,
    LOST,
    MISSED,
    PROFILE_FIRST,
    ROAMING,
    TERMINAL,
    WAIVER,
)
from tests.scanner.builders import APP, Disk

BROKEN = [laptop for laptop in LAPTOPS if laptop.alerts]
READ_TOKEN = secrets.token_hex(32)


def page(url):
    reply = fetch(url, headers=bearer(READ_TOKEN))
    assert reply.status == 200, f"{url} answered {reply.status}"
    return reply.body.decode()


def words(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", "", markup)).split())


def on_each(laptops, action):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(action, laptops))


def new_disk(folder, laptop, release):
    """Clones have no machine id, so that only their names and the inventory tell them apart."""
    machine_id = None if laptop.host.startswith("clone-") else secrets.token_hex(16)
    disk = Disk(folder / laptop.host, None, host=laptop.host, version=laptop.version or release, machine_id=machine_id)
    disk.file(f"{APP}/old.jsonl", 100)
    disk.file(f"{APP}/recent.jsonl", 5)
    return disk


def older(request, seconds):
    """What the client sent, with nothing changed but its stamps."""
    for record in records(request):
        at = int(record["timeUnixNano"]) - seconds * 10**9
        record["timeUnixNano"] = record["observedTimeUnixNano"] = str(at)
        [stamp] = (it["value"] for it in record["attributes"] if it["key"] == "event.timestamp")
        stamp["stringValue"] = iso(at / 1e9)
    return request


class Rollout:
    """Its steps run in the order of STEPS. `monitoring` stops the programs."""

    def __init__(self, folder, release, monitoring):
        self.folder, self.monitoring, self.began = folder, monitoring, time.time()
        self.server, self.config = Server(folder / "server", CONFIG, read_token=READ_TOKEN), CONFIG
        self.tokens = self.server.folder / "ingest.tokens"
        self.disks = {laptop: new_disk(folder, laptop, release) for laptop in (*LAPTOPS, LOST, TERMINAL)}
        self.listed = dict.fromkeys((laptop.host for laptop in LAPTOPS), "")  # with the MDM's last check-in

    def start(self):
        """Start sweepwatch, a Collector, Prometheus, Alertmanager and a chat tool's webhook"""
        self.tokens.write_text(secrets.token_hex(32))
        (self.server.folder / "read.tokens").write_text(READ_TOKEN)
        self.chat = Hook()
        self.monitoring.callback(self.chat.close)
        (self.server.folder / "webhook.url").write_text(self.chat.url)
        self._export_inventory()
        url = self.server.start().read_url
        self.monitoring.callback(self.server.stop)
        files = "sweepwatch.yaml", "sweepwatch-queue.yaml"
        self.collector = Collector(self.folder / "collector", self.server.http_url, self.tokens.read_text(), files)
        self.monitoring.callback(self.collector.stop)
        self.collector.start()
        self.alertmanager = self.monitoring.alertmanager()
        scrape = {"authorization": {"credentials": READ_TOKEN}}
        self.monitoring.prometheus({"sweepwatch": [url]}, self.alertmanager, {"sweepwatch_url": url}, True, scrape)
        assert set(self._verdicts().values()) == {"unverified never_seen"}

    def enroll(self):
        """Enroll the machines, break most of them, and run Claude Code on each"""
        image = json.dumps({"userID": secrets.token_hex(32)})
        for laptop, disk in self.disks.items():
            self._deploy(laptop)
            if laptop.host.startswith("clone-"):
                disk.put("home/.claude.json", image)
            laptop.damage(disk)
        on_each([it for it in LAPTOPS if it not in (MISSED, BARE)], self._work)
        self._work_earlier(BARE, HOUR)  # or its silence would wait for this session's sweep
        by_release = {it["version"]: self.server.gist(it) for it in self._installations()}
        assert by_release["2.1.226"] == "unverified client_too_old", by_release
        assert by_release["2.1.227"] == "unverified managed_unproven", by_release
        assert self._verdicts()["linked-project"] == "passing", "only a scan can see a linked project"

    def roam(self):
        """Take one machine to a network that gives it another name"""
        disk, before = self.disks[ROAMING], self._installation(ROAMING)
        disk.host = "dhcp-17.home.example"  # for good: on Linux, names that take turns are clones
        self._work(ROAMING)
        after = self._installation(ROAMING)
        assert (after["id"], after["names"], after["sweeps"]) == (before["id"], [ROAMING.host, "dhcp-17"], 2), after
        assert self.server.gist(after) == "passing", after
        print(f"  one installation, named {' and '.join(after['names'])}")

    def outage(self):
        """Stop the receiver while two machines sweep, one of them behind the Collector, which restarts meanwhile"""
        self.server.stop()
        on_each([MISSED, COLLECTED], lambda laptop: self._work(laptop, reachable=False))
        self.collector.stop()
        self.collector.start()
        self.down_at = iso(time.time() - 1)
        down = eventually(lambda: [it for it in self._firing() if it["labels"]["alertname"] == "SweepwatchDown"])
        self.server.start()
        assert "next sweep renews its verdict" in words(page(down[0]["annotations"]["runbook_url"]))
        assert self._verdicts()[MISSED.host] == "unverified never_seen"
        eventually(lambda: self._installation(COLLECTED)["sweeps"] == 2, 120)

    def open_terminal(self):
        """Type one prompt into a terminal, and leave it open beside the next steps until it has swept"""
        disk, given_up = self.disks[TERMINAL], threading.Event()
        marker = disk.claude_dir / ".last-cleanup"

        def done():
            return given_up.is_set() or (marker.exists() and marker.stat().st_mtime < time.time() - 15)

        pool = self.monitoring.enter_context(ThreadPoolExecutor(1))
        self.monitoring.callback(given_up.set)
        self.terminal_opened_at = time.time()
        self.terminal = pool.submit(
            disk.session, self.server, protocol=None, keys=ONE_PROMPT, until=done, wait=SWEEP_WAIT
        )

        def open_rules():
            return [it["rule"] for found in self.server.installations(host=TERMINAL.host) for it in found["findings"]]

        assert eventually(open_rules, 120) == ["sweep_silent"], "there must be something to announce"

    def scan(self):
        """Run the scheduled scan everywhere"""
        on_each(LAPTOPS, self._report_scan)
        verdicts = self._verdicts()
        self._show(verdicts)
        assert verdicts.keys() == {laptop.host for laptop in LAPTOPS}, list(verdicts)
        assert {host for host in verdicts if verdicts[host] != "passing"} == {it.host for it in BROKEN}

    def diagnose(self):
        """Follow each alert to its machines, their pages, the runbook and the scan"""
        expected = {laptop.host: set(laptop.alerts) for laptop in BROKEN}

        def all_have_come():
            named = self._named_by_alerts()
            assert {host: set(alerts) for host, alerts in named.items()} == expected, f"alerts name {dict(named)}"
            return named

        named = eventually(all_have_come, 180)
        for laptop in BROKEN:
            machine_url, runbook_url = named[laptop.host][laptop.alerts[0]]
            shown = page(machine_url)
            assert runbook_url in [urljoin(machine_url, link) for link in re.findall(r'href="([^"]+)"', shown)]
            assert laptop.advice in words(page(runbook_url)), f"{runbook_url} lacks {laptop.advice!r}"
            scanned = self.disks[laptop].sweepwatch("scan", "--project-dir", "/home/dev/repo", "--list").stdout
            (self.disks[laptop].root / "scan.txt").write_text(scanned)
            assert laptop.clue in words(shown) + scanned, f"{laptop.host}: nothing says {laptop.clue!r}\n{scanned}"
            print(f"  {laptop.host:<17}{laptop.alerts[0]:<27}{laptop.advice}")

    def notify(self):
        """Hear of each leading cause by webhook, with no Prometheus in between"""
        found = {(it["id"], one["rule"], one["reason"]) for it in self._installations() for one in it["findings"][:1]}
        eventually(lambda: self._told("opened").keys() >= found, 120)
        assert {key[0] for key in self._told("opened")} == {key[0] for key in found}, "it named a machine that is fine"
        hosts = {it["id"]: it["host"] for it in self._installations()}
        for item in self._told("opened").values():
            assert hosts[item["id"]] in page(item["url"]), f"the link leads elsewhere: {item}"
        print(f"  {len(found)} leading causes in {len(self.chat.messages)} messages")

    def fix(self):
        """Fix each as its runbook says, and see the alerts resolve and the webhook hear of it"""
        for laptop in BROKEN:
            laptop.fix(self.disks[laptop])
            self._deploy(laptop)
        self.config += WAIVER % iso_day(time.time() + 7 * DAY)
        assert self.server.reload(self.config)
        on_each(BROKEN, self._work)
        on_each(BROKEN, self._report_scan)
        expected = {laptop.host: "passing" for laptop in LAPTOPS} | {"one-day-repo": "waived early_deletion"}
        assert (verdicts := self._verdicts()) == expected, verdicts
        eventually(lambda: [it["labels"]["alertname"] for it in self._firing()] == ["SweepwatchWatchdog"], 180)
        eventually(lambda: self._told("closed").keys() == self._told("opened").keys(), 120)
        for (_, rule, _), item in self._told("closed").items():
            assert item["outcome"] == ("waived" if rule == "early_deletion" else "cleared"), item
        for disk in map(self.disks.get, LAPTOPS):  # green is true
            left = {path.name for path in disk.home.rglob("*.jsonl")} & {"old.jsonl", "recent.jsonl"}
            assert left == {"recent.jsonl"}, f"{disk.host} holds {left}"

    def lose_profile(self):
        """Withdraw one machine's profile. Its last real events are passed on with stamps two days older"""
        disk = self.disks[LOST]
        self._work_earlier(LOST, 2 * DAY)
        heard = self._installation(LOST)["last_seen_at"]

        (disk.root / DROP_IN).unlink()
        overdue = disk.file(f"{APP}/overdue.jsonl", 20)
        self._work(LOST)
        assert overdue.exists(), "it still sweeps, but now keeps 30 days"
        shown = self._installation(LOST)
        assert (self.server.gist(shown), shown["last_seen_at"]) == ("idle not_heard", heard), shown

        self.listed[LOST.host] = iso(time.time())
        self._export_inventory()
        assert self.server.reload()
        verdict = self._verdicts()[LOST.host]
        assert verdict == "unverified not_reporting", verdict
        eventually(lambda: [it for it in self._firing() if it["labels"].get("reason") == "not_reporting"])
        named = self._named_by_alerts()
        assert {host: list(alerts) for host, alerts in named.items()} == {LOST.host: ["SweepwatchLostContact"]}, named
        assert "Deploy it again" in words(page(named[LOST.host]["SweepwatchLostContact"][1]))
        print(f"  idle not_heard; with the MDM's check-in, {verdict}")

    def report(self):
        """Write the audit report"""
        flags = "report", "--db", self.server.db, "--from", iso_day(self.began)
        print(" ", sweepwatch(*flags, "--output", self.folder / "report.html").stderr.strip())
        report = json.loads(sweepwatch(*flags, "--format", "json").stdout)
        findings = {it["host"]: it["findings"] for it in report["installations"]}
        assert {host for host in findings if findings[host]} == {it.host for it in BROKEN}
        assert [it["rule"] for some in findings.values() for it in some if not it["closed"]] == ["early_deletion"]
        assert [waiver["installations"] for waiver in report["waivers"]] == [1]
        assert any(it["from"] <= self.down_at <= it["until"] for it in report["outages"][1:]), report["outages"]
        outcomes = {it["host"]: it["outcome"] for it in report["installations"]}
        assert len(outcomes) == len(report["installations"]) == len(self.disks), outcomes
        assert (outcomes[ROAMING.host], outcomes[LOST.host]) == ("verified", "lost_contact"), outcomes

    def restore_profile(self):
        """Deploy the lost profile again"""
        self._deploy(LOST)
        self._work(LOST)
        assert (verdict := self._verdicts()[LOST.host]) == "passing", verdict
        assert not (self.disks[LOST].claude_dir / APP / "overdue.jsonl").exists()

    def place_hold(self):
        """Place a hold by the guide, on two machines: one gets its long period before the hold, and one after"""
        kept = [self.disks[laptop].file(f"{APP}/wanted.jsonl", 20) for laptop in HELD]
        self._deploy(PROFILE_FIRST, period_days=HELD_DAYS)
        self._work(PROFILE_FIRST)
        assert [finding["reason"] for finding in self._installation(PROFILE_FIRST)["findings"]] == ["too_long"]

        self.legal = Hook()
        self.monitoring.callback(self.legal.close)
        (self.server.folder / "legal.url").write_text(self.legal.url)
        printed = follow_hold_guide("Place it", self.server)
        assert all(laptop.host in printed for laptop in HELD), printed
        assert self.server.installations(q="healthy") == [], "the help desk still sees them"
        self.server.read_token = (self.server.folder / "hold.tokens").read_text().strip()
        assert [finding["reason"] for finding in self._installation(HOLD_FIRST)["findings"]] == ["too_short"]

        [profile] = self.server.folder.glob("*.json")
        self.long_period = self.disks[HOLD_FIRST].put(f"{DROP_INS}/{profile.name}", profile.read_text())
        self._work(HOLD_FIRST)
        for held in map(self._installation, HELD):
            assert (self.server.gist(held), held["holds"]) == ("passing", ["case-9"]), held
        assert all(path.exists() for path in kept), "a sweep deleted what the hold must keep"
        print(" ", follow_hold_guide("Prove it", self.server).splitlines()[0])

    def release_hold(self):
        """Release the hold by the guide, and write its proof and the ordinary audit of their group"""
        follow_hold_guide("End it", self.server)
        eventually(lambda: "settled" in str(self.legal.messages), 120)
        self.long_period.unlink()
        self._deploy(PROFILE_FIRST)
        on_each(HELD, self._work)
        for laptop in HELD:
            released = self._installation(laptop)
            assert (self.server.gist(released), released["holds"]) == ("passing", []), released
            assert not (self.disks[laptop].claude_dir / APP / "wanted.jsonl").exists()

        ordinary = self._audit("--group", "finance")
        summary = ordinary["summary"]
        assert (summary["left_out"], summary["findings"]["total"]) == (2, 0), summary
        assert not re.search("case-9|healthy-|1,825", json.dumps(ordinary["installations"] + ordinary["warnings"]))
        assert self._audit("--group", "finance", "--with-holds")["summary"]["findings"]["total"] == 0
        proof = self._audit("--hold", "case-9")
        assert {hold["host"] for hold in proof["holds"]} == {laptop.host for laptop in HELD}, proof["holds"]
        assert all(hold["applied"]["at"] and hold["ended"] and hold["answer"] != "lost" for hold in proof["holds"])

    def close_terminal(self):
        """Wait for the terminal's sweep. While it waited, nobody was told that it had not swept"""
        self.terminal.result()
        disk = self.disks[TERMINAL]
        waited = (disk.claude_dir / ".last-cleanup").stat().st_mtime - self.terminal_opened_at
        assert 5 * MINUTE < waited < SWEEP_WAIT, f"it swept after {waited:.0f} s"
        assert self.server.gist(self._installation(TERMINAL)) == "passing"
        assert not (disk.claude_dir / APP / "old.jsonl").exists()
        assert TERMINAL.host not in str(self.chat.messages)
        alerts = [alert["labels"] for sent in self.alertmanager.notifications for alert in sent["alerts"]]
        assert [labels for labels in alerts if labels.get("group") == "waiting"] == []
        report = self._audit("--group", "waiting")
        assert (report["summary"]["findings"]["total"], report["installations"][0]["outcome"]) == (0, "verified")
        print(f"  it swept after {waited:.0f} s")

    STEPS = (
        *(start, enroll, roam, outage, open_terminal, scan, diagnose, notify, fix),
        *(lose_profile, report, restore_profile, place_hold, release_hold, close_terminal),
    )

    def _audit(self, *flags):
        """A report on the pilot's time, in which no machine may have failed."""
        made = sweepwatch("report", "--db", self.server.db, "--from", iso_day(self.began), "--format", "json", *flags)
        print(f"  {' '.join(flags)}: {made.stderr.splitlines()[0]}")
        assert made.returncode == 0, made.stderr
        return json.loads(made.stdout)

    def _export_inventory(self):
        owners = {laptop.host: HELD_OWNER for laptop in HELD}
        rows = [f"{host},{owners.get(host, '')},{checked_in}\n" for host, checked_in in self.listed.items()]
        (self.server.folder / "machines.csv").write_text("".join(["Computer Name,Email,Last Check-in\n", *rows]))

    def _deploy(self, laptop, port=None, period_days=14):
        port = port or (GRPC_PORT if laptop.protocol == "grpc" else HTTP_PORT)
        flags = "--endpoint", f"http://127.0.0.1:{port}", "--protocol", laptop.protocol, "--token-file", self.tokens
        if laptop.through_collector:
            companys_own = {"env": telemetry(laptop.protocol, port)}
            self.disks[laptop].put("managed/managed-settings.json", json.dumps(companys_own))
            flags = ("--keep-endpoint",)
        self.disks[laptop].put(DROP_IN, sweepwatch("enroll", *flags, "--period-days", period_days).stdout)

    def _work_earlier(self, laptop, seconds):
        """A session whose real events are passed on with older stamps."""
        disk = self.disks[laptop]
        self._deploy(laptop, RECORDER_PORT)
        until = (lambda: disk.events("api_request")) if "--bare" in laptop.args else None
        disk.session(protocol=None, args=laptop.args, until=until, wait=180)
        sent = (disk.out / "logs.jsonl").read_text().splitlines()
        self.server.send(*(older(json.loads(line), int(seconds)) for line in sent), token=self.tokens.read_text())
        self._deploy(laptop)

    def _work(self, laptop, reachable=True):
        """A session on a new day. It ends on evidence, so that a busy machine only makes it longer."""
        disk, began = self.disks[laptop], time.time()
        if (marker := disk.claude_dir / ".last-cleanup").exists():
            backdate(marker, 1.1)

        def heard():
            with suppress(FileNotFoundError, KeyError, ValueError):  # the id is not written yet
                user_id = disk.user_id
                [found] = eventually(lambda: [self.server.installations(user_id=user_id)])
                return [it["sweeps"] for it in found if it["host"] in (None, laptop.host)]
            return []

        def done():
            time.sleep(1)
            swept = marker.exists() and began < marker.stat().st_mtime < time.time() - 1
            if not (reachable and (disk.root / DROP_IN).exists()):
                return swept
            return swept and heard() if laptop.version == "2.1.226" else sum(heard()) > before

        before = sum(heard()) if reachable else 0
        receiver = self.server if reachable else None
        if laptop.through_collector:
            receiver = self.collector
        disk.session(receiver, protocol=None, until=done, wait=180)
        assert done(), f"{laptop.host} did not sweep, or did not report it"

    def _report_scan(self, laptop):
        disk = self.disks[laptop]
        disk.put("managed/ingest.token", self.tokens.read_text())
        flags = "--report-to", f"http://127.0.0.1:{HTTP_PORT}", "--token-file", "/etc/claude-code/ingest.token"
        done = disk.sweepwatch("scan", *flags, server=self.collector if laptop.through_collector else self.server)
        assert done.returncode in (0, 1), done.stderr

    def _verdicts(self):
        return {it["host"] or it["id"]: self.server.gist(it) for it in self._installations()}

    def _installations(self, **filters):
        """The terminal's verdict changes at a time of its own, so only a filter finds it."""
        found = eventually(lambda: self.server.settle().installations(**filters))
        return [it for it in found if filters or it["host"] != TERMINAL.host]

    def _installation(self, laptop):
        found = self._installations(user_id=self.disks[laptop].user_id)
        assert len(found) == 1, found
        return found[0]

    def _show(self, verdicts):
        for laptop in LAPTOPS:
            print(f"  {laptop.host:<17}{self.disks[laptop].version:<9}{verdicts.get(laptop.host)}")

    def _told(self, kind):
        """What the chat tool has heard of as "opened", or as "closed"."""
        return {(it["id"], it["rule"], it["reason"]): it for it in self.chat.items(kind)}

    def _firing(self):
        """By Alertmanager's last word on each alert."""
        latest = {alert["fingerprint"]: alert for sent in self.alertmanager.notifications for alert in sent["alerts"]}
        return [alert for alert in latest.values() if alert["status"] == "firing"]

    def _named_by_alerts(self):
        """For each host and alert, the addresses of the machine's page and of the runbook."""
        named = defaultdict(dict)
        for alert in self._firing():
            if url := alert["annotations"].get("machines_url"):
                for link, host in re.findall(r'href="([^"]*installations/\w+)"[^>]*>([^<]+)', page(url)):
                    named[host][alert["labels"]["alertname"]] = urljoin(url, link), alert["annotations"]["runbook_url"]
        return named
