import base64
import socket
import ssl
from urllib.error import URLError

import grpc
import pytest
import trustme

from tests.lab.otlp import Laptop, protobuf, records, together
from tests.lab.server import JSON, bearer, fetch, sweepwatch

pytestmark = pytest.mark.slow

laptop = Laptop()
READABLE = ("/", "/metrics", "/api/v1/installations", "/api/v1/summary", "/installations/x", "/runbooks/x")
FREE_PORTS = ("--grpc-listen=127.0.0.1:0", "--http-listen=127.0.0.1:0", "--listen=127.0.0.1:0")


@pytest.fixture
def guarded(serve, tmp_path):
    (tmp_path / "ingest.tokens").write_text("# laptops\nold\nnew\n")
    (tmp_path / "read.tokens").write_text("reader\n")
    return serve("auth: {ingest_tokens_file: ../ingest.tokens, read_tokens_file: ../read.tokens}", read_token="reader")


def writes(server, token):
    return server.post(laptop.sweep(), token=token).status, server.call(protobuf(laptop.sweep()), token=token)[0]


def test_only_an_ingest_token_writes(guarded):
    for token in (None, "wrong", "reader", "ol"):
        assert writes(guarded, token) == (401, "UNAUTHENTICATED")
    assert guarded.settle().installations() == []
    assert writes(guarded, "old") == writes(guarded, "new") == (200, "OK")
    assert guarded.metric("requests_refused_total", reason="unauthenticated") == 8


def test_only_a_read_token_reads_and_the_probes_stay_open(guarded):
    for token in (None, "old"):
        assert {fetch(guarded.read_url + path, headers=bearer(token)).status for path in READABLE} == {401}
    assert {fetch(guarded.read_url + path).status for path in ("/healthz", "/readyz")} == {200}
    assert fetch(guarded.read_url).headers["WWW-Authenticate"].startswith("Basic")
    for credentials, status in ((b"anyone:reader", 200), (b"anyone:old", 401), (b"\xff", 401)):
        basic = {"Authorization": f"Basic {base64.b64encode(credentials).decode()}"}
        assert fetch(guarded.read_url, headers=basic).status == status


def test_the_token_is_checked_before_the_body_has_arrived(guarded):
    with socket.create_connection(("127.0.0.1", guarded.http_port), timeout=20) as connection:
        connection.sendall(
            f"POST /v1/logs HTTP/1.1\r\nHost: x\r\nContent-Type: {JSON}\r\nContent-Length: 9999\r\n\r\n".encode()
        )
        assert connection.recv(100).startswith(b"HTTP/1.1 401")
    assert guarded.call(b"not protobuf")[0] == "UNAUTHENTICATED"


def test_tokens_rotate_and_an_emptied_file_opens_nothing(guarded, tmp_path):
    (tmp_path / "ingest.tokens").write_text("new\n")
    assert guarded.reload()
    assert (writes(guarded, "old")[0], writes(guarded, "new")[0]) == (401, 200)
    (tmp_path / "ingest.tokens").write_text("")
    assert not guarded.reload()
    assert (writes(guarded, None)[0], writes(guarded, "new")[0]) == (401, 200)


def test_no_reload_turns_tokens_off(guarded):
    one_gone = "auth: {ingest_tokens_file: ../ingest.tokens}", "auth: {read_tokens_file: ../read.tokens}"
    for config in ("", "policy: {period_days: 14}", *one_gone):
        assert not guarded.reload(config)
        assert (writes(guarded, None), fetch(guarded.read_url).status) == ((401, "UNAUTHENTICATED"), 401)
    assert "To let callers in without a token, restart" in guarded.log


@pytest.mark.parametrize(
    ("flag", "file"), [("--grpc-listen", "ingest"), ("--http-listen", "ingest"), ("--listen", "read")]
)
def test_listening_beyond_loopback_without_tokens_takes_a_flag(tmp_path, flag, file):
    refused = sweepwatch("serve", *FREE_PORTS, f"{flag}=0.0.0.0:0", cwd=tmp_path, timeout=60)
    assert (refused.returncode, list(tmp_path.iterdir())) == (2, [])
    assert f"auth.{file}_tokens_file" in refused.stderr
    assert "--allow-unauthenticated" in refused.stderr


@pytest.mark.parametrize("missing", ["ingest", "read"])
@pytest.mark.parametrize(
    ("flags", "setting"), [(["--behind-proxy"], ""), ([], "public_url: https://sweepwatch.example.com")]
)
def test_behind_a_proxy_loopback_without_tokens_takes_the_flag_too(serve, tmp_path, flags, setting, missing):
    (tmp_path / "tokens").write_text("secret")
    given = "read" if missing == "ingest" else "ingest"
    config = f"{setting}\nauth: {{{given}_tokens_file: {tmp_path}/tokens}}"
    (tmp_path / "c.yaml").write_text(config)
    refused = sweepwatch("serve", *FREE_PORTS, "--config=c.yaml", *flags, cwd=tmp_path, timeout=30)
    assert (refused.returncode, f"auth.{missing}_tokens_file" in refused.stderr) == (2, True)
    assert fetch(serve(config, args=[*flags, "--allow-unauthenticated"]).read_url + "/healthz").status == 200


