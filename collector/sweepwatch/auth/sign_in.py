"""Checks the JWT that a sign-in proxy passes on, and looks its person up in the two lists of readers."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

import jwt

from sweepwatch.auth.keys import Keys
from sweepwatch.auth.reader import NotListed, Reader, Unidentified
from sweepwatch.config.model import SignIn

Claims = Mapping[str, Any]

# Each proxy is known by the header in which it passes the JWT.
SIGN_OUT_URLS = {
    "authorization": "/oauth2/sign_out",
    "cf-access-jwt-assertion": "/cdn-cgi/access/logout",
    "x-goog-iap-jwt-assertion": "/?gcp-iap-mode=CLEAR_LOGIN_COOKIE",
}
LEEWAY_SECONDS = 60  # for clocks that differ
# PyJWT's own messages can quote the token.
REASONS = {
    jwt.ExpiredSignatureError: "the JWT has expired",
    jwt.ImmatureSignatureError: "the JWT is not valid yet, so a clock is wrong",
    jwt.InvalidAudienceError: "the JWT is for another audience",
    jwt.InvalidIssuerError: "the JWT is from another issuer",
    jwt.MissingRequiredClaimError: "the JWT lacks exp, iss or aud",
}


async def reader_of(token: str, settings: SignIn, keys: Keys) -> Reader:
    """Return the reader that a JWT proves, or raise `Unidentified` or `NotListed`."""
    claims = _verified_claims(token, settings, keys.cached)
    if claims is None:  # the provider may have a new key
        await keys.refresh()
        claims = _verified_claims(token, settings, keys.cached)
    if claims is None and (keys.failure or not keys.cached):
        raise Unidentified("no cached key signed the JWT, and the provider's keys can't be fetched")
    if claims is None:
        raise Unidentified("no key of the provider signed the JWT")
    sees_holds = _is_listed(claims, settings.hold_readers)
    person = Reader(_name(claims), sees_holds, sign_out_url(settings))
    if sees_holds or _is_listed(claims, settings.readers):
        return person
    raise NotListed(person, f"{_why_no_address_fits(claims)}, and {_why_no_group_fits(claims)}")


def sign_out_url(settings: SignIn) -> str | None:
    return SIGN_OUT_URLS.get(settings.header.lower())


def _verified_claims(token: str, settings: SignIn, keys: Sequence[jwt.PyJWK]) -> Claims | None:
    """Return None if none of the keys signed the token. The key decides the algorithm, never the token."""
    try:
        header = jwt.get_unverified_header(token)
        for key in keys:
            if not _may_have_signed(key, header):
                continue
            try:
                return jwt.decode(
                    token,
                    key.key,
                    algorithms=[key.algorithm_name],
                    issuer=settings.issuer,
                    audience=settings.audience,
                    leeway=LEEWAY_SECONDS,
                    options={"require": ["exp", "iss", "aud"]},
                )
            except (jwt.InvalidSignatureError, jwt.InvalidKeyError):
                continue
    except (jwt.PyJWTError, ValueError, RecursionError) as error:
        raise Unidentified(REASONS.get(type(error), "the JWT is malformed")) from None
    return None


def _may_have_signed(key: jwt.PyJWK, header: Mapping[str, Any]) -> bool:
    """The id is optional, in a key as in a token."""
    ids_differ = key.key_id and header.get("kid") and key.key_id != header["kid"]
    return key.algorithm_name == header.get("alg") and not ids_differ


def _is_listed(claims: Claims, entries: Sequence[str]) -> bool:
    """An entry is one of the person's groups, exactly, or a glob on their verified address, in any letter case."""
    if any(entry in _groups(claims) for entry in entries):
        return True
    address = _verified_address(claims)
    return address is not None and any(fnmatchcase(_lower(address), _lower(entry)) for entry in entries)


def _groups(claims: Claims) -> list[Any]:
    groups = claims.get("groups") or []
    return groups if isinstance(groups, list) else [groups]


def _why_no_address_fits(claims: Claims) -> str:
    """This reads the claims alone, so that a refusal tells nothing of who is listed."""
    if _verified_address(claims):
        return "the address is not listed"
    return "the provider has not verified the address" if claims.get("email") else "the provider sent no address"


def _why_no_group_fits(claims: Claims) -> str:
    if _groups(claims):
        return "none of the groups is listed"
    held_back = claims.get("_claim_names")  # Entra sends this, or hasgroups, in place of over 200 groups
    if claims.get("hasgroups") or (isinstance(held_back, dict) and "groups" in held_back):
        return "the provider left out the groups as too many. It must send only those assigned to this application"
    return "the provider sent no groups"


def _lower(text: str) -> bytes:
    """Lower only ASCII letters: `str.lower` turns the Kelvin sign into a k, and so one address into another."""
    return text.encode(errors="replace").lower()


def _verified_address(claims: Claims) -> str | None:
    """Cloudflare Access and Google IAP send no `email_verified`, and some providers send it as text."""
    address = claims.get("email")
    verified = str(claims.get("email_verified", True)).lower() == "true"
    return address if address and isinstance(address, str) and verified else None


def _name(claims: Claims) -> str:
    if address := _verified_address(claims):
        return address
    subject = claims.get("sub") or "no subject"
    return f"{subject} (no verified address)"
