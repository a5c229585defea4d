"""A CA from plain `openssl req`, at each of the server's own requests. Python refuses it by default from 3.13 on."""

import json
import ssl

import pytest

from tests.lab.provider import Key, Provider
from tests.lab.server import bearer, fetch, sweepwatch
from tests.lab.tls import private_ca
from tests.lab.webhook import Hook

pytestmark = pytest.mark.slow


@pytest.fixture(params=[True, False], ids=["named in SSL_CERT_FILE", "unknown"])
def is_trusted(request, tmp_path, monkeypatch):
    if request.param:
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    return request.param


@pytest.fixture
def tls(tmp_path):
    private_ca(tmp_path)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "server.pem", tmp_path / "server.key")
    return context


def test_the_providers_keys_are_fetched_only_under_a_trusted_ca(serve, tls, is_trusted):
    with Provider(key := Key("first"), tls=tls) as provider:
        server = serve(json.dumps({"auth": {"sign_in": provider.settings()}}))
        reply = fetch(f"{server.read_url}/runbooks/SweepwatchDown", headers=bearer(key.sign(groups=["helpdesk"])))
    assert reply.status == (200 if is_trusted else 401)


def test_a_webhook_is_sent_only_under_a_trusted_ca(tmp_path, tls, is_trusted):
    hook = Hook(tls=tls)
    (tmp_path / "hook.url").write_text(hook.url)
    (tmp_path / "c.yaml").write_text("notify: [{url_file: hook.url}]")
    sweepwatch("test-notify", "--config", tmp_path / "c.yaml")
    hook.close()
    assert len(hook.messages) == (1 if is_trusted else 0)
