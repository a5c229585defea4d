"""The files in deploy/otel-collector, in the real Collector. They must do what docs/collector.md says."""

import json
import re
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
import yaml
from google.protobuf.json_format import MessageToDict

from sweepwatch.config import Config, Limits
from sweepwatch.receiver.body import SIGNALS
from sweepwatch.receiver.origin import ORIGIN_ATTRIBUTES
from tests.lab.collector import SHIPPED, Collector, Tap
from tests.lab.loading import decode
from tests.lab.otlp import CAPTURES, Laptop, attributes, capture, protobuf, records, together
from tests.lab.programs import ROOT, eventually
from tests.lab.realclient import HTTP_PORT, Machine
from tests.lab.server import sweepwatch

pytestmark = pytest.mark.slow

POLICY = "policy: {period_days: 14}"
SECRET = "the-merger-closes-on-friday"
EVIDENCE, ACTIVITY = "otlp_http/sweepwatch", "otlp_http/sweepwatch-activity"
ON_DISK = ("sweepwatch.yaml", "sweepwatch-queue.yaml")
OLD_TOKEN, NEW_TOKEN = "the-old-token-of-the-collector", "the-new-token-of-the-collector"
# So that no test waits half a minute for the next attempt.
QUICK_RETRIES = {"retry_on_failure": {"initial_interval": "100ms", "max_interval": "500ms"}}
IMPATIENT = {"exporters": {EVIDENCE: QUICK_RETRIES, ACTIVITY: QUICK_RETRIES}}


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def tap(stack):
    tap = Tap()
    stack.callback(tap.close)
    return tap


@pytest.fixture
def collect(stack, tmp_path):
    """Starts Collectors, each in a folder of its own, and stops them after the test."""
    started = []

    def start(endpoint, **options):
        started.append(collector := Collector(tmp_path / f"collector-{len(started)}", endpoint, **options))
        stack.callback(collector.stop)
        return collector.start()

    return start


@pytest.fixture
def guarded(serve, tmp_path):
    """A server that takes only OLD_TOKEN."""
    (tmp_path / "ingest.tokens").write_text(OLD_TOKEN)
    return serve(f"{POLICY}\nauth: {{ingest_tokens_file: {tmp_path}/ingest.tokens}}")


def signal_of(request):
    return "logs" if "resourceLogs" in request else "metrics"


def canonical(body, signal_name):
    """A request in either encoding, in a form that can be compared. The Collector writes out empty messages."""
    data = protobuf(body, signal_name) if isinstance(body, dict) else body
    text = json.dumps(MessageToDict(SIGNALS[signal_name].request.FromString(data)), sort_keys=True)
    return re.sub(r'"(body|scope|resource)": \{\}, |, "(body|scope|resource)": \{\}', "", text)


def all_records(request):
    resources = request.get("resourceLogs", ())
    return [record for resource in resources for scope in resource["scopeLogs"] for record in scope["logRecords"]]


def evidence(requests):
    """The facts that a store would hold after these pairs of a signal and a body, and how many records it took."""
    config, stored, accepted = Config(keep_attributes=("team",)), {}, 0
    for signal_name, body in requests:
        batch = decode(body, config, signal=signal_name)
        accepted += sum(batch.accepted.values())
        for entry in batch.entries:
            known = stored.get(entry[:3])
            stored[entry[:3]] = known.merged(entry.fact) if hasattr(known, "merged") else entry.fact
    return stored, accepted


def sweeps_by_user(server):
    return {found["user_id"]: found["sweeps"] for found in server.settle().installations()}


def deliver(collector, protocol, signal_name, body):
    if protocol == "grpc":
        assert collector.call(body, signal_name)[0] == "OK"
    else:
        assert collector.post(body, signal_name).status == 200


# What passes


def test_the_shipped_files_validate_together_at_the_release_that_the_manual_names(tmp_path):
    assert sorted(ON_DISK) == sorted(path.name for path in SHIPPED.iterdir())
    collector = Collector(tmp_path, "https://sweepwatch.example.com:4318", files=ON_DISK)
    assert collector.launch("validate").wait(60) == 0, collector.log
    built = re.search(r"collector/otelcol v(\d+\.\d+)\.", (ROOT / "tools/otelcol/go.mod").read_text())[1]
    for claim in (ROOT / "docs/collector.md", SHIPPED / "sweepwatch.yaml"):
        assert re.findall(r"release (\d+\.\d+)", claim.read_text()) == [built]


