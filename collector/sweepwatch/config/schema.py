"""The keys of the configuration file, and the values that each takes."""

import re
from collections.abc import Callable, Collection
from dataclasses import fields
from difflib import get_close_matches
from itertools import chain
from typing import Any

from voluptuous import All, Invalid, Length, Required, Schema

from sweepwatch.addresses import is_loopback, split_url
from sweepwatch.config.dates import ORDERS, readings
from sweepwatch.config.headings import HEADINGS
from sweepwatch.config.inventory import host_name
from sweepwatch.config.matches import WILDCARD
from sweepwatch.config.model import Limits, Storage
from sweepwatch.evidence import TEXT_KINDS, hardware_id
from sweepwatch.policy import Policy
from sweepwatch.rules import RULES
from sweepwatch.times import DAY

Check = Callable[[Any], Any]

# Attributes that hold what people typed or what tools returned.
CONTENT = re.compile(
    r"(user_|system_)?prompt(_text)?|response|body(_ref)?|error|(full|bash)_command|tool_(input|output|parameters|result)"
    r"|managed_settings\.settings|workspace\.host_paths|file_path|new_context"
)
ADDRESS_GLOB = re.compile(r"(?=.*\d)(?=.*\.)(?:[\d.*?]|\[!?[\d-]+\])+")
STARTS_AN_ADDRESS = re.compile(r"\d+\.\d")
YES, NO = ("true", "yes", "on"), ("false", "no", "off")
MAX_WEBHOOKS = 100
MAX_EXPORTS = 20


def _unknown(value: str, known: list[str], what: str) -> str:
    close = get_close_matches(re.sub(r"[\s-]+", "_", value.lower()), known, 1)
    if close:
        return f"unknown {what}; did you mean {close[0]}?"
    return f"unknown {what}; use one of {', '.join(known)}"


def section(keys: dict[Any, Check]) -> Check:
    """Return a check for a mapping with these keys. A key that is blank or null counts as left out."""
    schema, names = Schema(keys), [str(key) for key in keys]

    def check(value: Any) -> Any:
        if not isinstance(value, dict):
            raise Invalid(f"must be a set of keys, such as {names[0]}")
        for key in value:
            if key not in names:
                raise Invalid(_unknown(key, names, "key"), path=[key])
        return schema({key: item for key, item in value.items() if item not in ("", None)})

    return check


def each(item: Check) -> Check:
    """Return a check for a list of such items. One item alone needs no brackets."""
    schema = Schema([item])
    return lambda value: schema(value) if isinstance(value, list) else [item(value)]


