import asyncio
import base64
import hmac
import json
import time

import jwt
import pytest
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from sweepwatch.auth import Reader, keys
from sweepwatch.auth.gate import Gate
from sweepwatch.auth.reader import NotListed, Unidentified
from sweepwatch.config.model import SignIn
from sweepwatch.errors import Problem
from tests.lab import story
from tests.lab.provider import Key, Provider

RSA, CURVE = Key("rsa", "RS256"), Key("curve")
DESK = {"email": "ada@example.com", "groups": ["everyone", "helpdesk"]}
ADA = Reader("ada@example.com", sees_holds=False, sign_out_url="/oauth2/sign_out")


@pytest.fixture
def provider():
    with Provider(RSA, CURVE) as running:
        yield running


@pytest.fixture
def ask(provider):
    """Shows a gate a token, and returns the reader, the reason for a 401, or 403."""
    with asyncio.Runner() as runner:

        def ask(token, header="Authorization"):
            try:
                return runner.run(
                    ask.gate.identify({header: f"Bearer {token}" if header == "Authorization" else token})
                )
            except Unidentified as why:
                return str(why)
            except NotListed:
                return 403

        ask.gate, ask.run = Gate({"script": Reader("read.tokens:1", False)}, SignIn(**provider.settings())), runner.run
        yield ask


@pytest.mark.parametrize(
    ("claims", "sees_holds"),
    [
        (DESK, False),
        ({"groups": "helpdesk"}, False),
        ({"email": "Bo@IT.example.com"}, False),
        ({"email": "kim@example.com", "email_verified": True}, True),
        ({"email": "kim@example.com", "email_verified": "true"}, True),
        ({"groups": ["helpdesk", "legal"]}, True),
        ({"email": "kim@example.com", "email_verified": False, "groups": ["helpdesk"]}, False),
    ],
)
def test_a_group_or_an_address_decides_what_a_person_sees(ask, claims, sees_holds):
    assert ask(RSA.sign(**claims)).sees_holds is sees_holds


@pytest.mark.parametrize(
    "claims",
    [
        {},
        {"email": "eve@example.com", "groups": ["everyone"]},
        {"email": "kim@example.com", "email_verified": False},
        {"email": "kim@example.com", "email_verified": "false"},
        {"email": "\N{KELVIN SIGN}im@example.com"},
        {"email": "bo@it.example.com.example.org"},
        {"email": ["kim@example.com"], "groups": {"legal": True}},
        {"groups": "paralegal"},
        {"groups": ["Legal", "bo@it.example.com"]},
    ],
)
def test_someone_in_neither_list_is_turned_away(ask, claims):
    assert ask(CURVE.sign(**claims)) == 403


def test_an_unverified_address_does_not_name_the_person(ask):
    token = CURVE.sign(email="kim@example.com", email_verified=False, groups=["helpdesk"])
    assert ask(token).name == "00u1 (no verified address)"


@pytest.mark.parametrize(
    ("claims", "why"),
    [
        ({"exp": 1}, "expired"),
        ({"nbf": 2**33}, "not valid yet"),
        ({"aud": "another"}, "another audience"),
        ({"iss": "https://example.okta.com.example.org"}, "another issuer"),
        ({"iss": "https://example"}, "another issuer"),
        ({"exp": None}, "lacks"),
        ({"aud": None}, "lacks"),
        ({"iss": None}, "lacks"),
        ({"exp": "soon"}, "malformed"),
        ({"exp": [1]}, "malformed"),
    ],
)
def test_the_issuer_the_audience_and_the_times_are_checked(ask, claims, why):
    assert why in ask(CURVE.sign(**DESK, **claims))


def test_clocks_may_differ_by_half_a_minute(ask):
    assert ask(CURVE.sign(**DESK, iat=time.time() + 30)) == ask(CURVE.sign(**DESK, exp=time.time() - 30)) == ADA


def test_only_the_providers_private_key_makes_a_good_token(ask):
    def part(value):
        return base64.urlsafe_b64encode(value if isinstance(value, bytes) else json.dumps(value).encode()).rstrip(b"=")

    header, claims, signature = RSA.sign(**DESK).encode().split(b".")
    public = RSA.private.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
    symmetric = part({"alg": "HS256", "kid": "rsa"}) + b"." + claims
    for token in (
        part({"alg": "none", "kid": "rsa"}) + b"." + claims + b".",
        symmetric + b"." + part(hmac.digest(public, symmetric, "sha256")),
        b".".join([header, RSA.sign(groups=["legal"]).encode().split(b".")[1], signature]),
        Key("curve").sign(**DESK).encode(),
        part(b"[" * 5000) + b"." + claims + b"." + signature,
        "ä.\udcff.c".encode(errors="surrogateescape"),
    ):
        assert "JWT" in ask(token.decode(errors="surrogateescape"))


def test_a_symmetric_key_that_the_provider_publishes_is_not_used(ask, provider):
    secret = b"s" * 32
    shared = {"kty": "oct", "kid": "shared", "k": base64.urlsafe_b64encode(secret).decode()}
    provider.answer = 200, json.dumps({"keys": [shared, CURVE.jwk]})
    claims = jwt.decode(CURVE.sign(**DESK), options={"verify_signature": False})
    assert ask(jwt.encode(claims, secret, "HS256", {"kid": "shared"})) == "no key of the provider signed the JWT"
    assert ask(CURVE.sign(**DESK)) == ADA