def test_each_recorded_session_gives_the_same_evidence_and_the_fleet_gets_it_unchanged_and_once(collect, tap):
    sent = [request for folder in sorted(CAPTURES.iterdir()) for request in capture(folder.name)]
    collector = collect(tap.url)
    for request in sent:
        deliver(collector, *request)
    collector.stop()
    direct = evidence((signal_name, body) for _, signal_name, body in sent)
    assert all(direct)
    assert evidence(tap.requests) == direct
    fleets = [canonical(request, signal_of(request)) for request in collector.fleets_requests()]
    assert sorted(fleets) == sorted(canonical(body, signal_name) for _, signal_name, body in sent)


def test_what_names_a_machine_passes_and_so_does_any_field_that_a_scan_gains(collect, tap):
    machine = {"host.id": "4c4c4544004c3510", "host.serial": "C02AAA111", "os.type": "darwin", "team": "web"}
    laptop = Laptop("ada", "laptop-01", **machine)
    helped = {"managed_settings.sources": ["file"], "managed_settings.helper.applied": "output"}
    fields = {"scan.result": "complete", "scan.period_days": 14, "scan.expired": 0, "scan.unreadable": 0}
    fields |= {"scan.not_invented_yet": 1, "session.id": "the-hooks-session", "event.sequence": None}
    scan = laptop.event("sweepwatch.scan", **fields)
    sent = [("logs", scan), ("logs", laptop.event("claude_code.managed_settings_resolved", **helped))]
    sent += [("logs", laptop.event("claude_code.api_request", **{"user.email": "ada@example.com"}))]
    sent += [("metrics", laptop.metric())]
    collector = collect(tap.url)
    for signal_name, body in sent:
        deliver(collector, "http/json", signal_name, body)
    collector.stop()
    assert evidence(tap.requests) == evidence(sent)
    assert b"scan.not_invented_yet" in b"".join(body for _, body in tap.requests)


@pytest.mark.parametrize("place", ["resource", "record"])
def test_what_the_receiver_reads_and_the_guides_set_passes_on_the_resource_and_on_records(collect, tap, place):
    manual = "".join(page.read_text() for page in (ROOT / "docs").rglob("*.md"))
    names = {*ORIGIN_ATTRIBUTES, "user.email", "team", "kind", *re.findall(r"--attribute ([a-z_.]+)=", manual)}
    laptop = Laptop()
    sent = [laptop.sweep(), laptop.start(), laptop.scan(), laptop.prompt(), laptop.metric()]
    collector = collect(tap.url)
    for number, request in enumerate(sent):
        if signal_of(request) == "logs":
            [outer], [record] = request["resourceLogs"], records(request)
        else:
            [outer] = request["resourceMetrics"]
            [record] = outer["scopeMetrics"][0]["metrics"][0]["sum"]["dataPoints"]
        holder = outer["resource"] if place == "resource" else record
        holder["attributes"] = attributes({name: f"<{name} of {number}>" for name in names})
        deliver(collector, "http/json", signal_of(request), request)
    collector.stop()
    passed = b"".join(body for _, body in tap.requests)
    wanted = [f"<{name} of {number}>" for name in names for number in range(len(sent))]
    assert [value for value in wanted if value.encode() not in passed] == []


def test_neither_content_nor_another_programs_records_pass_and_no_odd_body_fails_the_request(collect, tap):
    laptop = Laptop(new=SECRET)
    request = together(
        laptop.event("claude_code.user_prompt", prompt=SECRET, result=SECRET),
        laptop.sweep(**{"scan.new": SECRET}),
        laptop.event("sweepwatch.scan", prompt=SECRET),
        laptop.event(SECRET),
        laptop.event(f"claude_code.user_prompt: {SECRET}"),
    )
    request["resourceLogs"][0]["scopeLogs"][0]["scope"]["attributes"] = attributes({"file": SECRET})
    odd_bodies = ({"bytesValue": "AAEC"}, {"kvlistValue": {"values": attributes({"a": SECRET})}}, {"intValue": 1}, {})
    records(request).extend({"body": body, "attributes": attributes({"user.id": SECRET})} for body in odd_bodies)
    metrics = laptop.metric()
    [metric] = (listed := metrics["resourceMetrics"][0]["scopeMetrics"][0]["metrics"])
    metric["sum"]["dataPoints"][0]["attributes"] += attributes({"file": SECRET})
    listed.append({**metric, "name": SECRET})
    collector = collect(tap.url)
    deliver(collector, "http/json", "logs", request)
    deliver(collector, "http/json", "metrics", metrics)
    collector.stop()
    passed = b"".join(body for _, body in tap.requests)
    assert SECRET.encode() not in passed
    assert all(name in passed for name in (b".user_prompt", b".retention_sweep", b"sweepwatch.scan", b".session.count"))