def test_a_public_url_on_loopback_is_no_sign_of_a_proxy(serve):
    server = serve("public_url: http://localhost:9478")
    assert f"--endpoint {server.http_url} " in server.get("/connect").body.decode()


@pytest.mark.parametrize("flags", [[], ["--behind-proxy"]])
def test_behind_a_proxy_the_connect_page_gives_its_address_and_follows_a_reload(serve, flags):
    server = serve("public_url: https://old.example.com", args=[*flags, "--allow-unauthenticated"])
    assert server.reload("public_url: https://sweepwatch.example.com")
    page = server.get("/connect").body.decode()
    assert ("--endpoint https://sweepwatch.example.com " in page, "127.0.0.1" in page) == (True, False)


def issue(folder):
    """A new CA, whose certificate for the server is now in `folder`."""
    ca = trustme.CA()
    certificate = ca.issue_cert("127.0.0.1")
    certificate.cert_chain_pems[0].write_to_path(folder / "cert.pem")
    certificate.private_key_pem.write_to_path(folder / "key.pem")
    return ca


def trusting(ca, client=None):
    context = ssl.create_default_context(cadata=ca.cert_pem.bytes().decode())
    if client:
        client.configure_cert(context)
    own = (client.private_key_pem.bytes(), client.cert_chain_pems[0].bytes()) if client else ()
    return context, grpc.ssl_channel_credentials(ca.cert_pem.bytes(), *own)


def reaches(server, context, credentials):
    """Whether OTLP/HTTP, OTLP/gRPC and the read port answer."""

    def answers(url, data=None):
        try:
            return fetch(url, data, {"Content-Type": JSON}, tls=context).status == 200
        except (URLError, OSError):
            return False

    over_grpc = server.call(b"", credentials=credentials)[0] == "OK"
    return answers(f"{server.http_url}/v1/logs", b"{}"), over_grpc, answers(f"{server.read_url}/metrics")


def test_tls_on_every_port_with_a_certificate_that_can_be_renewed(serve, tmp_path):
    first = issue(tmp_path)
    server = serve("# no settings", args=["--tls-cert", tmp_path / "cert.pem", "--tls-key", tmp_path / "key.pem"])
    assert reaches(server, *trusting(first)) == (True, True, True)
    assert server.call(b"")[0] == "UNAVAILABLE"
    second = issue(tmp_path)
    assert server.reload()
    assert reaches(server, *trusting(second)) == (True, True, True)
    assert reaches(server, *trusting(first)) == (False, False, False)
    issue(tmp_path)
    assert not server.reload("inventory: missing.csv")
    assert reaches(server, *trusting(second)) == (True, True, True)
    server.config.write_text("")
    (tmp_path / "key.pem").write_text("half-written")
    assert not server.reload()
    assert reaches(server, *trusting(second)) == (True, True, True)


def test_client_certificates_on_both_otlp_ports(serve, tmp_path):
    ca, clients = issue(tmp_path), trustme.CA()
    clients.cert_pem.write_to_path(tmp_path / "clients.pem")
    files = {"--tls-cert": "cert.pem", "--tls-key": "key.pem", "--tls-client-ca": "clients.pem"}
    server = serve(args=[f"{flag}={tmp_path / name}" for flag, name in files.items()])
    assert reaches(server, *trusting(ca, clients.issue_cert("laptop"))) == (True, True, True)
    assert reaches(server, *trusting(ca)) == (False, False, True)
    assert reaches(server, *trusting(ca, trustme.CA().issue_cert("laptop"))) == (False, False, True)


def test_a_prompts_text_reaches_neither_the_database_nor_the_log_nor_a_reply(serve):
    secret, server = "the-merger-closes-on-friday", serve()
    inside_a_sweep = laptop.sweep(prompt=secret, skip_reason=secret)
    settings = laptop.start(settings=f'{{"cleanupPeriodDays": 14, "env": {{"KEY": "{secret}"}}}}')
    misshapen = laptop.prompt(text=secret)
    records(misshapen)[0] |= {"timeUnixNano": secret, "body": {"stringValue": secret}}
    request = together(laptop.prompt(text=secret), inside_a_sweep, settings, laptop.sweep(result=secret))
    replies = [
        server.post(body).body for body in (request, misshapen, {"resourceLogs": secret}, protobuf(request)[:-3])
    ]
    for port in (server.http_port, server.read_port):
        with socket.create_connection(("127.0.0.1", port)) as connection:
            connection.sendall(f"{secret} is not HTTP\r\n\r\n".encode())
            connection.recv(1000)
    assert server.settle().installations()[0]["sweeps"] == 1
    assert not [
        text
        for text in (*replies, *map(type(server.folder).read_bytes, server.folder.iterdir()))
        if secret.encode() in text
    ]