@pytest.mark.parametrize("key", [RSA, CURVE], ids=["first key", "later key of another kind"])
def test_a_token_with_no_key_id_is_tried_on_every_key(ask, key):
    claims = jwt.decode(key.sign(**DESK), options={"verify_signature": False})
    assert ask(jwt.encode(claims, key.private, key.algorithm)).name == ADA.name
    assert "no key" in ask(jwt.encode(claims, Key("other").private, "ES256"))


def test_a_key_with_no_id_fits_a_token_that_has_one(ask, provider):
    provider.answer = 200, json.dumps({"keys": [{name: it for name, it in CURVE.jwk.items() if name != "kid"}]})
    assert ask(CURVE.sign(**DESK)).name == ADA.name


@pytest.mark.parametrize(
    "odd",
    [
        None,
        "a key",
        {},
        {"kty": "AKP", "alg": "ML-DSA-44", "pub": "AA"},
        {"kty": "RSA", "n": "AA", "e": "AA"},
        {"kty": "RSA", "n": 5, "e": None},
        {"kty": "oct"},
        {**CURVE.jwk, "x": CURVE.jwk["y"]},
        {**CURVE.jwk, "alg": "none"},
        {**CURVE.jwk, "alg": ["ES256"]},
        {**CURVE.jwk, "alg": "ES384"},
    ],
)
def test_one_odd_key_spoils_no_other(ask, provider, odd):
    provider.answer = 200, json.dumps({"keys": [odd, CURVE.jwk]})
    assert ask(CURVE.sign(**DESK)).name == ADA.name


def test_a_key_whose_private_half_is_published_is_not_used(ask, provider):
    whole = jwt.get_algorithm_by_name("RS256").to_jwk(RSA.private, as_dict=True)
    provider.answer = 200, json.dumps({"keys": [whole, CURVE.jwk]})
    assert ask(RSA.sign(**DESK)) == "no key of the provider signed the JWT"


def test_an_unsigned_header_proves_nothing(ask):
    assert ask("kim@example.com", "X-Forwarded-Email") == "no token was given"


@pytest.mark.parametrize(
    ("header", "key", "issuer", "audience", "aud"),
    [
        ("Cf-Access-Jwt-Assertion", RSA, "https://example.cloudflareaccess.com", "32eafc76", ["32eafc76"]),
        ("x-goog-iap-jwt-assertion", CURVE, "https://cloud.google.com/iap", *["/projects/1/apps/example"] * 2),
    ],
    ids=["Cloudflare Access", "Google IAP"],
)
def test_a_token_in_a_vendors_shape_counts_only_in_its_header(ask, provider, header, key, issuer, audience, aud):
    ask.gate = Gate({}, SignIn(**provider.settings(header=header, issuer=issuer, audience=audience)))
    token = key.sign(iss=issuer, aud=aud, email="kim@example.com", iat=int(time.time()))
    name, sees_holds, sign_out_url = ask(token, header)
    assert (name, sees_holds, sign_out_url in ("/oauth2/sign_out", None)) == ("kim@example.com", True, False)
    assert ask(token) == "the token is unknown"


def test_a_new_key_works_at_once_and_a_withdrawn_one_stops(ask, provider, monkeypatch):
    monkeypatch.setattr(keys, "MIN_PAUSE_SECONDS", 0)
    assert (ask(RSA.sign(**DESK)), ask(CURVE.sign(**DESK)), provider.fetches) == (ADA, ADA, 1)
    provider.keys.append(new := Key("new"))
    assert ask(new.sign(**DESK)) == ADA
    provider.keys = [new]
    monkeypatch.setattr(keys, "FRESH_SECONDS", 0)
    ask.run(ask.gate.keys.refresh_if_old())
    assert ask(RSA.sign(**DESK)) == "no key of the provider signed the JWT"


def test_unknown_keys_do_not_become_a_flood_at_the_provider(ask, provider, monkeypatch):
    monkeypatch.setattr(keys, "MIN_PAUSE_SECONDS", 600)
    assert all("no key" in ask(Key(str(number)).sign(**DESK)) for number in range(20))
    assert provider.fetches == 1


@pytest.mark.parametrize(
    "answer",
    [(503, ""), (302, ""), (200, "<html>"), (200, "[]"), (200, '{"keys": []}'), (200, " " * 2**21), None],
    ids=["error", "redirect", "page", "list", "no keys", "huge", "hangs"],
)
def test_while_the_provider_is_down_cached_keys_and_tokens_work(ask, provider, answer, monkeypatch):
    assert ask(RSA.sign(**DESK)) == ADA
    monkeypatch.setattr(keys, "MIN_PAUSE_SECONDS", 0)
    provider.answer = answer
    if not answer:  # the request below would never end if it waited for the fetch
        monkeypatch.setattr(keys, "FETCH_SECONDS", 3600)
        monkeypatch.setattr(keys, "WAIT_SECONDS", 0.2)
        provider.answering.clear()
    assert ("can't be fetched" if answer else "no key") in ask(Key("new").sign(**DESK))
    assert (ask(RSA.sign(**DESK)), ask("script").name) == (ADA, "read.tokens:1")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"jwks_url": "http://example.okta.com/keys"}, "jwks_url: must use HTTPS"),
        ({"audience": ""}, "audience: is missing"),
        ({"readers": [], "hold_readers": []}, "nobody can sign in"),
        ({"header": "Authorization: Bearer"}, "header's name alone"),
    ],
)
def test_settings_that_would_be_unsafe_or_useless_are_refused(provider, change, message):
    with pytest.raises(Problem, match=message):
        story.config(json.dumps({"auth": {"sign_in": provider.settings(**change)}}))