def test_the_real_client_and_the_scanner_get_the_verdicts_of_a_direct_report(serve, collect, stack, tmp_path):
    """The direct report is what the fleet's own pipeline got, sent to a second server."""
    behind, direct = serve(POLICY), serve(POLICY)
    stack.callback((tap := Tap(behind)).close)
    collector = collect(tap.url)
    settings = {
        "grpc": ("managed/managed-settings.json", '{"cleanupPeriodDays": 14}'),
        "http/protobuf": ("home/.claude/settings.json", '{"cleanupPeriodDays": 14,}'),
        "http/json": ("home/.claude/settings.json", '{"cleanupPeriodDays": 365}'),
    }
    logged = ("USER_PROMPTS", "TOOL_DETAILS", "MANAGED_SETTINGS")
    environment = {"OTEL_RESOURCE_INCLUDE_HOST": "1", **{f"OTEL_LOG_{name}": "1" for name in logged}}

    def work(protocol):
        host = protocol.replace("/", "-")
        machine = Machine(tmp_path / host, host=host)
        machine.put(*settings[protocol])

        def has_swept():
            return any(found["host"] == host and found["sweeps"] for found in behind.installations())

        tools = [("Bash", {"command": f"echo {SECRET}-in-a-tool"})]
        options = {"env": environment, "args": ("--allowedTools", "Bash"), "tools": tools, "prompt": SECRET}
        machine.session(collector, protocol=protocol, until=has_swept, wait=120, **options)
        scanned = machine.sweepwatch("scan", "--report-to", f"http://127.0.0.1:{HTTP_PORT}", server=collector)
        assert (scanned.returncode in (0, 1), "Traceback" in scanned.stderr) == (True, False), scanned.stderr

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, settings))
    collector.stop()
    for request in collector.fleets_requests():
        direct.send(request, signal=signal_of(request))

    verdicts = behind.settle().installations()
    assert verdicts == direct.settle().installations()
    assert {found["host"]: behind.gist(found) for found in verdicts} == {
        "grpc": "passing",
        "http-protobuf": "failing sweep_skipped/settings_unknowable",
        "http-json": "failing period_mismatch/too_long",
    }
    assert all(found["last_scan_at"] for found in verdicts)

    assert not [body for _, body in tap.requests if SECRET.encode() in body]
    fleets = [record for request in collector.fleets_requests() for record in all_records(request)]
    with_secret = Counter(record["body"]["stringValue"] for record in fleets if SECRET in json.dumps(record))
    assert (with_secret["claude_code.user_prompt"], with_secret["claude_code.tool_result"]) == (3, 3)
    numbers_by_session = {}
    for record in fleets:
        values = {pair["key"]: next(iter(pair["value"].values()), None) for pair in record["attributes"]}
        if record["body"]["stringValue"].startswith("claude_code."):
            numbers_by_session.setdefault(values["session.id"], []).append(int(values["event.sequence"]))
    assert [sorted(numbers) == list(range(len(numbers))) for numbers in numbers_by_session.values()] == [True] * 3


# While sweepwatch is down


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL], ids=["stopped", "killed"])
def test_with_the_queue_on_disk_an_outage_and_a_restart_lose_no_sweep(serve, collect, how):
    server = serve(POLICY)
    server.stop()
    collector = collect(server.http_url, files=ON_DISK, changes=IMPATIENT)
    users = [f"u{number}" for number in range(30)]
    for user in users[:15]:  # more requests than the exporter has consumers, so some are being retried and some wait
        queued = collector.metric("exporter_queue_size", exporter=EVIDENCE)
        collector.send(Laptop(user).sweep())
        eventually(lambda queued=queued: collector.metric("exporter_queue_size", exporter=EVIDENCE) > queued)
    collector.stop(how)
    collector.start().send(*(Laptop(user).sweep() for user in users[15:]))
    server.start()
    eventually(lambda: sweeps_by_user(server) == dict.fromkeys(users, 1))
    assert (collector.folder / "queue").stat().st_mode & 0o777 == 0o700