def text(value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise Invalid("must be text")
    return value.strip()


def number(least: int) -> Check:
    def check(value: Any) -> int:
        if not isinstance(value, str) or not re.fullmatch(r"[0-9][0-9_]{0,14}(\.0)?", value.strip()):
            raise Invalid(f"must be a whole number without a unit or separators, not {value!r}")
        found = int(value.strip().removesuffix(".0").replace("_", ""))
        if found < least:
            raise Invalid(f"must be at least {least}, not {found}")
        return found

    return check


def flag(value: Any) -> bool:
    word = str(value).strip().lower()
    if word not in (*YES, *NO):
        raise Invalid(f"must be true or false, not {value!r}")
    return word in YES


def moment(value: Any, day_ends: bool = False) -> float:
    """Read a date or a time, in UTC unless it says otherwise. With `day_ends`, a bare date includes its day."""
    written = text(value)
    times = set(readings(written, bare_time=DAY if day_ends else 0).values())
    if len(times) > 1:
        raise Invalid(f"{written!r} could be day first or month first; write it as YYYY-MM-DD")
    has_whole_year = re.search(r"\d{4}", written.partition(":")[0])  # in 13/02/27, the year could be at either end
    if not times or not has_whole_year:
        raise Invalid(f"must be a date such as 2027-02-01, or a time such as 2027-02-01T09:00Z, not {written!r}")
    return times.pop()


def no_blanks(value: Any) -> Any:
    """Refuse a blank where a key that is left out would relax the policy. A template's empty variable gives one."""
    for key, item in value.items() if isinstance(value, dict) else ():
        if item == "":
            raise Invalid("is blank. Give it a value, or leave it out", [key])
    return value


_range = All(no_blanks, section({"min": number(1), "max": number(1)}))


def period(value: Any) -> tuple[int | None, int | None]:
    if not isinstance(value, dict):
        days = number(1)(value)
        return days, days
    bounds = _range(value)
    low, high = bounds.get("min"), bounds.get("max")
    if low and high and low > high:
        raise Invalid(f"min ({low}) is above max ({high})")
    return low, high


def attribute(value: Any) -> str:
    if CONTENT.fullmatch(name := text(value)):
        raise Invalid(f"{name} can hold the text of a conversation, which sweepwatch never stores")
    return name


def _host_globs(value: Any) -> list[str]:
    """Return the globs for a host name, which may be typed as an MDM shows it."""
    typed = text(value)
    if ADDRESS_GLOB.fullmatch(typed):  # a host that is named by its IP address keeps all of it
        return [typed]
    if STARTS_AN_ADDRESS.match(typed):
        raise Invalid(f'{value!r} is no address or glob. Write a range of addresses as in "10.1.*"')
    glob = host_name(typed, wildcards=r"*?\[\]!")
    if glob in ("", "*") and typed != "*":
        raise Invalid(f"hosts are known by their first label only, so {value!r} can't tell them apart")
    if "." in typed or glob == typed.lower():
        return [glob]
    return [glob, typed.lower()]  # a machine can also send the name as it was typed


def _hardware_glob(value: Any) -> str:
    glob = text(value).lower()
    if not WILDCARD.search(glob):
        return hardware_id(glob) or glob
    starts_a_uuid = re.fullmatch(r"\{?[0-9a-f?]{8}-[0-9a-f*?-]*\}?", glob)
    return re.sub("[{}-]", "", glob) if starts_a_uuid else glob


_match = Schema(
    {
        "host.name": All(each(_host_globs), chain.from_iterable),
        "host.id": each(_hardware_glob),
        "host.serial": each(_hardware_glob),
        attribute: each(text),
    }
)


def match(value: Any) -> dict[str, tuple[str, ...]]:
    if not isinstance(value, dict) or not value:
        raise Invalid('must name at least one attribute, as in {host.name: "lab-*"}')
    return {name: tuple(globs) for name, globs in _match(value).items()}


def one_of(known: Collection[str], what: str) -> Check:
    def check(value: Any) -> str:
        name = re.sub(r"[\s-]+", "_", text(value).lower())
        if name not in known:
            raise Invalid(_unknown(name, list(known), f"{what} {value!r}"))
        return name

    return check


def text_kinds(value: Any) -> tuple[str, ...]:
    if not (kinds := each(one_of(TEXT_KINDS, "kind"))(value)):
        raise Invalid("must name at least one kind; leave it out for all")
    return tuple(kind for kind in TEXT_KINDS if kind in kinds)


def url(value: Any) -> str:
    try:
        split_url(address := text(value))
    except ValueError as mistake:
        raise Invalid(str(mistake)) from None
    return address


def keys_url(value: Any) -> str:
    """Whoever can change the keys on their way can sign in as anyone."""
    parts = split_url(address := url(value))
    if parts.scheme != "https" and not is_loopback(parts.hostname or ""):
        raise Invalid("must use HTTPS, unless it is on this machine")
    return address


def header_name(value: Any) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]+", name := text(value)):
        raise Invalid("must be a header's name alone, such as Cf-Access-Jwt-Assertion")
    return name


def has_readers(sign_in: dict[str, Any]) -> dict[str, Any]:
    if not sign_in.get("readers") and not sign_in.get("hold_readers"):
        raise Invalid("needs readers or hold_readers, or nobody can sign in")
    return sign_in


def group_name(value: Any) -> str:
    if len(name := text(value)) > 64 or not name.isprintable():
        raise Invalid("must be one line of at most 64 characters, none of them invisible")
    return name