def test_the_collector_never_gives_up_on_a_batch():
    """No test can wait out the default of five minutes."""
    exporters = yaml.safe_load((SHIPPED / "sweepwatch.yaml").read_text())["exporters"]
    assert [exporters[name]["retry_on_failure"]["max_elapsed_time"] for name in (EVIDENCE, ACTIVITY)] == ["0s", "0s"]


def test_a_collector_that_does_not_list_the_queues_extension_refuses_to_start(tmp_path, tap, stack):
    collector = Collector(tmp_path, tap.url, files=ON_DISK, changes={"service": {"extensions": []}})
    stack.callback(collector.stop)
    assert collector.launch().wait(60) != 0
    assert "no storage client extension found" in collector.log


def test_with_the_queue_in_memory_a_restart_loses_what_waited(serve, collect):
    server = serve(POLICY)
    server.stop()
    collector = collect(server.http_url, changes=IMPATIENT)
    collector.send(Laptop("before").sweep())
    collector.stop()
    collector.start().send(Laptop("after").sweep())
    server.start()
    eventually(lambda: sweeps_by_user(server))
    collector.stop()
    assert sweeps_by_user(server) == {"after": 1}


@pytest.mark.parametrize("files", [ON_DISK[:1], ON_DISK], ids=["in memory", "on disk"])
def test_a_full_queue_drops_later_records_and_costs_neither_the_fleet_nor_the_other_queue(collect, tap, files):
    tap.status = 503
    small = {**QUICK_RETRIES, "sending_queue": {"queue_size": 1000}}
    collector = collect(tap.url, files=files, changes={"exporters": {EVIDENCE: QUICK_RETRIES, ACTIVITY: small}})
    collector.send(Laptop("early").prompt())
    eventually(lambda: tap.requests)
    collector.send(together(*(Laptop(f"late-{number}").prompt() for number in range(20))))
    eventually(lambda: collector.metric("exporter_enqueue_failed_log_records", exporter=ACTIVITY) == 20)
    collector.send(Laptop("swept").sweep())
    tap.status = 200
    eventually(lambda: collector.metric("exporter_sent_log_records", exporter=EVIDENCE) == 1)
    eventually(lambda: collector.metric("exporter_sent_log_records", exporter=ACTIVITY) == 1)
    collector.stop()
    assert {source.user_id for source, _, _ in evidence(tap.requests)[0]} == {"early", "swept"}
    assert [len(all_records(request)) for request in collector.fleets_requests()] == [1, 20, 1]


def test_the_queue_for_evidence_holds_the_sessions_that_the_manual_says(collect, tap):
    tap.status = 503
    collector = collect(tap.url)
    for request in capture("healthy-with-host"):
        deliver(collector, *request)
    eventually(lambda: any(b"retention_sweep" in body for _, body in tap.requests))
    capacity = collector.metric("exporter_queue_capacity", exporter=EVIDENCE)
    sessions = capacity / collector.metric("exporter_queue_size", exporter=EVIDENCE)
    stated = int(re.search(r"([\d,]+) sessions", (ROOT / "docs/collector.md").read_text())[1].replace(",", ""))
    assert stated <= sessions < 1.5 * stated


def test_a_batch_stays_within_the_limits_of_a_request(collect, tap):
    collector = collect(tap.url)
    collector.send(together(*(Laptop(f"u{number}").sweep() for number in range(2500))))
    collector.stop()
    sizes = [evidence([request])[1] for request in tap.requests]
    assert (sum(sizes), max(sizes)) == (2500, 1000)
    assert max(sizes) * 10_000 < Limits().request_bytes  # managed settings can take 8 KB of a record


# Tokens


@pytest.mark.parametrize("files", [ON_DISK[:1], ON_DISK], ids=["in memory", "on disk"])
def test_a_401_empties_the_queue_and_the_copy_brings_the_sweep_back_after_a_restart(guarded, collect, files):
    collector = collect(guarded.http_url, token=NEW_TOKEN, files=files)
    collector.send(Laptop("refused").sweep(prompt=SECRET))
    eventually(lambda: collector.metric("exporter_send_failed_log_records", exporter=EVIDENCE) == 1)
    assert guarded.metric("requests_refused_total", reason="unauthenticated") == 1
    collector.stop()
    collector.token = OLD_TOKEN
    collector.start().send(Laptop("taken").sweep())
    eventually(lambda: sweeps_by_user(guarded) == {"taken": 1})
    assert collector.metric("exporter_queue_size", exporter=EVIDENCE) == 0

    imported = sweepwatch("import", "--db", guarded.db, collector.copy_file)
    assert (imported.returncode, "New: 1 sweep " in imported.stdout) == (0, True)
    assert sweeps_by_user(guarded) == {"refused": 1, "taken": 1}
    assert SECRET not in collector.copy_file.read_text()
    assert collector.copy_file.parent.stat().st_mode & 0o777 == 0o700


def test_a_collector_with_nowhere_to_keep_the_copy_refuses_to_start(tmp_path, tap, stack):
    collector = Collector(tmp_path, tap.url)
    collector.copy_file = ""
    stack.callback(collector.stop)
    assert collector.launch().wait(60) != 0
    assert "file/sweepwatch" in collector.log


def test_a_token_rotates_with_no_loss_and_what_waits_on_disk_goes_out_under_the_new_one(guarded, collect, tmp_path):
    collector = collect(guarded.http_url, token=OLD_TOKEN, files=ON_DISK, changes=IMPATIENT)
    (tmp_path / "ingest.tokens").write_text(f"{OLD_TOKEN}\n{NEW_TOKEN}\n")
    assert guarded.reload()
    collector.send(Laptop("under both").sweep())
    eventually(lambda: sweeps_by_user(guarded))

    guarded.stop()
    collector.send(Laptop("queued under the old").sweep())
    collector.stop()
    collector.token = NEW_TOKEN
    collector.start()
    (tmp_path / "ingest.tokens").write_text(NEW_TOKEN)
    guarded.start()
    eventually(lambda: sweeps_by_user(guarded) == {"under both": 1, "queued under the old": 1})
    assert guarded.metric("requests_refused_total") == 0


# The file exporter


@pytest.mark.parametrize(
    ("settings", "flags"),
    [
        ({}, ()),
        ({"compression": "zstd"}, ()),
        ({"compression": "zstd"}, ("--feature-gates=exporter.file.nativeCompression",)),
    ],
    ids=["plain", "a zstd frame for each line", "a zstd file"],
)
def test_what_the_file_exporter_writes_can_be_imported(collect, tap, tmp_path, settings, flags):
    changes = {"exporters": {"file/fleet": {"append": False, **settings}}}
    collector = collect(tap.url, files=(), changes=changes, flags=flags)
    sent = [request for name in ("healthy-grpc", "default-period") for request in capture(name)]
    for request in sent:
        deliver(collector, *request)
    collector.stop()
    assert collector.fleet_file.read_bytes().startswith(b"{") == (not settings)
    imported = sweepwatch("import", "--db", tmp_path / "store.db", collector.fleet_file)
    records_sent = evidence((signal_name, body) for _, signal_name, body in sent)[1]
    assert (imported.returncode, imported.stderr) == (0, "")
    assert imported.stdout.startswith(f"Read {records_sent} records of Claude Code and of scans. New: 2 sweeps")


def test_a_file_in_the_exporters_other_format_is_refused_with_its_cause(collect, tap, tmp_path):
    collector = collect(tap.url, files=(), changes={"exporters": {"file/fleet": {"format": "proto"}}})
    collector.send(Laptop().sweep())
    collector.stop()
    imported = sweepwatch("import", "--db", tmp_path / "store.db", collector.fleet_file)
    assert (imported.returncode, "needs format: json" in imported.stderr) == (2, True)


# Processors in front of ours


@pytest.fixture
def behind_processor(serve, collect):
    """Gives a server, and a gateway that applies a processor and then sends to the Collector with our file."""

    def start(kind, action, config=POLICY):
        server = serve(config)
        ours = collect(server.http_url)
        pipeline = {"processors": [kind], "exporters": ["otlp_http"]}
        gateway = {
            "processors": {kind: {{"resource": "attributes", "attributes": "actions"}[kind]: [action]}},
            "exporters": {"otlp_http": {"endpoint": ours.http_url}},
            "service": {"pipelines": {"logs": pipeline, "metrics": pipeline}},
        }
        return server, collect("unused", files=(), changes=gateway)

    return start