def release(value: Any) -> str:
    """Any text ends a hold, so one that was meant as a switch must not pass."""
    if (reason := text(value)).lower() in (*YES, *NO, "none", "n/a", "0", "1", "-"):
        raise Invalid('must say why the hold has ended, as in "settled". Leave it out while the hold runs')
    return reason


def _keys(settings: type, *left_out: str) -> dict[Any, Check]:
    """Return a check for each field of a dataclass, as a switch or a count."""
    wanted = [field for field in fields(settings) if field.name not in left_out]
    return {field.name: flag if field.type is bool else number(1) for field in wanted}


def group_policy(value: Any) -> dict[str, Any]:
    """A group inherits a key that it leaves out, so `null` is its way to lift a limit."""
    keys: dict[str, Any] = section(POLICY)(no_blanks(value))
    for key in value:
        if value[key] is not None:
            continue
        if key not in NO_LIMIT:
            raise Invalid("can't be null. Give it a value, or leave it out to inherit one", [key])
        keys[key] = NO_LIMIT[key]
    return keys


def group(value: Any) -> Any:
    """Check one entry under `groups`. A `policy` with no value could mean no limits as well as the fleet's."""
    keys = section(GROUP)(value)
    if "policy" in value and "policy" not in keys:
        raise Invalid("has no value. Give it keys, or leave it out to inherit the policy", ["policy"])
    return keys


def export(value: Any) -> Any:
    """Check one entry under `inventory`, which may be a file's name alone."""
    return section(INVENTORY)(value if isinstance(value, dict) else {"file": value})


POLICY = _keys(Policy, "min_days", "max_days")
POLICY |= {"period_days": period, "grace_days": number(0), "text_kinds": text_kinds}
NO_LIMIT = {"period_days": (None, None), "max_text_age_days": None, "text_kinds": None}
GROUP: dict[Any, Check] = {
    Required("name"): group_name,
    Required("match"): match,
    "policy": group_policy,
    "ephemeral": flag,
}
WAIVER: dict[Any, Check] = {
    Required("match"): match,
    "rule": one_of((*RULES, "lost_contact"), "rule"),
    Required("owner"): text,
    Required("reason"): text,
    Required("expires"): lambda value: moment(value, day_ends=True),
    "starts": moment,
}
HOLD: dict[Any, Check] = {
    Required("name"): group_name,
    Required("match"): match,
    "except": match,
    Required("min_period_days"): number(1),
    "released": release,
}
WEBHOOK: dict[Any, Check] = {
    "url": url,
    "url_file": text,
    "severity": one_of(("warning", "critical"), "severity"),
    "groups": lambda value: tuple(each(text)(value)),
    "seals": flag,
    "holds": flag,
    "format": one_of(("json", "teams"), "format"),
}
INVENTORY: dict[Any, Check] = {Required("file"): text, "date_order": one_of(ORDERS, "order")}
INVENTORY |= {f"{field}_column": text for field in HEADINGS}
SIGN_IN: dict[Any, Check] = {
    Required("issuer"): text,
    Required("audience"): text,
    Required("jwks_url"): keys_url,
    "header": header_name,
    "readers": each(text),
    "hold_readers": each(text),
    "contact": text,
}
AUTH: dict[Any, Check] = {
    "ingest_tokens_file": text,
    "read_tokens_file": text,
    "hold_tokens_file": text,
    "sign_in": All(section(SIGN_IN), has_readers),
}
FILE: dict[Any, Check] = {
    "policy": All(no_blanks, section({**POLICY, "effective_from": moment})),
    "groups": each(group),
    "waivers": each(section(WAIVER)),
    "holds": each(section(HOLD)),
    "inventory": All(each(export), Length(max=MAX_EXPORTS, msg=f"may list at most {MAX_EXPORTS} exports")),
    "notify": All(each(section(WEBHOOK)), Length(max=MAX_WEBHOOKS, msg=f"may list at most {MAX_WEBHOOKS} webhooks")),
    "public_url": lambda value: url(value).rstrip("/"),
    "keep_attributes": each(attribute),
    "auth": section(AUTH),
    "limits": section(dict.fromkeys(Limits._fields, number(1))),
    "storage": section(_keys(Storage)),
}
validate = Schema(section(FILE))