def shown(server, count, *fields):
    """Wait for that many installations, and return these fields of each, with its verdict."""
    eventually(lambda: len(server.settle().installations()) == count)
    return sorted((*(found[field] for field in fields), server.gist(found)) for found in server.installations())


def test_a_gateway_that_overwrites_the_host_name_leaves_verdicts_apart_but_under_its_own_name(behind_processor):
    config = f"{POLICY}\ngroups: [{{name: lab, match: {{host.name: lab-*}}}}]"
    stamp = {"key": "host.name", "value": "gateway-1", "action": "upsert"}
    server, gateway = behind_processor("resource", stamp, config)
    gateway.send(together(Laptop("ada", "lab-01").skip(time.time() - 60), Laptop("ben", "lab-02").sweep()))
    assert shown(server, 2, "user_id", "host", "group") == [
        ("ada", "gateway-1", "default", "failing sweep_skipped/settings_unknowable"),
        ("ben", "gateway-1", "default", "passing"),
    ]
    people = [Laptop(f"u{number}", f"lab-1{number}") for number in range(5)]
    gateway.send(together(*(laptop.sweep(**{"user.email": f"{laptop.user_id}@example.com"}) for laptop in people)))
    eventually(lambda: b"a gateway is stamping its own name" in server.get("/").body)


def test_gateways_that_take_turns_to_stamp_their_names_split_a_machine(serve):
    server, now = serve(POLICY), time.time()
    first, second = (Laptop("ada", name, **{"os.type": "linux"}) for name in ("gateway-1", "gateway-2"))
    server.send(together(*((first, second)[turn % 2].prompt(now - 20_000 * turn) for turn in range(24)), first.sweep()))
    assert shown(server, 2, "host") == [("gateway-1", "passing"), ("gateway-2", "unverified shared_id")]


def test_a_gateway_that_only_inserts_its_host_name_renames_only_machines_that_send_none(behind_processor):
    server, gateway = behind_processor("resource", {"key": "host.name", "value": "gateway-1", "action": "insert"})
    gateway.send(together(Laptop("ada", "lab-01").sweep(), Laptop("ben").sweep()))
    assert shown(server, 2, "user_id", "host") == [("ada", "lab-01", "passing"), ("ben", "gateway-1", "passing")]


def test_a_hashed_id_does_no_harm_unless_some_of_the_machines_events_go_around_the_gateway(behind_processor):
    server, gateway = behind_processor("attributes", {"key": "user.id", "action": "hash"})
    laptop, swept_at = Laptop("ada", "lab-01"), time.time() - 60
    gateway.send(laptop.sweep(swept_at))
    [(hashed, verdict)] = shown(server, 1, "user_id")
    assert (len(hashed), verdict) == (64, "passing")
    server.send(laptop.scan(marker_at=swept_at))  # its marker shows whose scan it is
    [(user_id, scanned_at, _)] = shown(server, 1, "user_id", "last_scan_at")
    assert (user_id, bool(scanned_at)) == (hashed, True)

    other = Laptop("ben", "lab-02")
    gateway.send(other.sweep())
    server.send(other.metric(), signal="metrics")
    assert [host for host, _ in shown(server, 3, "host")] == ["lab-01", "lab-02", "lab-02"]


def test_without_the_address_the_verdict_stands_but_no_group_matches_it(behind_processor):
    config = f"{POLICY}\ngroups: [{{name: legal, match: {{user.email: ada@example.com}}}}]"
    server, gateway = behind_processor("attributes", {"key": "user.email", "action": "delete"}, config)
    address = {"user.email": "ada@example.com"}
    gateway.send(Laptop("through").sweep(**address))
    server.send(Laptop("around").sweep(**address))
    assert shown(server, 2, "user_id", "owner", "group") == [
        ("around", "ada@example.com", "legal", "passing"),
        ("through", None, "default", "passing"),
    ]


def test_without_the_id_nothing_is_stored_and_a_counter_says_so(behind_processor):
    server, gateway = behind_processor("attributes", {"key": "user.id", "action": "delete"})
    gateway.send(Laptop("ada", "lab-01").sweep())
    eventually(lambda: server.metric("records_unattributed_total") == 1)
    assert server.settle().installations() == []
